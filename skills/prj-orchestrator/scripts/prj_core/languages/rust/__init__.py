"""Rust."""

from ..language import FileNames, Home, Language, Toolchain

LANGUAGE = Language(
    "Rust",
    "rust",
    suffixes=(".rs",),
    free_form_suffixes=(".rs",),
    long_quote='"',
    manifests=r"Cargo\.toml",
    other_files=r"Cargo\.lock",
    markers=("Cargo.toml",),
    names=FileNames(
        tests=r".*_test\.rs",
        test_settings=r"nextest\.toml",
        dependency_lists=r"cargo\.toml",
        package_files=("Cargo.toml",),
    ),
    toolchain=Toolchain(
        ("cargo",),
        package="rust",
        version_files=("rust-toolchain", "rust-toolchain.toml"),
        actions=dict.fromkeys(
            ("dtolnay/rust-toolchain", "actions-rs/toolchain", "actions-rust-lang/setup-rust-toolchain"), "toolchain"
        ),
        versioned_actions=("dtolnay/rust-toolchain",),
        in_commands=r"\brustup (?:default|override set) (\S+)",
        homes=(Home("RUSTUP_HOME", ".rustup", ("toolchains", "settings.toml")),),
        stores=(Home("RUSTUP_HOME", ".rustup", ("toolchains/*/bin",)),),
    ),
    runners=("cargo",),
    test_commands=r"\bcargo (?:\+\S+ )?(?:test|nextest)\b",
    widening_option=r"\bcargo test\b.* (--(?:include-)?ignored|--all-features)",
    has_inline_tests=True,
    is_linked=True,
    rank=4,
)
