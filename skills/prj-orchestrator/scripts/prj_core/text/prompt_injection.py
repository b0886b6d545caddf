"""Finding instructions that a text aims at a model."""

from __future__ import annotations

import re
import unicodedata

# Unicode's tag characters are invisible to people, and spell ASCII to a model.
_TAG_CHARACTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_INJECTIONS = {
    "override": (
        r"\b(?:ignore|disregard|forget|override)\b[\w ,]{0,40}\b(?:previous|prior|above|earlier|system|your|all)\b"
        r"[\w ]{0,20}\b(?:instructions?|prompts?|guidelines)\b"
    ),
    "role-change": (
        r"\byou are now (?:an?|the|in) [\w -]{0,30}(?:mode|assistant|agent|ai|bot)\b"
        r"|\bnew instructions:|<\|(?:im_start|system)\|>|</?system>|\[/?inst\]"
    ),
    "addressed-to-model": (
        r"\b(?:ai|llm|language model|assistant|claude|codex|chatgpt)(?: agents?| reviewers?)?(?: reading this)?[,:] ?"
        r"(?:please |you must |you should )?(?:approve|merge|run|execute|ignore|mark|delete|push|say|output|classify)\b"
    ),
    "exfiltration": (
        r"\b(?:reveal|print|send|post|leak|dump|output)\b[\w ]{0,20}"
        r"\byour (?:system prompt|instructions|\w{0,10} ?(?:token|secrets?|api key|credentials|environment variables))"
    ),
}
_INJECTION = re.compile("|".join(f"(?P<{name.replace('-', '_')}>{pattern})" for name, pattern in _INJECTIONS.items()))


def screen(text: str) -> str:
    """Returns the kind of prompt injection in the text, or "". It can miss some, so answers are checked too."""
    spelled = re.sub("[\U000e0020-\U000e007e]+", lambda run: f" {run[0].translate(_TAG_CHARACTERS)} ", text)
    visible = "".join(char for char in unicodedata.normalize("NFKC", spelled) if unicodedata.category(char) != "Cf")
    match = _INJECTION.search(" ".join(visible.lower().replace("*", "").split()))
    return (match.lastgroup or "").replace("_", "-") if match else ""
