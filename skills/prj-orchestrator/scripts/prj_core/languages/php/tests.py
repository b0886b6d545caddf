"""PHPUnit and the runners built on it, which a hook makes write JUnit XML."""

from ...pack import PAYLOADS
from ..tests import Reports, Tests

# An empty entry in the list stands for PHP's own folder.
_CAPTURE = 'export PRJ_HOOKS PHP_INI_SCAN_DIR="$PHP_INI_SCAN_DIR:$PRJ_HOOKS"'

TESTS = Tests(reports=Reports(PAYLOADS / "php_hooks", _CAPTURE))
