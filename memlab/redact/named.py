"""Values that a name gives away: `password=...`, `"api_key": "..."`, `--token ...`."""

from collections.abc import Iterator

from .values import bare, is_placeholder, looks_random, quoted
from .view import Span, View, compiled

_STEMS = (b"pass", b"pwd", b"secret", b"key", b"token", b"cookie", b"auth", b"session")
_HARD = r"(?:password|passwd|pwd|secret|cookie|(?:api|secret|access|private)[_-]?key)$"
_SOFT = r"(?:token|session[_-]?id|auth|authorization)$"
_CODE = r"str|string|None|null|true|false|[A-Za-z_.]+[(\[].*|[\w.]*(?:password|key|secret)"


def named_values(view: View) -> Iterator[Span]:
    text = view.text
    found = [m.span() for stem in _STEMS for m in view.find(stem, rb"""[\w-]{0,40}+\\*+["']?[ ]*+[:=][ ]*+""")]
    if not text.isascii():
        found += [m.span() for m in compiled("密[码钥] *[:=是为] *").finditer(text)]
    done = 0
    for stem, start in sorted(found):
        name = text[max(0, stem - 12) : start].lower().rstrip("\\\"' :=")
        hard = text[stem] == "密" or compiled(_HARD).search(name)
        if stem < done or not (hard or compiled(_SOFT).search(name)):
            continue
        inside = quoted(text, start, after_quoted_key='"' in text[stem:start])
        if not inside and '"' in text[stem:start]:
            continue
        if not inside and (scheme := compiled("(?i)(?:bearer|basic) ").match(text, start)):
            start = scheme.end()
        span = inside or (start, start + len(bare(text, start, 4096)))
        value = text[span[0] : span[1]]
        if is_placeholder(value) or (not inside and compiled(_CODE).fullmatch(value)):
            continue
        if hard or looks_random(value):
            done = span[1]
            yield span
