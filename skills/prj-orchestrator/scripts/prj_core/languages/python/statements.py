"""OLD."""

from .syntax import parse as parse
