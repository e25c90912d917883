"""audit and check."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from droidcall.cli import shared
from droidcall.cli.shared import at_least, command, print_table, printable

_EXAMPLES = 5
_MOST_TOOLS = 30


def add_commands(commands: Any) -> None:
    summary = "report statistics, duplicates, leaks and doubtful labels"
    parser = command(commands, "audit", _audit, summary, "sample --html audit.html")
    shared.add_source(parser)
    shared.add_threshold(parser)
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page to browse")
    shared.add_overwrite(parser)
    shared.add_json(parser)

    summary = "find what a chat template would drop or mangle"
    example = "chat.jsonl --tokenizer HuggingFaceTB/SmolLM2-135M-Instruct --max-length 1024"
    parser = command(commands, "check", _check, summary, example)
    shared.add_source(parser, catalog=False)
    parser.add_argument("--tokenizer", required=True, metavar="NAME", help="a Hub id or a folder")
    shared.add_chat_template(parser)
    parser.add_argument(
        "--max-length", type=at_least(1), metavar="N", help="report rows with more tokens than N"
    )
    shared.add_json(parser)


def _audit(arguments: Namespace) -> None:
    from droidcall.audit.page import write_page
    from droidcall.audit.report import audit
    from droidcall.pipeline.rows import read_valid
    from droidcall.pipeline.tally import describe_each
    from droidcall.support.files import check_output, output_file

    found = read_valid(arguments.source, arguments.catalog, arguments.from_config)
    if arguments.html:
        check_output(arguments.html, arguments.overwrite, found.source.paths)
    report = audit(found, arguments.threshold)
    if arguments.html:
        with output_file(arguments.html) as file:
            file.write(write_page(report, found).encode())
    if arguments.json:
        shared.print_json(report)
        return
    print(f"{report['rows']:,} rows: {describe_each(report['splits'])}")
    sizes = ", ".join(f"{rows:,} with {size}" for size, rows in report["calls_per_row"].items())
    print(f"Calls in a row: {sizes}\n")
    tools = list(report["tools"].items())
    print_table(
        ["tool", "calls", "arguments (given/distinct)"],
        [
            [
                name,
                f"{tool['calls']:,}",
                ", ".join(
                    f"{k} {a['given']}/{a['distinct']}" for k, a in tool["arguments"].items()
                ),
            ]
            for name, tool in tools[:_MOST_TOOLS]
        ],
    )
    if len(tools) > _MOST_TOOLS:
        print(f"--json lists the other {len(tools) - _MOST_TOOLS:,} tools.")
    print()
    _print_problems(report["problems"])


def _check(arguments: Namespace) -> int:
    from droidcall.audit.templates import check
    from droidcall.sources.opening import open_source
    from droidcall.support.tokenizers import load_tokenizer

    source = open_source(arguments.source, arguments.from_config)
    tokenizer = load_tokenizer(arguments.tokenizer, arguments.chat_template)
    report = check(source, tokenizer, arguments.max_length)
    if arguments.json:
        shared.print_json(report)
    else:
        print(f"{report['rows']:,} rows")
        if report["tokens"]:
            print(
                "Tokens: min {min:,}, median {median:,}, 95th percentile {p95:,}, max {max:,}. "
                "Rows past TRL's default limit of 1,024: {rows_over_1024:,}.".format(
                    **report["tokens"]
                )
            )
        _print_problems(report["problems"])
    return 1 if report["problems"] else 0


def _print_problems(problems: list[dict[str, Any]]) -> None:
    by_code: dict[str, list[dict[str, Any]]] = {}
    for problem in problems:
        by_code.setdefault(problem["code"], []).append(problem)
    for code, found in by_code.items():
        rest = "; --json lists all" if len(found) > _EXAMPLES else ""
        print(f"{code}: {len(found):,}{rest}")
        for problem in found[:_EXAMPLES]:
            print(f"  row {problem['row']}: {printable(problem['message'])}")
    if not problems:
        print("No findings.")
