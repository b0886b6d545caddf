"""What a PR says that it is for. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..git.diffs import FileDiff
from ..languages import paths
from ..model.pulls import Issue, PullRequest
from ..payloads.probe_search.intent import inputs_of
from ..text.comments import parse_comment
from .slowdowns import SPEED

_REFACTORS = re.compile(
    r"\b(?:refactor|tid[yi]|simplif|clean|restructur|reorgani|moderni[sz]|dedup|no functional|no behaviou?r"
    r"|unnecessary|unneeded|redundant)|(?:^|: )(?:extract|inlin)",  # later in a title, these two often name a feature
    re.I,
)
_CHANGES_BEHAVIOUR = re.compile(
    r"\b(?:(?:bug ?|hot)?fix|feat|add|support|allow|accept|handl|chang|correct|prevent|reject|rais|throw|deprecat"
    r"|revert|implement|ensur|preserv|respect|hono|return|improv|make|stop|don'?t|do not|no longer|now\b)",
    re.I,
)
REMOVAL = re.compile(r"\b(?:remov|drop|delet|deprecat|revert|replac|skip|disabl|obsolete|no longer)", re.I)
_FEWEST_LETTERS = 3


@dataclass(frozen=True)
class Aims:
    """What a PR says of itself."""

    title: str
    words: str  # its title, its description, its issues and its lines in the changelog

    @property
    def intends_no_change(self) -> bool:
        return _is_only_refactoring(self.title)

    @property
    def intends_refusals(self) -> bool:
        return bool(re.search(r"(?i)\b(?:reject|refus|disallow|forbid)", self.title))

    @cached_property
    def _sentences(self) -> list[str]:
        return re.split(r"\n|\.\s", self.words.lower())

    @cached_property
    def _vocabulary(self) -> set[str]:
        """The PR's words, except in sentences about tidying or speed. Naming code there announces no new behaviour."""
        return {word for each in self._sentences if not _is_only_refactoring(each) for word in re.findall(r"\w+", each)}

    def names(self, names: Iterable[str]) -> bool:
        """Whether the PR's text mentions any of these names."""
        return any(len(name) >= _FEWEST_LETTERS and name.lower() in self._vocabulary for name in names)

    def announces_removal(self, names: Sequence[str]) -> bool:
        """Whether the PR names one of these. A name that may be an ordinary word needs a sentence about removing it."""
        identifiers = [name for name in names if re.search(r"\w_\w|[a-z][A-Z]", name)]
        return self._says("", identifiers) or self._says(rf"{REMOVAL.pattern}|\b(?:renam|breaking)", names)

    def announces_signature(self, function: str) -> bool:
        """Whether one sentence speaks of this function and of parameters."""
        return self._says(r"\b(?:param(?:eter)?s?|arg(?:ument)?s?|signatures?|breaking)\b", [function])

    def _says(self, pattern: str, names: Iterable[str]) -> bool:
        words = {word for each in self._sentences if re.search(pattern, each) for word in re.findall(r"\w+", each)}
        return not words.isdisjoint(map(str.lower, names))

    def inputs_named(self, call: str) -> set[str]:
        """The kinds of input that the call passes, and that the PR speaks of."""
        return {kind for kind in inputs_of(call) if re.search(rf"(?i)\b(?:{kind})s?\b", self.words)}


def _is_only_refactoring(sentence: str) -> bool:
    """Whether it speaks of a refactoring or a speed-up, and nothing else."""
    rest = re.sub(r"(?i)\b(?:improv|make)\w*|\bno \w+ changes?", "", sentence)
    return bool(_REFACTORS.search(sentence) or SPEED.search(sentence)) and not _CHANGES_BEHAVIOUR.search(rest)


def aims_of(pull: PullRequest, files: Sequence[FileDiff], issues: Iterable[Issue]) -> Aims:
    changelog = (line for file in files if paths.is_changelog(file.path) for _, line in file.added)
    description = "" if pull.author.is_robot else parse_comment(pull.body).prose
    words = [pull.title, description, *(f"{issue.title}\n{issue.body}" for issue in issues), *changelog]
    return Aims(pull.title, "\n".join(words))
