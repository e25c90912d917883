"""score, evaluate and results."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from droidcall.cli import shared
from droidcall.cli.models import add_model, chosen_model
from droidcall.cli.shared import at_least, command, print_table
from droidcall.support.errors import DroidCallError

_METRICS = ["matched", "exact", "paper"]
# A config's name stands for the syntax of its replies.
_FORMATS = {name: name for name in ("auto", "code", "json", "tags", "functiongemma", "native")}
_FORMATS |= {"code_short": "code", "json_short": "json", "rectified": "tags", "hermes": "tags"}
_FORMATS |= dict.fromkeys(("chat", "openai", "sharegpt"), "native")


def add_commands(commands: Any) -> None:
    summary = "score a file of predictions"
    parser = command(commands, "score", _score, summary, "predictions.jsonl --metric exact")
    parser.add_argument("file", metavar="FILE", help="rows with `response` and `answers`")
    shared.add_catalog(parser)
    parser.add_argument(
        "--format",
        choices=list(_FORMATS),
        default="auto",
        metavar="NAME",
        help="of replies that are text: code, json, tags or functiongemma (default: auto)",
    )
    parser.add_argument("--pass-file", type=Path, metavar="FILE", help="write the right rows here")
    parser.add_argument("--fail-file", type=Path, metavar="FILE", help="write the wrong rows here")
    shared.add_overwrite(parser)
    _add_scoring(parser)

    example = "sample --model HuggingFaceTB/SmolLM2-135M-Instruct --config code --limit 8"
    parser = command(commands, "evaluate", _evaluate, "ask a model, and score its calls", example)
    shared.add_source(parser, "?")
    _add_task(parser)
    parser.add_argument(
        "--plan", type=Path, metavar="FILE", help="TOML with several models and tasks"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("runs"), metavar="DIR", help="keeps runs (default: runs)"
    )
    parser.add_argument("--record", metavar="URL", help="also post the result to a recorder")
    _add_scoring(parser)
    add_model(parser)
    shared.add_row_options(parser, negatives=False)

    summary = "show saved runs, compare two, or serve the recorder"
    parser = command(commands, "results", _results, summary, "runs --csv results.csv")
    parser.add_argument(
        "words", nargs="*", metavar="[serve] [DIR]", help="the folder of runs (default: runs)"
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write a line for each run")
    parser.add_argument("--compare", nargs=2, metavar="RUN", help="two runs' folders or models")
    parser.add_argument("--metric", choices=_METRICS, default="matched", help="for --compare")
    parser.add_argument("--port", type=at_least(0), default=8989, help="for serve (default: 8989)")
    shared.add_overwrite(parser)
    shared.add_json(parser)


def _add_scoring(parser: ArgumentParser) -> None:
    parser.add_argument("--metric", choices=_METRICS, default="matched", help="default: matched")
    parser.add_argument(
        "--semantic",
        choices=["embedding", "bertscore", "off"],
        help="how free text is compared (default: embedding; bertscore for paper)",
    )
    shared.add_json(parser)


def _add_task(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--config",
        action=shared.Once,
        metavar="NAME",
        help="the prompt format (default: as trained, else code)",
    )
    add(
        "--split",
        action=shared.Once,
        metavar="NAME",
        help="default: test, else validation, else train",
    )
    add("--limit", type=at_least(1), metavar="N", help="only the first N rows")
    add(
        "--tools",
        choices=["row", "labelled", "all", "retrieved"],
        default="row",
        help="offer the row's own functions or only the labelled ones, each filled up to "
        "--num-tools; all; or the nearest --num-tools by embedding (default: row)",
    )
    add("--shots", type=at_least(0), default=0, metavar="N", help="examples to show (default: 0)")
    add("--examples", metavar="SOURCE", help="their source (default: this one's train split)")
    add("--max-turns", type=at_least(1), default=8, metavar="N", help="turns a row (default: 8)")
    add("--max-tokens", type=at_least(1), default=512, metavar="N", help="a reply (default: 512)")
    add("--name", metavar="TEXT", help="the task's column in `droidcall results`")


def _score(arguments: Namespace) -> None:
    from droidcall.evaluation.results import write_verdicts
    from droidcall.evaluation.scoring import score
    from droidcall.sources.opening import open_source
    from droidcall.support.files import check_output

    if arguments.pass_file and arguments.pass_file == arguments.fail_file:
        raise DroidCallError("--pass-file and --fail-file are the same. Name two files.")
    source = open_source(arguments.file)
    for path in filter(None, [arguments.pass_file, arguments.fail_file]):
        check_output(path, arguments.overwrite, source.paths)
    syntax = _FORMATS[arguments.format]
    scores = score(source, arguments.metric, arguments.catalog, syntax, arguments.semantic)
    write_verdicts(arguments.pass_file, arguments.fail_file, scores.rows)
    (shared.print_json if arguments.json else _print_summary)(scores.summary)


def _evaluate(arguments: Namespace) -> None:
    from dataclasses import fields

    from droidcall.evaluation.evaluate import evaluate
    from droidcall.evaluation.plan import read_plan
    from droidcall.evaluation.recorder import record
    from droidcall.evaluation.task import Task

    if str(arguments.source).lower().endswith(".toml"):
        arguments.plan, arguments.source = Path(arguments.source), None
    if bool(arguments.plan) == bool(arguments.source or arguments.model or arguments.adapter):
        raise DroidCallError("Give either a SOURCE and a --model, or a --plan.")
    if arguments.plan:
        runs = read_plan(arguments.plan)
    elif not arguments.source:
        raise DroidCallError("No SOURCE is named. Give one, such as sample.")
    else:
        given = {f.name: getattr(arguments, f.name) for f in fields(Task) if f.name != "options"}
        runs = [(chosen_model(arguments), Task(**given, options=shared.given_options(arguments)))]
    summaries = []
    for model, task in runs:
        result = evaluate(model, task, arguments.out)
        summaries.append({key: value for key, value in result.items() if key != "scores"})
        if not arguments.json:
            print(shared.printable(f"{result['model']} on {result['task']}"))
            _print_summary(result)
            print(f"\nSaved in {result['folder']}")
        if arguments.record:
            record(result, arguments.record)
    if arguments.json:
        shared.print_json(summaries if arguments.plan else summaries[0])


def _span(interval: list[float]) -> str:
    return f"95% interval {interval[0]:.1%} to {interval[1]:.1%}"


def _print_summary(summary: dict[str, Any]) -> None:
    print("{metric} (semantic: {semantic}): {correct:,} of {rows:,} rows right".format(**summary))
    for key in ("accuracy", "soft_accuracy"):
        print(f"{key.replace('_', ' ')}: {summary[key]:.1%} ({_span(summary[f'{key}_interval'])})")
    if summary["failed_requests"]:
        print(f"failed requests, not scored: {summary['failed_requests']:,}")
    if summary["false_call_rate"] is not None:
        print(
            "false calls: {false_call_rate:.1%} of {rows_needing_no_call:,} rows".format(**summary)
        )
    if summary.get("retrieval_recall") is not None:
        print(f"retrieval recall: {summary['retrieval_recall']:.1%}")
    print()
    print_table(
        ["function", "rows", "accuracy", "soft"],
        [
            [name, each["rows"], f"{each['accuracy']:.1%}", f"{each['soft_accuracy']:.1%}"]
            for name, each in summary["by_function"].items()
        ],
    )
    if summary["by_mistake"]:
        print()
        print_table(["mistake", "rows"], summary["by_mistake"].items())


def _results(arguments: Namespace) -> None:
    import msgspec

    from droidcall.evaluation import recorder, results
    from droidcall.support.files import check_output, output_file

    is_serving = arguments.words[:1] == ["serve"]
    folders = arguments.words[is_serving:] or ["runs"]
    if len(folders) > 1:
        raise DroidCallError("Give one folder of runs. To compare two runs, use --compare.")
    folder = Path(folders[0])
    if is_serving:
        recorder.serve(folder, arguments.port)
        return
    if arguments.compare:
        pair = [results.find_result(name, folder, arguments.metric) for name in arguments.compare]
        (shared.print_json if arguments.json else _print_comparison)(results.compare(*pair))
        return
    found = results.load_results(folder)
    if not found:
        raise DroidCallError(f"{folder} holds no results. Run `droidcall evaluate` first.")
    if arguments.csv:
        check_output(arguments.csv, arguments.overwrite)
        with output_file(arguments.csv) as file:
            file.write(results.to_csv(found).encode("utf-8-sig"))  # the BOM tells Excel
    if arguments.json:
        shared.print_json(msgspec.to_builtins(found))
    else:
        header, *lines = results.table(found)
        print_table(header, lines)


def _print_comparison(paired: dict[str, Any]) -> None:
    text = (
        "first:  {first}\nsecond: {second}\n"
        "Of {rows:,} shared rows, only the first gets {only_first:,} right, and only the second "
        "{only_second:,}.\n"
        "second minus first: {difference:+.1%} ({span}); McNemar p = {p_value:.2g}"
    )
    print(shared.printable(text.format(**paired, span=_span(paired["difference_interval"]))))
