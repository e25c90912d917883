"""extract, annotate, generate, dedupe and split."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from droidcall.cli import shared
from droidcall.cli.models import add_model, chosen_model
from droidcall.cli.shared import at_least, command, printable
from droidcall.support.errors import DroidCallError

_CATALOG = "a .jsonl, .json or .py file of functions, android or mobile-actions"
_NUMBERS = {
    "rows": (0, "simple rows for each function (default: 300)"),
    "complex_rows": (0, "for each --combine, else in all (default: as --rows)"),
    "rows_per_request": (1, "default: 10"),
    "max_tokens": (1, "of a reply (default: 2048)"),
    "request_budget": (1, "stop this run after N requests"),
    "token_budget": (1, "stop this run once N tokens are used"),
    "patience": (1, "give a function up after N requests without a new row (default: 5)"),
}


def add_commands(commands: Any) -> None:
    summary = "turn typed Python functions into a catalogue"
    parser = command(commands, "extract", _extract, summary, "functions.py --out api.jsonl")
    parser.add_argument("module", metavar="MODULE.py", help="it is read, never run")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="to write or update"
    )

    summary = "have a model mark each argument strict or semantic"
    example = "api.jsonl --backend openai --model gpt-4o-mini"
    parser = command(commands, "annotate", _annotate, summary, example)
    parser.add_argument("catalog", metavar="CATALOG", help=_CATALOG)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: the catalogue itself")
    add_model(parser)

    example = "api.jsonl --out rows.jsonl --backend openai --model gpt-4o-mini --rows 50"
    parser = command(commands, "generate", _generate, "have a model write new rows", example)
    _add_generation(parser)

    summary = "drop rows whose request is like an earlier one"
    parser = command(commands, "dedupe", _dedupe, summary, "sample --out distinct.jsonl")
    shared.add_source(parser, catalog=False)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the file to write")
    _add_similarity(parser)

    summary = "join sources, and hold out a test split"
    parser = command(commands, "split", _split, summary, "rows.jsonl --out data --num-test 20")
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
    add("--examples", metavar="SOURCE", help="rows for the seed round to see (default: sample)")
    add("--temperature", type=float, metavar="X", help="default: 1")
    add("--dry-run", action="store_true", help="print the seed round's prompts, and ask nothing")
    shared.add_seed(parser)
    _add_similarity(parser)
    add_model(parser)


def _extract(arguments: Namespace) -> None:
    from droidcall.generation.extract import extract
    from droidcall.support.progress import say

    found = extract(arguments.module, arguments.out)
    for warning in found.warnings:
        say(f"warning: {warning}")
    print(f"Wrote {len(found.entries):,} functions to {arguments.out}.")


def _annotate(arguments: Namespace) -> None:
    from droidcall.generation.annotate import annotate

    done = annotate(arguments.catalog, chosen_model(arguments), arguments.out)
    print(f"Marked {done.marked:,} arguments, and kept {done.kept:,} marks.")
    if done.unmarked:
        cause = done.errors[0] if done.errors else "The model gave no usable mark."
        raise DroidCallError(
            f"Still unmarked, and so compared strictly: {', '.join(done.unmarked)}. {cause} "
            "Run this again, or with another model."
        )


def _generate(arguments: Namespace) -> None:
    from dataclasses import fields

    from droidcall.generation.generate import first_requests, generate
    from droidcall.generation.targets import Settings
    from droidcall.pipeline.tally import describe_each
    from droidcall.support.files import rejected_path

    given = {f.name: v for f in fields(Settings) if (v := getattr(arguments, f.name)) is not None}
    settings = Settings(**given)
    if arguments.dry_run:
        for name, request in first_requests(arguments.catalog, settings):
            for message in request.messages:
                print(printable(f"[{name}: {message['role']}]\n{message['content']}\n"))
        return
    if not arguments.out:
        raise DroidCallError("There is nowhere to write. Pass --out FILE, or --dry-run.")
    done = generate(
        arguments.catalog, chosen_model(arguments), arguments.out, settings, arguments.overwrite
    )
    lines = []
    for target in done.targets:
        cause = (
            "nothing new; raise --patience"
            if target.barren >= settings.patience
            else "budget spent"
        )
        is_short = len(target.rows) < target.wanted
        lines.append([target.name, len(target.rows), target.wanted, cause if is_short else "done"])
    shared.print_table(["function", "rows", "wanted", "stopped"], lines)
    print(f"\n{done.in_file:,} rows are in {arguments.out}.")
    if done.rejects:
        reasons = describe_each(dict(done.rejects.most_common()))
        print(f"{done.rejects.total():,} rejects are in {rejected_path(arguments.out)}: {reasons}.")
    print(
        "This run: {requests:,} requests, {failed_requests:,} failed, {tokens:,} tokens.".format(
            **vars(done)
        )
    )


def _dedupe(arguments: Namespace) -> None:
    from droidcall.generation.dedupe import dedupe
    from droidcall.support.files import rejected_path

    done = dedupe(
        arguments.source,
        arguments.out,
        arguments.threshold,
        arguments.tokenizer,
        arguments.from_config,
        arguments.overwrite,
    )
    counts = ", ".join(f"{rows:,} {name}" for name, rows in vars(done).items())
    print(f"{sum(vars(done).values()):,} read, {counts}")
    if done.similar or done.unreadable:
        print(f"The rows left out are in {rejected_path(arguments.out)}.")


def _split(arguments: Namespace) -> None:
    from droidcall.generation.split import split

    counts = split(
        arguments.source,
        arguments.out,
        arguments.num_test,
        arguments.seed or 0,
        arguments.threshold,
        arguments.tokenizer,
        arguments.from_config,
        arguments.overwrite,
    )
    for name, rows in counts.items():
        print(f"{arguments.out / name}.jsonl: {rows:,} rows")
