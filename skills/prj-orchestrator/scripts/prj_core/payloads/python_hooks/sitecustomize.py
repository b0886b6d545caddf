"""Loads our hook, then the sitecustomize that this file shadows. It must run on any version of Python."""

import os
import sys

_here = os.path.dirname(__file__)
if sys.hexversion >= 0x03070000:
    __import__("prj_report")
sys.path[:] = [each for each in sys.path if each != _here]
_ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _ours
