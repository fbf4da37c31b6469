"""Reads plain text and reStructuredText, word for word. An underlined line is a heading."""

import codecs
import re

from memlab.library.formats.document import Document, UnreadableError

_UNDERLINED = re.compile(
    r"""(?:\A|(?<=\n\n))
        (?P<over>[-=~^"'`#*+_.:]{3,}\n[ ]*)?
        (?P<title>(?=.*\w)\S.{0,199})\n
        (?P<under>(?P<mark>[-=~^"'`#*+_.:])(?P=mark){2,})[ \t]*$""",
    re.MULTILINE | re.VERBOSE,
)
_SLACK = 2  # characters by which an underline may be shorter than its title


def parse(content: bytes, document: Document) -> None:
    text = decode(content, document.most)
    levels: dict[tuple[bool, str], int] = {}  # each style of line has the level at which it first appears
    start = 0
    for found in _UNDERLINED.finditer(text):
        if len(found["under"]) + _SLACK >= len(found["title"].rstrip()):
            document.add_text(text[start : found.start()])
            style = bool(found["over"]), found["mark"]
            document.add_heading(levels.setdefault(style, len(levels)), found["title"])
            start = found.end()
    document.add_text(text[start:])


def decode(content: bytes, most: int) -> str:
    """Return a file's text with plain line ends. An encoding other than Unicode's is guessed."""
    if len(content) > most:
        raise UnreadableError("too_large")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", "replace")
    elif b"\0" in content:
        raise UnreadableError("binary")
    else:
        text = _without_mark(content)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _without_mark(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

    guesses = from_bytes(content)
    best = guesses.best()
    if best is None:
        raise UnreadableError("binary")
    # A few accents fit many code pages equally well, and then the commonest is the likeliest.
    western = [one for one in guesses if "cp1252" in one.could_be_from_charset and one.chaos <= best.chaos]
    return str([*western, best][0])
