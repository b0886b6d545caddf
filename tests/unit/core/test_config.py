"""Config as people and installers write it: the same result as a clean file, or a message with file, key and cause."""

import pytest

from prj_core.config import load_config, resolve_path, resolve_words
from prj_core.errors import Misconfigured

CLEAN = """\
[modules.prj]
prj_repo = "example/project"
prj_publish = false
prj_discover_every_n = 5
prj_maintainer_logins = ["one", "two"]
prj_agent = "claude"
"""
YAML = """\
# Written by the installer
document_output_language: English
prj:
  prj_repo: 'example/project'  # the repository
  prj_publish: False
  prj_discover_every_n: "5"
  prj_maintainer_logins:
    - "@One"
    - two
  prj_agent: claude
  prj_smtp_host:
other:
  setting: 1
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, name="config.toml"):
        (path := tmp_path / "_bmad" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(tmp_path)[0]

    return write_and_load


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("false", '"False"').replace("5", '" 5 "'),
        CLEAN.replace("false", '"no"').replace("5", "5.0"),
        CLEAN.replace('["one", "two"]', '"@One, @TWO"'),
        CLEAN.replace('["one", "two"]', '"one two"'),
        CLEAN.replace('["one", "two"]', '["one,two[bot]"]'),
        CLEAN.replace('["one", "two"]', """'["one", "two"]'"""),
        CLEAN.replace("claude", "Claude").replace("prj_publish", "PRJ_Publish").replace("modules.prj", "Modules.PRJ"),
        CLEAN + 'prj_smtp_port = ""\n',
        *(
            CLEAN.replace("example/project", url)
            for url in (
                "https://github.com/example/project",
                "https://www.GitHub.com/example/project.git/",
                "https://github.com/example/project/pulls",
                "git@github.com:example/project.git",
                "ssh://git@github.com:22/example/project.git",
                "github.com/example/project",
            )
        ),
    ],
)
def test_a_variant_reads_as_the_clean_file(load, content):
    assert load(content) == load(CLEAN)


@pytest.mark.parametrize("indent", ["  ", "\t"])
def test_an_older_bmads_yaml_reads_as_the_clean_file(load, indent):
    assert load(YAML.replace("\n  ", f"\n{indent}"), "config.yaml") == load(CLEAN)


def test_a_yaml_setting_that_cannot_be_read_is_never_skipped(load):
    with pytest.raises(Misconfigured, match=r"config\.yaml: line 5"):
        load(YAML.replace("prj_publish: False", "prj_publish:False"), "config.yaml")


def test_the_last_layer_wins_and_bmads_user_keys_are_read(load):
    load(CLEAN)
    for hour, name in enumerate(("config.user.toml", "custom/config.toml", "custom/config.user.toml")):
        config = load(f'[core]\nuser_name = "Maintainer {hour}"\n[modules.prj]\nprj_report_hour_local = {hour}\n', name)
        assert (config.report_hour_local, config.user_name, config.discover_every_n) == (hour, f"Maintainer {hour}", 5)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("prj_publish", "prj_pubish"), "prj_pubish is not a setting. Did you mean prj_publish?"),
        (CLEAN.replace("prj_publish", "publish"), "Did you mean prj_publish?"),
        (CLEAN.replace("false", "False"), "not valid TOML near prj_publish"),
        (CLEAN.replace("= 5", "= 0"), "prj_discover_every_n = 0: expected a number of 1 or more"),
        (CLEAN.replace("= 5", "= true"), "prj_discover_every_n"),
        (CLEAN.replace("example/project", "project"), "prj_repo = 'project': expected owner/name"),
        (CLEAN.replace("claude", "gpt"), "prj_agent = 'gpt': expected one of"),
        (CLEAN + 'prj_test_runner = "pytest \'"\n', "prj_test_runner"),
        (CLEAN + 'prj_definite_no_patterns = ["title:("]\n', "regular expression"),
        (CLEAN.replace("[modules.prj]", "[prj]"), "outside [modules.prj]"),
        (CLEAN.replace("prj_agent = ", "prj_agent =\u00a0"), "no-break space"),
        (CLEAN.encode() + b"# caf\xe9\n", "not UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(load, content, words):
    with pytest.raises(Misconfigured) as caught:
        load(content)
    assert str(caught.value).startswith("_bmad/config.toml") and words in str(caught.value)


def test_a_token_in_a_repository_url_is_not_echoed(load):
    with pytest.raises(Misconfigured) as caught:
        load(CLEAN.replace("example/project", "https://user:hunter2hunter2@github.com/project"))
    assert "hunter2" not in str(caught.value)


def test_the_root_token_survives_spaces(tmp_path):
    root = tmp_path / "my project"
    assert resolve_path("{project-root}/a b", root) == root / "a b"
    assert resolve_words("sh {project-root}/run.sh 'x y'", root) == ["sh", f"{root}/run.sh", "x y"]
