"""Leaks: train rows that resemble a held-out row, and lists of tools that give the reply away."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from droidcall.audit.similarity import Similarity, words
from droidcall.builders.distractors import with_distractors
from droidcall.builders.options import Context
from droidcall.core.conversation import ASK, DECLINE, Conversation
from droidcall.core.english.replies import kind_of
from droidcall.core.errors import Problem, RowError
from droidcall.core.jsontext import digest
from droidcall.dataset.rows import Row, ValidRows

_Overlap = tuple[int, str, str, int]  # a train row, a code, a message, and the held-out row

# The kinds of overlap between a train row and a held-out row, and the advice for each.
OVERLAPS = {
    "leak": "So are its calls. Remove it, or that row's score is flattered.",
    "same-command": "Both are one command without arguments, which has few wordings.",
    "like-wording": "Their calls differ, so it gives no answer away.",
}
_FEWEST_ROWS = 10  # below this, the order of the tools may be chance
_FEWEST_BARE_ROWS = 4  # rows that list only the tools that they call; fewer may be chance
_MOST_ROWS = 20_000  # a larger source is sampled for giveaways


def find_overlaps(train: list[Row], held_out: list[Row], threshold: float) -> Iterator[_Overlap]:
    """The most serious overlap of each train row that has one."""
    threshold = min(threshold, 0.999)  # the same request leaks at any threshold
    similar = {
        row.number: (row, other, score)
        for row, other, score in _nearest(train, held_out, threshold)
    }
    held_out_by_calls = _by_calls(held_out)
    for calls, rows in _by_calls([row for row, _, _ in similar.values()]).items():
        for row, other, score in _nearest(rows, held_out_by_calls[calls], threshold):
            has_arguments = any(call.arguments for call in row.conversation.calls)
            del similar[row.number]
            code = "leak" if has_arguments or score == 1 else "same-command"
            yield _overlap(row, code, other, score)
    for row, other, score in similar.values():
        yield _overlap(row, "like-wording", other, score)


def _nearest(
    rows: list[Row], others: list[Row], threshold: float
) -> Iterator[tuple[Row, Row, float]]:
    """Each row whose request is like one of `others`, with the nearest of those and its score."""
    if rows and others:
        similarity = Similarity(threshold)
        similarity.add([row.conversation.request for row in others])
        matches = similarity.nearest([row.conversation.request for row in rows])
        for row, match in zip(rows, matches, strict=True):
            if match:
                yield row, others[match.position], match.score


def _by_calls(rows: list[Row]) -> defaultdict[bytes, list[Row]]:
    """Group the rows whose calls differ only in order, case, spacing or punctuation."""
    groups = defaultdict(list)
    for row in rows:
        calls = [
            digest([call.name, _normalised(call.arguments)]) for call in row.conversation.calls
        ]
        groups[b"".join(sorted(calls))].append(row)
    return groups


def _normalised(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _normalised(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_normalised(item) for item in value]
    return "".join(words(value)) if isinstance(value, str) else value


def _overlap(row: Row, code: str, other: Row, score: float) -> _Overlap:
    place = f"{other.conversation.split} row {other.number}"
    likeness = f"This train row's request is like that of {place} (ROUGE-L {score:.2f})."
    return row.number, code, f"{likeness} {OVERLAPS[code]}", other.number


def find_giveaways(valid: ValidRows) -> Iterator[tuple[int, Problem]]:
    """Findings about the whole source, each with one row that shows it.

    The rows are judged as `chat` writes them by default, so DroidCall's have their distractors.
    """
    context = Context(catalog=valid.catalog)
    step = len(valid.rows) // _MOST_ROWS + 1
    rows = {}
    for number, row in valid.rows[::step]:
        with suppress(RowError):  # a build sets such a row aside
            rows[number] = with_distractors(row, context)
    yield from islice(_count_giveaways(rows), 1)
    with_calls = {number: row for number, row in rows.items() if row.calls}
    yield from _list_giveaway(with_calls)
    yield from _order_giveaways(
        {number: row for number, row in with_calls.items() if len(row.tools) > 1}
    )


def _count_giveaways(rows: dict[int, Conversation]) -> Iterator[tuple[int, Problem]]:
    """Report if knowing the number of tools halves the errors of guessing the kind of reply."""
    kinds = {number: kind_of(row.turns[-1]) for number, row in rows.items() if not row.calls}
    groups = {
        "calls": set(kinds),
        "declines": {number for number, kind in kinds.items() if kind == DECLINE},
        "asks": {number for number, kind in kinds.items() if kind == ASK},
    }
    for verb, group in groups.items():
        by_tool_count: defaultdict[int, Counter[bool]] = defaultdict(Counter)
        for number, row in rows.items():
            by_tool_count[len(row.tools)][number in group] += 1
        blind_errors = min(len(group), len(rows) - len(group))
        errors = sum(min(counts[True], counts[False]) for counts in by_tool_count.values())
        has_enough_rows = blind_errors >= 2 and len(rows) >= 2 * len(by_tool_count)
        if has_enough_rows and 2 * errors < blind_errors:
            message = (
                f"The number of tools tells whether a row {verb} in {len(rows) - errors:,} of "
                f"{len(rows):,} rows. Give all rows as many, as --num-tools does."
            )
            yield min(group), Problem("tool-count-tells", message)


def _list_giveaway(rows: dict[int, Conversation]) -> Iterator[tuple[int, Problem]]:
    """Report if four in five of the rows that call show no other tool, though there are others."""
    listed = {number: {tool.name for tool in row.tools} for number, row in rows.items()}
    everything = set().union(*listed.values())
    hits = [
        number
        for number, names in listed.items()
        if names != everything and names == {call.name for call in rows[number].calls}
    ]
    if len(hits) >= _FEWEST_BARE_ROWS and 5 * len(hits) >= 4 * len(rows):
        message = (
            f"{len(hits):,} of the {len(rows):,} rows that call list only the tools that they "
            "call. Add distractors, as --num-tools does."
        )
        yield hits[0], Problem("tool-list-tells", message)


def _order_giveaways(rows: dict[int, Conversation]) -> Iterator[tuple[int, Problem]]:
    """Report if picking the first tool, or the last, errs under a fifth as often as chance."""
    if len(rows) < _FEWEST_ROWS:
        return
    called = {number: {call.name for call in row.calls} for number, row in rows.items()}
    by_chance = sum(len(called[number]) / len(row.tools) for number, row in rows.items())
    for place, index in [("first", 0), ("last", -1)]:
        hits = [number for number, row in rows.items() if row.tools[index].name in called[number]]
        # One tool that most rows call may stand in a fixed list. Then its place is not the cause.
        has_several_tools = len({rows[number].tools[index].name for number in hits}) > 1
        if has_several_tools and len(rows) - len(hits) < (len(rows) - by_chance) / 5:
            message = (
                f"A called tool stands {place} in {len(hits):,} of {len(rows):,} rows, where "
                f"chance gives {by_chance:,.0f}. Shuffle the tools."
            )
            yield hits[0], Problem("tool-order-tells", message)
