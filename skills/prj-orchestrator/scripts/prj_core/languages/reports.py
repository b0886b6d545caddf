"""OLD."""

from ..testing.reports import join_steps as join_steps
from ..testing.reports import read_run as read_run
