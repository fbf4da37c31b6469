"""Works out how large the model's context was at each record, from when things entered and left it."""

from bisect import bisect_right
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from memlab.store.records import Records
from memlab.store.stays import PacketStay, ReceiptStay

_POINTS = 240


class Point(NamedTuple):
    """Characters in context once the record `seq` was there."""

    seq: int
    plain: int  # had memlab done nothing, and the host compacted at the same moments
    saved: int  # by receipts
    injected: int  # by packets

    @property
    def actual(self) -> int:
        return self.plain - self.saved + self.injected


class Growth(NamedTuple):
    points: list[Point]  # the fullest moment of each stretch, then the present
    compactions: list[int]
    peak_plain: int
    peak_actual: int
    saved: int  # by the receipt of every result, counted once
    injected: int  # by every packet, counted once


class _Series:
    """Adds up sizes that each count from one record to another."""

    def __init__(self, end: int) -> None:
        self._end = end
        self._changes = [0] * (end + 2)

    def add(self, size: int, first: int, last: int | None) -> None:
        """`last` is None for what is still in context. A running host may have stored more since `end` was read."""
        if last is None or last > self._end:
            last = self._end
        if first <= last:
            self._changes[first] += size
            self._changes[last + 1] -= size

    def totals(self) -> list[int]:
        """Return the sum at each record, by seq."""
        return list(accumulate(self._changes[:-1]))


def measure(store: Records, present: Point) -> Growth:
    """`present` differs from the moment of its record if the host has compacted since."""
    stays, end = store.stays, present.seq
    receipts, packets, compactions = stays.of_receipts(), stays.of_packets(), stays.compactions()
    records_series, receipts_series, packets_series = _Series(end), _Series(end), _Series(end)
    for record in stays.of_records():
        records_series.add(record.size, record.seq, record.left_after)
    for receipt in receipts:
        receipts_series.add(receipt.saved, receipt.since, _last_of_receipt(receipt))
    for packet in packets:
        packets_series.add(packet.size, packet.since, _last_of_packet(packet, compactions))

    plain, saved, injected = records_series.totals(), receipts_series.totals(), packets_series.totals()
    points = [Point(seq, plain[seq], saved[seq], injected[seq]) for seq in _fullest_moments(plain, end)]
    if points and points[-1] != present:
        points.append(present)
    return Growth(
        points=points,
        compactions=compactions,
        peak_plain=max(plain),
        peak_actual=max(whole - less + more for whole, less, more in zip(plain, saved, injected, strict=True)),
        saved=sum({receipt.seq: receipt.saved for receipt in receipts}.values()),
        injected=sum(packet.size for packet in packets),
    )


def _last_of_receipt(receipt: ReceiptStay) -> int | None:
    """Return the last seq at which the receipt was in context, or None if it still is."""
    if not receipt.restored_at:
        return receipt.left_after
    if receipt.left_after is None:
        return receipt.restored_at - 1
    return min(receipt.left_after, receipt.restored_at - 1)


def _last_of_packet(packet: PacketStay, compactions: list[int]) -> int | None:
    """Return the last seq at which the packet was in context, or None if it still is."""
    if packet.live:
        return None
    following = bisect_right(compactions, packet.since)
    if packet.prompt is None and following < len(compactions):
        return compactions[following]
    if packet.prompt_left_after is not None:
        return packet.prompt_left_after
    # It left while its prompt stayed: this host keeps a packet for its own turn only.
    if packet.next_recall:
        return packet.next_recall - 1
    return packet.since


def _fullest_moments(sizes: list[int], end: int) -> list[int]:
    """Pick the seq with the largest size from each stretch, and the last one."""
    if not end:
        return []
    step = ceil(end / _POINTS)
    stretches = [range(start, min(start + step, end + 1)) for start in range(1, end + 1, step)]
    fullest = [max(stretch, key=lambda seq: sizes[seq]) for stretch in stretches]
    return list(dict.fromkeys([*fullest, end]))
