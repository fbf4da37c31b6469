r"""Finds where a value begins and ends.

Text that was cut off or printed by `repr` cannot be decoded as JSON, so these patterns also take a written `\n` for
a line break and `\"` for a quote, with any number of backslashes.
"""

from memlab.redact.looks import is_common_word
from memlab.redact.view import MASK, Span, compiled

BLANK = r"(?:[ \t]|\\++t)"
SPACE = r"(?:\s|\\++[nrt])"
NEW_LINE = r"(?:\r?\n|(?:\\++r)?\\++n)"
QUOTE = r"""\\*+["'`]"""
LINE_END = rf'(?:{NEW_LINE}|\Z|\\*+")'  # a double quote may close the JSON string around the line

_BARE = r"""(?x)(?:
    [!#-%(-+\--:=-\[\]-_a-~]++                              # printable ASCII, but for the characters below
  | (?![‘-”\u3000-\u9fff\uff00-\uffef])[^\x00-\x7f\s]       # other letters; Chinese or Japanese text ends a value
  | \\*+["'`](?=[A-Za-z0-9])                                # a quote inside a word
  | <(?!/|br\b)                                             # not a closing tag
  | \\++(?![nrt"'\s]|\Z)                                    # not an escape
  | &(?!&(?:\s|[a-z]{2,32}+\s)|(?:amp;)?[a-z_]{2,32}=|quot;)  # not the next command or parameter
  | [;,](?![A-Za-z][A-Za-z_]{2,31}(?:[ ]I[dD])?=)           # not the next part of a connection string
)*+"""

# What follows a quote that closes a string: more JSON, the end of a call, a format operator or a concatenation.
_NEXT_IN_JSON = rf"""[:,]{SPACE}*+(?:\\*+["{{\[\d-]|true|false|null|NaN|Infinity)"""
_ENDS_JSON_STRING = rf"""{SPACE}*+(?:[}}\]](?![A-Za-z0-9])|\Z|\\*+"|{_NEXT_IN_JSON})"""
_CONCATENATES = rf"[+.,] ?\$?[a-z][\w.]*+(?:[(),]|[+.]{QUOTE}| )"
_ENDS_STRING = rf"{_ENDS_JSON_STRING}|{SPACE}|[),;]++(?:{SPACE}|\Z|\\*+\")|\)[.,:]|[,:] |%[ (]|{_CONCATENATES}"

# The backslashes before the opening quote tell the depth of escaping, and so how an inner quote is written.
_DOUBLE_QUOTED = r"""(?x)(?P<depth>\\*+)"
    ((?: [^"\\\n]++
       | (?:(?P=depth)\\){2}        # an escaped backslash
       | (?P=depth)\\(?P=depth)"    # an escaped quote
       | \\++[^"\n]                 # any other escape
    )*+)
    (?P=depth)"
"""
_SINGLE_QUOTED = rf"""(?x)(\\*+['`])
    ((?: \b''\b                     # SQL's and YAML's escaped quote
       | (?!\1)(?:[^"\n\\]|\\++['`]?|"(?!{_ENDS_JSON_STRING}))
    )*+)
    \1
  | [“‘「]([^“‘「”’」"\n\\]*+)[”’」]
"""


def bare(text: str, start: int, limit: int) -> Span:
    """Find an unquoted value: up to white space or the next `name=`, less the punctuation of the sentence around it."""
    found = compiled(_BARE).match(text, start, start + limit)
    value = found[0] if found else ""
    if value.startswith(MASK) and not value[len(MASK) :][:1].isalnum():
        return start, start + len(MASK)
    unopened = {close: value.count(close) - value.count(opening) for opening, close in ("()", "[]", "{}", "<>")}
    end = len(value)
    while end:
        last = value[end - 1]
        if unopened.get(last, 0) > 0:
            unopened[last] -= 1
        elif last not in ",;.:\\":
            break
        end -= 1
    return start, start + end


def closes_string(text: str, start: int) -> bool:
    """Whether the quote at `start` is the end of a string, as in `input("Password: ")`, and opens no value."""
    return compiled(rf"{QUOTE}(?:{_ENDS_STRING})").match(text, start) is not None


def quoted(text: str, start: int) -> Span | None:
    """Find the inside of the string that opens at `start`."""
    found = compiled(_DOUBLE_QUOTED).match(text, start) or compiled(_SINGLE_QUOTED).match(text, start)
    if not found:
        return None
    return found.span(found.lastindex or 0)


def argument(text: str, start: int, stop: int | None = None) -> Span | None:
    """Find the argument of a command or call, quoted or not, unless it is the next word of a sentence."""
    if closes_string(text, start):
        return None
    inside = quoted(text, start)
    if inside:
        return inside
    end = bare(text, start, (stop or len(text)) - start)[1]
    if end - start < 20 and is_common_word(text[start:end]):
        return None
    return start, end
