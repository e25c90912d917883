"""`droidcall evaluate`: ask a model each row of a split, and score what it calls."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from droidcall.builders.configs import chat, config_named, require_messages
from droidcall.builders.configs.prompts import pair_of
from droidcall.builders.exchanges import exchanges_of
from droidcall.builders.options import Context, RowOptions
from droidcall.builders.turns import as_function, write_messages
from droidcall.core.conversation import ASK, Call, Turn
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.files import check_output, refuse_stdout, write_jsonl
from droidcall.core.jsontext import Object, digest
from droidcall.core.options import Option, Overwrite, command
from droidcall.core.reports import Report, progress, warn
from droidcall.core.stored import open_journal
from droidcall.core.syntax.jsoncalls import calls_from
from droidcall.dataset.rows import read_valid
from droidcall.models.evaluation import recorder
from droidcall.models.evaluation.diagnosis import write_held_out
from droidcall.models.evaluation.first_requests import choose_rows, open_trials
from droidcall.models.evaluation.results import HtmlFile, save_page
from droidcall.models.evaluation.runs import FORMAT_VERSION, describe_scores, load_results, save_run
from droidcall.models.evaluation.score import Prediction, score_predictions
from droidcall.models.evaluation.tasks import Task, TaskOptions, read_plan
from droidcall.models.evaluation.trial import Trial
from droidcall.models.inference.exchange import Backend, Reply, Request, describe_stops
from droidcall.models.inference.model import Model
from droidcall.models.inference.options import ModelOptions
from droidcall.models.inference.recipe import read_package, shipped_bytes
from droidcall.scoring.verdict import CUT_OFF, REFUSED

_REPLIES_VERSION = 1  # of replies.jsonl


def run_task(model: Model, task: Task, out: str | Path, preferences: Path | None) -> Object:
    """Run or resume an evaluation in a folder of its own under `out`, and return its result."""
    refuse_stdout(out)
    config, options = task.prompting(model)
    valid = read_valid(task.source, task.catalog, task.from_config)
    split, rows = choose_rows(valid, task)
    if preferences:
        _refuse_as_pairs(split, config)
    context = Context(options, valid.catalog)
    numbered, unfit = open_trials(valid, rows, task, config, context)
    trials = list(numbered.values())
    run = _run_id(model, trials, task, context)
    folder = Path(out) / f"{_slug(model.label)}--{_slug(valid.source.name)}-{config}--{run}"

    replies = _converse(model, trials, folder / "replies.jsonl")
    saved_rows = [_saved_row(number, trial) for number, trial in numbered.items()]
    write_jsonl(folder / "predictions.jsonl", saved_rows)
    _report_failures(trials, task)
    if split == "validation":
        write_held_out(folder, valid)

    predictions = [
        Prediction(trial.attempt, trial.due, row)
        for trial, row in zip(trials, saved_rows, strict=True)
        if not trial.request_error
    ]
    failed_requests = len(trials) - len(predictions)
    scores = score_predictions(predictions, task.metric, task.semantic, failed_requests)
    endings = Counter(trial.attempt.stopped or trial.ending for trial in trials)
    result = {
        "format_version": FORMAT_VERSION,
        "run": f"{run}-{task.metric}-{scores.summary['semantic']}",
        "model": model.label,
        "task": task.name or _task_name(valid.source.name, split, config, task),
        "config": config,
        "split": split,
        "options": options.to_json(),
        **scores.summary,
        "rows_set_aside": len(valid.rejects) + unfit,
        "endings": dict(endings),
        "retrieval_recall": _recall(trials) if task.tools == "retrieved" else None,
        "tokens_per_request": fmean(reply.tokens for reply in replies),
        **_costs(model, replies),
        "scores": {row["id"]: row["score"] for row in scores.rows if "undecided" not in row},
    }
    save_run(folder, result, scores.rows)
    if preferences:
        pairs = list(_preference_pairs(trials, config, context))
        write_jsonl(preferences, pairs, receipt=True)
        result["preferences"] = len(pairs)
    return {**result, "folder": str(folder)}


def _run_id(model: Model, trials: list[Trial], task: Task, context: Context) -> str:
    """A hash of the model and all that it is asked, by which a rerun finds its folder."""
    asked: list[object] = []
    for trial in trials:
        assert trial.request is not None
        asked.append([trial.request.to_json(), _as_json(trial.due.calls), *trial.to_say])
    if context.options.failures:
        asked.append([context.options.failures, context.options.seed])
    return digest([model.identity(), asked, task.max_turns]).hex()[:12]


def _converse(model: Model, trials: list[Trial], path: Path) -> list[Reply]:
    """Take all trials one step at a time. A saved reply is not asked for again."""
    backend: Backend | None = None  # loaded only when a reply is missing
    header = {"format_version": _REPLIES_VERSION, **model.identity()}
    with open_journal(path, header) as journal, ExitStack() as running:
        replies = {entry["request"]: Reply(**entry["reply"]) for entry in journal.entries}
        while waiting := list(_next_requests(trials)):
            missing = {key: request for _, key, request in waiting if key not in replies}
            if missing:
                backend = backend or running.enter_context(model.running())
                keys = list(missing)
                with progress(f"Asking {model.label}", len(missing)) as bar:
                    for index, reply in backend.complete(list(missing.values())):
                        replies[keys[index]] = reply
                        if not reply.error:
                            journal.append({"request": keys[index], "reply": reply.to_json()})
                        bar.update()
            for trial, key, _ in waiting:
                trial.advance(replies[key])
    return [reply for reply in replies.values() if not reply.error]


def _next_requests(trials: list[Trial]) -> Iterator[tuple[Trial, str, Request]]:
    """Each open trial with its request, and the key under which the reply is saved."""
    for trial in trials:
        if trial.request:
            yield trial, digest(trial.request.to_json()).hex()[:32], trial.request


def _report_failures(trials: list[Trial], task: Task) -> None:
    """Warn of failed requests and stopped replies. Raise an error if nothing can be scored."""
    errors = [trial.request_error for trial in trials if trial.request_error]
    if len(errors) == len(trials):
        raise DroidCallError(f"All {len(errors):,} requests failed. The first: {errors[0]}")
    if errors:
        warn(
            f"{len(errors):,} rows failed, so the accuracy is a range. Run this again. {errors[0]}"
        )
    stops = Counter(trial.attempt.stopped for trial in trials)
    for line in describe_stops(stops[CUT_OFF], stops[REFUSED], task.max_tokens):
        warn(line)


def _saved_row(number: int, trial: Trial) -> Object:
    """A line of predictions.jsonl. It holds all that `droidcall score` needs to judge it alike."""
    conversation, due, attempt = trial.conversation, trial.due, trial.attempt
    row: Object = {
        "row": number,
        "id": f"{conversation.identity}.{number}",
        "query": conversation.request,
        "answers": _as_json(due.calls),
    }
    if trial.request_error:
        return {**row, "response": None, "error": trial.request_error}
    row |= {
        "response": _as_json(attempt.calls),
        "replies": trial.replies,
        "kind": due.kind,
        "said": attempt.words,
        "reply": due.words,
        "after_error": attempt.after_error,
    }
    if due.accept is not None:
        row["accept"] = due.accept
    if attempt.question:
        row["question"] = _as_json(attempt.question)
        row["now"] = due.now and due.now.isoformat()
    if due.kind == ASK:
        row["draft"] = _as_json(due.draft)
        row["missing"] = due.missing
    if None not in trial.confidences:
        row["confidence"] = min(confidence or 0.0 for confidence in trial.confidences)
    if attempt.lacks_present:
        row["now"] = None
    notes = {
        "stopped": attempt.stopped,
        "system": conversation.system,
        "unparsable": attempt.error is not None,
        "may_only_quote": attempt.may_only_quote,
    }
    row |= {key: value for key, value in notes.items() if value}
    # Of a large catalogue, only the functions that play a part in this row.
    names = [tool.name for tool in conversation.tools]
    names += [call.name for call in (*due.calls, *due.draft, *attempt.calls, *attempt.question)]
    tools = [due.tools[name] for name in dict.fromkeys(names) if name in due.tools]
    row["tools"] = [
        as_function({**tool.declaration(), "match_types": tool.match_types}) for tool in tools
    ]
    return row


def _as_json(calls: list[Call]) -> list[Object]:
    return [call.to_json() for call in calls]


def _refuse_as_pairs(split: str, config: str) -> None:
    if split == "test":
        raise DroidCallError(
            "--preferences makes rows to train on, and test rows must never be. Pass --split train."
        )
    if config_named(config).view:
        require_messages(config)


def _preference_pairs(trials: list[Trial], config: str, context: Context) -> Iterator[Object]:
    """A pair for DPO from each row whose first reply is surely wrong."""
    traits = config_named(config) if config_named(config).view else chat.CONFIG
    context = replace(context, tools_are_chosen=True)
    for trial in trials:
        if trial.request_error:
            continue
        with suppress(RowError):  # the config can't write the label, or the reply is no message
            for exchange in exchanges_of(trial.conversation, traits, context):
                is_asked = exchange.turn is trial.first_due_turn
                if is_asked and (pair := pair_of(exchange, _as_message(trial.replies[0]))):
                    yield pair


def _as_message(reply: object) -> Object:
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    calls = [Call(call.name, call.arguments) for call in calls_from(reply)]
    return {"content": "", **write_messages("", [Turn("assistant", "", calls)])[0]}


def _costs(model: Model, replies: list[Reply]) -> Object:
    """A package's size, and its runtime's time."""
    package = read_package(model.name)
    if not package:
        return {}
    seconds = fmean(reply.seconds for reply in replies)
    return {"model_bytes": shipped_bytes(model.name, package), "seconds_per_request": seconds}


def _recall(trials: list[Trial]) -> float | None:
    """The share of labelled functions that were offered."""
    hits = [
        trial.conversation.tool(name) is not None
        for trial in trials
        for name in {call.name for call in trial.due.calls}
    ]
    return fmean(hits) if hits else None


def _task_name(source: str, split: str, config: str, task: Task) -> str:
    """The source and the config, and each setting that is not the usual one."""
    settings = {
        split: split != "test",
        task.tools: task.tools != "row",
        f"{task.shots}-shot": task.shots,
        f"first {task.limit}": task.limit,
        "with errors": task.options.get("failures"),
        "constrained": task.constrain,
    }
    unusual = [words for words, applies in settings.items() if applies]
    return " ".join([source.partition("@")[0], config, *unusual])


def _slug(text: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", text.rpartition("/")[2])[:60].strip(".-")


@dataclass(frozen=True)
class EvaluateOptions(TaskOptions, ModelOptions, RowOptions):
    """The arguments of `evaluate`."""

    inherited = (RowOptions,)  # from the model's training
    source: Annotated[Any, Option("The rows to ask.", "SOURCE", words="?")] = None
    _: KW_ONLY
    plan: Annotated[
        str | Path | None,
        Option("A TOML file of several models and tasks. Other options override it.", "FILE"),
    ] = None
    failures: Annotated[
        float | None,
        Option("The share of rows in which a call returns an error.", lowest=0, highest=1),
    ] = None
    out: Annotated[
        str | Path, Option("The folder of runs. A second call asks only what is missing.", "DIR")
    ] = "runs"
    record: Annotated[str | None, Option("Also post the result to this recorder.", "URL")] = None
    html: HtmlFile = None
    preferences: Annotated[
        str | Path | None,
        Option("Also write the mistakes as pairs for DPO. Not for test rows.", "FILE"),
    ] = None
    overwrite: Overwrite = False


@command(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> Report:
    """Ask a model and score its calls, and return the scores and the `folder` of the run.

    The options on how rows are written default to those of the training. A plan gives `runs`.

    Example:
        >>> evaluate("sample", adapter="adapter", limit=4)["rows"]  # doctest: +SKIP
        4
    """
    if bool(options.plan) == (options.source is not None):
        raise DroidCallError("Give either a SOURCE, such as sample, or a --plan.")
    chosen = options.given(EvaluateOptions)
    if options.plan:
        runs = read_plan(Path(options.plan), chosen)
    else:
        runs = [(Model.of(chosen), Task.of(options.source, chosen))]
    pairs = Path(options.preferences) if options.preferences else None
    if pairs and len(runs) > 1:
        raise DroidCallError("--preferences takes the mistakes of one run. Leave out --plan.")
    for path in filter(None, [options.html, pairs]):
        check_output(Path(path), options.overwrite)
    summaries, lines, files = [], [], []
    for model, task in runs:
        result = run_task(model, task, options.out, pairs)
        summaries.append({key: value for key, value in result.items() if key != "scores"})
        lines += [f"{result['model']} on {result['task']}", *describe_scores(result)]
        lines.append(f"\nSaved in {result['folder']}")
        if pairs:
            lines.append(f"{result['preferences']:,} pairs are in {pairs}.")
        files.append(Path(result["folder"], "result-{metric}-{semantic}.json".format(**result)))
        if options.record:
            recorder.record(result, options.record)
    if options.html:
        saved = [run for file in files for run in load_results(file)]
        lines.append(save_page(saved, options.html))
    return Report({"runs": summaries} if options.plan else summaries[0], lines)
