"""Go."""

from ..language import FileNames, Home, Language, Toolchain

LANGUAGE = Language(
    "Go",
    "go",
    suffixes=(".go",),
    free_form_suffixes=(".go",),
    long_quote="`",
    manifests=r"go\.mod",
    other_files=r"go\.(?:sum|work)",
    markers=("go.mod",),
    names=FileNames(tests=r".*_test\.go", dependency_lists=r"go\.mod", locks=r"go\.sum", package_files=("go.mod",)),
    toolchain=Toolchain(
        ("go",),
        package="go",
        names=("golang",),
        version_option="version",
        version_files=(".go-version",),
        actions={"actions/setup-go": "go-version"},
        stores=(Home("", "sdk", ("go*/bin",)), Home("GOENV_ROOT", ".goenv", ("versions/*/bin",))),
        landmark="go.env",
        extra_parts=("pkg", "src", "api", "misc", "go.env", "VERSION"),
    ),
    runners=("go",),
    test_commands=r"\bgo test\b|\bgotestsum\b",
    widening_option=r"\bgo test\b.* (-tags[ =]\S+)",
    fails_on_load="func init() {{ panic(0) }}",
    rank=3,
)
