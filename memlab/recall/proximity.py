"""Computes how much of a query each passage covers, counting the passages and records around it.

A term's strength near a passage is one byte of a large integer, so that adding two such integers adds up all terms at
once. For the 420 passages of a mean search in the coding set, that takes 0.66 ms, and plain sums take 3.9 ms.
tests/recall/test_proximity.py holds the plain version, and checks that both agree.
"""

import struct
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import accumulate

from memlab.index.documents import CALL_SHIFT, MINUTE_SHIFT, NUMBER_BITS, Trait
from memlab.recall import weights

_FIXED_POINT = 1 << 16
_BITS_TO_BYTES = bytes.maketrans(b"01", b"\0\1")
# A term's second occurrence says less than its first.
_SATURATED = bytes(round(strength * (255 + weights.HALF) / (strength + weights.HALF)) for strength in range(256))


def coverage(
    places: Sequence[int], terms: Sequence[int], traits: Sequence[int], shares: Sequence[float]
) -> list[float]:
    """Add up the `shares` of the terms in and near each passage. Its `terms` has a bit for each that it holds."""
    held = {place: _bit_per_byte(bits) for place, bits in zip(places, terms, strict=True) if bits}
    record_traits = {place >> NUMBER_BITS: trait for place, trait in zip(places, traits, strict=True)}
    from_records = _record_strengths(held, record_traits)
    strengths = {place: from_records[place >> NUMBER_BITS] for place in places}
    for distance in range(1 - len(weights.PASSAGES), len(weights.PASSAGES)):
        strength = weights.PASSAGES[abs(distance)]
        for place, present in held.items():
            neighbour = place - distance
            if neighbour in strengths:
                strengths[neighbour] += strength * present
    return _weighted_sums(strengths.values(), shares)


@lru_cache(4096)
def _bit_per_byte(bits: int) -> int:
    """Spread the bits of a number, so that each has a byte of its own."""
    return int.from_bytes(f"{bits:b}".encode().translate(_BITS_TO_BYTES))


def _record_strengths(held: dict[int, int], traits: dict[int, int]) -> dict[int, int]:
    """Return, for each record, the strength of each term in it and in the records around it."""
    present = dict.fromkeys(traits, 0)
    for place, in_passage in held.items():
        present[place >> NUMBER_BITS] |= in_passage
    reach = max(weights.RECORDS)
    row: list[int] = []  # the records in order, with blanks for those that were not fetched and for long pauses
    columns: dict[int, int] = {}
    calls: dict[int, int] = {}
    previous, previous_minute = -reach - 1, 0
    for record in sorted(traits):
        trait = traits[record]
        minute = trait >> MINUTE_SHIFT
        if abs(minute - previous_minute) > weights.PAUSE or record - previous > reach:
            row += [0] * reach
        elif record - previous > 1:
            row += [0] * (record - previous - 1)
        previous, previous_minute = record, minute
        columns[record] = len(row)
        row.append(present[record] * weights.BY_BULK[(trait & Trait.BULK) >> Trait.BULK_SHIFT])
        if trait & Trait.KIND == Trait.CALL:
            calls[_call_key(trait, record + 1)] = row[-1]
    row += [0] * reach

    sums = [0, *accumulate(row)]
    strengths = {}
    for record, i in columns.items():
        strength = 0
        for distance in weights.RECORDS:
            strength += sums[i + distance + 1] - sums[i - distance]
        if traits[record] & Trait.KIND == Trait.RESULT:
            strength += weights.CALL * calls.get(_call_key(traits[record], record), 0)
        strengths[record] = strength
    return strengths


def _call_key(trait: int, result: int) -> int:
    """Return what ties a result to its call: the hash of the call's id or, without one, the result's own number."""
    return (trait >> CALL_SHIFT) & 0xFFFF or -result


def _weighted_sums(strengths: Collection[int], shares: Sequence[float]) -> list[float]:
    """Saturate the strengths and weigh them, one term at a time, with four bytes of an integer for each passage."""
    width, count = len(shares), len(strengths)
    table = b"".join([strength.to_bytes(width, "little") for strength in strengths]).translate(_SATURATED)
    column = bytearray(4 * count)
    total = 0
    for term, share in enumerate(shares):
        column[::4] = table[term::width]
        total += round(share * _FIXED_POINT) * int.from_bytes(column, "little")
    sums = struct.unpack(f"<{count}I", total.to_bytes(4 * count, "little"))
    return [value / (255 * _FIXED_POINT) for value in sums]
