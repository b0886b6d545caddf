"""What a PR does on purpose. That is no finding: it goes in the list of what the PR changes. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from ..git.diffs import FileDiff
from ..languages import paths
from ..model.artifacts import Finding, Severity, gravest_first
from ..model.pulls import Issue, PullRequest
from ..payloads.probe_search.intent import inputs_of
from ..text.comments import parse_comment
from .api_breaks import API_BREAK
from .base_tests import REMOVES, REWRITTEN_TEST
from .differences import BEHAVIOUR_CHANGE, NEW_CRASH
from .project_checks import PROJECT_CHECK, is_a_tools_complaint
from .proof import VACUOUS_TEST
from .result import Review
from .slowdowns import SPEED
from .weakened_tests import CI_CONFIG, DELETED_SAFEGUARD, DELETED_TEST, LOST_TESTS, SKIPPED_TEST, TEST_CONFIG

_REFACTORS = re.compile(
    r"\b(?:refactor|tid[yi]|simplif|clean|restructur|reorgani|moderni[sz]|dedup|no functional|no behaviou?r"
    r"|unnecessary|unneeded|redundant)|(?:^|: )(?:extract|inlin)",  # further on, these two mostly name a feature
    re.I,
)
_CHANGES_BEHAVIOUR = re.compile(
    r"\b(?:(?:bug ?|hot)?fix|feat|add|support|allow|accept|handl|chang|correct|prevent|reject|rais|throw|deprecat"
    r"|revert|implement|ensur|preserv|respect|hono|return|improv|make|stop|don'?t|do not|no longer|now\b)",
    re.I,
)
_REMOVES = re.compile(r"\b(?:remov|drop|delet|deprecat|revert|replac|skip|disabl|obsolete|no longer)", re.I)
_FEWEST_LETTERS = 3
_MOST_DIFFERENCES = 2


@dataclass(frozen=True)
class Aims:
    """What a PR says of itself."""

    title: str
    words: str  # its title, its description, its issues and its lines in the changelog

    @property
    def intends_no_change(self) -> bool:
        return _keeps_behaviour(self.title)

    @cached_property
    def sentences(self) -> list[str]:
        return re.split(r"\n|\.\s", self.words.lower())

    @cached_property
    def _vocabulary(self) -> set[str]:
        """A name in a sentence about tidying or speed says where the work is, and asks for no new result there."""
        return {word for each in self.sentences if not _keeps_behaviour(each) for word in re.findall(r"\w+", each)}

    def names(self, names: Iterable[str]) -> bool:
        return any(len(name) >= _FEWEST_LETTERS and name.lower() in self._vocabulary for name in names)

    def inputs_named(self, call: str) -> set[str]:
        """The kinds of input that the call passes, and that the PR speaks of."""
        return {kind for kind in inputs_of(call) if re.search(rf"(?i)\b(?:{kind})s?\b", self.words)}


def _keeps_behaviour(sentence: str) -> bool:
    """Whether it speaks of a refactoring or a speed-up, and nothing else."""
    rest = re.sub(r"(?i)\b(?:improv|make)\w*|\bno \w+ changes?", "", sentence)
    return bool(_REFACTORS.search(sentence) or SPEED.search(sentence)) and not _CHANGES_BEHAVIOUR.search(rest)


def aims_of(pull: PullRequest, files: Sequence[FileDiff], issues: Iterable[Issue]) -> Aims:
    changelog = (line for file in files if paths.is_changelog(file.path) for _, line in file.added)
    description = "" if pull.author.is_robot else parse_comment(pull.body).prose
    words = [pull.title, description, *(f"{issue.title}\n{issue.body}" for issue in issues), *changelog]
    return Aims(pull.title, "\n".join(words))


def without_the_intended(review: Review, aims: Aims) -> Review:
    """Moves what the PR does on purpose from its findings to its changes."""
    differences = [each for each in review.findings if each.category == BEHAVIOUR_CHANGE]
    is_one_described = any(aims.inputs_named(each.call) for each in differences)
    findings, changes = list[Finding](), list(review.changes)
    was_run = bool(review.tested and (review.tested.runs or review.tested.evidence.broken))
    only_comments = bool(review.tested and review.tested.runs) and not review.proof.note
    for each in review.findings:
        if each.category == NEW_CRASH and each.severity is Severity.MAJOR:  # no words ask for an accident
            findings += [each] * _is_another_cause(each, findings)
        elif each.category == API_BREAK and _is_announced(each, aims):
            findings.append(replace(each, severity=Severity.MINOR))  # still worth knowing when choosing a version
        elif each.category != BEHAVIOUR_CHANGE:
            (changes if _is_meant(each, aims, was_run=was_run, only_comments=only_comments) else findings).append(each)
        elif _is_asked_for(each, aims, has_proof=review.proof.is_needed, is_one_described=is_one_described):
            changes.append(each)
        elif _is_another_cause(each, findings) and not _follows_from_a_break(each, review.findings):
            findings.append(replace(each, severity=Severity.MAJOR))
    # Tests that a PR takes away are one matter, however many they are. A test that would fail says it best.
    alike = [each for kind in (REWRITTEN_TEST, LOST_TESTS, DELETED_TEST) for each in findings if each.category == kind]
    findings = [each for each in findings if each not in alike[1:]]
    changes = [replace(each, severity=Severity.NIT) for each in changes + alike[1:]]
    return review._replace(findings=gravest_first(findings), changes=tuple(changes))


def _is_another_cause(difference: Finding, found: Sequence[Finding]) -> bool:
    """Differences that start at one line are nearly always one cause, and so are any beyond the first few."""
    places = [(each.file, each.line) for each in found if each.category in (BEHAVIOUR_CHANGE, NEW_CRASH)]
    return len(places) < _MOST_DIFFERENCES and (difference.file, difference.line) not in places


def _follows_from_a_break(difference: Finding, found: Sequence[Finding]) -> bool:
    """Whether the call now fails for using a name that the PR is already told it has removed."""
    breaks = " ".join(each.claim for each in found if each.category == API_BREAK)
    unknown = re.findall(r"'(\w+)'", difference.on_head) if re.match(r"\w+Error: ", difference.on_head) else []
    return any(re.search(rf"\b{name}`", breaks) for name in unknown)


def _is_announced(api_break: Finding, aims: Aims) -> bool:
    """Whether a sentence of the PR's says that it takes away or renames the very name that is gone."""
    gone = {name.lower() for name in re.findall(r"\w+(?=` is gone)|(?<=no longer takes `)\w+", api_break.claim)}
    said = (each for each in aims.sentences if _REMOVES.search(each) or re.search(r"\b(?:renam|breaking)", each))
    return any(gone.intersection(re.findall(r"\w+", each)) for each in said)


def _is_meant(finding: Finding, aims: Aims, *, was_run: bool, only_comments: bool) -> bool:
    """For edits to the tests and their settings. Where the base's tests were run, that run says what was lost."""
    removes = bool(_REMOVES.search(aims.words))
    return {
        CI_CONFIG: True,
        DELETED_SAFEGUARD: _title_removes(aims.title, finding),
        TEST_CONFIG: was_run,
        DELETED_TEST: was_run or removes,
        SKIPPED_TEST: was_run or removes,
        VACUOUS_TEST: aims.intends_no_change or bool(_REMOVES.search(aims.title)),  # no test can need what is gone
        PROJECT_CHECK: (aims.intends_no_change or only_comments)
        and finding.severity is Severity.MINOR
        and not is_a_tools_complaint(finding),
        LOST_TESTS: removes or finding.severity is Severity.MINOR,
        REWRITTEN_TEST: not aims.intends_no_change and (removes or not finding.claim.startswith(REMOVES)),
    }.get(finding.category, False)


def _title_removes(title: str, deletion: Finding) -> bool:
    """Whether the title says that it removes the one file that is deleted."""
    is_named = PurePosixPath(deletion.file or "").stem.lower() in re.findall(r"[\w-]+", title.lower())
    return is_named and bool(_REMOVES.search(title)) and " and " not in deletion.claim and "`" in deletion.claim


def _is_asked_for(found: Finding, aims: Aims, *, has_proof: bool, is_one_described: bool) -> bool:
    """`differences.py` gives the severity that this starts from."""
    if found.severity is Severity.NIT or aims.intends_no_change:
        return found.severity is Severity.NIT
    if found.severity is Severity.MINOR:
        return True
    if is_one_described and not aims.inputs_named(found.call):
        return False  # it speaks of one kind of input, and this is another
    last = found.call.rpartition("\n")[2]
    options = re.findall(r"(\w+)[=:]", last)
    # The exception, or a field that the result gains.
    shown, was_shown = (set(re.findall(r"^\w+(?=:)|\w+(?==)", each)) for each in (found.on_head, found.on_base))
    if aims.names([*options, *(shown - was_shown)]):
        return True
    # Tests say more exactly than words what a PR is for, so a name alone counts only where there are none.
    is_announced = aims.names(re.findall(r"(\w+)\(", last)) or bool(aims.inputs_named(found.call))
    return is_announced and not has_proof
