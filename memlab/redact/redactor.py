"""The built-in redactor: masks credentials in a text and leaves every other character as it was."""

from .commands import flag_secrets, piped_secrets
from .known_shapes import url_secrets, vendor_keys
from .named_values import named_values
from .phrases import phrase_secrets
from .private_keys import private_keys
from .view import MASK, View, compiled

__all__ = ["MASK", "redact"]

_RULES = (vendor_keys, private_keys, url_secrets, named_values, flag_secrets, piped_secrets, phrase_secrets)
_MOST_PASSES = 8
_NEARBY = 1000


def redact(text: str) -> str:
    """`text` with each secret replaced by `MASK`. Pure, idempotent and linear in time; valid JSON stays valid."""
    for _ in range(_MOST_PASSES):
        kept, markers = _split(text)
        if not markers:
            break
        text = _join(kept, markers)
        # A mask can change how its neighbours read. Checking only those spares a huge text its second pass.
        near = _join([part if len(part) < 2 * _NEARBY else part[:_NEARBY] + part[-_NEARBY:] for part in kept], markers)
        if _join(*_split(near)) == near:
            break
    return text


def _split(text: str) -> tuple[list[str], list[str]]:
    """The parts that stay, and the marker that follows each but the last."""
    view = View(text)
    kept: list[str] = []
    markers: list[str] = []
    done = 0
    for first, last in sorted([span for rule in _RULES for span in rule(view)]):
        if (start := view.in_source(first)) > done or not kept:
            kept.append(text[done:start])
            markers.append(_marker(view.text, first, last))
        done = max(done, view.in_source(last))
    return [*kept, text[done:]], markers


def _join(kept: list[str], markers: list[str]) -> str:
    return "".join(part + marker for part, marker in zip(kept, [*markers, ""], strict=True))


def _marker(text: str, start: int, end: int) -> str:
    """A JSON number becomes a string, quoted as its key is."""
    if not text[start:end].lstrip("-").isdigit():
        return MASK
    key = compiled(r'(\\*+")\]?\s*+:\s*+\Z').search(text, max(0, start - 200), start)
    return f"{key[1]}{MASK}{key[1]}" if key else MASK
