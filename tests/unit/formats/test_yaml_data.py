import pytest

from prj_core.formats.yaml_data import read_yaml


def test_scalars_stay_strings_and_anchors_are_followed():
    text = (
        "\ufeffon: [push]\r\nbase: &base {python: 3.10, fast: no}\r\njob:\r\n  <<: *base\r\n  name: one\r\n    two\r\n"
    )
    shared = {"python": "3.10", "fast": "no"}
    assert read_yaml(text) == {"on": ["push"], "base": shared, "job": shared | {"name": "one two"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: [2\n", "line 3"),
        ("a: !!python/name:os.system\n", "line 1"),
        ("a: \x01", "character"),
        ("a: " + "x" * 600_000, "longer than"),
        ("[" * 10_000 + "]" * 10_000, "nest"),
        ("a: &a [*a]", "values"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "values"),
    ],
    ids=range(7),
)
def test_bad_or_excessive_input_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_yaml(text)
