"""Whether a reporter has taken their report back. No I/O."""

from __future__ import annotations

import re
from functools import lru_cache

from ..model.pulls import Comment, PullRequest
from ..text.comments import own_sentences, parse_comment

_OWN_CAUSE = (  # the reporter blames their own setup, as in "I was on an old version"
    r"(?:was|problem|issue|error|fault|something)(?: just| all)? (?:on|at) my (?:end|side|machine)"
    r"|my (?:own |local )?(?:env\w*|setup|checkout|venv|virtualenv|build|cache|config\w*|install\w*|copy) was"
    r"|was (?:just |only |caused by )?my (?:own |local |stale |old |broken )*(?:env\w*|setup|checkout|venv|cache|config\w*)"
    r"|i (?:was|had been) (?:on|using|running|testing|looking at) (?:an?|the) (?:old\w*|wrong|stale|outdated)"
    r"|i (?:had|used|ran|tested|checked out) (?:an?|the) (?:wrong|stale|outdated)"
)
_TAKES_BACK = re.compile(
    r"\b(?:my (?:own )?(?:mistake|bad|fault)|(?:was|that's) my (?:own )?error|(?:mistake|error) (?:on my part|was mine)"
    r"|never ?mind|nvm|false (?:alarm|positive)|user error|scratch that|i stand corrected|sorry for the noise"
    r"|i was (?:wrong|mistaken)|i (?:misread|misunderstood|made a mistake)|i take (?:that|it|this) back"
    r"|(?:retract|withdraw)(?:ing)? (?:that|this|it|my)|(?:ignore|disregard) (?:me|my|the above|(?:this|that)(?= comment|\W*$))"
    r"|please (?:ignore|disregard)(?=\W*$)|(?:can't|cannot) reproduce (?:\w+ ){0,2}any ?more|can no longer reproduce"
    rf"|not a bug after all|{_OWN_CAUSE})\b"
)
_DOUBTS = re.compile(
    r"\b(?:maybe|may|might|could|perhaps|probably|if|unless|whether|thought|not|never(?! ?mind))\b|n't"
)
# Words that keep a report alive, such as "still" or "the other point".
_INSISTS = re.compile(r"\b(?:still|stands|remains|i meant|(?:first|second|other) (?:one|point|comment|report))\b")
_REPORTS = re.compile(
    r"(?<!longer )\b(?:crashes|fails|raises|throws|breaks|panics|hangs|is (?:wrong|broken|real)|(?:crash|bug|error) (?:is|happens))\b"
)
# Words that explain a failure away, such as "on main too".
_EXPLAINS = re.compile(rf"\b(?:because (?:i|my|of my)|(?:on|in) (?:main|master) (?:too|as well)|{_OWN_CAUSE})\b")
_OF_A_BUG = re.compile(r"crash|bug|error|exception|fail|raise|throw|panic|break|broke|reproduc", re.I)
_SUBJECT = re.compile(r"`([A-Za-z_][\w.]{0,80})|\b([A-Za-z_][\w.]{0,80})\(")


def is_withdrawn(report: Comment, pull: PullRequest) -> bool:
    """Whether the author withdrew it, by an edit or by a later comment in its thread or the main discussion."""
    theirs = [each for each in pull.comments if report.author.login and each.author.login == report.author.login]
    for position in range(theirs.index(report) if report in theirs else len(theirs), len(theirs)):
        later = theirs[position]
        if later.thread_id in ("", report.thread_id) and not later.ours and _takes_back(later.body):
            earlier = [each for each in theirs[:position] if later.thread_id in ("", each.thread_id)]
            if later == report or _is_about(later, report, earlier):
                return True
    return False


@lru_cache(maxsize=256)
def _takes_back(body: str) -> bool:
    """Whether the text withdraws a report without hedging, and does not go on to give a corrected one."""
    sentences = [sentence.lower().replace("’", "'").replace("*", "") for sentence in own_sentences(body)]
    for position, sentence in enumerate(sentences):
        said = _TAKES_BACK.search(sentence)
        if said and not _DOUBTS.search(sentence[: said.start()]) and not sentence.endswith("?"):
            rest = [sentence[said.start() :], *sentences[position + 1 :]]
            return not any(
                _INSISTS.search(each) or (_REPORTS.search(each) and not _EXPLAINS.search(each)) for each in rest
            )
    return False


def _is_about(withdrawal: Comment, report: Comment, earlier: list[Comment]) -> bool:
    """Whether the withdrawal means this report. Among several, it means the one whose code it names, or the latest."""
    if _OF_A_BUG.search(withdrawal.body):  # then it is not about an unrelated remark in between
        earlier = [each for each in earlier if _OF_A_BUG.search(each.body)]
    subjects = [names for each in earlier if (names := _subjects(parse_comment(each.body).text))]
    ours = _subjects(parse_comment(report.body).text)
    if not (ours and subjects):
        return True
    return bool(ours & (_subjects(withdrawal.body) & set().union(*subjects) or subjects[-1]))


def _subjects(text: str) -> set[str]:
    """Returns the identifiers that the text mentions in backticks or calls."""
    return {(span or call).rstrip(".").rpartition(".")[2] for span, call in _SUBJECT.findall(text)}
