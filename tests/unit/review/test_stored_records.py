"""The typed records behind the artifacts, and the rules that are judged from them."""

import ast

import pytest

from prj_core.model import artifacts
from prj_core.model.overlaps import OverlapVerdict, RelatedPr, StoredGroup, StoredOverlap
from prj_core.model.reviews import StoredReview, SuiteStatus
from prj_core.model.steps import StoredAdversarial
from support.stored_queue import FIXTURES
from support.tools import SKILLS

KINDS = {kind.FILE: kind for kind in artifacts.FrontMatter.__subclasses__()}
STORED = sorted(FIXTURES.glob("state-*/prs/*/*.md"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: "/".join(path.parts[-2:]))
def test_every_artifact_of_an_earlier_release_opens(path):
    assert KINDS[path.name].load_strictly(path.parent, artifacts.read(path).head_sha) is not None


def test_overlap_repeats_its_first_group_and_leaves_out_what_is_empty(tmp_path):
    groups = (StoredGroup((1, 2), 1), StoredGroup((1, 3), issue=7))
    overlap = StoredOverlap(OverlapVerdict.CONFLICTING, (RelatedPr(2),), groups=groups, waits_for=2)
    assert list(overlap.stored().items()) == [
        ("verdict", "conflicting"),
        ("related", [{"pr": 2, "verdict": "independent", "score": 0, "reasons": []}]),
        ("group", [1, 2]),
        ("recommended", 1),
        ("groups", [{"group": [1, 2], "recommended": 1}, {"group": [1, 3], "issue": 7}]),
        ("waits_for", 2),
    ]
    (tmp_path / overlap.FILE).write_text(overlap.render("abc", ""))
    assert StoredOverlap.load(tmp_path, "abc") == overlap and StoredOverlap.load(tmp_path, "def") is None


def test_a_review_names_tests_and_a_model_only_if_it_had_them():
    bare = StoredReview().stored().keys()
    full = StoredReview(SuiteStatus.PASS, model="m").stored().keys()
    assert full - bare == {"tests_status", "tests", "suites", "model", "summary", "left_out"}


def test_an_unusable_artifact_names_its_key_and_the_legal_values(tmp_path):
    (tmp_path / StoredAdversarial.FILE).write_text(artifacts.render("abc", {"verdict": "maybe"}, ""))
    with pytest.raises(ValueError, match="its verdict is not one of escalate, reject, pass"):
        StoredAdversarial.load_strictly(tmp_path, "abc")


def test_policy_imports_nothing_that_does_io():
    pure = ("__future__", "bisect", "collections", "dataclasses", "enum", "re", "typing")
    pure += ("model", "text", "queue.entries", "github.commands", "github.holds")
    files = list((SKILLS / "prj-orchestrator/scripts/prj_core/policy").glob("*.py"))
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text()))]
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.level != 1}
    names |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert names and not [name for name in names if not any(f"{name}.".startswith(f"{each}.") for each in pure)]
