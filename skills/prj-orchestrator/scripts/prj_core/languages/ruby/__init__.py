"""Ruby, with Bundler."""

from ..language import FileNames, Home, Language, Toolchain

LANGUAGE = Language(
    "Ruby",
    "ruby",
    suffixes=(".rb",),
    manifests=r"Gemfile|.+\.gemspec",
    other_files=r"Gemfile\.lock",
    markers=("Gemfile",),
    names=FileNames(tests=r".*_(?:spec|test)\.rb", test_settings=r"\.rspec", dependency_lists="gemfile"),
    toolchain=Toolchain(
        ("ruby", "bundle"),
        package="ruby",
        version_files=(".ruby-version",),
        actions={"ruby/setup-ruby": "ruby-version"},
        stores=(
            Home("RBENV_ROOT", ".rbenv", ("versions/*/bin",)),
            Home("rvm_path", ".rvm", ("rubies/*/bin",)),
            Home("", ".rubies", ("*/bin",)),
        ),
        conda_extras=("c-compiler", "cxx-compiler"),  # gems are built with the compiler that built Ruby
    ),
    test_commands=r"\b(?:rspec|(?:rails|rake)(?: \S+)* (?:test|spec)(?![^ ])|rake$)",
    browser_test_commands=r"\brails test:system\b",
    fails_on_load="raise",
)
