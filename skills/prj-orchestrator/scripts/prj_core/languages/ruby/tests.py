"""RSpec, minitest and test-unit, which a hook makes report each test."""

from ...pack import PAYLOADS
from ..tests import Reports, Tests

_CAPTURE = 'export PRJ_HOOKS RUBYLIB="$PRJ_HOOKS${RUBYLIB:+:$RUBYLIB}" RUBYOPT="-rprj_report $RUBYOPT"'

TESTS = Tests(reports=Reports(PAYLOADS / "ruby_hooks", _CAPTURE))
