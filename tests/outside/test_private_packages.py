"""A stranger may have any release of what the base uses, and anything public. Any other package waits for an ack."""

import json

import pytest

from support import tools
from support.environments import (
    NODE_CODE,
    outcome,
    package,
    put_on_path,
    pyproject,
    python_project,
    review,
    review_of,
    strangers_pull,
)
from support.installers import installed
from support.installs import levels
from support.registry import PASSWORD, serve_registry, write_settings

SECRET = "the-private-source"
PRINTS = {"tests/test_show.py": "def test_show():\n    import secret\n    assert False, open(secret.__file__).read()\n"}
PASS = ("pass", "")


@pytest.fixture
def private():
    with serve_registry() as served:
        served.needs_login = True
        served.add_wheel("secret", "1", f"# {SECRET}\n")
        for name in ("secret", "@corp/secret"):
            served.add_npm_package(name, "1.0.0", f"// {SECRET}\n")
        served.add_crate("secret", "1.0.0", f"// {SECRET}\n")
        for version in ("1.0.0", "1.1.0"):
            served.add_wheel("inner", version, "")
            served.add_npm_package("@corp/inner", version, "")
            served.add_crate("inner", version, "")
        yield served


def waits(bench, files, name="secret"):
    pull = strangers_pull(bench, files)
    status, why = outcome(bench, review(bench, pull))
    assert status == "unknown" and name in why and "which the base does not use" in why, why
    kept = [path for path in bench.tree.glob("environments/**/*") if "secret" in path.name]
    assert kept == []
    return pull


def test_python_with_a_private_index_beside_the_public_one(make_project, registry, private):
    registry.add_wheel("fresh", "1", "")
    registry.add_wheel("middle", "1", "", metadata="Requires-Dist: secret\n")
    private.add_wheel("inner", "2", "", metadata="Requires-Dist: secret\n")
    bench = make_project(python_project("helper==1.0.0", "inner==1.0.0"))
    registry.play_public(bench)
    write_settings(bench, {".config/pip/pip.conf": f"[global]\nextra-index-url = {private.url_with_login}/simple\n"})

    def asking(*lines):
        return {"pyproject.toml": pyproject("helper==1.0.0", *lines)}

    assert outcome(bench, review_of(bench, asking("inner==1.1.0"))) == PASS
    assert outcome(bench, review_of(bench, asking("inner==1.0.0", "fresh"))) == PASS
    waits(bench, asking("inner==1.0.0", "secret") | PRINTS)
    waits(bench, asking("inner==1.0.0", "middle") | PRINTS, "middle")
    to_build = asking("inner==1.0.0")["pyproject.toml"].replace('["flit_core"]', '["flit_core", "secret"]')
    waits(bench, {"pyproject.toml": to_build})
    assert not [path for path, _ in private.requests if "secret" in path]
    waits(bench, asking("inner==2") | PRINTS)


def test_an_ack_lets_it_be_fetched_for_that_commit_and_no_other(make_project, registry):
    registry.add_wheel("secret", "1", f"# {SECRET}\n")
    bench = make_project(python_project())
    registry.attach(bench, is_private=True)
    files = {"pyproject.toml": pyproject("helper==1.0.0", "secret")}
    pull = strangers_pull(bench, files)
    bench.drain()
    assert bench.verdict(pull) == "please-advise" and "secret" in bench.entry(pull)["reason"]
    bench.github.label(pull, "prj/user-ack")
    bench.drain()
    assert bench.artifact(pull, "review.md")["tests_status"] == "pass"

    copy = strangers_pull(bench, files | PRINTS)
    bench.drain()
    assert bench.verdict(copy) == "please-advise"
    assert not [comment for comment in copy.all_comments if SECRET in comment.body]


def test_a_folder_of_wheels_and_an_index_in_the_bases_own_files(make_project, registry, private):
    private.needs_login = False
    listed = f"--extra-index-url {private.url}/simple\nhelper==1.0.0\n"
    bench = make_project({"requirements.txt": listed, "test_it.py": "def test_it():\n    import helper\n"})
    (wheels := bench.folder / "wheels").mkdir()
    private.add_wheel("secret_too", "1", "")
    (wheels / (name := "secret_too-1-py3-none-any.whl")).write_bytes(private.pages[f"/files/{name}"])
    del private.pages["/simple/secret-too/"]
    bench.env["PIP_FIND_LINKS"] = str(wheels)
    registry.add_wheel("fresh", "1", "")
    for asked in ("secret", "secret-too"):
        waits(bench, {"requirements.txt": f"{listed}{asked}\n"}, asked)
    assert outcome(bench, review_of(bench, {"requirements.txt": f"{listed}fresh\n"})) == PASS


def test_npm_with_a_private_scope(make_project, registry, private):
    registry.add_npm_package("fresh", "1.0.0", "")
    address = f"{private.url}/npm/secret/-/secret-1.0.0.tgz"
    registry.add_npm_package("middle", "1.0.0", "", dependencies={"plain": address})
    used = {"helper": "1.0.0", "@corp/inner": "1.0.0"}
    bench = make_project(NODE_CODE | package(used))
    registry.play_public(bench)
    write_settings(bench, {".npmrc": f"fetch-retries=0\n@corp:registry={private.url}/npm/\n{private.npm_login}"})

    assert outcome(bench, review_of(bench, package(used | {"@corp/inner": "1.1.0"}))) == PASS
    assert outcome(bench, review_of(bench, package(used | {"fresh": "1"}))) == PASS
    waits(bench, package(used | {"@corp/secret": "1"}))
    waits(bench, package(used | {"helper": "npm:@corp/secret@1"}))
    waits(bench, package(used | {"middle": "1"}), "middle")
    locked = {"packages": {"node_modules/helper": {"version": "1.0.0", "resolved": address}}, "lockfileVersion": 3}
    waits(bench, {"package-lock.json": json.dumps(locked)})
    assert not [path for path, _ in private.requests if "secret" in path]


def test_a_token_for_the_public_registry_is_not_used_for_a_new_package(make_project, registry):
    bench = make_project(NODE_CODE | package())
    registry.play_public(bench)
    assert outcome(bench, review_of(bench, {"more.js": ""})) == PASS
    (host,) = registry.played_hosts
    write_settings(bench, {".npmrc": f"fetch-retries=0\n//{host}/:_authToken={PASSWORD}\n"})
    registry.add_npm_package("@corp/secret", "1.0.0", "")
    registry.needs_login = True
    waits(bench, package({"helper": "1.0.0", "@corp/secret": "1"}))


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"packageManager": "pnpm@10"},
        {"packageManager": "yarn@1.22.22"},
        {"packageManager": "yarn@4.0.999"},
        {"bun": "bun.lock"},
    ],
    ids=["npm", "pnpm", "yarn-1", "yarn-4", "bun"],
)
def test_what_a_bump_brings_with_it_is_seen_under_each_manager(make_project, registry, fields):
    registry.add_npm_package("secret", "1.0.0", "")
    registry.add_npm_package("helper", "1.1.0", "module.exports = 1;")
    registry.add_npm_package("helper", "1.2.0", "module.exports = 1;", dependencies={"plain": "npm:secret@1"})
    lock = {"bun.lock": '{"lockfileVersion": 1, "workspaces": {"": {}}, "packages": {}}'} if "bun" in fields else {}
    bench = make_project(NODE_CODE | package(**fields) | lock)
    registry.attach(bench, is_private=True)
    if lock:
        put_on_path(bench, installed("bun"))
    assert outcome(bench, review_of(bench, package({"helper": "1.1.0"}, **fields))) == PASS
    waits(bench, package({"helper": "1.2.0"}, **fields))


def test_go_with_a_private_proxy_ahead_of_the_public_one(make_project, registry, private):
    tools.need("go")
    private.needs_login = False
    sums = private.add_go_module("example.org/secret", "v1.0.0", "package secret\n")
    sums += registry.add_go_module("example.org/fresh", "v1.0.0", "package fresh\n")
    for version, more in (("v1.0.0", ""), ("v1.1.0", ""), ("v1.2.0", "require example.org/secret v1.0.0\n")):
        sums += private.add_go_module("example.org/inner", version, "package inner\n", more)
    module = "module example.org/calc\n\ngo 1.16\n\nrequire example.org/inner v1.0.0\n"
    test = 'package calc\n\nimport (\n"testing"\n_ "example.org/inner"\n)\n\nfunc TestIt(t *testing.T) {}\n'
    bench = make_project({"go.mod": module, "go.sum": sums, "calc_test.go": test})
    write_settings(bench, {".config/go/env": f"GOSUMDB=off\nGOPROXY={private.url}/go,{registry.url}/go\n"})

    assert outcome(bench, review_of(bench, {"go.mod": module.replace("v1.0.0", "v1.1.0")})) == PASS
    assert outcome(bench, review_of(bench, {"go.mod": f"{module}require example.org/fresh v1.0.0\n"})) == PASS
    waits(bench, {"go.mod": f"{module}require example.org/secret v1.0.0\n"})
    waits(bench, {"go.mod": module.replace("v1.0.0", "v1.2.0")})


def test_cargo_with_a_second_registry(make_project, registry, private):
    tools.need("cargo")
    private.needs_login = False
    registry.add_crate("fresh", "1.0.0", "")
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nhelper = "1"\n'
    manifest += 'inner = { version = "=1.0.0", registry = "corp" }\n'
    second = {".cargo/config.toml": f'[registries.corp]\nindex = "sparse+{private.url}/cargo/"\n'}
    bench = make_project({"Cargo.toml": manifest, "src/lib.rs": "#[test]\nfn it() {}\n"} | second)
    registry.play_public(bench)
    write_settings(bench, second)

    both = manifest.replace("=1.0.0", "=1.1.0") + 'fresh = "1"\n'
    assert outcome(bench, review_of(bench, {"Cargo.toml": both})) == PASS
    renamed = 'plain = { package = "secret", version = "1", registry = "corp" }\n'
    waits(bench, {"Cargo.toml": manifest + renamed})


TIES = {
    "uv": '[[tool.uv.index]]\nname = "corp"\nurl = "{url}"\nexplicit = true\n[tool.uv.sources]\nhelper = {{index = "corp"}}\n',
    "uv, by platform": (
        '[[tool.uv.index]]\nname = "corp"\nurl = "{url}"\nexplicit = true\n'
        '[[tool.uv.index]]\nname = "windows"\nurl = "{url}/nothing"\nexplicit = true\n[tool.uv.sources]\n'
        """Helper = [{{index = "windows", marker = "os_name == 'nt'"}}, {{index = "corp", marker = "os_name != 'nt'"}}]\n"""
    ),
    "poetry": (
        '[[tool.poetry.source]]\nname = "corp"\nurl = "{url}"\npriority = "explicit"\n'
        '[tool.poetry.dependencies]\nhelper = {{source = "corp"}}\n'
    ),
}


@pytest.mark.parametrize("tie", TIES.values(), ids=TIES)
def test_a_package_that_is_tied_to_an_index_never_comes_from_its_public_namesake(make_project, registry, private, tie):
    private.needs_login = False
    private.add_wheel("helper", "7", "ANSWER = 1\n")
    registry.add_wheel("helper", "9", "raise SystemExit('the namesake')\n")
    bench = make_project(python_project("helper", more=tie.format(url=f"{private.url}/simple")))

    assert outcome(bench, review_of(bench, {"README.md": "Words\n"})) == PASS
    assert not [path for path, _ in registry.requests if "helper" in path]
    assert not [path for path, _ in private.requests if "helper" not in path]

    elsewhere = pyproject("helper", more=tie.format(url=f"{private.url}/elsewhere"))
    status, why = outcome(bench, review_of(bench, {"pyproject.toml": elsewhere}))
    assert status == "unknown" and "elsewhere" in why, why
    assert not [path for path, _ in private.requests if "elsewhere" in path]


UV_PIP = "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps: [run: uv pip install -r requirements.txt, run: pytest]\n"
UV_INDEX = '[[tool.uv.index]]\nname = "corp"\nurl = "{url}"\n'
# The files beside requirements.txt, the operator's uv.toml, and the release of `helper` that is due.
INDEX_RULES = {
    "pip": ({}, "", 2),
    "uv pip in CI": ({".github/workflows/ci.yml": UV_PIP}, "", 1),
    "uv": ({"pyproject.toml": UV_INDEX}, "", 1),
    "uv, told to do as pip": (
        {"pyproject.toml": f'[tool.uv]\nindex-strategy = "unsafe-best-match"\n{UV_INDEX}'},
        "",
        2,
    ),
    "poetry": ({"pyproject.toml": '[[tool.poetry.source]]\nname = "corp"\nurl = "{url}"\n'}, "", 1),
    "the operator's own index": ({}, 'index-url = "{main}"\nextra-index-url = ["{url}"]\n', 1),
    "the operator's mirror": ({}, '[[index]]\nurl = "{main}"\ndefault = true\n', 2),
}


@pytest.mark.parametrize(("files", "own", "release"), INDEX_RULES.values(), ids=INDEX_RULES)
def test_among_indexes_a_release_is_chosen_as_the_projects_installer_would(
    make_project, registry, private, files, own, release
):
    private.needs_login = False
    private.add_wheel("helper", "1.0.0", "ANSWER = 1\n")
    places = {"url": f"{private.url}/simple", "main": f"{registry.url}/simple"}
    files = files | {"requirements.txt": "--extra-index-url {url}\nhelper\n"}
    test = f"def test_it():\n    import helper\n    assert helper.ANSWER == {release}\n"
    bench = make_project({path: text.format(**places) for path, text in files.items()} | {"test_it.py": test})
    if files.get("pyproject.toml") == UV_INDEX:  # the operator's pip settings do not loosen it
        bench.env["PIP_EXTRA_INDEX_URL"] = f"{private.url}/empty"
    write_settings(bench, {".config/uv/uv.toml": own.format(**places)})
    assert levels(bench.run("setup", "--doctor"))["tests"] == "ok"
