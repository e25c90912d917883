"""95% intervals, the paired test, and how right the surest replies are."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from statistics import fmean, stdev

from droidcall.core.jsontext import Object

_Z = 1.959964  # standard deviations on each side of a 95% interval


def wilson(successes: int, rows: int) -> list[float]:
    """Wilson's 95% interval of a share."""
    share, spread = successes / rows, _Z**2 / rows
    centre = (share + spread / 2) / (1 + spread)
    half = _Z * math.sqrt(share * (1 - share) / rows + spread / (4 * rows)) / (1 + spread)
    low = max(centre - half, 0.0) if successes else 0.0
    return [low, centre + half if successes < rows else 1.0]


def of_mean(values: Sequence[float], lowest: float = 0.0) -> list[float]:
    """The 95% interval of a mean of values from `lowest` to 1, by the normal approximation.

    >>> [round(end, 2) for end in of_mean([0, 0, 0, 0])]
    [0.0, 0.49]
    """
    if len(values) < 2:
        return [lowest, 1.0]
    if len(set(values)) == 1:  # they have no spread, yet this share of other rows might differ
        unseen = wilson(0, len(values))[1]
        return [values[0] - unseen * (values[0] - lowest), values[0] + unseen * (1 - values[0])]
    half = _Z * stdev(values) / math.sqrt(len(values))
    return [max(fmean(values) - half, lowest), min(fmean(values) + half, 1.0)]


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two runs got right."""
    rows = only_first + only_second
    tail = sum(math.comb(rows, k) for k in range(min(only_first, only_second) + 1))
    return float(min(2 * tail / 2**rows, 1.0))


def among_surest(scored: list[Object], percents: Iterable[int] = (50, 80, 90)) -> Object | None:
    """The accuracy of the most confident 50% of the rows, and so on.

    None unless every row has a `confidence`. Rows of equal confidence count together, since no
    threshold could part them.

    >>> among_surest([{"confidence": 0.9, "score": 1}, {"confidence": 0.2, "score": 0}], [50])
    {'50%': {'threshold': 0.9, 'rows': 1, 'accuracy': 1.0}}
    """
    if not scored or any(type(row.get("confidence")) not in (int, float) for row in scored):
        return None
    ordered = sorted(scored, key=lambda row: -row["confidence"])
    is_right = [row["score"] == 1 and "undecided" not in row for row in ordered]
    right_so_far = list(accumulate(map(int, is_right)))
    table = {}
    for percent in percents:
        threshold = ordered[math.ceil(len(ordered) * percent / 100) - 1]["confidence"]
        rows = bisect_right(ordered, -threshold, key=lambda row: -row["confidence"])
        accuracy = right_so_far[rows - 1] / rows
        table[f"{percent}%"] = {"threshold": threshold, "rows": rows, "accuracy": accuracy}
    return table
