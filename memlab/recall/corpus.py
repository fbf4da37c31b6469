"""What the ranker searches: one index, and the stores behind its sources."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import tantivy

from memlab.index.reader import IndexReader
from memlab.store.records import Records


class LeftOut(NamedTuple):
    sources: Collection[int] = ()
    visible: Collection[int] = ()  # the seqs of source 0 that the model still sees
    forgotten: Collection[int] = ()  # `record_key`s that the index may still list, whose words must count for nothing
    within: tantivy.Query | None = None  # what the user's filters leave, where the search begins


@dataclass(eq=False, repr=False)
class Corpus:
    index: IndexReader
    origin: Callable[[int], str]  # a source's label in a hit
    store: Callable[[int], Records | None]  # asked only for the sources of chosen passages; None if it may not be read
    left_out: LeftOut
