"""Reads the code of a book that the library has scanned."""

from contextlib import closing
from functools import partial

from memlab.code.checkout import MOST_BYTES, Checkout, can_parse
from memlab.code.languages import language_of
from memlab.i18n import tr, trn
from memlab.library.scanning import Scan
from memlab.library.shelf import Book
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section


def read_code(conversation: Conversation, book: Book, scan: Scan) -> Section | None:
    sources = [file for name, file in scan.files.items() if language_of(name)]
    with closing(Checkout(conversation, book, as_seen=False)) as checkout:
        if not (sources or checkout.has_code):
            return None
        if not can_parse():
            line = tr("Its code was not read. Install memlab with the extra `library`, and add it again.")
            return Section("code", [line], {"files": 0, "definitions": 0, "too_large": []})
        checkout.repairing(partial(checkout.update, scan))
        checkout.delete_abandoned()
        definitions = checkout.repairing(checkout.graph.definition_count)
    too_large = sorted(file.name for file in sources if file.size > MOST_BYTES)
    files = len(sources) - len(too_large)
    lines = [
        tr(
            "Code: {definitions} in {files}. `about <symbol>` shows who uses one.",
            definitions=trn("{n} definition", "{n} definitions", definitions),
            files=trn("{n} file", "{n} files", files),
        )
    ]
    if too_large:
        lines.append(tr("Source files above 1 MiB were not read: {names}", names=", ".join(too_large[:10])))
    return Section("code", lines, {"files": files, "definitions": definitions, "too_large": too_large})
