"""The built-in redactor. `redactor.py` says how its parts work together."""

from memlab.redact.redactor import redact
from memlab.redact.view import MASK

__all__ = ["MASK", "redact"]
