"""Reads a Word document's paragraphs and tables, under the paragraphs that have a heading's style."""

import re
from io import BytesIO
from zipfile import ZipFile

import docx
from docx.table import Table

from memlab.library.formats.document import Document, UnreadableError

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # Word wraps an encrypted document in one
_MARKUP = 8  # bytes of XML that a character of text may bring
_STYLES = 1_000_000  # bytes that even an empty document may have
_HEADING = re.compile(r"heading (\d)|title", re.IGNORECASE)


def parse(content: bytes, document: Document) -> None:
    if content.startswith(_COMPOUND_FILE):
        raise UnreadableError("encrypted")
    with ZipFile(BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > _STYLES + _MARKUP * document.most:
            raise UnreadableError("too_large")
    source = docx.Document(BytesIO(content))
    styles = {style.style_id: _HEADING.fullmatch(style.name or "") for style in source.styles}
    paragraphs: list[str] = []
    for part in source.iter_inner_content():
        if isinstance(part, Table):
            paragraphs += _rows(part)
            continue
        heading = styles.get(part._p.style)  # `part.style` searches all styles each time
        if heading:
            document.add_text("\n\n".join(paragraphs))
            document.add_heading(int(heading[1] or 0), part.text)
            paragraphs = []
        elif part.text.strip():
            paragraphs.append(part.text)
    document.add_text("\n\n".join(paragraphs))
    if not document.sections and source.inline_shapes:
        raise UnreadableError("scanned")


def _rows(table: Table) -> list[str]:
    rows = []
    for row in table.rows:
        rows.append(" | ".join(cell.text for cell in row.cells))
        rows += [line for cell in row.cells for inner in cell.tables for line in _rows(inner)]
    return rows
