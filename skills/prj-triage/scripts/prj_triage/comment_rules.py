"""Classifying a comment without a model: actionable (it asserts a bug), advisory, or noise."""

from __future__ import annotations

import re
from typing import NamedTuple

from prj_core.model.pulls import Comment, Person, PullRequest, Source
from prj_core.model.sorted_comments import CommentKind
from prj_core.text.comments import UNREADABLE, CommentText

ACTIONABLE, ADVISORY, NOISE = CommentKind.ACTIONABLE, CommentKind.ADVISORY, CommentKind.NOISE

_REPORTS_A_BUG = re.compile(
    r"\b(?:breaks|broke|broken|crash(?:es)?|fails|failing|throws|raises|panics|hangs|deadlocks?|segfaults?|leaks|overflows"
    r"|regress(?:ion|es)|off[- ]by[- ]one|infinite loop|race condition|(?:is|a|potential|possible) bug"
    r"|(?:will|would|can|could) (?:break|fail|raise|throw|hang)|(?:does not|doesn't|won't|no longer) (?:work|handle)s?"
    r"|(?:wrong|incorrect) (?:result|value|answer|output|order)s?|(?:is|are) (?:wrong|incorrect)"
    r"|(?:won't|wouldn't|doesn't) (?:this|that|it) (?:break|fail|raise|throw|hang)|divi(?:des?|sion) by zero"
    r"|[a-z]{2,30}(?:error|exception)`? (?:on|when|if|for|with)"
    r"|(?:gets?|got|getting|gives|hit|raised|threw|with) (?:an? |this )?`?[a-z]{2,30}(?:error|exception)|blows up)\b"
    r"|\bbug:|\b(?:returns|gives) [^.\n]{1,80}(?:instead of|rather than|, not |but should)"
    r"|\bexpected:? [^.\n]{1,80}\b(?:got|get|actual|received)\b"
    r"|\b(?:returns|gives|prints|get|got) `?(?:[-\d\[{'\"]|nan|none|null|undefined)[^\n]{0,80}\b(?:should|(?<!as )expected)\b"
)
_NOT_FIXED = re.compile(
    r"(?:\bnot|n't) (?:\w{1,20} )?(?:fix(?:ed)?|solved?) (?:it|the|this|my|for me)\b|\bstill not fixed"
    r"|\bstill (?:wrong|broken|fail|crash|happen|rais|throw|panic|hang|reproduc|not work|doesn't work)"
)
# Too weak to count alone. Next to code that was run, these words say that its result is wrong.
_COMPLAINS = re.compile(
    r"\b(?:wrong(?:ly)?|incorrect(?:ly)?|unexpected(?:ly)?|inconsistent|bug|fail(?:ed|ure)?|crash(?:ed|ing)|panic(?:ked)?"
    r"|(?:to|steps|minimal) reproduce|repro|reproduction|(?:an|this|following) (?:error|exception)|errors out|unable to"
    r"|no longer|no effect|(?:is|are|gets?) (?:ignored|lost)|not (?:right|correct|working)|(?:looks|seems|is) off"
    r"|(?:hit|hitting|ran into|see|seeing) (?:this|it|the same)|same (?:problem|issue|here)"
    r"|i(?: would|'d)? expect(?:ed)?|expected (?:output|result|behaviou?r|outcome|value)s?)\b|(?<!as )\bexpected\*{0,2}:"
    r"|\bon (?:main|master)\b.{1,80}\b(?:here|now|this (?:pr|branch))\b|\bshouldn't (?:this|that|it) (?:return|give|print|be \d)"
)
_A_VALUE = r"[ :=*]{1,6}`?(?:[-\d\[{('\"]|(?:nan|none|null|nil|undefined|true|false|zero)\b|(?<=`)\w{1,40}\()"
_EXPECTS_A_VALUE = re.compile(
    rf"\b(?:(?:should|must|ought to|supposed to)(?: still| have)? (?:be|been|return|give|print|equal|output|yield)"
    rf"|(?<!as )expect(?:ed|s)?|want(?:ed)?|instead of){_A_VALUE}|\bshould(?: not|n't)? (?:raise|throw|panic)"
)
_CODE_COMMENT = re.compile(r"(?:#|//) ?(.{1,300})")
_CODE_COMMENT_ON_A_BUG = re.compile(
    r"\b(?:wrong|incorrect|bug)\b|^\W{0,4}\w{1,40}(?:error|exception)\b|\d,? (?:not|!=) -?\d|on main"
)
_SHOWS_A_VALUE = re.compile(
    r"\b(?:print(?:ln|f)?!?|console\.log|dbg!)\(|^[ \t]{0,8}(?:(?:\w{1,5} )?\w{1,40} :?= )?[\w.:]{1,80}\(", re.I | re.M
)
_SESSION = re.compile(r"^[ \t]{0,40}(?:>>> ?|In \[\d{1,6}\]: )[^\n]{0,80}?(?:\w\(| = |import )", re.M)
_CRASH_OUTPUT = re.compile(
    r"Traceback \(most recent call last\)|^(?:Uncaught )?\w{0,80}(?:Error|Exception): |^panic: |^thread '.{0,200} panicked",
    re.M,
)
_OLD_CODE = re.compile(
    r"\b(?:(?:on|in) `?(?:main|master|trunk|the base)\b(?![(.]\w|\(\))|(?:main|master|base)`?(?: branch)? (?:currently )?"
    r"(?:crashes|fails|raises|throws|panics|hangs|breaks|returns|gives|is)|(?:old|previous|original) (?:code|version|implementation|behaviou?r)"
    r"|(?:before|without) (?:this|the|your) (?:pr|change|patch|fix|commit)|before this\b|^before[,:]|previously|(?:last|current|latest) release)"
)
_NEW_CODE_TOO = re.compile(
    r"\b(?:now|still|too|also|as well|\d here|pass\w{0,2}|work\w{0,2}|fine|regression|(?:on|with) this)\b"
)
_PRAISES = re.compile(
    r"\b(?:(?:nice|good|great) (?:catch|find|fix|work)|thanks?|lgtm|confirm(?:ed)?|nice|perfect|great)\b"
)
_FIXED = re.compile(
    r"\b(?:(?:this|it|that|pr|patch|change|branch) (?:\w{1,20} )?(?:fixes|fixed|solves|resolves)|fixed (?:it|now|here|by|with)"
    r"|(?:is|are|it's) (?:now )?fixed|for (?:fixing|the fix)|works? (?:now|for me|fine|great|as expected)|now works|as it should"
    r"|(?:nice|good|great) (?:catch|find|fix)|now (?:returns|gives|prints)|no longer (?:crash|fail|rais|throw|panic)\w*)\b"
)
_OBJECTS = re.compile(
    r"\b(?:but|however|though|although|except|still|unfortunately|one (?:thing|problem|issue)|another|introduc\w{1,3}"
    r"|now (?:\w{1,20} )?(?:crash|fail|break|rais|throw|panic|hang)\w*|(?:crashes|fails|breaks|raises|throws) now)\b"
)
_MAYBE_ROBOT_NAME = re.compile(r"(?:bot|ci|machine|builds?|builder)\d{0,3}$")  # may also match a person called Talbot
_NOTICE = re.compile(r"\b(?:coverage|build|pipeline|workflow|jobs?|checks?|cla|preview|benchmarks?|tests? failed)\b")
_SAYS_IT_IS_A_ROBOT = re.compile(
    r"\b(?:i am|i'm) a (?:ro)?bot\b|\b(?:this is an|this) automat(?:ed|ic) (?:message|comment)"
)
# A sentence that denies a bug, thanks someone for a fix, or is about CI reports nothing about this code.
_NOT_A_REPORT = re.compile(
    r"\b(?:fix(?:es|ed|ing)|used to|no longer (?:crash|fail|break|raise|throw|hang|leak)\w*|not a bug|no regression"
    r"|(?:not|n't|never|nothing) (?:\w+ )?(?:crash|fail|break|broke|raise|throw|hang|leak)\w*"
    r"|ci|lint\w*|flaky|unrelated|(?:broken|dead) links?|links? (?:is|are) broken|typo|nit|regression tests?"
    r"|(?:correctly|properly|rightly) (?:raises|throws|fails)|as (?:expected|intended)|(?:document|mention) that)\b"
)
# A name or an error in backticks is part of a report. A whole sentence in backticks or quotes is only a quotation.
_CITED_SENTENCE = re.compile(r"(?<!\S)[`\"“][a-z',]{1,30}(?: [a-z',]{1,30}){4,50}[.!]?[`\"”]")
_SENTENCE_END = re.compile(r"[.!?;]\s|,? but (?!should)|\n(?=\n|[-*+] |\d{1,3}\. )")
_CONFIRMS = re.compile(
    r"\b(?:lgtm|looks good|(?:it|this|they|all) (?:now )?(?:pass(?:es)?|works?)|works (?:fine|for me))\b"
)
_QUALIFIES = re.compile(r"\b(?:but|however|except|though|not|should|main|master|base|before)\b|n't")
_CHECKS_SOMETHING = re.compile(
    r"^[ \t]{0,40}(?:assert\b|>>> |(?:async )?def test|(?:it|test)\(|expect\(|assert_(?:eq|ne)!|(?:self|console)\.assert|func Test|#\[test\])",
    re.M,
)
_NOT_CODE = ("suggestion", "diff", "patch", "sh", "bash", "shell", "console", "zsh", "text", "log")
_PLEASANTRY = re.compile(
    r"(?:\W{0,9}(?:lgtm|thanks?(?: you)?|thx|\+1|bump|ping|nice|great(?: work)?|looks good(?: to me)?|any updates?|done))*\W{0,20}"
)


class Sorted(NamedTuple):
    classification: CommentKind
    rationale: str
    is_certain: bool = False  # True when a model need not be asked


def classify(comment: Comment, text: CommentText, pull: PullRequest) -> Sorted:
    if text.flag == UNREADABLE:
        return Sorted(ADVISORY, "It is too long, or nested too deeply, so it was not read.", True)
    if text.flag:
        return Sorted(
            ADVISORY, f"It holds an instruction aimed at a model ({text.flag}), so it was not acted on.", True
        )
    if comment.resolved:
        return Sorted(NOISE, "Its thread is resolved.", True)
    if comment.review_state == "DISMISSED":
        return Sorted(NOISE, "Its review was dismissed.", True)
    lines = "\n".join(
        line.strip() for line in _CITED_SENTENCE.sub("`…`", text.prose.lower().replace("’", "'")).split("\n")
    )
    prose = " ".join(lines.split())
    if text.text == text.prose and len(prose) < 80 and _PLEASANTRY.fullmatch(prose):
        return Sorted(NOISE, "It says nothing about the code.", True)
    if comment.author.login and comment.author.login == pull.author.login:
        return Sorted(ADVISORY, "The PR's author wrote it.", True)
    has_robot_account = _is_robot(comment.author, prose)
    is_notice = (comment.author.is_bot or has_robot_account) and comment.source is not Source.INLINE
    if is_notice and not comment.author.is_bot and _NOTICE.search(prose):
        return Sorted(NOISE, "It is a bot's notice.", True)
    sentences = [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(lines)]
    reports_a_bug = any(map(_reports_a_bug, sentences))
    if not is_notice and _is_about_a_fixed_bug(text, prose, sentences, reports_a_bug):
        return Sorted(ADVISORY, "It speaks of the old code's bug, and of none in this PR.")
    # In a bot's notice, a block with no language is a log.
    code = [block for block in text.blocks if block.language not in _NOT_CODE and (block.language or not is_notice)]
    if any(_CHECKS_SOMETHING.search(block.code) for block in code):
        if _CONFIRMS.search(prose) and not (reports_a_bug or _QUALIFIES.search(prose)):
            return Sorted(ADVISORY, "It shows a check that passed.")
        return Sorted(ACTIONABLE, "It holds a check that can be run.", True)
    if is_notice:
        return Sorted(NOISE, "It is a bot's notice.", True)
    if reports_a_bug:
        return Sorted(ACTIONABLE, "It reports a bug.")
    if any(_CRASH_OUTPUT.search(block.code) for block in text.blocks) and not _NOT_A_REPORT.search(prose):
        return Sorted(ACTIONABLE, "It shows a traceback.")
    if _shows_a_wrong_result(comment, text, sentences):
        return Sorted(ACTIONABLE, "It shows code with a result that it calls wrong.")
    return Sorted(ADVISORY, "It reports no bug.")


def _is_robot(author: Person, prose: str) -> bool:
    """Whether a service wrote the comment. Many post from an ordinary account, so its name and text count too."""
    is_likely = (
        _MAYBE_ROBOT_NAME.search(author.login.lower()) and _NOTICE.search(prose) and ("://" in prose or "|" in prose)
    )
    return bool(author.is_robot or is_likely or _SAYS_IT_IS_A_ROBOT.search(prose))


def _is_about_a_fixed_bug(text: CommentText, prose: str, sentences: list[str], reports_a_bug: bool) -> bool:
    """Whether the comment describes only a bug in the old code, or one that the PR fixes.

    False if it offers a fix, since its "this fixes it" then refers to that suggestion.
    """
    if text.offers_a_fix or _OBJECTS.search(prose) or _NOT_FIXED.search(prose):
        return False
    old = [sentence for sentence in sentences if _is_about_old_code(sentence)]
    if _FIXED.search(prose) and (old or _PRAISES.search(prose)):
        # Thanks may come first, and a new bug after them.
        last = max(index for index, each in enumerate(["", *sentences]) if not index or _FIXED.search(each))
        after = sentences[last:]
        return not any(_reports_a_bug(each) or _complains(each) for each in after) and not _code_shows_a_mismatch(
            text, old
        )
    names_its_bug = any(_REPORTS_A_BUG.search(each) or _COMPLAINS.search(each) for each in old)
    return names_its_bug and not reports_a_bug and not any(map(_complains, sentences))


def _code_shows_a_mismatch(text: CommentText, old: list[str]) -> bool:
    remarks = (remark.lower() for block in text.blocks for remark in _CODE_COMMENT.findall(block.code))
    return not old and any(
        _EXPECTS_A_VALUE.search(each) and re.search(r"\b(?:got|gives|but|actual)\b", each) for each in remarks
    )


def _is_about_old_code(sentence: str) -> bool:
    return bool(_OLD_CODE.search(sentence)) and not _NEW_CODE_TOO.search(sentence)


def _complains(sentence: str) -> bool:
    is_complaint = _COMPLAINS.search(sentence) or _EXPECTS_A_VALUE.search(sentence)
    return bool(is_complaint) and not _NOT_A_REPORT.search(sentence) and not _is_about_old_code(sentence)


def _shows_a_wrong_result(comment: Comment, text: CommentText, sentences: list[str]) -> bool:
    """Whether the comment shows code with a result that it calls wrong. Suggestion and diff blocks do not count."""
    ran = [
        code
        for code in text.pasted_code
        if _SHOWS_A_VALUE.search(code) or re.search(r"^(?:>|>>>|In \[\d+\]:) ", code, re.M)
    ]
    remarks = [remark.lower() for code in ran for remark in _CODE_COMMENT.findall(code)]
    if any(
        _EXPECTS_A_VALUE.search(each) or _CODE_COMMENT_ON_A_BUG.search(each) or _reports_a_bug(each) for each in remarks
    ):
        return True
    # Markdown parses an unfenced `>>>` session as a quote, so look for it in the raw body.
    if ran or _SESSION.search(comment.body):
        return any(map(_complains, sentences))
    return any(
        re.search(r"`[\w.]{1,80}\([^`]{1,200}\)`", each) and _EXPECTS_A_VALUE.search(each) and _complains(each)
        for each in sentences
    )


def _reports_a_bug(sentence: str) -> bool:
    if _NOT_FIXED.search(sentence) and not re.search(r"\b(?:ci|lint\w*|flaky|unrelated|links?|typo)\b", sentence):
        return True
    return bool(_REPORTS_A_BUG.search(sentence)) and not (
        _NOT_A_REPORT.search(sentence) or _is_about_old_code(sentence)
    )
