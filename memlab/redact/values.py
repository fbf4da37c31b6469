"""Where a value ends, and whether it is a secret or only stands for one."""

from .view import MASK, compiled

BREAK = r"\\++[nrt]"
_CJK = "\u2018-\u201d\u3000-\u9fff\uff00-\uffef"
# A double quote that no letter follows may close the JSON string around the value, so no value runs across one.
_BARE_CHARACTER = rf"""(?:[^\s"'`\\<{_CJK}]|["'`](?=[A-Za-z0-9])|<(?!/|br\b)|\\++(?![nrt"'\s]|\Z))"""
_ENDS_STRING = r"""(?:\s|\\++[nrt])*+(?:[:}\]]|\Z|\\*+"|,(?:\s|\\++[nrt])*+(?:\\*+["{\[\d-]|true|false|null))"""
_DOUBLE_QUOTED = r'(?P<e>\\*+)"((?:[^"\\\n]++|(?:(?P=e)\\){2}|(?P=e)\\"|\\++[^"\n])*+)(?P=e)"'
_OTHER_QUOTED = (
    rf"""(\\*+['`])((?:(?!\1)(?:[^"\n\\]|\\++['`]?|"(?!{_ENDS_STRING}))){{0,4096}}+)\1"""
    r"""|([“‘「])([^”’」"\n\\]{0,256}+)[”’」]"""
)

_PLACEHOLDER = r"""(?xi)
    \W{0,3} | [*x•.#_…-]{3,} | [\w-]{0,16}(?:\.\.\.|…|\*{3,}|x{4,})\w{0,4}
  | \$\{[^{}]*\}? | \$\(.* | \$?\{\{.* | \{%.* | <%.* | \#\{.*\} | \{[a-z_][\w.\[\]'"()!:]*\} | <[^<>]*>?
  | (?-i:\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d)) | %\w+% | %(?:\(\w+\))?[sqvrd]
  | \[(?:redacted|hidden|masked|filtered)\] | redacted | (?:your|my)[_ -][a-z_ -]*(?:key|token|secret|password|here)
"""


def bare(text: str, start: int, limit: int | None = None) -> str:
    """The unquoted value at `start`: up to white space, without the punctuation of the sentence or code around it."""
    found = compiled(_BARE_CHARACTER + "*+").match(text, start, len(text) if limit is None else start + limit)
    value = found[0] if found else ""
    if value.startswith(MASK):
        return MASK
    unopened = {close: value.count(close) - value.count(opening) for opening, close in ("()", "[]", "{}")}
    end = len(value)
    while end and ((last := value[end - 1]) in ",;.:\\" or unopened.get(last, 0) > 0):
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    return value[:end]


def quoted(text: str, start: int, *, after_quoted_key: bool) -> tuple[int, int] | None:
    """The inside of the string that opens at `start`, at any depth of JSON escaping."""
    if found := compiled(_DOUBLE_QUOTED).match(text, start):
        closes = not after_quoted_key and compiled(_ENDS_STRING).match(text, found.start(2))
        return None if closes else found.span(2)
    found = compiled(_OTHER_QUOTED).match(text, start)
    return found.span(found.lastindex or 0) if found else None


def is_placeholder(value: str) -> bool:
    return compiled(_PLACEHOLDER).fullmatch(value) is not None


def looks_random(value: str) -> bool:
    """Whether a value looks generated: long, and not made of words."""
    if len(value) < 8 or not compiled(r"[\w+/=.~%:|!@#$^&*\\-]+").fullmatch(value) or not value.isascii():
        return False
    if value.isdigit():
        return len(value) >= 16
    pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value)
    numbers = sum(piece.isdigit() for piece in pieces)
    longest = max(map(len, compiled(r"[\W_]").split(value)))
    return (numbers >= 2 and longest >= 8) or (longest >= 12 and (numbers > 0 or len(value) < 3 * len(pieces)))
