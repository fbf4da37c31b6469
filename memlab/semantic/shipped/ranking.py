"""Ranks passages by their vectors, on scales that hold for any model."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlab.semantic.shipped.vectors import Embed, Vector, Vectors

# An answer often lacks the question's subject, which the passages around it supply: five before, itself, five after.
_AROUND = np.array([0.1, 0.1, 0.1, 0.1, 0.6, 1.1, 0.4, 0.1, 0.1, 0.1, 0.1], np.float32) * 0.45
_WHOLE = 0.19  # how much the mean of its record counts
_BULK = 0.03  # for each tenfold of a record's passages: a long one has a near passage by chance
_FEW = 20  # passages. With fewer, a conversation's own centre is less sure than the model's
_SURE, _SPREAD = 0.25, 0.05
_UNRELATED = [
    "The ferry leaves at a quarter past nine.",
    "TypeError: cannot read properties of undefined",
    "How much flour goes into pancakes?",
    "She was elected mayor two years ago.",
    "SELECT name FROM customers ORDER BY id",
    "My knee has been hurting since the hike.",
    "What does a violin cost?",
    "Interest rates fell again this spring.",
]


class Chance(NamedTuple):
    """What a model makes of texts that have nothing in common."""

    centre: Vector
    cosine: float  # near 0 for some models, above 0.5 for others


def chance_of(embed: Embed) -> Chance:
    vectors = list(map(embed, _UNRELATED))
    return Chance(np.mean(vectors, axis=0), float(np.mean([one @ other for one, other in combinations(vectors, 2)])))


def best(
    folders: Sequence[Vectors], question: Vector, chance: Chance, skip: Sequence[int], limit: int
) -> list[dict[str, Any]]:
    """Rank the passages of these folders. `nearness` is 0 for an unrelated passage and 1 for the question itself."""
    folders = [held for held in folders if held.ids]
    if not folders:
        return []
    ids = [id for held in folders for id in held.ids]
    # What all passages share tells none apart, so angles are taken from their centre.
    centre = (sum(held.total() for held in folders) + _FEW * chance.centre) / (len(ids) + _FEW)
    columns = np.stack([question, centre], axis=1).astype(np.float32)
    cosines, to_centre = np.concatenate([held.cosines(columns) for held in folders]).T
    lengths = np.sqrt(1 - 2 * to_centre + centre @ centre) * np.linalg.norm(question - centre)
    centred = (cosines - to_centre - question @ centre + centre @ centre) / lengths

    seqs, starts, digests = np.concatenate([held.places for held in folders]).T
    folder_numbers = np.repeat(np.arange(len(folders)), [len(held.ids) for held in folders])
    scores = _with_surroundings(centred, folder_numbers * (seqs.max() + 1) + seqs, starts)
    rows = np.flatnonzero(~np.isin(seqs, skip))
    distinct: dict[int, int] = {}
    for row in rows[np.argsort(-scores[rows])[: 10 * limit]].tolist():
        distinct.setdefault(digests[row], row)
    nearness = (cosines - chance.cosine) / (1 - chance.cosine)
    sure = _SURE + _SPREAD * math.sqrt(2 * math.log(len(ids)))  # the best of many comes nearer by chance
    return [
        {
            "id": ids[row],
            "relevance": round(min(1.0, max(0.0, float(scores[row]))), 3),
            "nearness": round(float(nearness[row]), 3),
            "sure": bool(nearness[row] >= sure),
        }
        for row in list(distinct.values())[:limit]
    ]


def _with_surroundings(similarity: Vector, records: NDArray[np.int64], starts: NDArray[np.int64]) -> Vector:
    """Add to each passage's similarity some of its neighbours' and of its record's."""
    order = np.lexsort((starts, records))
    scores = np.empty_like(similarity)
    scores[order] = np.correlate(np.pad(similarity[order], len(_AROUND) // 2), _AROUND)
    _, record, sizes = np.unique(records, return_inverse=True, return_counts=True)
    scores += (_WHOLE * np.bincount(record, similarity) / sizes - _BULK * np.log10(sizes))[record]
    return scores
