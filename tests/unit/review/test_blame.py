import pytest

from prj_core.policy.blame import Fate, Observation, fate_of
from prj_core.policy.failures import Failure

SEEN = {
    "p": Observation("passed"),
    "f": Observation("failed", Failure("assert 1 == 2")),
    "g": Observation("failed", Failure("KeyError")),
    "s": Observation("skipped"),
    "-": Observation(""),
}


@pytest.mark.parametrize(
    ("base", "head", "fate"),
    [
        ("p", "p", Fate.FINE),
        ("p", "s", Fate.FINE),
        ("p", "f", Fate.RUN_BASE),
        ("pp", "f", Fate.RUN_HEAD),
        ("pp", "ff", Fate.RUN_BASE),
        ("ppppp", "fffff", Fate.RUN_HEAD),
        ("ppppp", "ffffff", Fate.BROKEN),
        ("ppppp", "ff-f-f", Fate.UNSETTLED),
        ("pp", "fp", Fate.FLAKY),
        ("--", "ffffff", Fate.RUN_HEAD),
        ("--", "ffffffff", Fate.BROKEN),
        ("f", "f", Fate.RUN_BASE),
        ("ff", "f", Fate.ALREADY_FAILING),
        ("ff", "g", Fate.RUN_HEAD),
        ("ff", "gf", Fate.ALREADY_FAILING),
        ("fffff", "gggggg", Fate.FAILS_DIFFERENTLY),
        ("fg", "gg", Fate.ALREADY_FAILING),
        ("pf", "f", Fate.RUN_BASE),
        ("pffff", "f", Fate.ALREADY_FAILING),
        ("fpppp", "ffffff", Fate.UNSETTLED),
        ("fpppp", "ggfggf", Fate.BROKEN),
    ],
)
def test_a_tests_fate_follows_from_its_runs(base, head, fate):
    assert fate_of([SEEN[each] for each in base], [SEEN[each] for each in head]) is fate


@pytest.mark.parametrize(("words", "is_alike"), [("assert '1.5' == '1,5'", True), ("assert False", False)])
def test_a_rewritten_test_that_quotes_the_same_values_fails_as_before(words, is_alike):
    assert Failure(words, line="self.check(a)").is_like(Failure(words, line="check(a)")) is is_alike
