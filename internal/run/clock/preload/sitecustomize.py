"""Sallyport puts this first on PYTHONPATH. It loads the clock, then gives way to the sitecustomize that it hides.

Any Python must be able to parse it.
"""

import os
import sys

try:
    __import__("sallyport_clock").install()
except Exception:
    pass  # The run has ended, or this Python is too old. It keeps its own time.

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
_ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _ours)
