"""Checks the code graphs for `memlab doctor`. A damaged one is emptied, since the book's own files have it all."""

from collections.abc import Iterator
from contextlib import closing

from memlab.code.graph import Graph
from memlab.i18n import tr
from memlab.library import shelf
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.store.repair import discard, is_damaged
from memlab.types import Check


def examine(home: Home) -> Iterator[Check]:
    for book in shelf.all_books(home):
        for path in book.folder.glob("code*.db"):
            with closing(Graph(path)) as graph:
                if is_damaged(graph.db, thorough=True):
                    home.policy.require(Write.CONTROL)
                    with book.locked():
                        discard(graph.db)
                        with graph.db.write():  # the file is the sign that the book has code
                            pass
                    yield Check(True, tr("{path} was damaged. It is made again when next needed", path=path))
