"""Many short stretches of a store's texts in one query, which costs a fraction of a query for each."""

from collections.abc import Sequence

from memlab.store.records import Store


def slices(store: Store, wanted: Sequence[tuple[int, int, int]]) -> list[str]:
    """`store.text(seq, start, end)` for each entry: "" for a record that is forgotten."""
    return store.slices(wanted)
