"""Which registries are public, which packages a revision names, and which toolchain it asks for."""

import pytest

from prj_core.environments.registries import BaseUse, MayBePrivate, Registries
from prj_core.formats.source import Source
from prj_core.languages.go.install import packages as go_packages
from prj_core.languages.packages import PublicRegistries
from prj_core.languages.registry import ECOSYSTEMS
from prj_core.languages.rust.install import packages as rust_packages
from prj_core.model.recipes import Plan

PUBLIC = PublicRegistries(("https://public.example",), ("https://corp.example/mirror/",))


def source(files):
    return Source.of_texts(files, files.get)


@pytest.mark.parametrize(
    ("url", "is_public"),
    [
        ("https://public.example/simple", True),
        ("https://me:word@public.example/simple", False),
        ("https://public.example.corp.example/", False),
        ("https://me:word@corp.example/mirror/simple", True),
        ("https://corp.example/mirror-and-more/simple", False),
        ("https://corp.example/own", False),
        ("/srv/wheels", False),
    ],
)
def test_only_a_default_and_a_declared_mirror_are_public(url, is_public):
    assert PUBLIC.holds(url) is is_public


@pytest.fixture
def registries(tmp_path, monkeypatch):
    def make(ecosystem, settings, plan=Plan("")):  # noqa: B008
        monkeypatch.setattr("os.environ", {"HOME": str(tmp_path)})
        monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
        for name, text in settings.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return Registries(
            ECOSYSTEMS[ecosystem].install.packages, plan, BaseUse(frozenset({"used"}), frozenset()), PUBLIC
        )

    return make


@pytest.mark.parametrize(
    ("ecosystem", "file", "text", "has_public_route"),
    [
        ("python", ".config/pip/pip.conf", "[global]\nindex-url = https://own.example/simple\n", False),
        ("python", ".config/pip/pip.conf", "[global]\nno-index = true\nfind-links = /srv/wheels\n", False),
        ("python", ".config/uv/uv.toml", '[[index]]\nurl = "https://own.example/simple"\ndefault = true\n', False),
        ("python", ".config/uv/uv.toml", '[[index]]\nurl = "https://own.example/simple"\n', True),
        ("node", ".npmrc", "registry=https://own.example/\n", False),
        ("node", ".npmrc", "registry=https://public.example/\n//public.example/:_authToken=a-long-token\n", True),
        ("node", ".npmrc", "registry=https://corp.example/mirror/\n@a:registry=https://corp.example/own/\n", False),
        ("go", ".config/go/env", "GOPROXY=own.example,direct\n", False),
        ("go", ".config/go/env", "GOPRIVATE=own.example/*\n", True),
        ("rust", ".cargo/config.toml", '[source.crates-io]\nreplace-with = "a"\n[source.a]\ndirectory = "/srv"', False),
    ],
)
def test_a_new_package_is_doubted_and_the_public_route_has_nothing_private(
    registries, ecosystem, file, text, has_public_route
):
    found = registries(ecosystem, {file: text})
    found.refuse_new(["used"])
    with pytest.raises(MayBePrivate):
        found.refuse_new(["used", "new"])
    route = found.public_route(can_refuse_hosts=True)
    assert (route is not None) is has_public_route
    if route:
        given = {name: value for name, value in route.access.variables.items() if name != "GONOSUMDB"}
        assert not any(
            word in f"{given} {route.access.files} {route.hosts}" for word in ("own.example", "a-long-token")
        )


def test_a_registry_in_the_bases_files_is_kept_out_only_where_hosts_can_be_refused(registries):
    found = registries(
        "node", {".npmrc": "registry=https://public.example/"}, Plan("", registries=("https://own.example/",))
    )
    assert found.public_route(can_refuse_hosts=True) and not found.public_route(can_refuse_hosts=False)


def test_names_are_those_of_the_packages_behind_them():
    module = "module a.example/m\nrequire (\n\tb.example/x/v2 v2.0.0 // indirect\n)\nrequire c.example/y v1.0.0\n"
    assert go_packages.required(source({"go.mod": module})) == {"b.example/x", "c.example/y"}
    manifest = {"target": {"cfg(unix)": {"dev-dependencies": {"a": {"package": "b"}, "c": {"path": "c"}, "d": "1"}}}}
    assert set(rust_packages.asked_for(manifest)) == {"b", "d"}
