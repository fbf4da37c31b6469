"""Finds the body of a PEM, PGP or PuTTY private key. Its first and last lines stay, and either may be cut off."""

from collections.abc import Iterator

from memlab.redact.search import Search
from memlab.redact.view import Span, View, compiled

_MARKER = Search(rb"private(?: key(?: block)?-----| key ----|-lines: \d+)", "private key,private-lines")
_LINE_BREAK = r"(?:\r?\n|\\++r\\++n|\\++n)"
# What comments, quotations and indentation put before a line. A key's own lines may begin with `+`, so the margins
# of diffs, grep and viewers are taken here too: to the readings, such a key looks like a diff.
_MARGIN = r"(?:[\w./-]{1,120}[:-]\d{1,9}[:-])?(?:[ \t>#*|:→│-]|\d++(?=[ \t→:|-]|\\++t)|\\++t|\+(?![\w+/])|//(?= ))*+"
_GAP = rf"(?:{_LINE_BREAK}{_MARGIN}|[ \t])"
_NEXT_STRING = rf"""\\*+["'][ +,]*+(?:\\++(?=\n))?{_GAP}*+b?\\*+["']"""  # from one string literal into the next
_BETWEEN_LINES = rf"(?:{_GAP}|{_NEXT_STRING})"
_BASE64 = r"(?:[A-Za-z0-9+/=]++|\\++/)"
_FULL_LINE = rf"(?=[A-Za-z0-9+/=\\]{{16}})(?![a-z]?\\++n){_BASE64}++"
_HEADER = r'(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\"]{0,100}+'
# A short line counts only before the closing line, PGP's checksum or the end of the text.
_LAST_LINES = rf"(?:{_BETWEEN_LINES}++{_BASE64}++(?={_BETWEEN_LINES}*+(?:-*+END |=\w{{4}}|Private-MAC|\Z))){{0,2}}"
_ONLY_SHORT_LINES = rf"(?![a-z]++ )(?:{_GAP}*+(?!END ){_BASE64}++){{1,100}}+(?={_GAP}*+END )"
_FULL_LINES = rf"{_FULL_LINE}(?:{_BETWEEN_LINES}++{_FULL_LINE})*+{_LAST_LINES}"
_BODY = rf"(?:{_BETWEEN_LINES}|{_HEADER})*+({_FULL_LINES}|{_ONLY_SHORT_LINES})"
_LONGEST_BODY = 16384


def private_keys(view: View) -> Iterator[Span]:
    text, done = view.text, 0
    for marker in view.find(_MARKER):
        if marker.start() < done:
            continue
        closing = compiled(r"-*END [A-Z0-9 ]*\Z").search(text, max(done, marker.start() - 30), marker.start())
        if closing:
            body = _body_before(text, max(done, closing.start() - _LONGEST_BODY), closing.start())
        else:
            body = _body_after(text, marker.end())
        done = marker.end()
        if body:
            done = max(done, body[1])
            yield from _in_each_string(text, *body)


def _body_after(text: str, start: int) -> Span | None:
    found = compiled(_BODY).match(text, start)
    return found.span(1) if found else None


def _body_before(text: str, start: int, end: int) -> Span | None:
    """Find the lines that lead up to a closing line whose opening line is missing."""
    while True:
        line = compiled(r"(?<!\\)[A-Za-z0-9+/]{40}").search(text, start, end)
        if not line:
            return None
        start = (compiled(_BODY).match(text, line.start(), end) or line).end()
        if compiled(f"{_BETWEEN_LINES}*+").fullmatch(text, start, end):
            return line.start(), start


def _in_each_string(text: str, start: int, end: int) -> Iterator[Span]:
    """A body that is spread over several string literals is masked in each, and their quotes stay."""
    for gap in compiled(rf"(?<!\\)(?:\\++[rn]){{0,2}}{_NEXT_STRING}").finditer(text, start, end):
        if start < gap.start():
            yield start, gap.start()
        start = gap.end()
    yield start, end
