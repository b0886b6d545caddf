"""The locales that a project's commands and CI jobs ask for."""

from __future__ import annotations

import locale
import re

from ..formats.workflows import Leg

_MOST = 12  # each takes a second to make, once


def locales_in(text: str) -> tuple[str, ...]:
    """Returns names such as `de_DE`. A language pack stands for its language's usual country."""
    packs = map(locale.normalize, re.findall(r"\blanguage-pack-([a-z]{2,3})\b", text))
    found = re.findall(r"\b[a-z]{2,3}_[A-Z]{2}\b", " ".join([text, *packs]))
    return tuple(sorted(set(found))[:_MOST])


def locales_of(leg: Leg) -> tuple[str, ...]:
    """Returns the locales that the CI job installs. Its steps need root, so we generate them ourselves."""
    return locales_in("\n".join(step.run for step in leg.steps if re.search("locale|language-pack", step.run)))
