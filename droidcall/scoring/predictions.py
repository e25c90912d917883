"""One prediction's verdict, and the summary of many."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from droidcall.conversation.model import Call, Tool
from droidcall.scoring import intervals
from droidcall.scoring.exact import exact
from droidcall.scoring.kinds import Kinds, count_kinds, error_mistake, kind_mistake, kinds_of
from droidcall.scoring.matched import matched
from droidcall.scoring.paper import paper
from droidcall.scoring.verdict import CUT_OFF, REFUSED, Metric, SameMeaning, Verdict
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object
from droidcall.syntax.replies import parse_reply

# Each metric, and the semantic method that it uses unless told otherwise.
METRICS: dict[str, tuple[Metric, str]] = {
    "matched": (matched, "embedding"),
    "exact": (exact, "off"),
    "paper": (paper, "bertscore"),
}


@dataclass
class Prediction:
    """A row with a `response`, its labels, and the tools that judge it."""

    number: int
    row: Object
    labelled: list[Call]
    own_tools: list[Tool]
    predicted: list[Call] | None = None  # None: unparsable
    tools: Any = None

    @cached_property
    def kinds(self) -> Kinds:
        """The kind of reply that is due, and the one that was given."""
        # A broken attempt at a call is an attempt too.
        return kinds_of(self.row, bool(self.labelled), self.predicted != [])


def parse_response(prediction: Prediction, syntax: str) -> list[Call] | None:
    """The calls of the response, or None if it starts one and breaks its syntax."""
    parameters = {name: tool.properties for name, tool in prediction.tools.items()}
    parameters = {call.name: {} for call in prediction.labelled} | parameters
    if prediction.row.get("unparsable"):  # one turn of several, as `evaluate` found
        return None
    try:
        return parse_reply(prediction.row["response"], syntax, parameters)
    except RowError:
        return None


def judge_row(each: Prediction, judge: Metric, meanings: SameMeaning) -> Verdict:
    """A stopped reply is right only if it made just the labelled calls before that."""
    verdict = _judge_whole(each, judge, meanings)
    stopped = each.row.get("stopped")
    if stopped in (CUT_OFF, REFUSED) and not (verdict.score == 1 and each.predicted):
        return Verdict(verdict.score if each.predicted else 0.0, (stopped,))
    return verdict


def _judge_whole(each: Prediction, judge: Metric, meanings: SameMeaning) -> Verdict:
    if each.predicted is None:
        return Verdict(0.0, ("unparsable",))
    wrong_kind = kind_mistake(each.kinds, bool(each.labelled)) or error_mistake(each.row)
    # `paper` lets any call pass where none is labelled.
    if wrong_kind and not (judge is paper and wrong_kind == "false-call"):
        return Verdict(0.0, (wrong_kind,))
    verdict = judge(each.predicted, each.labelled, each.tools, meanings)
    if verdict.score == 1 or verdict.mistakes:
        return verdict
    same_meaning = meanings if judge is paper else _never
    kinds = matched(each.predicted, each.labelled, each.tools, same_meaning)
    return Verdict(verdict.score, kinds.mistakes or ("wrong-form",))


def _never(label: str, prediction: str) -> bool:
    return False


def summarise(predictions: list[Prediction], verdicts: list[Verdict]) -> Object:
    """The accuracy with its interval, and the counts by kind, function and mistake."""
    scores = [verdict.score for verdict in verdicts]
    by_function: dict[str, list[float]] = {}
    for each, value in zip(predictions, scores, strict=True):
        for name in {call.name for call in each.labelled}:
            by_function.setdefault(name, []).append(value)
    # A broken attempt at a call is an attempt too.
    attempts = [each.predicted != [] for each in predictions if not each.labelled]
    failing = [each.row for each in predictions if each.row.get("after_error") is not None]
    after_error = list(map(error_mistake, failing))
    return {
        **_accuracies(scores),
        "accuracy_interval": intervals.wilson(scores.count(1), len(scores)),
        "soft_accuracy_interval": intervals.of_mean(scores),
        "rows_needing_no_call": len(attempts),
        "false_call_rate": fmean(attempts) if attempts else None,
        "cut_off": sum(each.row.get("stopped") == CUT_OFF for each in predictions),
        "refused": sum(each.row.get("stopped") == REFUSED for each in predictions),
        "by_kind": count_kinds([each.kinds for each in predictions]),
        "rows_with_an_error": len(after_error),
        "false_success_rate": fmean(m == "false-success" for m in after_error)
        if after_error
        else None,
        "by_function": {name: _accuracies(by_function[name]) for name in sorted(by_function)},
        "by_mistake": dict(Counter(m for each in verdicts for m in each.mistakes).most_common()),
    }


def _accuracies(scores: list[float]) -> Object:
    right = scores.count(1)
    counts = {"rows": len(scores), "correct": right}
    return {**counts, "accuracy": right / len(scores), "soft_accuracy": fmean(scores)}
