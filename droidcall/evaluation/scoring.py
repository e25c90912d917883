"""Score predictions: accuracy, its interval, and where the mistakes lie."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from droidcall.catalogs.entries import read_catalog
from droidcall.catalogs.tools import read_tools
from droidcall.conversation.model import Call, Tool
from droidcall.evaluation import intervals
from droidcall.evaluation.definitions import definitions, shipped_catalog_of
from droidcall.evaluation.exact import exact
from droidcall.evaluation.kinds import Kinds, count_kinds, error_mistake, kind_mistake, kinds_of
from droidcall.evaluation.matched import matched
from droidcall.evaluation.paper import paper
from droidcall.evaluation.semantic import METHODS, Meanings
from droidcall.evaluation.verdict import Metric, Verdict
from droidcall.inference.exchange import CUT_OFF, REFUSED
from droidcall.shapes.transcript import as_list
from droidcall.sources.locations import open_source
from droidcall.support.errors import DroidCallError, RowError
from droidcall.support.jsontext import Object
from droidcall.syntax.jsoncalls import calls_from
from droidcall.syntax.replies import SYNTAXES, parse_reply

# Each metric, and the semantic method that it uses unless told otherwise.
METRICS: dict[str, tuple[Metric, str]] = {
    "matched": (matched, "embedding"),
    "exact": (exact, "off"),
    "paper": (paper, "bertscore"),
}


@dataclass
class Scores:
    """The summary of a set of predictions, and the score of each."""

    summary: Object
    rows: list[Object]  # each scored row as it was given, with `row`, `score` and `mistakes`


@dataclass
class _Prediction:
    number: int
    row: Object
    labelled: list[Call]
    own_tools: list[Tool]
    predicted: list[Call] | None = None  # None: unparsable
    tools: Any = None

    @cached_property
    def kinds(self) -> Kinds:
        # A broken attempt at a call is an attempt too.
        return kinds_of(self.row, bool(self.labelled), self.predicted != [])


def check_choices(metric: str, semantic: str | None, syntax: str = "auto") -> None:
    """Raise an error that lists the choices if one of these names is unknown."""
    for what, name, known in [
        ("metric", metric, tuple(METRICS)),
        ("semantic method", semantic or "off", tuple(METHODS)),
        ("format", syntax, SYNTAXES),
    ]:
        if name not in known:
            raise DroidCallError(f"There is no {what} {name!r}. Choose from {', '.join(known)}.")


def score(
    source: Any,
    metric: str = "matched",
    catalog: str | Path | None = None,
    syntax: str = "auto",
    semantic: str | None = None,
) -> Scores:
    """Score a file or list of rows with `response` and `answers`, and perhaps `tools`.

    A row with an `error` is a request that failed. It is counted apart, and not scored.
    """
    check_choices(metric, semantic, syntax)
    judge, usual = METRICS[metric]
    predictions, failed = _read(source)
    names = {call.name for each in predictions if not each.own_tools for call in each.labelled}
    known = {t.name: t for t in read_catalog(catalog)} if catalog else shipped_catalog_of(names)
    for each in predictions:
        each.tools = definitions(each.own_tools, known)
        each.predicted = _parse(each, syntax)

    meanings = Meanings(semantic or usual)
    verdicts = [_judge(each, judge, meanings) for each in predictions]
    while meanings.settle():
        verdicts = [_judge(each, judge, meanings) for each in predictions]
    rows = [
        {"row": each.number, **each.row, "score": verdict.score, "mistakes": list(verdict.mistakes)}
        for each, verdict in zip(predictions, verdicts, strict=True)
    ]
    about = {"metric": metric, "semantic": semantic or usual, "failed_requests": failed}
    return Scores(about | _summarise(predictions, verdicts), rows)


def _read(source: Any) -> tuple[list[_Prediction], int]:
    predictions, failed = [], 0
    opened = open_source(source)
    for number, file, _, record in opened.records():
        row = record.value
        try:
            if record.error:
                raise record.error
            if isinstance(row, dict) and row.get("error") and not row.get("response"):
                failed += 1
                continue
            if not isinstance(row, dict) or not row.keys() >= {"response", "answers"}:
                raise RowError("malformed-row", "A prediction needs `response` and `answers`.")
            labelled = calls_from(as_list(row["answers"], "answers"))
            predictions.append(
                _Prediction(number, row, labelled, read_tools(row.get("tools"), set()))
            )
        except RowError as error:
            raise DroidCallError(f"{file}:{record.line}: row {number}: {error}") from None
    if not predictions:
        cause = f"all {failed:,} requests failed" if failed else "it has no rows"
        raise DroidCallError(f"There is nothing to score in {opened.name}: {cause}.")
    return predictions, failed


def _parse(prediction: _Prediction, syntax: str) -> list[Call] | None:
    parameters = {name: tool.properties for name, tool in prediction.tools.items()}
    parameters = {call.name: {} for call in prediction.labelled} | parameters
    if prediction.row.get("unparsable"):  # one turn of several, as `evaluate` found
        return None
    try:
        return parse_reply(prediction.row["response"], syntax, parameters)
    except RowError:
        return None


def _judge(each: _Prediction, judge: Metric, meanings: Meanings) -> Verdict:
    """A stopped reply is right only if it made just the labelled calls before that."""
    verdict = _judge_whole(each, judge, meanings)
    stopped = each.row.get("stopped")
    if stopped in (CUT_OFF, REFUSED) and not (verdict.score == 1 and each.predicted):
        return Verdict(verdict.score if each.predicted else 0.0, (stopped,))
    return verdict


def _judge_whole(each: _Prediction, judge: Metric, meanings: Meanings) -> Verdict:
    if each.predicted is None:
        return Verdict(0.0, ("unparsable",))
    wrong_kind = kind_mistake(each.kinds, bool(each.labelled)) or error_mistake(each.row)
    # `paper` lets any call pass where none is labelled.
    if wrong_kind and not (judge is paper and wrong_kind == "false-call"):
        return Verdict(0.0, (wrong_kind,))
    verdict = judge(each.predicted, each.labelled, each.tools, meanings)
    if verdict.score == 1 or verdict.mistakes:
        return verdict
    kinds = matched(
        each.predicted, each.labelled, each.tools, meanings if judge is paper else _never
    )
    return Verdict(verdict.score, kinds.mistakes or ("wrong-form",))


def _never(label: str, prediction: str) -> bool:
    return False


def _summarise(predictions: list[_Prediction], verdicts: list[Verdict]) -> Object:
    scores = [verdict.score for verdict in verdicts]
    by_function: dict[str, list[float]] = {}
    for each, value in zip(predictions, scores, strict=True):
        for name in {call.name for call in each.labelled}:
            by_function.setdefault(name, []).append(value)
    # A broken attempt at a call is an attempt too.
    attempts = [each.predicted != [] for each in predictions if not each.labelled]
    after_error = [
        error_mistake(p.row) for p in predictions if p.row.get("after_error") is not None
    ]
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
    return {
        "rows": len(scores),
        "correct": right,
        "accuracy": right / len(scores),
        "soft_accuracy": fmean(scores),
    }
