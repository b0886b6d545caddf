from prj_core.sandbox.toolchains import find_toolchains


def test_a_python_with_time_zones_of_its_own_is_shown_with_them(tmp_path, monkeypatch):
    for folder in ("bin", "share/zoneinfo", "share/keyrings"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "bin/python3").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    shown = find_toolchains(tmp_path / "project", [], []).readable
    assert [path for path in shown if path.is_relative_to(tmp_path)] == [tmp_path / "bin", tmp_path / "share/zoneinfo"]


def test_a_shortcut_leads_to_its_installation_and_shows_nothing_beside_it(tmp_path, monkeypatch):
    cargo = tmp_path / ".cargo"
    for folder in (cargo / "bin", tmp_path / "bin", tmp_path / ".rustup/toolchains"):
        folder.mkdir(parents=True)
    (cargo / "credentials.toml").touch()
    (cargo / "bin/rustup").touch(0o755)
    (cargo / "bin/cargo").symlink_to("rustup")
    (tmp_path / "bin/cargo").symlink_to(cargo / "bin/cargo")
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    found = find_toolchains(tmp_path / "project", [], [])

    assert str(cargo / "bin") in found.path and str(tmp_path / "bin") not in found.path
    assert [path for path in found.readable if path.is_relative_to(tmp_path)] == [
        cargo / "bin",
        tmp_path / ".rustup/toolchains",
    ]
    assert found.env["RUSTUP_HOME"] == str(tmp_path / ".rustup")
