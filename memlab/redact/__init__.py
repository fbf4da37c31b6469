"""The built-in redactor: masks credentials in a text and leaves every other character as it was."""

from .blocks import private_keys
from .commands import flag_secrets, phrase_secrets
from .named import named_values
from .shapes import url_secrets, vendor_keys
from .view import MASK, View, compiled

__all__ = ["MASK", "redact"]

_RULES = (vendor_keys, private_keys, url_secrets, named_values, flag_secrets, phrase_secrets)


def redact(text: str) -> str:
    """`text` with each secret replaced by `MASK`. Pure, idempotent and linear in time; valid JSON stays valid."""
    view = View(text)
    pieces: list[str] = []
    done = 0
    for first, last in sorted(span for rule in _RULES for span in rule(view)):
        start, end = view.in_source(first), view.in_source(last)
        if not pieces or start > done:
            pieces += text[done:start], _marker(view.text, first, last)
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _marker(text: str, start: int, end: int) -> str:
    """A JSON number becomes a string, quoted as its key is."""
    if not text[start:end].lstrip("-").isdigit():
        return MASK
    key = compiled(r'(\\*+")\]?\s*+:\s*+\Z').search(text, max(0, start - 200), start)
    return f"{key[1]}{MASK}{key[1]}" if key else MASK
