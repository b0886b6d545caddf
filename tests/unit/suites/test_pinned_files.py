"""Which of a PR's changed files are put back before its tests are run."""

import pytest

from prj_core.formats.source import Source
from prj_core.languages.pinned_files import pinned_files

BASE = {
    "hack/verify": "#!/bin/sh\n./hack/compile\nsh hack/inner\n",
    "hack/compile": "#!/bin/sh\ncc main.c\n",
    "hack/inner": "pytest\n",
    "scripts/go.py": 'subprocess.run(["python", "-m", "pytest"])\n',
    "tests/one.sh": "pytest -k one\n",
    "justfile": "ci: build unit\n\nunit:\n    go test ./...\n\nbuild:\n    protoc a.proto\n",
    "api/Makefile": "RUN = go test\nci: generate unit\nunit:\n\t$(RUN) ./...\ngenerate:\n\tprotoc a.proto\n",
    "js/package.json": '{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}',
    "js/packages/ui/package.json": '{"scripts": {"test": "jest", "build": "vite build"}}',
}


@pytest.mark.parametrize(
    ("command", "path", "old", "is_pinned"),
    [
        ("./hack/verify", "hack/verify", "sh hack", True),
        ("./hack/verify", "hack/inner", "pytest", True),
        ("./hack/verify", "hack/compile", "cc", False),
        ("cd api && bash -eo pipefail -c 'sh -x ../hack/inner'", "hack/inner", "pytest", True),
        ("python3 scripts/go.py", "scripts/go.py", "pytest", True),
        ("sh tests/one.sh", "tests/one.sh", "one", False),
        ("make -C api ci", "api/Makefile", " unit", True),
        ("just ci", "justfile", " unit", True),
        ("just ci", "justfile", "go test", True),
        ("just ci", "justfile", "protoc", False),
        ("cd api && make ci", "api/Makefile", "go test", True),
        ("cd api && make ci", "api/Makefile", "a.proto", False),
        ("cd js && npm test", "js/packages/ui/package.json", "jest", True),
        ("cd js && npm test", "js/packages/ui/package.json", "vite build", False),
        ("pytest", "js/packages/ui/package.json", "jest", False),
    ],
)
def test_what_leads_to_a_runner_is_pinned_and_what_builds_is_not(command, path, old, is_pinned):
    changed = BASE | {path: BASE[path].replace(old, " true", 1)}
    base, source = (Source.of_texts(files, files.get) for files in (BASE, changed))
    assert list(pinned_files(command, base, source)) == [path] * is_pinned
