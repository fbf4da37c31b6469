"""The built-in redactor: masks credentials in a text and leaves every other character as it was."""

from .named import named_values
from .shapes import private_keys, url_secrets, vendor_keys
from .view import MASK, View

__all__ = ["MASK", "redact"]

_RULES = (vendor_keys, private_keys, url_secrets, named_values)


def redact(text: str) -> str:
    """`text` with each secret replaced by `MASK`. Pure, idempotent and linear in time; valid JSON stays valid."""
    view = View(text)
    pieces: list[str] = []
    done = 0
    for start, end in sorted(span for rule in _RULES for span in rule(view)):
        if not pieces or view.in_source(start) > done:
            pieces += text[done : view.in_source(start)], MASK
        done = max(done, view.in_source(end))
    return "".join([*pieces, text[done:]])
