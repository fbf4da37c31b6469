"""Tells a user who is forgetting some words that a book's code graph has them too."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from memlab.code.graph import Graph
from memlab.i18n import tr
from memlab.library import shelf
from memlab.runtime.conversation import Conversation


def holding(conversation: Conversation, holds: Callable[[str], bool], everywhere: bool) -> Iterator[str]:
    for book in shelf.all_books(conversation.home) if everywhere else shelf.belonging(conversation):
        if any(_has_words(path, holds) for path in book.folder.glob("code*.db")):
            yield tr(
                "The code graph of the book {name} has these words, and stays. "
                "`library remove` and `library purge` erase it.",
                name=book.name,
            )


def _has_words(path: Path, holds: Callable[[str], bool]) -> bool:
    with closing(Graph(path)) as graph, suppress(sqlite3.DatabaseError):  # a damaged one goes at its next use
        return holds("\n".join(graph.texts()))
    return False
