"""The issues that a PR says it fixes, and their text as the sweeps have stored it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..model.pulls import Issue, PullRequest
from ..records import read_record, to_json
from ..text.comments import own_sentences

# Wider than GitHub's own link, which needs its keyword right before the number, and in the description.
_SAYS_IT_FIXES = re.compile(
    r"\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? (?:for )?(?:issue |bug )?#(\d{1,9})\b", re.I
)
_IN_PART = re.compile(r"\b(?:partial\w{0,2}|partly|not|never)\b|n't", re.I)
_UNDOES = re.compile(
    r"\b(?:revert\w{0,3}|undo(?:es)?|back(?:s|ed)? ?out|rolls? ?back)(?:\(\w{1,30}\))?(?: the| of)?[ :!'‘]{1,3}$", re.I
)
_NAMES_AN_ISSUE = re.compile(r"(?:#|/issues/|\bGH-)(\d{1,9})\b", re.I)


def claimed_issues(pull: PullRequest) -> list[int]:
    """Returns up to ten issues that the PR says it fixes.

    An issue that GitHub linked from a quote or a template is dropped. An issue linked by hand, with no mention, stays.
    """
    sentences = [*pull.own_title, *pull.own_description]
    matches = [match for each in sentences for match in _SAYS_IT_FIXES.finditer(each)]
    said = [int(match[1]) for match in matches if not (_is_hedged(match) or _is_undone(match))]
    # From a robot's description we take only the issue links, which are real even when a coding agent wrote them.
    own = _numbers(" ".join(own_sentences(pull.body) if pull.author.is_robot else sentences))
    not_claimed = (_numbers(f"{pull.title}\n{pull.body}") - own) | {
        int(match[1]) for match in matches if _is_undone(match)
    }
    return list(dict.fromkeys([*(number for number in pull.linked_issues if number not in not_claimed), *said]))[:10]


def _numbers(text: str) -> set[int]:
    return set(map(int, _NAMES_AN_ISSUE.findall(text)))


def _is_hedged(match: re.Match[str]) -> bool:
    return bool(_IN_PART.search(match.string[max(0, match.start() - 20) : match.start()]))


def _is_undone(match: re.Match[str]) -> bool:
    return bool(_UNDOES.search(match.string[max(0, match.start() - 60) : match.start()]))


def issue_files(pulls: Iterable[PullRequest]) -> dict[str, str]:
    """Returns the linked issues' text as `Outcome.files`. All PRs that name an issue share its one file."""
    return {f"issues/{issue.number}.json": json.dumps(to_json(issue)) for pull in pulls for issue in pull.issues}


def read_issues(tree: Path, numbers: Iterable[int]) -> Iterator[Issue]:
    return filter(None, (read_record(Issue, tree / f"issues/{number}.json") for number in numbers))
