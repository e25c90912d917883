"""build, export, show and validate."""

import json
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from droidcall.cli import shared
from droidcall.cli.shared import Once, at_least, command, printable


def add_commands(commands: Any) -> None:
    summary = "convert sources into a folder that load_dataset opens"
    parser = command(commands, "build", _build, summary, "sample --out out --config rectified")
    shared.add_source(parser, "+")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the folder to write"
    )
    parser.add_argument(
        "--config",
        action="append",
        metavar="NAME",
        help=f"{shared.CONFIG_NAMES}; repeat it for several (default: all)",
    )
    parser.add_argument(
        "--split", action="append", metavar="NAME", help="train, validation or test (default: all)"
    )
    parser.add_argument("--license", metavar="ID", help="of your own files, such as cc-by-4.0")
    parser.add_argument(
        "--engine", choices=["local", "ray"], default="local", help="ray: Ray Data, at RAY_ADDRESS"
    )
    _add_conversion(parser)

    summary = "write one split of one config as JSONL"
    parser = command(commands, "export", _export, summary, "sample --config chat --out chat.jsonl")
    shared.add_source(parser)
    parser.add_argument(
        "--config", action=Once, required=True, metavar="NAME", help=shared.CONFIG_NAMES
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the file to write")
    parser.add_argument(
        "--split", action=Once, metavar="NAME", help="default: train, else the only one"
    )
    shared.add_overwrite(parser)
    _add_conversion(parser)

    parser = command(commands, "show", _show, "print one row readably", "sample --row 3")
    shared.add_source(parser)
    parser.add_argument(
        "--config",
        action=Once,
        default="rectified",
        metavar="NAME",
        help=f"{shared.CONFIG_NAMES} (default: rectified)",
    )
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
    shared.add_row_options(parser)


def _build(arguments: Namespace) -> None:
    from droidcall.builders.configs import CONFIGS
    from droidcall.pipeline.tally import describe_counts
    from droidcall.pipeline.workers import default_jobs
    from droidcall.publishing.build import build
    from droidcall.sources.splits import SPLITS

    manifest = build(
        arguments.source,
        arguments.out,
        configs=arguments.config or list(CONFIGS),
        splits=arguments.split or SPLITS,
        options=shared.row_options(arguments),
        catalog=arguments.catalog,
        from_config=arguments.from_config,
        license=arguments.license,
        strict=arguments.strict,
        jobs=arguments.jobs or default_jobs(),
        engine=arguments.engine,
    )
    for name, counts in manifest["configs"].items():
        print(describe_counts(name, counts))
    for source in manifest["sources"]:
        _report(
            source["name"], source["repairs"], source["warnings"], source["rows_in_other_splits"]
        )
    if any(counts["rows_set_aside"] for counts in manifest["configs"].values()):
        print(f"The rows set aside are in {arguments.out / 'rejected.jsonl'}.")
    folder, config = json.dumps(str(arguments.out)), json.dumps(manifest["default_config"])
    print(f"Open it with load_dataset({folder}, {config}).")


def _report(name: str, repairs: dict[str, int], warnings: dict[str, int], left_out: int) -> None:
    from droidcall.pipeline.tally import describe_each
    from droidcall.support.progress import say

    if repairs:
        print(f"Rows of {name} with repairs: {describe_each(dict(sorted(repairs.items())))}.")
    if left_out:
        print(f"Rows of {name} in other splits, left out: {left_out:,}.")
    if warnings:
        counts = describe_each(dict(sorted(warnings.items())))
        say(f"warning: rows of {name} with warnings: {counts}. `validate` lists the source's own.")


def _export(arguments: Namespace) -> None:
    from droidcall.pipeline.tally import describe_counts
    from droidcall.pipeline.workers import default_jobs
    from droidcall.publishing.export import export

    done = export(
        arguments.source,
        arguments.config,
        arguments.out,
        arguments.split,
        shared.row_options(arguments),
        arguments.catalog,
        arguments.from_config,
        arguments.strict,
        arguments.overwrite,
        arguments.jobs or default_jobs(),
    )
    print(describe_counts(arguments.config, done.tally.counts(arguments.config)))
    _report(arguments.source, done.tally.repairs, done.tally.warnings, done.tally.other_splits)
    if done.tally.set_aside:
        print(f"The rows set aside are in {done.rejected}.")
    print(f"Wrote the {done.split} split to {arguments.out}.")


def _show(arguments: Namespace) -> None:
    from droidcall.pipeline.batch import Job
    from droidcall.pipeline.convert import convert_one
    from droidcall.sources.catalog import catalog_for
    from droidcall.sources.opening import open_source

    source = open_source(arguments.source, arguments.from_config)
    catalog = catalog_for(source, arguments.catalog)
    job = Job((arguments.config,), shared.row_options(arguments), catalog)
    split, rows = convert_one(source, job, arguments.row)
    print(f"{source.name}, row {arguments.row}, {arguments.config}, {split}")
    for row in rows:
        for label, text in _sections(row):
            print(f"\n[{printable(label)}]\n{textwrap.indent(printable(text).rstrip(), '  ')}")


def _sections(row: dict[str, Any]) -> list[tuple[str, str]]:
    sections = []
    for column in sorted(row.keys() - {"split"}, key=["system", "tools", *row].index):
        value = row[column]
        if column in ("messages", "tools", "record") and isinstance(value, str):
            value = json.loads(value)
        if column in ("messages", "conversations"):
            for message in value:
                role, *parts = message.values()
                sections.append((role, "\n".join(map(_text, parts))))
        elif value:
            sections.append((column, _text(value, indent=2)))
    return sections


def _text(value: Any, indent: int | None = None) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def _validate(arguments: Namespace) -> int:
    from droidcall.support.errors import DroidCallError
    from droidcall.validators import check_source

    counts = {"rows": 0, "rows_with_errors": 0, "errors": 0, "warnings": 0}
    opening = '{"problems": ['  # printed as they come, so that memory stays flat
    for findings in check_source(arguments.source, arguments.catalog, arguments.from_config):
        counts["rows"] += 1
        counts["rows_with_errors"] += any(each.severity == "error" for each in findings)
        for finding in findings:
            counts[f"{finding.severity}s"] += 1
            if arguments.json:
                print(f"{opening or ','}\n  {json.dumps(finding.to_json())}", end="")
                opening = ""
            else:
                print(printable(finding))
    if not counts["rows"]:
        raise DroidCallError(f"{arguments.source} has no rows. Check that it is the right file.")
    if arguments.json:
        print(f"{opening}\n], {json.dumps(counts)[1:]}")
    else:
        print(
            "{rows:,} rows, {rows_with_errors:,} with errors; {warnings:,} warnings".format(
                **counts
            )
        )
    return 1 if counts["errors"] else 0
