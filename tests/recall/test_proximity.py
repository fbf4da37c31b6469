"""The packed arithmetic of `coverage` gives what the plain sums give."""

from collections import defaultdict
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlab.index.documents import CALL_SHIFT, MINUTE_SHIFT, NUMBER_BITS, Trait, place_of
from memlab.recall import weights
from memlab.recall.proximity import coverage

REACH = max(weights.RECORDS)


class Record(NamedTuple):
    kind: int
    minute: int
    call: int
    bulk: int
    terms: set[int]


def plain_coverage(places, terms, traits, shares):
    held = {place: {n for n in range(len(shares)) if bits >> n & 1} for place, bits in zip(places, terms, strict=True)}
    records = {}
    for place, trait in zip(places, traits, strict=True):
        fields = trait & Trait.KIND, trait >> MINUTE_SHIFT, trait >> CALL_SHIFT & 0xFFFF, trait >> Trait.BULK_SHIFT & 7
        records.setdefault(place >> NUMBER_BITS, Record(*fields, set())).terms.update(held[place])
    from_records = {seq: record_strengths(records, seq) for seq in records}
    results = []
    for place in places:
        strengths = from_records[place >> NUMBER_BITS].copy()
        for distance in range(-2, 3):
            for term in held.get(place + distance, ()):
                strengths[term] += weights.PASSAGES[abs(distance)]
        results.append(sum(shares[term] * saturated(strength) for term, strength in strengths.items()))
    return results


def record_weight(distance):
    return sum(abs(distance) <= reach for reach in weights.RECORDS)


def saturated(strength):
    return round(strength * (255 + weights.HALF) / (strength + weights.HALF)) / 255


def record_strengths(records, seq):
    own = records[seq]
    counted = [(own, record_weight(0))]
    for direction in (-1, 1):
        minute = own.minute
        for distance in range(direction, direction * (REACH + 1), direction):
            other = records.get(seq + distance)
            if other is None:
                continue
            if abs(other.minute - minute) > weights.PAUSE:
                break
            minute = other.minute
            counted.append((other, record_weight(distance)))
    if own.kind == Trait.RESULT:
        nearby = records.values() if own.call else [records.get(seq - 1)]
        calls = [other for other in nearby if other and (other.kind, other.call) == (Trait.CALL, own.call)]
        counted += [(call, weights.CALL) for call in calls[-1:]]
    strengths = defaultdict(int)
    for record, strength in counted:
        for term in record.terms:
            strengths[term] += strength * weights.BY_BULK[record.bulk]
    return strengths


RECORD = st.tuples(
    st.sampled_from([1, 1, 1, 2, 3, 9]),  # seqs since the record before
    st.sampled_from([0, 1, 1, 1000]),  # minutes since
    st.integers(0, 3),  # kind
    st.integers(0, 2),  # call id
    st.integers(0, 7),  # bulk
    st.lists(st.integers(0, 31), min_size=1, max_size=6),  # each passage's terms
)


@given(st.lists(RECORD, min_size=1, max_size=25))
def test_packed_coverage_equals_the_plain_sums(records):
    places, terms, traits = [], [], []
    seq = minute = 0
    for step, pause, kind, call, bulk, passages in records:
        seq += step
        minute += pause
        places += [place_of(0, seq, number) for number in range(len(passages))]
        terms += passages
        traits += [minute << MINUTE_SHIFT | call << CALL_SHIFT | bulk << Trait.BULK_SHIFT | kind] * len(passages)
    arguments = places, terms, traits, [0.05, 0.1, 0.2, 0.25, 0.4]
    assert coverage(*arguments) == pytest.approx(plain_coverage(*arguments), abs=1e-4)


def test_no_strength_overflows_its_byte():
    from_records = sum(record_weight(distance) for distance in range(-REACH, REACH + 1))
    assert (from_records + weights.CALL) * max(weights.BY_BULK) + 2 * sum(weights.PASSAGES) < 256
