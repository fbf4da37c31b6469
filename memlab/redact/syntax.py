"""Where a value begins and ends, at any depth of JSON escaping."""

from .looks import is_word
from .view import MASK, Span, compiled

BLANK = r"(?:[ \t]|\\++t)"
SPACE = r"(?:\s|\\++[nrt])"
NEW_LINE = r"(?:\r?\n|(?:\\++r)?\\++n)(?:[ ]*+\d++(?:→|\t|\\++t))?"
QUOTE = r"""\\*+["'`]"""
_NOT_CJK = r"(?![‘-”\u3000-\u9fff\uff00-\uffef])"
# A quote that no letter follows may close the JSON string around the value, so no value runs across one.
_BARE = (
    rf"""(?:[!#-%(-+\--:=-\[\]-_a-~]++|{_NOT_CJK}[^\x00-\x7f\s]|\\*+["'`](?=[A-Za-z0-9])|<(?!/|br\b)"""
    r"""|\\++(?![nrt"'\s]|\Z)"""
    r"""|&(?!&(?:\s|[a-z]{2,32}+\s)|(?:amp;)?[a-z_]{2,32}=|quot;)|[;,](?![A-Za-z][A-Za-z_]{2,31}(?: I[dD])?=))*+"""
)
_NEXT_IN_JSON = rf"""[:,]{SPACE}*+(?:\\*+["{{\[\d-]|true|false|null|NaN|Infinity)"""
_ENDS_JSON_STRING = rf"""{SPACE}*+(?:[}}\]](?![A-Za-z0-9])|\Z|\\*+"|{_NEXT_IN_JSON})"""
_CONCATENATES = rf"[+.,] ?\$?[a-z][\w.]*+(?:[(),]|[+.]{QUOTE}| )"
_ENDS_STRING = rf"{_ENDS_JSON_STRING}|{SPACE}|[),;]++(?:{SPACE}|\Z|\\*+\")|\)[.,:]|[,:] |%[ (]|{_CONCATENATES}"
_DOUBLE_QUOTED = r'(?P<e>\\*+)"((?:[^"\\\n]++|(?:(?P=e)\\){2}|(?P=e)\\(?P=e)"|\\++[^"\n])*+)(?P=e)"'
_OTHER_QUOTED = (
    rf"""(\\*+['`])((?:\b''\b|(?!\1)(?:[^"\n\\]|\\++['`]?|"(?!{_ENDS_JSON_STRING})))*+)\1"""
    r"""|([“‘「])([^“‘「”’」"\n\\]*+)[”’」]"""
)


def bare(text: str, start: int, limit: int) -> Span:
    """An unquoted value: up to white space or the next `name=`, less the punctuation of the sentence around it."""
    found = compiled(_BARE).match(text, start, start + limit)
    value = found[0] if found else ""
    if value.startswith(MASK) and not value[len(MASK) :][:1].isalnum():
        return start, start + len(MASK)
    unopened = {close: value.count(close) - value.count(opening) for opening, close in ("()", "[]", "{}", "<>")}
    end = len(value)
    while end and ((last := value[end - 1]) in ",;.:\\" or unopened.get(last, 0) > 0):
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    return start, start + end


def closes_string(text: str, start: int) -> bool:
    """Whether the quote at `start` is the end of a string, as in `input("Password: ")`, and opens no value."""
    return compiled(rf"{QUOTE}(?:{_ENDS_STRING})").match(text, start) is not None


def quoted(text: str, start: int) -> Span | None:
    """The inside of the string that opens at `start`."""
    found = compiled(_DOUBLE_QUOTED).match(text, start) or compiled(_OTHER_QUOTED).match(text, start)
    return found.span(found.lastindex or 0) if found else None


def argument(text: str, start: int, stop: int | None = None) -> Span | None:
    """The argument of a command or call, quoted or not, unless it is the next word of a sentence."""
    if closes_string(text, start):
        return None
    if inside := quoted(text, start):
        return inside
    end = bare(text, start, (stop or len(text)) - start)[1]
    return None if end - start < 20 and is_word(text[start:end]) else (start, end)
