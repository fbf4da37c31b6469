"""How much of a question each passage holds, counting the passages and records around it.

A clue's strength near a passage is one byte of a large integer, so that adding two such integers adds up all clues at
once. That keeps a thousand passages to about a millisecond without an array library.
"""

import struct
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import accumulate

from memlab.index.documents import CALL_SHIFT, MINUTE_SHIFT, NUMBER_BITS, Trait
from memlab.recall import weights

_FINE = 1 << 16
_BITS_TO_BYTES = bytes.maketrans(b"01", b"\0\1")
# The second sign of a clue says less than the first.
_SATURATED = bytes(round(strength * (255 + weights.HALF) / (strength + weights.HALF)) for strength in range(256))


def shares(places: Sequence[int], flags: Sequence[int], traits: Sequence[int], worth: Sequence[float]) -> list[float]:
    """For each passage, the `worth` of the clues in and near it. Its flags have a bit for each clue that it has."""
    held = {place: _bytes(own) for place, own in zip(places, flags, strict=True) if own > 1}
    by_record = _by_record(held, {place >> NUMBER_BITS: trait for place, trait in zip(places, traits, strict=True)})
    strengths = {place: by_record[place >> NUMBER_BITS] for place in places}
    for distance, strength in ((0, weights.OWN), *weights.PASSAGES.items()):
        for place, clues in held.items():
            if (neighbour := place - distance) in strengths:
                strengths[neighbour] += strength * clues
    return _weighted(strengths.values(), worth)


def _weighted(strengths: Collection[int], worth: Sequence[float]) -> list[float]:
    """The same trick the other way round: a clue at a time, with four bytes of an integer for each passage."""
    size, count = len(worth), len(strengths)
    table = b"".join([near.to_bytes(size, "little") for near in strengths]).translate(_SATURATED)
    column, total = bytearray(4 * count), 0
    for clue, value in enumerate(worth):
        column[::4] = table[clue::size]
        total += round(value * _FINE) * int.from_bytes(column, "little")
    return [share / (255 * _FINE) for share in struct.unpack(f"<{count}I", total.to_bytes(4 * count, "little"))]


def _by_record(held: dict[int, int], traits: dict[int, int]) -> dict[int, int]:
    """For each record, the strength of each clue in it and in the records around it."""
    clues = dict.fromkeys(traits, 0)
    for place, own in held.items():
        clues[place >> NUMBER_BITS] |= own
    wide = weights.NEARBY
    row: list[int] = []  # the records in order, with blanks for those that were not fetched and for long pauses
    spots, calls, previous, then = {}, {}, -wide - 1, 0
    for record in sorted(traits):
        trait = traits[record]
        now = trait >> MINUTE_SHIFT
        if abs(now - then) > weights.PAUSE or record - previous > wide:
            row += [0] * wide
        elif record - previous > 1:
            row += [0] * (record - previous - 1)
        spots[record], previous, then = len(row), record, now
        row.append(clues[record] * weights.BY_BULK[(trait & Trait.BULK) >> Trait.BULK_SHIFT])
        if trait & Trait.KIND == Trait.CALL:
            calls[trait >> CALL_SHIFT & 0xFFFF or -record - 1] = row[-1]  # without an id, its result is the next record
    row += [0] * wide
    sums, strengths = [0, *accumulate(row)], {}
    for record, i in spots.items():
        near = sums[i + wide + 1] - sums[i - wide] + weights.SAME_RECORD * row[i]
        near += weights.PREVIOUS_RECORD * row[i - 1] + weights.NEXT_RECORD * row[i + 1]
        near += weights.SECOND_RECORD * (row[i - 2] + row[i + 2])
        if (trait := traits[record]) & Trait.KIND == Trait.RESULT:
            near += weights.CALL * calls.get(trait >> CALL_SHIFT & 0xFFFF or -record, 0)
        strengths[record] = near
    return strengths


@lru_cache(4096)
def _bytes(flags: int) -> int:
    """Each bit as a byte."""
    return int.from_bytes(f"{flags:b}".encode().translate(_BITS_TO_BYTES))
