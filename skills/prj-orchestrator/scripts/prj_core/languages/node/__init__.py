"""JavaScript and TypeScript."""

from ..language import FileNames, Home, Language, Toolchain

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_LONG_TERM = {"gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"}
# These names move on with each release, so they mean at least the newest one that we know.
_ALIASES = _LONG_TERM | dict.fromkeys(("*", "lts", "latest", "current", "node"), f">={max(_LONG_TERM.values())}")

LANGUAGE = Language(
    "JavaScript",
    "node",
    suffixes=(*SUFFIXES, ".vue", ".svelte"),
    free_form_suffixes=(".js", ".mjs", ".cjs", ".ts"),
    long_quote="`",
    manifests=r"package\.json|deno\.jsonc?",
    other_files=r"package-lock\.json|pnpm-[\w.]+|yarn\.lock|bun\.lockb?|tsconfig[\w.]*|\.npmrc",
    markers=("package.json",),
    names=FileNames(
        tests=r"(?:tests?|.*_test)\.[cm]?js|.*\.(?:test|spec)\.[cm]?[jt]sx?",
        test_settings=r"\.mocharc\..*|(?:jest|vitest|vite|karma|playwright|ava)\.(?:config|conf|setup)\..*|bunfig\.toml",
        dependency_lists=r"package\.json|pnpm-workspace\.yaml",
        locks=r"package-lock\.json|pnpm-lock\.yaml|bun\.lockb|npm-shrinkwrap\.json",
        tooling=r"(?:^|/)node_modules/|\.config\.[cm]?[jt]s$|\.d\.[cm]?ts$|\.min\.js$",
        package_files=("package.json",),
    ),
    toolchain=Toolchain(
        programs=("node", "npm", "pnpm", "yarn", "bun"),
        package="nodejs",
        names=("node",),
        series=1,
        spelling=lambda text: _ALIASES.get(text.lower().removeprefix("lts/"), text),
        version_files=(".nvmrc", ".node-version"),
        actions={"actions/setup-node": "node-version", "pnpm/setup": "runtime", "volta-cli/action": "node-version"},
        stores=(
            Home("NVM_DIR", ".nvm", ("versions/node/*/bin",)),
            Home("FNM_DIR", ".local/share/fnm", ("node-versions/*/installation/bin",)),
            Home("VOLTA_HOME", ".volta", ("tools/image/node/*/bin",)),
            Home("NODENV_ROOT", ".nodenv", ("versions/*/bin",)),
        ),
    ),
    runners=("npm", "pnpm", "yarn", "bun"),
    test_commands=(
        r"\b(?:npm|pnpm|yarn|bun)\b(?: \S+){0,3} (?:t|[\w:-]*(?:test|spec|unit|coverage)[\w:-]*)(?: |$)"
        r"|\b(?:jest|vitest|mocha|node --test)\b"
    ),
    other_test_commands=r"\b(?:ava|jasmine|deno test)\b",
    browser_test_commands=(
        r"\b(?:playwright test|cypress run|karma start|wdio|testcafe)\b"
        r"|\b(?:vitest|playwright-test)\b.* --browser(?:[= ](?!false)|$)"
    ),
    fails_on_load=';throw new Error("garbled");',
    rank=2,
)
