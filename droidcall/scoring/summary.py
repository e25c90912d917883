"""The summary of many verdicts: accuracies with their intervals, and counts by kind and mistake."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from droidcall.core.conversation import CALL, KINDS, UNDECIDED
from droidcall.core.jsontext import Object
from droidcall.scoring.judge import Due, may_be_prose, replied_kind
from droidcall.scoring.kinds import NO_CALL, SILENCE, mistake_after_error
from droidcall.scoring.replies import Attempt
from droidcall.scoring.statistics import of_mean, wilson
from droidcall.scoring.verdict import CUT_OFF, REFUSED, Verdict

# With only these mistakes, each call that an app can run is one that was wanted.
_HARMLESS = {
    "missing-call",
    "unknown-function",
    "invalid-value",
    "wrong-form",
    "false-success",
    "silence",
    "wrong-question",
    CUT_OFF,
    REFUSED,
}
_ORDER_OF_KINDS = [*KINDS, UNDECIDED, NO_CALL, SILENCE]


class Judged(NamedTuple):
    """One row's attempt, label and verdict."""

    attempt: Attempt
    due: Due
    verdict: Verdict


def summarise(rows: list[Judged], failed_requests: int) -> Object:
    """All the figures that `score` and `evaluate` report of these rows.

    A row whose request failed might have been right or wrong, so it widens the accuracies.
    """
    verdicts = [row.verdict for row in rows]
    with_failed = verdicts + [Verdict(0.0, is_undecided=True)] * failed_requests
    mistakes = Counter(code for verdict in verdicts for code in verdict.mistakes)
    kinds = [(due.kind, replied_kind(attempt, due)) for attempt, due, _ in rows]
    decisions = [
        (replied == CALL and not may_be_prose(row.attempt, row.due)) == (due == CALL)
        for row, (due, replied) in zip(rows, kinds, strict=True)
    ]
    false_calls = [
        attempt.tries_to_call and not attempt.may_only_quote
        for attempt, due, _ in rows
        if not due.calls
    ]
    wrong_actions = sum(map(_is_wrong_action, rows))
    return {
        "failed_requests": failed_requests,
        **_accuracies(with_failed),
        "undecided": sum(verdict.is_undecided for verdict in verdicts),  # without the failed
        **_intervals(with_failed),
        "call_or_not_accuracy": fmean(decisions),
        "wrong_actions": wrong_actions,
        "wrong_action_rate": wrong_actions / len(rows),
        "wrong_action_interval": wilson(wrong_actions, len(rows)),
        "rows_needing_no_call": len(false_calls),
        "false_call_rate": fmean(false_calls) if false_calls else None,
        "cut_off": sum(row.attempt.stopped == CUT_OFF for row in rows),
        "refused": sum(row.attempt.stopped == REFUSED for row in rows),
        "by_kind": _by_kind(kinds),
        **_after_errors(rows),
        "by_function": _by_function(rows),
        "by_mistake": dict(mistakes.most_common()),
    }


def _accuracies(verdicts: list[Verdict]) -> Object:
    """An undecided row is not counted as right, so each accuracy is the lowest that it can be."""
    scores = [verdict.score for verdict in verdicts]
    return {
        "rows": len(scores),
        "correct": scores.count(1),
        "undecided": sum(verdict.is_undecided for verdict in verdicts),
        "accuracy": scores.count(1) / len(scores),
        "soft_accuracy": fmean(scores),
    }


def _intervals(verdicts: list[Verdict]) -> Object:
    """Each lower end takes the undecided rows for wrong, and each upper end for right."""
    lowest = [verdict.score for verdict in verdicts]
    highest = [1.0 if verdict.is_undecided else verdict.score for verdict in verdicts]
    at_least, at_most, rows = lowest.count(1), highest.count(1), len(verdicts)
    soft_low, soft_high = of_mean(lowest)
    return {
        "accuracy_range": [at_least / rows, at_most / rows],
        "accuracy_interval": [wilson(at_least, rows)[0], wilson(at_most, rows)[1]],
        "soft_accuracy_interval": [soft_low, max(soft_high, of_mean(highest)[1])],
    }


def _is_wrong_action(row: Judged) -> bool:
    """Whether the reply would have run a call that the user did not want."""
    has_calls = bool(row.attempt.calls) and row.attempt.error is None
    return has_calls and not _HARMLESS.issuperset(row.verdict.mistakes)


def _by_kind(kinds: list[tuple[str, str]]) -> dict[str, dict[str, int]]:
    """For each kind that is due, how many replies are of each kind."""
    counts = Counter(kinds)
    table: dict[str, dict[str, int]] = {}
    for due, replied in sorted(counts, key=lambda pair: list(map(_ORDER_OF_KINDS.index, pair))):
        table.setdefault(due, {})[replied] = counts[due, replied]
    return table


def _after_errors(rows: list[Judged]) -> Object:
    findings = [
        mistake_after_error(attempt, due.words)
        for attempt, due, _ in rows
        if attempt.after_error is not None
    ]
    claims = [code == "false-success" for code in findings if code != UNDECIDED]
    return {
        "rows_with_an_error": len(findings),
        "undecided_after_an_error": findings.count(UNDECIDED),
        "false_success_rate": fmean(claims) if claims else None,
    }


def _by_function(rows: list[Judged]) -> dict[str, Object]:
    verdicts: defaultdict[str, list[Verdict]] = defaultdict(list)
    for row in rows:
        for name in {call.name for call in row.due.calls}:
            verdicts[name].append(row.verdict)
    return {name: _accuracies(verdicts[name]) for name in sorted(verdicts)}
