"""`droidcall score`: read predictions, and judge each."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from droidcall.builders.configs import CONFIGS
from droidcall.core.conversation import ASK, Call, Conversation, Tool
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.files import check_output
from droidcall.core.jsontext import Object
from droidcall.core.options import Option, Overwrite, command
from droidcall.core.reports import Report
from droidcall.core.syntax.jsoncalls import calls_from
from droidcall.core.syntax.replies import SYNTAXES
from droidcall.models.evaluation.runs import describe_scores, write_verdicts
from droidcall.models.evaluation.semantic import with_meanings
from droidcall.models.evaluation.tasks import ScoringOptions
from droidcall.reading.catalogs.entries import read_catalog
from droidcall.reading.catalogs.tools import read_tools
from droidcall.reading.locations import open_source
from droidcall.reading.options import CatalogFile
from droidcall.reading.shapes.labelled import with_gaps
from droidcall.reading.shapes.stated import read_accept
from droidcall.reading.shapes.transcript import as_list
from droidcall.scoring.judge import METRICS, Due, judge
from droidcall.scoring.kinds import stated_kind
from droidcall.scoring.replies import Attempt, read_reply
from droidcall.scoring.responses import read_response, stop_reason
from droidcall.scoring.statistics import among_surest
from droidcall.scoring.summary import Judged, summarise
from droidcall.scoring.verdict import CUT_OFF, REFUSED, SameMeaning, definitions, shipped_catalog_of


class Prediction(NamedTuple):
    """What a model did for one row, the row's label, and the row as a file holds it."""

    attempt: Attempt
    due: Due
    row: Object


class Scores(NamedTuple):
    """The summary of a set of predictions, and the score of each."""

    summary: Object
    rows: list[Object]  # each prediction's row, with its `score` and `mistakes`


def score_predictions(
    predictions: list[Prediction], metric: str, semantic: str | None, failed_requests: int
) -> Scores:
    """Judge each prediction, and sum them up. Failed requests count among the rows."""
    compare_calls, usual_semantic = METRICS[metric]
    semantic = semantic or usual_semantic

    def judge_all(same_meaning: SameMeaning) -> list[Judged]:
        return [
            Judged(attempt, due, judge(attempt, due, compare_calls, same_meaning))
            for attempt, due, _ in predictions
        ]

    judged = with_meanings(semantic, judge_all)
    rows = []
    for prediction, (_, _, verdict) in zip(predictions, judged, strict=True):
        row = {**prediction.row, "score": verdict.score, "mistakes": list(verdict.mistakes)}
        rows.append({**row, "undecided": True} if verdict.is_undecided else row)
    summary = {
        "metric": metric,
        "semantic": semantic,
        **summarise(judged, failed_requests),
        "by_confidence": among_surest(rows),
    }
    return Scores(summary, rows)


def score_source(
    source: Any,
    metric: str = "matched",
    catalog: str | Path | None = None,
    syntax: str = "auto",
    semantic: str | None = None,
) -> Scores:
    """Score a file or list of rows with `response` and `answers`, and perhaps `tools`."""
    entries, failed_requests = _read_entries(source)
    if catalog:
        catalog_tools = {tool.name: tool for tool in read_catalog(catalog)}
    else:
        without_tools = [entry for entry in entries if not entry.tools]
        names = {call.name for entry in without_tools for call in entry.labelled + entry.draft}
        catalog_tools = shipped_catalog_of(names)
    predictions = [_prediction(entry, catalog_tools, syntax) for entry in entries]
    return score_predictions(predictions, metric, semantic, failed_requests)


class _Entry(NamedTuple):
    """A row of a file of predictions, with its fields checked and read."""

    row: Object
    response: str | list[Any] | None
    labelled: list[Call]
    draft: list[Call]
    question: list[Call]
    tools: list[Tool]


def _read_entries(source: Any) -> tuple[list[_Entry], int]:
    """The rows to score, and the number of those with an `error`, whose requests failed."""
    entries, failed_requests = [], 0
    opened = open_source(source)
    for number, file, _, record in opened.records():
        try:
            row = record.parsed()
            if isinstance(row, dict) and row.get("error") and not row.get("response"):
                failed_requests += 1
            else:
                entries.append(_entry(number, row))
        except RowError as error:
            raise DroidCallError(f"{file}:{record.line}: row {number}: {error}") from None
    if not entries:
        cause = f"all {failed_requests:,} requests failed" if failed_requests else "it has no rows"
        raise DroidCallError(f"There is nothing to score in {opened.name}: {cause}.")
    return entries, failed_requests


def _entry(number: int, row: Any) -> _Entry:
    if not (isinstance(row, dict) and "response" in row and row.keys() & {"answers", "calls"}):
        raise RowError("malformed-row", "A prediction needs `response` and `answers`.")
    row = {"row": number, **row}
    row.pop("undecided", None)  # an earlier verdict
    labelled = calls_from(as_list(row["answers" if "answers" in row else "calls"], "answers"))
    draft = calls_from(as_list(row.get("draft") or [], "draft"))
    question = calls_from(as_list(row.get("question") or [], "question"))
    if row.get("missing"):
        row["missing"] = list(map(str, as_list(row["missing"], "missing")))
    if row.get("accept") is not None:
        row["accept"] = read_accept(row["accept"])
    if stated_kind(row) == ASK and row.get("missing") and "draft" not in row:
        labelled, draft = [], labelled  # as in a test set, these calls are unfinished
    tools = read_tools(row.get("tools"), set())
    return _Entry(row, read_response(row["response"]), labelled, draft, question, tools)


def _prediction(entry: _Entry, catalog: dict[str, Tool], syntax: str) -> Prediction:
    row = entry.row
    tools, draft = definitions(entry.tools, catalog), entry.draft
    if draft and "draft" not in row and isinstance(row.get("request"), str):  # a test set's row
        missing = tuple(row["missing"])
        draft = with_gaps(draft, missing, row["request"], Conversation(tools=list(tools.values())))
    due = Due.of(row, entry.labelled, draft, tools)
    is_as_said = "now" in row or ("missing" in row and "replies" not in row)
    stopped = (
        row["stopped"] if row.get("stopped") in (CUT_OFF, REFUSED) else stop_reason(row["response"])
    )
    attempt = read_reply(
        entry.response,
        syntax,
        due.tools,
        now=due.now,
        # Beside `replies`, the response is no reply: it lists the calls of a whole dialogue.
        stopped=None if "replies" in row else stopped,
        labelled=due.calls,
        is_as_said=syntax == "auto" and is_as_said,
    )
    # What `evaluate` saves of a dialogue beside its calls.
    attempt.stopped = stopped
    attempt.question = attempt.question or entry.question
    if isinstance(row.get("said"), str):
        attempt.words = row["said"]
    if isinstance(row.get("after_error"), str):
        attempt.after_error = row["after_error"]
    if row.get("unparsable"):
        attempt.error = "A reply of the dialogue was unparsable."
    if row.get("may_only_quote"):
        attempt.may_only_quote = True
    return Prediction(attempt, due, row)


def _syntax_named(format: str) -> str:
    """The syntax that `--format` names, itself or by a config."""
    aliases = {"hermes": "tags"} | {name: config.syntax_name for name, config in CONFIGS.items()}
    syntax = aliases.get(format, format)
    if syntax not in SYNTAXES:
        raise DroidCallError(f"There is no format {format!r}. Choose from {', '.join(SYNTAXES)}.")
    return syntax


@dataclass(frozen=True)
class ScoreOptions(ScoringOptions):
    """The arguments of `score`."""

    source: Annotated[Any, Option("Rows with a `response` and its `answers`.", "FILE", words=1)]
    _: KW_ONLY
    catalog: CatalogFile = None
    format: Annotated[str, Option("The syntax of text responses, or a config with it.")] = "auto"
    pass_file: Annotated[str | Path | None, Option("Write the right rows here.", "FILE")] = None
    fail_file: Annotated[str | Path | None, Option("Write the wrong rows here.", "FILE")] = None
    undecided_file: Annotated[str | Path | None, Option("Write the rest here.", "FILE")] = None
    overwrite: Overwrite = False


@command(ScoreOptions)
def score(options: ScoreOptions) -> Report:
    """Score predictions, and return the accuracy with its interval and the kinds of mistake.

    Example:
        >>> label = [{"name": "dial", "arguments": {"number": "112"}}]
        >>> score([{"response": 'dial(number="112")', "answers": label}])["accuracy"]
        1.0
    """
    names = {
        "pass": options.pass_file,
        "fail": options.fail_file,
        "undecided": options.undecided_file,
    }
    paths = {verdict: Path(name) for verdict, name in names.items() if name}
    if len(set(paths.values())) < len(paths):
        raise DroidCallError("Two of the files to write are the same. Name one for each verdict.")
    opened = open_source(options.source)
    for path in paths.values():
        check_output(path, options.overwrite)
    syntax = _syntax_named(options.format)
    scores = score_source(opened, options.metric, options.catalog, syntax, options.semantic)
    write_verdicts(paths, scores.rows, receipt=True)
    return Report(scores.summary, describe_scores(scores.summary))
