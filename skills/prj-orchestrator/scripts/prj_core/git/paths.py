"""OLD."""

from ..languages.paths import *  # noqa: F403
