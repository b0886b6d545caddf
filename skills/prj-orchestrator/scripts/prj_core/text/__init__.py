"""Other people's text, made safe to show: in Markdown on GitHub, in a terminal, in a log."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

SECRET_PATTERNS = {
    "GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{60,255})",
    "AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "Slack token": r"\bxox[abprs]-[A-Za-z0-9-]{20,255}",
    "model API key": r"\bsk-(?:ant-|proj-)[\w-]{30,255}|\bsk-[A-Za-z0-9]{48}\b",
    "Google API key": r"\bAIza[\w-]{35}",
    "Stripe live key": r"\b[sr]k_live_[A-Za-z0-9]{20,255}",
    "npm token": r"\bnpm_[A-Za-z0-9]{36}\b",
    "PyPI token": r"\bpypi-AgE[\w-]{50,255}",
    "private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s[A-Za-z0-9+/=\s]{40,8000})?",
}
_SECRET = re.compile("|".join([*SECRET_PATTERNS.values(), r"(?<=://)[^\s/:@]{1,100}:[^\s/@]{1,255}(?=@)"]))
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASSWORD|API_KEY")
_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PATH = re.compile(r"""(?<=['"])/(?:[^/'"\n]{1,255}/){2,60}|(?<![^\s=(])/(?:[^/\s'"]{1,255}/){2,60}""")
_SPAN = re.compile(r"(?<!`)(`{1,20})(?!`)(.{1,300}?)(?<!`)\1(?!`)")
_SPAN_OR_SPACE = re.compile(rf"{_SPAN.pattern}| {{2,}}")
_JOINER = "\u2060"  # invisible, and stops GitHub from seeing a mention, a reference or a link


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 12 and _SECRET_VARIABLE.search(name):
            text = text.replace(value, "[redacted]")
    return _SECRET.sub("[redacted]", text)


def printable(text: str) -> str:
    """Removes secrets, terminal escapes and control characters. Newlines and tabs stay."""
    return redact(_CONTROL.sub("", _TERMINAL_ESCAPE.sub("", text)))


def one_line(text: object, limit: int = 300) -> str:
    """Returns the text as one short line. Collapses white space, except in code spans, so that code can be pasted."""
    line = _SPAN_OR_SPACE.sub(lambda found: found[0] if found[1] else " ", _unwrapped(text))
    return _shortened(line, limit)


def _unwrapped(text: object) -> str:
    parts = re.split(r"[^\S ]", printable(str(text).replace("\r", "\n")))
    return " ".join(filter(None, map(str.strip, parts)))


def _shortened(line: str, limit: int) -> str:
    if len(line) <= limit:
        return line
    words = line[:limit].rpartition(" ")[0]
    return f"{words.rstrip(',;:') if len(words) > limit // 3 else line[: limit - 1]}…"  # one endless word must be cut somewhere


def without_folders(text: object) -> str:
    """Shortens absolute paths to their last component, for a command line or error that we post on GitHub."""
    return _PATH.sub("", str(text))


def cut(text: str, limit: int) -> str:
    """Shortens the text by removing its middle. Keeps more of the end, where test runners summarise failures."""
    if len(text) <= limit:
        return text
    head = limit // 4
    start, end = (
        re.sub(r"\n.{0,120}\Z| \S{0,40}\Z", "", text[:head]),
        re.sub(r"\A(?:.{0,120}\n|\S{0,40} )", "", text[head - limit :]),
    )
    return f"{start}\n[… {len(text) - len(start) - len(end)} characters cut …]\n{end}"


def markdown(text: object, limit: int = 500) -> str:
    """One line that renders as the text itself: no markup, no mention, no issue reference, no marker."""
    line = one_line(text, limit).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    line = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", line)
    return re.sub(r"@|#|(?i:\bGH-)|:(?=//)|\bwww(?=\.)", rf"\g<0>{_JOINER}", line)


def markdown_with_code(text: str, limit: int = 500) -> str:
    """Like `markdown`, but keeps code spans. Each span is rebuilt, so a truncated or crafted one is shown as text."""
    parts = _SPAN.split(one_line(text, limit))
    words = [
        (" " if part.startswith(" ") else "") + markdown(part) + (" " if part.endswith(" ") and part != " " else "")
        for part in parts[::3]
    ]
    return "".join(word + (code(span) if span else "") for word, span in zip(words, [*parts[2::3], ""], strict=True))


def html_with_code(text: str) -> str:
    """Escapes the text for HTML, and turns its code spans into <code> elements."""
    from html import escape

    parts = _SPAN.split(text)
    spans = [*(f"<code>{escape(span.strip())}</code>" for span in parts[2::3]), ""]
    return "".join(escape(words) + span for words, span in zip(parts[::3], spans, strict=True))


def code(text: object, limit: int = 300) -> str:
    """An inline code span."""
    line = _break_markers(_shortened(_unwrapped(text), limit)) or " "
    ticks = "`" * (_longest_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if len(ticks) > 1 else f"`{line}`"


def fenced(text: str, language: str = "text", limit: int = 6000) -> str:
    """A code block that its content cannot close."""
    content = _break_markers(cut(printable(text).strip("\n"), limit))
    fence = "`" * max(3, _longest_ticks(content) + 1)
    return f"{fence}{language}\n{content}\n{fence}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """Formats a time estimate, rounded to seconds, minutes or hours."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def some_of(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _break_markers(text: str) -> str:
    return text.replace("<!-- prj:", f"<!-- prj{_JOINER}:")


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
