"""The body of a PEM, PGP or PuTTY private key. Its first and last lines stay, and either may have been cut off."""

from collections.abc import Iterator

from .view import Span, View, compiled

_BREAK = r"(?:\r?\n|\\++r\\++n|\\++n)"
# What viewers, grep, diffs and comments put in front of each line.
_MARGIN = r"(?:[\w./-]{1,120}[:-]\d{1,9}[:-])?(?:[ \t>#*|:→│-]|\d++(?=[ \t→:|-]|\\++t)|\\++t|\+(?![\w+/])|//(?= ))*+"
_GAP = rf"(?:{_BREAK}{_MARGIN}|[ \t])"
_NEXT_STRING = rf"""\\*+["'][ +,]*+(?:\\++(?=\n))?{_GAP}*+b?\\*+["']"""
_BASE64 = r"(?:[A-Za-z0-9+/=]++|\\++/)"
_LINE = rf"(?=[A-Za-z0-9+/=\\]{{16}})(?![a-z]?\\++n){_BASE64}++"
_BETWEEN = rf"(?:{_GAP}|{_NEXT_STRING})"
_HEADER = r'(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\"]{0,100}+'
_LAST_LINES = rf"(?:{_BETWEEN}++{_BASE64}++(?={_BETWEEN}*+(?:-*+END |=\w{{4}}|Private-MAC|\Z))){{0,2}}"
_SHORT_LINES = rf"(?:{_GAP}*+(?!END ){_BASE64}++){{1,100}}+(?={_GAP}*+END )"
_BODY = rf"(?:{_BETWEEN}|{_HEADER})*+({_LINE}(?:{_BETWEEN}++{_LINE})*+{_LAST_LINES}|(?![a-z]++ ){_SHORT_LINES})"


def private_keys(view: View) -> Iterator[Span]:
    text, done = view.text, 0
    for line in view.find(rb"private(?: key(?: block)?-----| key ----|-lines: \d+)"):
        if line.start() < done:
            continue
        if label := compiled(r"-*END [A-Z0-9 ]*\Z").search(text, max(done, line.start() - 30), line.start()):
            body = _body_before(text, max(done, label.start() - 16384), label.start())
        else:
            found = compiled(_BODY).match(text, line.end())
            body = found.span(1) if found else None
        done = max(line.end(), body[1] if body else 0)
        if body:
            yield from _strings(text, *body)


def _body_before(text: str, start: int, end: int) -> Span | None:
    while line := compiled(r"(?<!\\)[A-Za-z0-9+/]{40}").search(text, start, end):
        body = compiled(_BODY).match(text, line.start(), end)
        start = body.end() if body else line.end()
        if compiled(f"{_BETWEEN}*+").fullmatch(text, start, end):
            return line.start(), start
    return None


def _strings(text: str, start: int, end: int) -> Iterator[Span]:
    """A body that is spread over several string literals is masked in each, and their quotes stay."""
    for gap in compiled(rf"(?<!\\)(?:\\++[rn]){{0,2}}{_NEXT_STRING}").finditer(text, start, end):
        if start < gap.start():
            yield start, gap.start()
        start = gap.end()
    yield start, end
