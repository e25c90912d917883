"""extract, annotate, generate, dedupe and split."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import droidcall
from droidcall.cli import shared
from droidcall.cli.models import add_model
from droidcall.cli.shared import at_least, command

_CATALOG = "a .jsonl, .json or .py file of functions, android or mobile-actions"
_NUMBERS = {
    "rows": (0, "simple rows for each function (default: 300)"),
    "complex_rows": (0, "rows that chain calls; with --combine, for each (default: --rows)"),
    "rows_per_request": (1, "default: 10"),
    "max_tokens": (1, "of a reply (default: 2048)"),
    "request_budget": (1, "stop this run after N requests"),
    "token_budget": (1, "stop this run once N tokens are used"),
    "patience": (1, "give a function up after N requests without a new row (default: 5)"),
}


def add_commands(commands: Any) -> None:
    """Add this module's commands to the parser."""
    summary = "turn typed Python functions into a catalogue"
    parser = command(
        commands,
        "extract",
        shared.calling(droidcall.extract),
        summary,
        "functions.py --out api.jsonl",
    )
    parser.add_argument("module", metavar="MODULE.py", help="it is read, never run")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="to write or update"
    )

    summary = "have a model mark each argument strict or semantic"
    example = "api.jsonl --backend openai --model gpt-4o-mini"
    parser = command(commands, "annotate", shared.calling(droidcall.annotate), summary, example)
    parser.add_argument("catalog", metavar="CATALOG", help=_CATALOG)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="default: the catalogue itself, or else api.jsonl"
    )
    parser.add_argument(
        "--max-tokens", type=at_least(1), metavar="N", help="a reply (default: 2048)"
    )
    add_model(parser)

    example = "api.jsonl --out rows.jsonl --backend openai --model gpt-4o-mini --rows 50"
    parser = command(
        commands,
        "generate",
        shared.calling(droidcall.generate),
        "have a model write new rows",
        example,
    )
    _add_generation(parser)

    summary = "drop rows whose request is like an earlier one"
    parser = command(
        commands, "dedupe", shared.calling(droidcall.dedupe), summary, "sample --out distinct.jsonl"
    )
    shared.add_source(parser, catalog=False)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the file to write")
    _add_similarity(parser)

    summary = "join sources, and hold out a test split"
    parser = command(
        commands,
        "split",
        shared.calling(droidcall.split),
        summary,
        "rows.jsonl --out data --num-test 20",
    )
    shared.add_source(parser, "+", catalog=False)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="for train.jsonl and test.jsonl"
    )
    parser.add_argument(
        "--num-test", type=at_least(0), default=200, metavar="N", help="default: 200"
    )
    shared.add_seed(parser)
    _add_similarity(parser)


def _add_similarity(parser: ArgumentParser) -> None:
    shared.add_threshold(parser)
    parser.add_argument("--tokenizer", metavar="NAME", help="compare its tokens, not words")
    shared.add_overwrite(parser)


def _add_generation(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("catalog", metavar="CATALOG", help=_CATALOG)
    add("--out", type=Path, metavar="FILE", help="the rows; a rerun goes on from FILE.state")
    for name, (lowest, text) in _NUMBERS.items():
        add(f"--{name.replace('_', '-')}", type=at_least(lowest), metavar="N", help=text)
    add(
        "--function",
        action="append",
        dest="functions",
        metavar="NAME",
        help="only this; repeatable",
    )
    add(
        "--combine",
        action="append",
        dest="combinations",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B",
        help="2 to 4 functions for complex rows; repeatable (default: those whose types fit)",
    )
    for kind in ("ask", "decline"):
        add(
            f"--{kind}-share",
            type=shared.fraction,
            metavar="FRACTION",
            help=f"of all rows, those that {kind} (default: 0)",
        )
    add("--like", metavar="RUN", help="ask for rows where this run on validation rows failed")
    add("--held-out", metavar="SOURCE", help="test rows, if the source of that run has none")
    add("--examples", metavar="SOURCE", help="rows for the seed round to see (default: sample)")
    add("--temperature", type=float, metavar="X", help="default: 1")
    add("--dry-run", action="store_true", help="print the seed round's prompts, and ask nothing")
    shared.add_seed(parser)
    _add_similarity(parser)
    add_model(parser)
