"""The best way to pair labelled with predicted calls of one function."""

from collections import defaultdict
from collections.abc import Callable

_MOST_COMPARISONS = 20_000
_WHOLLY_RIGHT = 1.0  # a bonus, so that a right call is not traded for two that are half right


def assign(
    labelled: dict[int, str], predicted: dict[int, str], share_right: Callable[[int, int], float]
) -> dict[int, int]:
    """Pair positions. Each comes with a key, and calls with equal keys are alike in every way."""
    waiting: defaultdict[str, list[int]] = defaultdict(list)
    for position in reversed(predicted):
        waiting[predicted[position]].append(position)
    pairs = {at: waiting[key].pop() for at, key in labelled.items() if waiting.get(key)}
    rows = [position for position in labelled if position not in pairs]
    # Of a call that a looping model repeats, no more copies can find a partner than this.
    columns = sorted(at for copies in waiting.values() for at in copies[::-1][: len(rows)])
    if not 1 < len(rows) * len(columns) <= _MOST_COMPARISONS:
        return pairs | dict(zip(rows, columns, strict=False))
    shares = [[share_right(row, column) for column in columns] for row in rows]
    gains = [[share + _WHOLLY_RIGHT if share == 1 else share for share in line] for line in shares]
    if len(rows) == 1:
        return pairs | {rows[0]: columns[gains[0].index(max(gains[0]))]}
    from scipy.optimize import linear_sum_assignment

    chosen = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    return pairs | {rows[row]: columns[column] for row, column in chosen}
