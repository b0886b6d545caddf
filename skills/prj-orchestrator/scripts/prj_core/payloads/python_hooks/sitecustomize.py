"""Imports prj_report, then any other `sitecustomize` module, which this file hides by coming first on sys.path.

It must run on any version of Python.
"""

import os
import sys

_here = os.path.dirname(__file__)
if sys.hexversion >= 0x03070000:
    __import__("prj_report")
# Forget this module and its folder, so that importing the same name finds the next one.
sys.path[:] = [each for each in sys.path if each != _here]
_this_module = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:  # there is no other, and Python expects the name to be in sys.modules
    sys.modules[__name__] = _this_module
