"""Ruby, with Bundler."""

from ..language import FileNames, Language, Toolchain

LANGUAGE = Language(
    "Ruby",
    "ruby",
    suffixes=(".rb",),
    manifests=r"Gemfile|.+\.gemspec",
    other_files=r"Gemfile\.lock",
    markers=("Gemfile",),
    names=FileNames(tests=r".*_(?:spec|test)\.rb", test_settings=r"\.rspec", dependency_lists="gemfile"),
    toolchain=Toolchain(("ruby", "bundle")),
    test_commands=r"\b(?:rspec|(?:rails|rake)(?: \S+)* (?:test|spec)(?![^ ])|rake$)",
    browser_test_commands=r"\brails test:system\b",
    fails_on_load="raise",
)
