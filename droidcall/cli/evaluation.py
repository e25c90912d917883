"""score, evaluate and results."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import droidcall
from droidcall.cli import shared
from droidcall.cli.models import add_model
from droidcall.cli.shared import at_least, command
from droidcall.support.errors import DroidCallError

_METRICS = ["matched", "exact", "paper"]


def add_commands(commands: Any) -> None:
    """Add this module's commands to the parser."""
    summary = "score a file of predictions"
    parser = command(
        commands,
        "score",
        shared.calling(droidcall.score),
        summary,
        "predictions.jsonl --metric exact",
    )
    parser.add_argument("source", metavar="FILE", help="rows with `response` and `answers`")
    shared.add_catalog(parser)
    parser.add_argument(
        "--format",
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
    _add_page(parser)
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
    _add_page(parser)
    shared.add_json(parser)


def _add_page(parser: ArgumentParser) -> None:
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page of mistakes")
    shared.add_overwrite(parser)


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
    add(
        "--failures",
        type=shared.fraction,
        metavar="FRACTION",
        help="in this share of rows, a call returns an error",
    )
    add("--max-turns", type=at_least(1), default=8, metavar="N", help="turns a row (default: 8)")
    add("--max-tokens", type=at_least(1), default=512, metavar="N", help="a reply (default: 512)")
    add("--constrain", action="store_true", help="hold replies to the functions' grammar")
    add("--name", metavar="TEXT", help="the task's column in `droidcall results`")


def _evaluate(arguments: Namespace) -> int:
    if str(arguments.source).lower().endswith(".toml"):
        arguments.plan, arguments.source = Path(arguments.source), None
    report = droidcall.evaluate(**shared.keywords_of(arguments))
    return shared.print_report(report, arguments, report.get("runs"))


def _results(arguments: Namespace) -> int:
    keywords = shared.keywords_of(arguments)
    words, port = keywords.pop("words"), keywords.pop("port")
    is_serving = words[:1] == ["serve"]
    folder, *others = words[is_serving:] or ["runs"]
    if others:
        raise DroidCallError("Give one folder of runs. To compare two runs, use --compare.")
    if is_serving:
        from droidcall.evaluation.recorder import serve

        serve(Path(folder), port)
        return 0
    report = droidcall.results(folder, **keywords)
    return shared.print_report(report, arguments, report.get("runs"))
