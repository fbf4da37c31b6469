"""Reads a PDF's text page by page. Its headings are its bookmarks or, without any, the lines in larger type."""

import re
import statistics
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from memlab.library.formats.document import PAGE, Document, UnreadableError

_LARGER = 1.15  # times the usual height of a line
_LONGEST_HEADING = 100  # characters
_MOST_LEADERS = 10  # lines. Fewer may be a list of prices
_LINE = re.compile(r"\S[^\r\n]*")
_WORD = re.compile(r"\w+")
_LEADER = re.compile(r"(?:\. ?){4} *\d+ *$")
_HYPHENATION = re.compile("[\x02\ufffe]")  # PDFium joins a word that a line's end divided, and leaves one of these


class _Heading(NamedTuple):
    start: int  # in its page's text
    end: int
    level: float
    title: str


class _Page(NamedTuple):
    text: str
    lines: list[_Heading]  # each line as a heading whose level is minus its height. Empty if there are bookmarks
    is_picture: bool


def parse(content: bytes, document: Document) -> None:
    """PDFium must not be used by two threads at once."""
    with closing(_open(content)) as pdf:
        if len(pdf) * PAGE > document.most:
            raise UnreadableError("too_large")
        bookmarks = _bookmarks(pdf)
        pages = []
        for number in range(len(pdf)):
            document.report(number / len(pdf))
            pages.append(_read_page(pdf, number, measure=not bookmarks))
    if not any(page.text.strip() for page in pages):
        raise UnreadableError("scanned")
    if any(page.is_picture for page in pages):
        document.problem = "partly_scanned"
    heights = [-line.level for page in pages for line in page.lines]
    least = _LARGER * statistics.median_low(heights or [0])
    for number, page in enumerate(pages):
        large = [line for line in page.lines if -line.level > least and len(line.title) <= _LONGEST_HEADING]
        start = 0
        for heading in large or _located(bookmarks[number], page.text):
            document.add_text(_plain(page.text[start : heading.start]), number + 1)
            document.add_heading(heading.level, _plain(heading.title))
            start = heading.end
        document.add_text(_plain(page.text[start:]), number + 1)


def _open(content: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("encrypted") from None
        raise


def _bookmarks(pdf: pdfium.PdfDocument) -> defaultdict[int, list[tuple[int, str]]]:
    """Return the level and title of each bookmark, by page."""
    found = defaultdict(list)
    for bookmark in pdf.get_toc():
        target = bookmark.get_dest()
        if target and target.get_index() is not None:
            found[target.get_index()].append((bookmark.level, bookmark.get_title()))
    return found


def _read_page(pdf: pdfium.PdfDocument, number: int, measure: bool) -> _Page:
    with closing(pdf[number]) as page, closing(page.get_textpage()) as characters:
        text = characters.get_text_range()
        if not text.strip():
            return _Page("", [], any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
        lines = []
        for line in _LINE.finditer(text) if measure else ():
            height = min(_height(characters, at) for at in (line.start(), line.start() + len(line[0].rstrip()) - 1))
            lines.append(_Heading(line.start(), line.end(), -height, line[0]))
        return _Page(text, lines, False)


def _height(characters: pdfium.PdfTextPage, at: int) -> int:
    index = raw.FPDFText_GetCharIndexFromTextIndex(characters, at)
    if index < 0:
        return 0
    _, bottom, _, top = characters.get_charbox(index, loose=True)
    return int(round(top - bottom, 0))


def _located(bookmarks: list[tuple[int, str]], text: str) -> list[_Heading]:
    """Find the line of each bookmark's title. One that the page lacks counts from where the one before it ends."""
    headings = []
    at = 0
    for level, title in bookmarks:
        words = r"\W+".join(_WORD.findall(title)[:20])
        found = re.compile(rf"^(?:\w*[\d.]+ +)?{words}[^\w\n]*$", re.IGNORECASE | re.MULTILINE).search(text, at)
        start, at = found.span() if found and words else (at, at)
        headings.append(_Heading(start, at, level, title))
    return headings


def _plain(text: str) -> str:
    lines = _HYPHENATION.sub("", text).replace("\r\n", "\n").split("\n")
    leaders = sum(map(_leads_to_page, lines))
    if leaders > max(len(lines) / 2, _MOST_LEADERS):  # a table of contents, which has every heading's words
        lines = [line for line in lines if not _leads_to_page(line)]
    return "\n".join(lines).strip()


def _leads_to_page(line: str) -> bool:
    return _LEADER.search(line[-20:]) is not None
