"""Lays out the chart of a context's size."""

from math import floor, log10


def axis(highest: int) -> list[int]:
    """Return five round values from the top down to 0 that cover `highest`."""
    power = 10 ** floor(log10(max(1, highest / 4)))
    step = next(power * factor for factor in (1, 2, 3, 4, 5, 6, 8, 10) if 4 * power * factor >= highest)
    return [step * line for line in range(4, -1, -1)]
