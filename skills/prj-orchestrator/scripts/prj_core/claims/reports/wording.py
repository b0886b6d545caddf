"""Reading actual and expected results from a sentence, or from a comment in code. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

_BRIEF = 400  # characters
_GIVE = r"(?:be|been|return|returned|give|given|print|equal|output|yield|show|produce|get|see|(?:evaluate|reduce|simplify) to|result in)"
_NOUN = r"(?:results?|outputs?|values?|answer|outcome|behaviou?r|total)"
_WANTS = (  # words that introduce an expected value, such as "should return"
    rf"(?:should|must|ought to|supposed to|meant to|needs? to)(?: (?:still|really|instead|just|also|have|now))? {_GIVE}(?: equal to)?"
    rf"|(?<!as )(?<!than )expect(?:ed|ing|s)?(?: (?:it|this|that|`[^`]{{1,200}}`|the {_NOUN}|{_NOUN}))?(?: (?:is|was|to {_GIVE}))?"
    rf"|shouldn['’]t (?:this|that|it) {_GIVE}|want(?:ed)?(?: it to {_GIVE})?|(?:correct|right|desired) {_NOUN}(?: (?:is|would be))?"
)
_SEES = (  # words that introduce an actual value, such as "gives" or "got"
    rf"gives?(?: me)?|gave|giving|returns|returned|returning|(?:a |the )?prints|printed|printing|outputs?(?: is)?|yields|shows|logs|produces"
    rf"|gets?|got|getting|see|saw|received|actual(?:ly)?(?: {_NOUN})?(?: (?:is|was))?|{_NOUN} (?:is|was)|results? in|evaluates to"
    r"|comes? (?:out|back)(?: as)?|is still|still|(?:but|it) (?:is|was)|it's|(?<=` )is|now"
)
# Words that introduce any value. After "instead of" and the like, its role is the opposite of the last value's.
_CUE = re.compile(
    rf"\b(?:(?P<wanted>{_WANTS})|(?P<other>instead of|rather than|(?:(?<=, )|(?<=and )|(?<=\())not)|(?P<seen>{_SEES}))\b|(?P<arrow>[=-]{{1,2}}>|→)",
    re.I,
)
# The text inside brackets, with up to two more levels of brackets.
_NESTED = r"(?>(?:[^()\[\]{}\n]|[(\[{](?>(?:[^()\[\]{}\n]|[(\[{][^()\[\]{}\n]{0,200}+[)\]}]){0,200})[)\]}]){0,300})"
_ENDS = (  # what may follow a bare number or keyword, so that "3 items" is not read as the value 3
    r"(?=[ *_]{0,3}(?:$|[,;:!?()—–-]|\.(?!\d)|(?:but|and|instead|not|rather|here|there|for|when|while|since|because|as|on|in"
    r"|with|like|now|got|again|too|if|so|which|where|though|however|expected|should|actual|want|is|was|after|from|yet)\b))"
)
_PLAIN = (  # a value without backticks: a number, a string, a keyword such as None, or something in brackets
    rf"""-?\d{{1,40}}+(?:[./]\d{{1,40}}+)?(?:e-?\d{{1,3}})?{_ENDS}|"[^"\n]{{0,200}}"|'[^'\n]{{0,200}}'(?!\w)"""
    rf"|(?:True|False|None|NaN|nan|null|undefined|nil|true|false|-?Infinity|-?inf|zero)\b{_ENDS}"
    rf"|(?:[A-Za-z][\w.]{{0,60}}\(|[\[{{]|\((?=[^()]{{0,200}},)(?![a-z]{{2}})){_NESTED}[)\]}}](?!\()"
)
_VALUE = re.compile(rf"[ :=*]{{0,6}}(?:`{{1,2}}([^`\n]{{1,300}})`{{1,2}}|({_PLAIN}))")
_IS_EXPECTED = re.compile(  # a value followed by "is expected" or the like
    rf"(?:`([^`\n]{{1,300}})`|(?<![\w.])({_PLAIN})) (?:is|was|would be) (?:expected|correct|right)\b"
)
_HEADING = re.compile(rf"^[#* ]{{0,9}}((?:expected|actual)(?: {_NOUN})?)[*: ]{{0,9}}\n\s{{0,9}}", re.I | re.M)
_SENTENCE = re.compile(r"(?>(?:`[^`\n]{1,300}`|[^.!?;\n]|[.!?;](?!\s|$))+)")
_CALL = re.compile(
    r"`((?:await |new )?[A-Za-z_][\w.:]{0,80}\([^`\n]{1,200})`" + rf"|(?<![\w.`])([A-Za-z_][\w.]{{0,80}}\({_NESTED}\))"
)
_EXCEPTION = re.compile(r"\b[A-Z]\w{0,80}(?:Error|Exception)\b")
_CRASHES = re.compile(
    r"\b(?:crash\w{0,3}|rais(?:es|ed|ing)|throws|threw|thrown|throwing|hangs|panic\w{0,4}|segfaults?|blows? up|errors out"
    r"|(?:will|would) (?:raise|throw|hang)|(?:gets?|got|gives|with|causes) (?:an?|this|the following) (?:error|exception))\b",
    re.I,
)
_WANTS_ERROR = re.compile(  # prose that asks for an exception, such as "should raise" or "no longer throws"
    r"\b(?:should|must|(?:ought|supposed|expected|used) to|expect(?:ed)? (?:it|this) to)"
    r"(?: (?:also|still|just|really|probably|instead|have|be)){0,2} (?:rais|throw|reject|fail|error)"
    r"|\b(?:should (?:be|get|give)|(?<!as )expect(?:ed)?|want(?:ed)?):? (?:an? )?`?(?:\w{1,80}(?:Error|Exception)|error|exception)\b"
    r"|(?:(?<!should )(?<!must )\b(?:no longer|never|not)|(?<!should)(?<!must)n['’]t) (?:\w{1,20} )?(?:rais|throw|reject)",
    re.I,
)
_DENIES = re.compile(  # prose that says there is no crash, such as "does not raise"
    r"(?:\b(?:no|not|never|without)|n['’]t) (?:\w{1,20} ){0,2}`?(?:crash|rais|throw|panic|\w{0,80}error|\w{0,80}exception)",
    re.I,
)
_OLD_CODE = re.compile(
    r"\b(?:on|in) `?(?:(?:main|master|the base)\b|(?:version |release |v)\d)|\b(?:previously|used to|before this|the old)\b",
    re.I,
)
_NEW_CODE = re.compile(r"\b(?:now|here|still|too|also|this (?:PR|branch|change)|but)\b", re.I)
_NEXT_CLAUSE = re.compile(r",? (?=but |while |whereas |(?:and )?(?:now|with this|on this)\b)|, (?=here )", re.I)
_ORDINAL = re.compile(r"\bthe (first|second|third|last)(?: (?:one|call|line|result|output))? (?:should|must)", re.I)
_LEADS_TO_WANTED = re.compile(
    rf"(?:\b(?:{_WANTS}|should look|expect to happen|works on (?:main|master|the base))"
    r"(?: (?:this|the following|something|like|as follows|instead|is))*)[\W_]*$",
    re.I,
)
_LEADS_TO_SEEN = re.compile(rf"\b(?:{_SEES}|{_NOUN})(?: (?:this|the following|instead))*[\W_]*$", re.I)
_TRACEBACK = re.compile(
    r"Traceback \(most recent|^(?:E +|Uncaught )?[\w.]{0,80}(?:Error|Exception)(?::| \[|$)|^panic: |^thread '.{0,200} panicked",
    re.M,
)


@dataclass(frozen=True)
class Said:
    seen: str = ""
    wanted: str = ""
    crashes: bool = False
    exceptions: tuple[str, ...] = ()  # the exceptions that it complains of
    wanted_error: str | None = None  # the exception that should be raised; "" for any
    call: str = ""  # the call that it refers to
    place: int | None = None  # the index of the call that it refers to by position, as in "the second should"


def is_brief(prose: str) -> bool:
    """Whether the report is short. A longer one may describe more than its code shows."""
    return len(prose) < _BRIEF


def sentences(words: str) -> Iterator[str]:
    for sentence in _SENTENCE.findall(_HEADING.sub(r"\1: ", words))[:200]:
        clauses = _NEXT_CLAUSE.split(sentence[:600]) if _OLD_CODE.search(sentence) else [sentence[:600]]
        if kept := ", ".join(each for each in clauses if not _is_about_old_code(each)).strip():
            yield kept


def _is_about_old_code(clause: str) -> bool:
    return bool(_OLD_CODE.search(clause)) and not _NEW_CODE.search(clause)


def read_sentence(sentence: str, *, is_remark: bool = False) -> Said:
    """Reads the results that a sentence states.

    `is_remark` means a comment in code. There a value needs no backticks, and a bare value is the actual result.
    """
    sentence = re.sub(r"(Error|Exception): .*", r"\1:", sentence)  # the rest is the exception's own message
    values: dict[str, str] = {}
    role, first, end = "seen", len(sentence), 0
    if is_remark and (bare := _VALUE.match(sentence)):
        is_marked = re.fullmatch(r"\W{0,9}(?:expected|wanted)\W{0,9}", sentence[bare.end() :], re.I)
        role = "wanted" if is_marked else "seen"
        values[role] = bare[1] or bare[2]
    for cue in _CUE.finditer(sentence):
        if cue.start() >= end and (found := _value_at(sentence, cue.end(), is_remark and bool(cue["wanted"]))):
            opposite = "seen" if role == "wanted" else "wanted"
            role = opposite if cue["other"] else "wanted" if cue["wanted"] else "seen"
            is_subject = cue["wanted"] and re.match(r" (?:should|must)\b", sentence[found[1] :])
            if not (is_subject or _EXCEPTION.match(found[0])):
                values.setdefault(role, "0" if found[0] == "zero" else found[0])
            first, end = min(first, cue.end()), found[1]
    if "wanted" not in values and (after := _IS_EXPECTED.search(sentence)) and not is_remark:
        values["wanted"], first = after[1] or after[2], min(first, after.start())
    calls = (match[1] or match[2] for match in _CALL.finditer(sentence[:first]))
    call = next(
        (each for each in calls if re.search(r"""\((?!s\)).*(?:[\d\[{"']|None|null|nil|undefined)""", each)), ""
    )
    ordinal = _ORDINAL.search(sentence)
    place = ("last", "first", "second", "third").index(ordinal[1].lower()) - 1 if ordinal else None
    named, wanted_error = _EXCEPTION.findall(sentence), None
    wants_error = _WANTS_ERROR.search(sentence)
    if wants_error and not is_output_of_a_crash(sentence):
        wanted_error = next(iter(_EXCEPTION.findall(sentence, wants_error.start())), "")
        named = [each for each in named if each != wanted_error]
    crashes = bool(named) or (bool(_CRASHES.search(sentence)) and not wants_error)
    crashes = crashes and not (_DENIES.search(sentence) and not re.search(r"should|must", sentence) and not wants_error)
    return Said(
        values.get("seen", ""),
        values.get("wanted", ""),
        crashes,
        tuple(named) if crashes else (),
        wanted_error,
        call,
        place,
    )


def _value_at(sentence: str, position: int, takes_the_rest: bool) -> tuple[str, int] | None:
    if match := _VALUE.match(sentence, position):
        is_cut_short = not match[1] and re.match(r" ?[-+*/^] ?[\w(]|\.\w", sentence[match.end() :])
        if not is_cut_short or re.match(r" - [a-z]{2}", sentence[match.end() :]):
            return (match[1] or match[2]).strip(), match.end()
    rest = re.split(r",? (?:but|got|not|instead)\b", sentence[position:].strip(" :="), maxsplit=1)[0]
    is_code = (
        takes_the_rest and re.search(r"[\d*+/(]", rest) and not re.search(r"[\w,] [a-z]{2}|[a-z]{2} \w|[<>~]", rest)
    )
    return (rest, position + len(rest)) if is_code else None


def leads_to_wanted(words: str) -> bool:
    """Whether these words introduce a block of expected output."""
    return bool(_LEADS_TO_WANTED.search(words.rstrip()[-120:]))


def leads_to_seen(words: str) -> bool:
    return bool(_LEADS_TO_SEEN.search(words.rstrip()[-120:]))


def speaks_of_old_code(words: str) -> bool:
    last = re.split(r"[.!?]\s|\n", words.strip()[-200:])[-1]
    return _is_about_old_code(last) and not leads_to_wanted(words)


def is_output_of_a_crash(output: str) -> bool:
    return bool(_TRACEBACK.search(output))


def exceptions_in(output: str) -> tuple[str, ...]:
    """Returns the last exception that a traceback names. Its class need not end in Error or Exception."""
    ends = re.findall(
        r"^(?:E +|Uncaught )?(?:\w{1,80}\.){0,9}([A-Z][a-z]{0,40}[A-Z]\w{1,80}|Error|Exception)(?::| \[|$)",
        output,
        re.M,
    )
    return tuple((ends or _EXCEPTION.findall(output))[-1:])
