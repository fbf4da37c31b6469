"""How large the model's context was at each record, worked out from when things entered and left it."""

from bisect import bisect_right
from itertools import accumulate
from math import ceil, floor, log10
from typing import NamedTuple

from memlab.store.records import Records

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
    saved: int  # by every receipt, counted once
    injected: int  # by every packet, counted once


def measure(store: Records) -> Growth:
    timeline, end = store.timeline, store.position
    plain, saved, injected = ([0] * (end + 2) for _ in range(3))

    def hold(changes: list[int], size: int, first: int, last: int | None) -> None:
        """A running host may have stored more since `end` was read."""
        last = end if last is None else min(last, end)
        if first <= last:
            changes[first] += size
            changes[last + 1] -= size

    for seq, size, left in timeline.record_stays():
        hold(plain, size, seq, left)
    receipts = timeline.receipt_stays()
    for size, since, restored, left in receipts:
        hold(saved, size, since, min(end if left is None else left, restored - 1 if restored else end))
    compactions = timeline.compactions()
    packets = timeline.packet_stays()
    for size, since, live, prompt, left, following in packets:
        if prompt is None and (next_one := bisect_right(compactions, since)) < len(compactions):
            left = compactions[next_one]
        if left is None:  # it left while its prompt stayed: this host keeps a packet for its own turn only
            left = following - 1 if following else since
        hold(injected, size, since, None if live else left)

    plain, saved, injected = (list(accumulate(changes[:-1])) for changes in (plain, saved, injected))
    step = ceil(end / _POINTS) or 1
    fullest = [max(range(at, min(at + step, end + 1)), key=plain.__getitem__) for at in range(1, end + 1, step)]
    return Growth(
        [Point(seq, plain[seq], saved[seq], injected[seq]) for seq in dict.fromkeys([*fullest, end]) if seq],
        compactions,
        max(plain),
        max(whole - less + more for whole, less, more in zip(plain, saved, injected, strict=True)),
        sum(receipt.saved for receipt in receipts),
        sum(packet.size for packet in packets),
    )


def axis(highest: int) -> list[int]:
    """Five round values from the top down to 0 that cover `highest`."""
    power = 10 ** floor(log10(max(1, highest / 4)))
    step = next(power * factor for factor in (1, 2, 3, 4, 5, 6, 8, 10) if 4 * power * factor >= highest)
    return [step * line for line in range(4, -1, -1)]
