"""Python: any way of declaring dependencies, installed with uv."""

from ..language import FileNames, Home, Language, Toolchain

LANGUAGE = Language(
    "Python",
    "python",
    suffixes=(".py", ".pyi", ".pyx"),
    non_source_suffixes=(".pyi",),
    long_quote='"""',
    manifests=r"pyproject\.toml|setup\.(?:py|cfg)|Pipfile|manage\.py|requirements\.txt|pytest\.ini|tox\.ini",
    other_files=r"(?:uv|poetry|pdm|Pipfile)\.lock|[\w.-]*requirements[\w.-]*",
    markers=("pyproject.toml", "setup.py", "pytest.ini"),
    names=FileNames(
        tests=r"test_.*\.py|tests?\.py|.*_test\.py",
        test_helpers=r"conftest\.py",
        test_settings=r"(?:conftest|noxfile|(?:site|user)customize|(?:py|unit)test)\.py|\.?pytest\.(?:ini|toml)|tox\.ini|\.coveragerc",
        dependency_lists=r"pyproject\.toml|setup\.cfg|(?:[\w-]*requirements|constraints)[\w.-]*\.(?:txt|in)|pipfile",
        install_scripts=("setup.py",),
        tooling=r"^(?:setup|noxfile|tasks|manage|runtests|hatch_build)\.py$",
        package_files=("pyproject.toml", "setup.py", "requirements.txt"),
    ),
    toolchain=Toolchain(
        programs=("python3", "python", "pytest", "tox", "uv"),
        package="python",
        version_files=(".python-version",),
        actions=dict.fromkeys(
            ("actions/setup-python", "astral-sh/setup-uv", "pdm-project/setup-pdm", "conda-incubator/setup-miniconda"),
            "python-version",
        ),
        in_commands=(
            r"(?:\buv (?:python (?:install|pin)|(?:sync|run|venv)(?: [^\s;&|]+){0,20}? (?:-p|--python))|\bUV_PYTHON)"
            r"""[ =]["']?(3\.\d[\w.]*)"""
        ),
        versioned_programs=tuple(f"python3.{minor}" for minor in range(8, 30)),
        homes=(Home("PYENV_ROOT", ".pyenv"),),
        stores=(
            Home("PYENV_ROOT", ".pyenv", ("versions/3.*[0-9]/bin",)),
            Home("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ("cpython-3.*[0-9]-*/bin",)),
        ),
        landmark="bin/python3",
        extra_parts=("share/zoneinfo", "share/terminfo"),  # conda's Python looks for these only in its own folder
        activate='export PRJ_PYTHON="$program"',
        # The database drivers that have no wheels are compiled against these.
        companions=(
            Toolchain(
                ("mariadb_config",),
                package="mariadb-connector-c",
                version_option="--cc_version",
                activate='export MYSQLCLIENT_CFLAGS="-I${program%/bin/*}/include/mariadb" '
                'MYSQLCLIENT_LDFLAGS="-L${program%/bin/*}/lib/mariadb -lmariadb -Wl,-rpath,${program%/bin/*}/lib/mariadb"',
            ),
            Toolchain(
                ("pg_config",),
                package="libpq",
                version_option='--version && test -e "$("$program" --includedir)/libpq-fe.h"',
                activate='export LDFLAGS="$LDFLAGS -Wl,-rpath,${program%/bin/*}/lib"',
            ),
        ),
    ),
    runners=("pytest", "unittest", "django"),
    test_commands=r"(?<![\w-])(?:pytest|py\.test|unittest|tox|nox|run_?tests\.py"
    r"|(?:manage\.py|django|django-admin) test|hatch (?:run )?test)(?![\w-])",
    widening_option=r"""\bpytest\b.* (-m[ =]?(?!["']?not\b)(?:"[^"]+"|'[^']+'|\w+)|--doctest-\S+)""",
    fails_on_load='raise RuntimeError("garbled")',
    rank=1,
)
