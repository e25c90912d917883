"""push and diff."""

from pathlib import Path
from typing import Any

import droidcall
from droidcall.cli import shared
from droidcall.cli.shared import at_least, command


def add_commands(commands: Any) -> None:
    """Add this module's commands to the parser."""
    summary = "publish a built folder on the Hub, under a tag"
    parser = command(
        commands,
        "push",
        shared.calling(droidcall.push),
        summary,
        "out you/repo --tag v1.0.0 --dry-run",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="what `build` wrote")
    parser.add_argument("repo", metavar="REPO", help="owner/name")
    parser.add_argument("--tag", required=True, help="the version, such as v1.0.0")
    parser.add_argument("--private", action="store_true", help="the repo must be private")
    parser.add_argument("--dry-run", action="store_true", help="only list what would happen")
    shared.add_overwrite(parser)

    summary = "list the rows added, removed and changed between two versions"
    parser = command(
        commands, "diff", shared.calling(droidcall.diff), summary, "you/repo@v1.0.0 out"
    )
    parser.add_argument("old", metavar="OLD", help="a built folder, or owner/repo@tag")
    parser.add_argument("new", metavar="NEW", help="likewise")
    parser.add_argument(
        "--limit",
        type=at_least(0),
        default=3,
        metavar="N",
        help="examples of each kind (default: 3)",
    )
    shared.add_json(parser)
