"""Reads the text of an HTML page, without its scripts and navigation."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from memlab.library.formats.document import Document
from memlab.library.formats.text import decode

# The classes are those of Sphinx, MkDocs and DocBook.
_NOT_TEXT = """script, style, noscript, template, svg, nav, footer, [role=navigation], [aria-hidden=true],
    .headerlink, .permalink, .toctree-wrapper, .toc, .navheader, .navfooter, .list-of-tables, .index"""
_BOX_TITLES = (
    ":is(aside, .note, .tip, .important, .caution, .warning, .sidebar) :is(h2, h3, h4)"  # they open no section
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_PARAGRAPHS = frozenset({"p", "div", "section", "article", "blockquote", "ul", "ol", "dl", "dd", "li", "tr", "table"})
_LINES = frozenset({"br", "dt", "caption", "figcaption", "summary", "hr"})
_CELLS = frozenset({"td", "th"})
_SPACE = re.compile(r"\s+")


def parse(content: bytes, document: Document) -> None:
    page = LexborHTMLParser(decode(content, document.most))
    title = page.css_first("title")
    body = page.css_first("main, [role=main]") or page.body
    if title and not page.css_first("h1"):
        document.add_heading(1, title.text())
    if body:
        _Reader(document, body).read()


class _Reader:
    def __init__(self, document: Document, body: LexborNode) -> None:
        self._document = document
        self._body = body
        self._skipped = {node.mem_id for node in body.css(_NOT_TEXT)} - {body.mem_id}
        self._box_titles = {node.mem_id for node in body.css(_BOX_TITLES)}
        self._parts: list[str] = []
        self._gap = ""  # what must stand before the next text

    def read(self) -> None:
        """Walk without recursion, since a page may be nested deeper than Python's stack."""
        waiting: list[LexborNode | str] = [self._body]  # nodes, and the gaps that end them
        while waiting:
            node = waiting.pop()
            if isinstance(node, str):
                self._leave_gap(node)
            elif node.is_text_node:
                self._write(_SPACE.sub(" ", node.text_content or ""))
            elif node.mem_id not in self._skipped:
                waiting += reversed(self._enter(node))
        self._end_section()

    def _enter(self, node: LexborNode) -> list[LexborNode | str]:
        """Read an element, and return what is still to be read of it."""
        tag = node.tag or ""
        if node.mem_id in self._box_titles:
            tag = "caption"
        if tag in _HEADINGS:
            self._end_section()
            words = (part.text() for part in node.iter(include_text=True) if part.mem_id not in self._skipped)
            self._document.add_heading(_HEADINGS[tag], "".join(words))
            return []
        if tag == "pre":
            self._leave_gap("\n")
            self._parts += [self._gap, node.text().strip("\n")]
            self._gap = "\n\n"
            return []
        children = list(node.iter(include_text=True))
        if tag in _CELLS:
            return [*children, " | "] if node.text(strip=True) else []
        if tag in _LINES:
            return ["\n", *children, "\n"]
        if tag in _PARAGRAPHS:
            return ["\n", *children, "\n\n"]
        return list(children)

    def _leave_gap(self, gap: str) -> None:
        """A line break never replaces another gap, so that a cell's paragraph stays in its row."""
        if gap != "\n" or not self._gap:
            self._gap = gap

    def _write(self, text: str) -> None:
        if self._gap or not self._parts:
            text = text.lstrip()
        if text:
            if self._gap and self._parts:
                self._parts[-1] = self._parts[-1].rstrip(" ")
            self._parts += [self._gap, text]
            self._gap = ""

    def _end_section(self) -> None:
        self._document.add_text("".join(self._parts))
        self._parts, self._gap = [], ""
