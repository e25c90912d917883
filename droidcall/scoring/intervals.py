"""95% intervals, and the paired test."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

_Z = 1.959964


def wilson(successes: int, rows: int) -> list[float]:
    """Wilson's 95% interval of a share."""
    share, spread = successes / rows, _Z**2 / rows
    centre = (share + spread / 2) / (1 + spread)
    half = _Z * math.sqrt(share * (1 - share) / rows + spread / (4 * rows)) / (1 + spread)
    low = max(centre - half, 0.0) if successes else 0.0
    return [low, centre + half if successes < rows else 1.0]


def of_mean(values: Sequence[float], lowest: float = 0.0) -> list[float]:
    """The 95% interval of a mean of values from `lowest` to 1, by the normal approximation."""
    if len(values) < 2:
        return [lowest, 1.0]
    half = _Z * stdev(values) / math.sqrt(len(values))
    return [max(fmean(values) - half, lowest), min(fmean(values) + half, 1.0)]


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two runs got right."""
    rows = only_first + only_second
    tail = sum(math.comb(rows, k) for k in range(min(only_first, only_second) + 1))
    return float(min(2 * tail / 2**rows, 1.0))
