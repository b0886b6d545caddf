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
        CLEAN.replace('["one", "two"]', '"@one @two"'),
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


@pytest.mark.parametrize(
    "content",
    [
        YAML,
        "\ufeff" + YAML.replace("\n", "\r\n"),
        YAML.replace("prj_smtp_host:", "prj_smtp_host: ~"),
        YAML.replace('\n    - "@One"\n    - two', " one,\n    two"),
        YAML.replace('\n    - "@One"\n    - two', " [one,\n    two]"),
        YAML.replace("claude", ">-\n    claude"),
    ],
)
def test_an_older_bmads_yaml_reads_as_the_clean_file(load, content):
    assert load(content, "config.yaml") == load(CLEAN)


def test_a_yaml_value_that_goes_on_in_the_next_line_is_whole(load):
    content = YAML.replace("prj_smtp_host:", "prj_test_runner: pytest tests\n    --runslow")
    assert load(content, "config.yaml").test_runner == "pytest tests --runslow"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (YAML.replace("prj_publish: False", "prj_publish:False"), r"is not valid YAML: line [56]"),
        (YAML.replace("\n  ", "\n\t"), "line 4.* Indent with spaces"),
        ("prj:\n  prj_publish:False\n", "prj_publish cannot be read"),
        (YAML.replace("prj_agent: ", "prj_agent:\u00a0"), "no-break spaces"),
        ("prj_publish = false\n", "prj_publish cannot be read"),
    ],
)
def test_a_yaml_setting_that_cannot_be_read_is_never_skipped(load, content, words):
    with pytest.raises(Misconfigured, match=rf"config\.yaml.* {words}"):
        load(content, "config.yaml")


def test_another_modules_broken_yaml_stops_nothing(load):
    assert load(CLEAN) == load("output_folder: {project-root}/docs\n", "config.yaml")


def test_only_a_plain_true_turns_publishing_on(load):
    assert not load(CLEAN.replace("prj_publish = false\n", "")).publish
    for first in ("false", "true"):
        assert load(CLEAN.replace("false", first), "config.user.toml").publish is (first == "true")
    assert not load('[modules.prj]\nprj_publish = ""\n', "custom/config.toml").publish


@pytest.mark.parametrize(
    ("line", "publishes"),
    [
        ("dry_run = true", False),
        ('prj-read-only = "yes"', False),
        ("dry_run = false", True),
        ("colour = 3", True),
        ("prj_ready_needs_merged_fix = false", True),
    ],
)
def test_an_unknown_key_is_reported_and_one_that_asks_for_no_writes_is_heeded(load, tmp_path, line, publishes):
    assert load(CLEAN.replace("false", "true") + f'{line}\noutput_folder = "docs"\n').publish is publishes
    (warning,) = load_config(tmp_path)[1]
    assert warning.startswith(f"_bmad/config.toml: {line.split()[0].replace('-', '_')} is not a setting")


@pytest.mark.parametrize("value", ['"ann and bob"', '"ann, bob und eve"', '["Ann Smith"]', '"@ann or @bob"', '"none"'])
def test_words_among_logins_are_refused(load, value):
    with pytest.raises(Misconfigured, match=r"prj_maintainer_logins = .*: expected logins"):
        load(CLEAN.replace('["one", "two"]', value))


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
        (CLEAN + 'prj_tools = ["nodejs:latest"]\n', "prj_tools = ['nodejs:latest']: 'nodejs:latest' is not a package"),
        (CLEAN + 'prj_conda_channel = "mirror.example"\n', "prj_conda_channel = 'mirror.example': expected the URL"),
        (CLEAN + 'prj_public_mirrors = ["mirror.example"]\n', "expected URLs"),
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
