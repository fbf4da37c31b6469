"""Many short stretches of a store's texts in one query, which costs a fraction of a query for each."""

import json
from collections.abc import Sequence

from memlab.store.changes import CHUNK
from memlab.store.records import Store


def slices(store: Store, wanted: Sequence[tuple[int, int, int]]) -> list[str]:
    """`store.text(seq, start, end)` for each entry: "" for a record that is forgotten."""
    rows = store.db.rows(
        """SELECT seq, start, text FROM json_each(?)
            CROSS JOIN chunks ON seq = json_extract(value, '$[0]') AND start = json_extract(value, '$[1]')
            CROSS JOIN records USING (seq) WHERE forgotten IS NULL""",
        json.dumps(list({(seq, start - start % CHUNK) for seq, start, _ in wanted})),
    )
    chunks = {(seq, start): text for seq, start, text in rows}
    return [
        chunks.get((seq, start - at), "")[at : at + end - start]
        if (at := start % CHUNK) + end - start <= CHUNK
        else store.text(seq, start, end)
        for seq, start, end in wanted
    ]
