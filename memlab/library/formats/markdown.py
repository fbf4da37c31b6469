"""Reads Markdown, word for word."""

import re

from markdown_it import MarkdownIt

from memlab.library.formats.document import Document
from memlab.library.formats.text import decode

_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.*?)\n---\n", re.DOTALL)
_TITLE = re.compile(r"^title: *(.+)", re.MULTILINE)
_blocks = MarkdownIt("commonmark").disable(["inline", "text_join"])


def parse(content: bytes, document: Document) -> None:
    text = decode(content, document.most)
    front = _FRONT_MATTER.match(text)
    if front:  # its closing line would make a heading of it
        for title in _TITLE.findall(front[1]):
            document.add_heading(1, title.strip("\"'"))
        document.add_text(front[1])
        text = text[front.end() :]
    lines = text.split("\n")
    tokens = _blocks.parse(text)
    start = 0
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.map:
            document.add_text("\n".join(lines[start : token.map[0]]))
            document.add_heading(int(token.tag[1:]), tokens[at + 1].content)
            start = token.map[1]
    document.add_text("\n".join(lines[start:]))
