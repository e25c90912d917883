"""build, export, show and validate."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import droidcall
from droidcall.api.inspection import count_findings
from droidcall.cli import shared
from droidcall.cli.shared import Once, at_least, calling, command
from droidcall.support.reports import Report, printable


def add_commands(commands: Any) -> None:
    """Add this module's commands to the parser."""
    summary = "convert sources into a folder that load_dataset opens"
    parser = command(
        commands,
        "build",
        _converting(droidcall.build),
        summary,
        "sample --out out --config rectified",
    )
    shared.add_source(parser, "+")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the folder to write"
    )
    shared.add_config(
        parser, "; repeat it for several (default: all)", action="append", dest="configs"
    )
    parser.add_argument(
        "--split",
        action="append",
        dest="splits",
        metavar="NAME",
        help="train, validation or test (default: all)",
    )
    parser.add_argument("--join", action="store_true", help="one set of configs for all sources")
    parser.add_argument(
        "--max-rows", type=at_least(1), metavar="N", help="sample N train rows of each source"
    )
    parser.add_argument(
        "--card", type=Path, metavar="FILE", help="your title, tags, credit, licence and notes"
    )
    parser.add_argument("--license", metavar="ID", help="of your own files, such as cc-by-4.0")
    parser.add_argument(
        "--engine", choices=["local", "ray"], default="local", help="ray: Ray Data, at RAY_ADDRESS"
    )
    _add_conversion(parser)

    summary = "write one split of one config as JSONL"
    parser = command(
        commands,
        "export",
        _converting(droidcall.export),
        summary,
        "sample --config chat --out chat.jsonl",
    )
    shared.add_source(parser)
    shared.add_config(parser, required=True)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="the file to write, or - for stdout"
    )
    parser.add_argument(
        "--split", action=Once, metavar="NAME", help="default: train, else the only one"
    )
    shared.add_overwrite(parser)
    _add_conversion(parser)

    parser = command(
        commands, "show", calling(droidcall.show), "print one row readably", "sample --row 3"
    )
    shared.add_source(parser)
    shared.add_config(parser, " (default: rectified)")
    parser.add_argument(
        "--row", type=at_least(0), default=0, metavar="N", help="its number in the source, from 0"
    )
    shared.add_row_options(parser, negatives=False)

    summary = "check rows of any shape or config, as they stand"
    parser = command(commands, "validate", _validate, summary, "rows.jsonl --json")
    shared.add_source(parser)
    shared.add_json(parser)


def _add_conversion(parser: ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="fail rather than set a row aside")
    parser.add_argument(
        "--jobs",
        type=at_least(1),
        metavar="N",
        help="worker processes (default: the cores, up to 8)",
    )
    parser.add_argument(
        "--column",
        action="append",
        dest="columns",
        metavar="NAME",
        help="add row_id, source, or a key of the source's rows as a column; repeatable",
    )
    shared.add_row_options(parser)


def _converting(function: Callable[..., Report]) -> Callable[[Namespace], int]:
    """From the command line, the default is to use the machine's cores."""

    def run(arguments: Namespace) -> int:
        from droidcall.pipeline.workers import default_jobs

        arguments.jobs = arguments.jobs or default_jobs()
        return calling(function)(arguments)

    return run


def _validate(arguments: Namespace) -> int:
    opening = '{"problems": ['  # printed as they come, so that memory stays flat

    def show(finding: Any) -> None:
        nonlocal opening
        if arguments.json:
            print(f"{opening or ','}\n  {json.dumps(finding.to_json())}", end="")
            opening = ""
        else:
            print(printable(finding))

    counts = count_findings(arguments.source, arguments.catalog, arguments.from_config, show)
    print(f"{opening}\n], {json.dumps(counts)[1:]}" if arguments.json else counts)
    return 0 if counts.ok else 1
