"""What a mail program adds to a comment that was sent by mail: the earlier message, and a signature.

Languages differ in their words, so most rules go by shape: an address, a date, a run of `Name: value` lines.
"""

from __future__ import annotations

import re

from ..formats.markdown import fenced_lines

_LONGEST_LINE = 400
_ADDRESS = re.compile(r"\w@[\w-]{1,63}\.\w|\*@\*")  # GitHub turns an address into ***@***.***
_DATE = re.compile(r"\b(?:19|20)\d\d(?!\d)|\d:\d\d|\d[/.]\d{1,2}[/.]\d\d")
_HEADER = re.compile(r"\*{0,2}(?![\w-]{1,20}-by:|author:)([^\W\d][\w -]{0,20}?) ?\*{0,2}[:：](?!//)", re.I)
_REPLY_SUBJECT = re.compile(r"[:：]\W{0,4}\w{2,4} ?[:：] ?\[[\w.-]{1,100}/|\((?:PR |Issue )#\d{1,9}\)$")
_WROTE = re.compile(
    r"\b(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał|писал|пишет)|写道", re.I
)
_ENDS_THE_REPLY = re.compile(
    r"-{2,40} ?(?:original|forwarded) message ?-{2,40}$|begin forwarded message:$"
    r"|sent from my \w+(?: \w+){0,4}\.?$|get outlook for |reply to this email directly|you are receiving this because",
    re.I,
)


def without_mail_additions(text: str) -> str:
    """Removes the earlier message and the signature. `text` must have LF line ends.

    Text between and below `>` quotes stays, since some people answer there.
    """
    lines = text.split("\n")
    filled = [(index, line.strip()[:_LONGEST_LINE]) for index, line in enumerate(lines) if line.strip()]
    code: set[int] | None = None
    for position, (index, line) in enumerate(filled):
        if line.startswith(">"):
            continue
        ahead = [each for _, each in filled[position : position + 5]]
        is_wrapped = position + 1 < len(filled) and filled[position + 1][0] == index + 1
        length = _attribution_length(ahead[: 1 + is_wrapped])
        is_signature = lines[index] == "-- " or (line == "--" and index > 0 and not lines[index - 1].strip())
        if not (length or is_signature or _ENDS_THE_REPLY.match(line) or _are_headers(ahead)):
            continue
        code = fenced_lines(text) if code is None else code
        if index in code:
            continue
        if not (length and "".join(ahead[length : length + 1]).startswith(">")):
            return "\n".join(lines[:index])
        lines[index : index + length] = [""] * length
    return "\n".join(lines)


def _attribution_length(lines: list[str]) -> int:
    """How many of these lines make up "On Monday, Ann <ann@example.org> wrote:". Mail programs may wrap it."""
    for length in range(1, len(lines) + 1):
        said = " ".join(lines[:length])
        if said.endswith((":", "：")):
            has_sender = _ADDRESS.search(said) and re.search(r"[>*)\]]", said) and "`" not in said
            has_date, has_verb = _DATE.search(said), _WROTE.search(said)
            starts_here = length == 1 or _DATE.search(lines[0])
            return length if starts_here and sum(map(bool, (has_sender, has_date, has_verb))) >= 2 else 0
    return 0


def _are_headers(lines: list[str]) -> bool:
    """Whether the lines start with mail headers (From, Sent, To, Subject), in any language."""
    names: list[str] = []
    for line in lines:
        if not (header := _HEADER.match(line)):
            break
        names.append(header[1].lower())
    if len(names) < 2:
        return False
    if names[0] == "from" and names[1] in ("sent", "date", "subject"):
        return True
    rest = lines[1 : len(names)]
    has_sender = _ADDRESS.search(lines[0]) and "`" not in lines[0]
    is_dated = _DATE.search(rest[0]) or any(map(_REPLY_SUBJECT.search, rest))
    is_like_a_mail = any(_ADDRESS.search(line) or _REPLY_SUBJECT.search(line) for line in rest)
    return bool(has_sender and (is_dated or any(map(_DATE.search, rest)))) or bool(
        len(names) > 2 and _DATE.search(rest[0]) and is_like_a_mail
    )
