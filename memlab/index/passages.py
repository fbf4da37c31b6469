"""Cuts a record's text into passages, the unit that is indexed, ranked and quoted."""

import re
from collections.abc import Iterator

LONGEST = 260

# The longest stretch that ends at the best kind of break: the text's end, a line, a sentence, a word, anywhere.
_PASSAGE = re.compile(
    r"""\S(?: .{0,259}\Z
            | .{90,220}(?:\n|\\n)
            | .{110,240}(?:[.!?;](?=\s)|[。！？；])
            | .{110,240}(?:[\s，、]|,(?=["{]))
            | .{199}[^\\]?
        )""",
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r'\\(?:u(?!d[89a-f]|00[01])[0-9a-f]{4}|["\\/nrt])', re.IGNORECASE)
_ESCAPED = {"n": "\n", "t": "\t", "r": "", '"': '"', "\\": "\\", "/": "/"}
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_NUMBER = re.compile(r"\n *\d+[→\t]")
_PADDING = re.compile(r"\n(?:[ \t\r]*(?:\d+→)?\n)+(?: +(?=\d+[→\t]))?|\n +(?=\d+[→\t])")


def cut(text: str) -> Iterator[tuple[int, int]]:
    """Find the spans of a text's passages, in order. Only white space lies between them."""
    return (match.span() for match in _PASSAGE.finditer(text))


def is_json(text: str) -> bool:
    return text.startswith(('{"', '[{"'))


def unescaped(passage: str) -> str:
    """Undo the escapes in a stretch of JSON. It may begin or end inside a string, so no parser can do this."""
    if "\\\\" not in passage:  # then no backslash is itself escaped, and the common escapes need no pattern
        passage = passage.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"')
    return _ESCAPE.sub(_unescape, passage)


def _unescape(match: re.Match[str]) -> str:
    code = match[0][1:]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return _ESCAPED.get(code, match[0])


def without_controls(text: str) -> str:
    return _CONTROL.sub("", text)


def searchable(passage: str, *, json: bool) -> str:
    """Remove what only the passage's format put there."""
    if json:
        passage = unescaped(passage)
    if "\x1b" in passage:  # a colour code would join the word after it
        passage = without_controls(passage)
    if "→" in passage or "\t" in passage:
        passage = _LINE_NUMBER.sub("\n", f"\n{passage}")[1:]
    return passage


def readable(passage: str, *, json: bool) -> str:
    """Give a passage word for word, without the escapes of JSON, empty lines and the padding of line numbers."""
    if json:
        passage = unescaped(passage)
    return _PADDING.sub("\n", passage.replace("\r", "\n")).strip()  # a progress line ends in a bare \r
