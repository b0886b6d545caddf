"""PHP, with Composer."""

from ..language import FileNames, Language, Toolchain

LANGUAGE = Language(
    "PHP",
    "php",
    suffixes=(".php",),
    manifests=r"composer\.json",
    other_files=r"composer\.lock",
    markers=("composer.json",),
    names=FileNames(
        test_settings=r"phpunit(?:\.dist)?\.xml(?:\.dist)?",
        dependency_lists=r"composer\.json",
        package_files=("composer.json",),
    ),
    toolchain=Toolchain(
        ("php", "composer"),
        package="php",
        version_files=(".php-version",),
        actions={"shivammathur/setup-php": "php-version"},
    ),
    test_commands=r"^(?!composer (?:req|rem|up|global)).*\b(?:phpunit|pest|paratest|artisan test|composer (?:run(?:-script)? )?tests?)(?![^ ])",
)
