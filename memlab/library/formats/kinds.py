"""Tells by its name which parser reads a file, and how large the file may be."""

import re
from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple

from memlab.library.formats.document import Document, UnreadableError

MOST_TEXT_BYTES = 10_000_000
MOST_PACKED_BYTES = 100_000_000  # of a PDF or Word file, which may be mostly pictures
MOST_PAGES = 10_000


class Kind(NamedTuple):
    parser: str  # a function that fills a document from a file's bytes
    most_bytes: int = MOST_TEXT_BYTES

    def parse(self, content: bytes, document: Document) -> None:
        parser: Callable[[bytes, Document], None] = resolve_name(f"memlab.library.formats.{self.parser}")
        try:
            parser(content, document)
        except UnreadableError:
            raise
        except Exception as error:  # each library has errors of its own for a broken file
            raise UnreadableError("damaged") from error


_TEXT = Kind("text:parse")
_BY_SUFFIX = {
    **dict.fromkeys(["md", "markdown", "mdx"], Kind("markdown:parse")),
    **dict.fromkeys(["txt", "text", "rst", "rest"], _TEXT),
    **dict.fromkeys(["html", "htm", "xhtml"], Kind("html:parse")),
    "pdf": Kind("pdf:parse", MOST_PACKED_BYTES),
    "docx": Kind("word:parse", MOST_PACKED_BYTES),
}
_SOURCE = re.compile(r"cmakelists\.txt|(?:requirements|constraints).*\.txt|~\$.*")  # the last is Word's lock file


def is_document(name: str) -> bool:
    name = name.rpartition("/")[2].lower()
    return name == "readme" or ("." in name and _suffix(name) in _BY_SUFFIX and not _SOURCE.fullmatch(name))


def kind_of(name: str) -> Kind:
    return _BY_SUFFIX.get(_suffix(name), _TEXT)


def _suffix(name: str) -> str:
    return name.rpartition(".")[2].lower()
