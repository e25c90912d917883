"""audit and check."""

from pathlib import Path
from typing import Any

import droidcall
from droidcall.audit import audit
from droidcall.cli import shared
from droidcall.cli.shared import at_least, command


def add_commands(commands: Any) -> None:
    """Add this module's commands to the parser."""
    summary = "report statistics, duplicates, leaks and doubtful labels"
    parser = command(commands, "audit", shared.calling(audit), summary, "sample --html audit.html")
    shared.add_source(parser)
    shared.add_threshold(parser)
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page to browse")
    parser.add_argument(
        "--corrections-out", type=Path, metavar="FILE", help="draft a line for each doubtful row"
    )
    shared.add_corrections(parser)
    shared.add_overwrite(parser)
    shared.add_json(parser)

    summary = "find what a chat template would drop or mangle"
    example = "chat.jsonl --tokenizer HuggingFaceTB/SmolLM2-135M-Instruct --max-length 1024"
    parser = command(commands, "check", shared.calling(droidcall.check), summary, example)
    shared.add_source(parser, catalog=False)
    parser.add_argument("--tokenizer", required=True, metavar="NAME", help="a Hub id or a folder")
    shared.add_chat_template(parser)
    parser.add_argument(
        "--max-length", type=at_least(1), metavar="N", help="report rows with more tokens than N"
    )
    shared.add_json(parser)
