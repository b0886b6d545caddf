"""C and C++, built with CMake."""

from ..language import Language, Toolchain

_TRAP = """#ifndef PRJ_{id}
#define PRJ_{id}
__attribute__((constructor)) static void prj_{id}(void) {{ __builtin_trap(); }}
#endif"""

LANGUAGE = Language(
    "C",
    "cmake",
    suffixes=(".c", ".h", ".cc", ".cpp", ".hpp", ".cxx"),
    free_form_suffixes=(".c", ".h", ".cc", ".cpp", ".hpp"),
    manifests=r"CMakeLists\.txt|meson\.build|configure\.ac",
    markers=("CMakeLists.txt",),
    toolchain=Toolchain(
        ("cmake", "ctest", "ninja"), package="cmake", landmark="bin/cmake", extra_parts=("share/cmake*",)
    ),
    runners=("ctest",),
    test_commands=r"(?<![\w-])ctest\b",
    other_test_commands=r"\bmeson test\b",
    extends_others=True,
    fails_on_load=_TRAP,
    is_linked=True,
    includes_nested=True,
    rank=5,
)
