"""Finds the secrets that a column's name gives away."""

from collections.abc import Iterator

from memlab.redact.harmless import is_constant
from memlab.redact.looks import is_common_word, is_guessable, looks_secret
from memlab.redact.names import PASSWORDS, Needs, needs_of, needs_of_title, word_set
from memlab.redact.syntax import quoted
from memlab.redact.view import Span, View, compiled

# The rest of a header's line after the stem of a name: only names and delimiters, and then a row.
_REST_OF_HEADER = (
    rb"""[\w-]{0,24}+(?:[ ]\w++)?"?(?=[ ]*+[,;\t|?\r\n]|[ ][ ])[\w "',;|\t.?/()-]{0,400}+(?<!,)\r?(?=\n|\Z)"""
)
_INSERTED_COLUMNS = rb"""[\w`", ]{0,400}+\)\s*+values\s*+(?=\()"""  # the same in SQL's INSERT
_SQL_ROW = r"\s*+,?\s*+\(((?:'[^'\n]*+'|\([^()\n]*+\)|[^()'\n])*+)\)"
_SQL_VALUE = r"\s*+((?:'[^'\n]*+'|\([^()\n]*+\)|[^,])++)"
_ACCOUNT_TITLES = word_set("user username login email account")
_HEADER_CELL = r"[^\W\d][\w ./()-]{0,40}|#|"
_RULER = r"[-+=|:─┼├┤ ]{3,}+\r?"
_DELIMITERS = ("|", "│", "\t", ",", ";", "  ")


def columns(view: View, stems: list[int]) -> Iterator[Span]:
    """Find the cells under a header such as `password`, in CSV, TSV, Markdown and the tables that programs print."""
    text, done = view.text, 0
    rest_of_header = compiled(_REST_OF_HEADER).match
    headers = [(stem, rest_of_header(view.lower, stem)) for stem in sorted(stems)]
    for stem, rest in headers:
        if rest and stem >= done:
            done = rest.end()
            start = text.rfind("\n", max(0, stem - 400), stem) + 1
            if start:
                for span in _column_values(text, start, rest.end()):
                    done = span[1]
                    yield span


def inserted_rows(view: View, stems: list[int]) -> Iterator[Span]:
    """Read `INSERT INTO users (name, password) VALUES ('ann', '...')`."""
    text, done = view.text, 0
    rest_of_columns = compiled(_INSERTED_COLUMNS).match
    for stem in sorted(stems):
        rest = rest_of_columns(view.lower, stem)
        if not rest or stem < done:
            continue
        done = rest.end()
        titles = text[max(0, stem - 400) : done].rpartition("(")[2].partition(")")[0].split(",")
        row = compiled(_SQL_ROW).match(text, done)
        while row:
            for title, value in zip(titles, compiled(_SQL_VALUE).finditer(text, *row.span(1)), strict=False):
                needs, span = needs_of_title(title.strip()), quoted(text, value.start(1))
                if needs is not None and span and _is_secret_cell(text[span[0] : span[1]], needs, may_describe=False):
                    yield span
            done = row.end()
            row = compiled(_SQL_ROW).match(text, done)


def _column_values(text: str, start: int, end: int) -> Iterator[Span]:
    header = text[start:end].strip()
    delimiter = next((delimiter for delimiter in _DELIMITERS if delimiter in header), None)
    if not delimiter:
        return
    titles = [text[left:right] for left, right in _cells(text, start, end, delimiter)]
    is_pair = len(titles) == 2 and delimiter in ",;" and " " not in header
    if is_pair and needs_of_title(titles[0]) == Needs.ANYTHING and is_guessable(titles[1]):
        yield _cells(text, start, end, delimiter)[1]  # no header, but a name and its value
        return
    if len(titles) < 2 or not all(compiled(_HEADER_CELL).fullmatch(title) for title in titles):
        return
    has_ruler = compiled(_RULER + "\n").match(text, end + 1) is not None
    if delimiter in "|│" and not has_ruler and " " in header:  # a row of a Markdown table
        return
    # Lists in code have blanks after their commas, and `password,...` may as well be a name and its value.
    has_other_title = needs_of(titles[0]) is None or titles[1].lower() in _ACCOUNT_TITLES
    surely_table = has_ruler or (delimiter != "  " and ", " not in header and has_other_title)
    wanted = {}
    for index, title in enumerate(titles):
        needs = needs_of_title(title)
        if needs is not None:
            is_password = title.lower().endswith((*PASSWORDS, "pwd")) or not title.isascii()
            if not (surely_table and is_password):
                needs = max(needs, Needs.ODD)
            wanted[index - len(titles)] = needs
    if not wanted:
        return
    for line in compiled(r"\n([^\n]*+)").finditer(text, end):
        if compiled(_RULER).fullmatch(line[1]):
            continue
        cells = _cells(text, *line.span(1), delimiter)
        # Columns are counted from the right, since a first column of numbers reads as line numbers and is gone.
        if len(cells) != len(titles) and not (delimiter in "|│\t" and len(cells) == len(titles) - 1 and line[1]):
            return
        for index, needs in wanted.items():
            if -index <= len(cells) and _is_secret_cell(text[cells[index][0] : cells[index][1]], needs, has_ruler):
                yield cells[index]


def _cells(text: str, start: int, end: int, delimiter: str) -> list[Span]:
    """Split a line into cells, without their padding and quotes."""
    if delimiter == "  ":
        return [cell.span() for cell in compiled(r"\S++(?: \S++)*+").finditer(text, start, end)]
    if delimiter in "|│":
        line = text[start:end]
        start, end = start + len(line) - len(line.lstrip(" " + delimiter)), start + len(line.rstrip())
        if text.endswith(delimiter, start, end):
            end -= 1
    cell = compiled(
        rf' *+(?:"((?:[^"\n]|"")*+)"|`([^`\n]*+)`|((?: *+[^{delimiter} \r\n]++)*+))[ \r]*+(?:([{delimiter}])|\Z)'
    )
    cells: list[Span] = []
    while True:
        found = cell.match(text, start, end)
        if not found:
            return cells
        cells.append(max(found.span(1), found.span(2), found.span(3)))  # the others are (-1, -1)
        if not found[4]:
            return cells
        start = found.end()


def _is_secret_cell(value: str, needs: Needs, may_describe: bool) -> bool:
    if is_common_word(value) or is_constant(value) or (may_describe and " " in value):
        return False
    return looks_secret(value, needs)
