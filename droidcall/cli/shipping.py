"""package and predict."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import droidcall
from droidcall.api.shipping import converse
from droidcall.cli import shared
from droidcall.cli.models import add_trust
from droidcall.cli.shared import at_least, command


def add_commands(commands: Any) -> None:
    """Add this module's commands to the parser."""
    summary, example = "convert a trained model for a phone", "adapter --format gguf --out phone"
    parser = command(commands, "package", shared.calling(droidcall.package), summary, example)
    add = parser.add_argument
    add("model", metavar="MODEL", help="what `train` or `merge` wrote")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write")
    add("--format", choices=["gguf", "litertlm"], default="gguf", help="default: gguf")
    add("--quantize", metavar="NAME", help="for gguf: Q8_0 (default), Q4_K_M or F16")
    add("--examples", metavar="SOURCE", help="its first requests become the package's examples")
    _add_common(parser)

    summary, example = "ask a trained model, and run nothing", 'adapter "Wake me at seven"'
    parser = command(commands, "predict", _predict, summary, example)
    add = parser.add_argument
    add("model", metavar="MODEL", help="an adapter, a merged model or a package")
    add("request", nargs="?", metavar="REQUEST", help="without one, each line of input is a turn")
    add("--now", metavar="TIME", help="YYYY-MM-DDTHH:MM (default: the present)")
    add("--constrain", action="store_true", help="hold replies to the functions' grammar")
    add("--max-tokens", type=at_least(1), metavar="N", help="a reply (default: 512)")
    _add_common(parser)


def _add_common(parser: Any) -> None:
    shared.add_catalog(parser)
    add_trust(parser)
    shared.add_json(parser)


def _predict(arguments: Namespace) -> int:
    keywords = shared.keywords_of(arguments)
    if "request" in keywords:
        return shared.print_report(droidcall.predict(**keywords), arguments)
    for report in converse(requests=_lines(), **keywords):
        shared.print_report(report, arguments)
        sys.stdout.flush()
    return 0


def _lines() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("you (Ctrl-D ends): ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()
