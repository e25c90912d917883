"""Options that several commands have, so that they are named and explained alike."""

import argparse
import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from droidcall.builders.options import Options

CONFIG_NAMES = (
    "raw, cleaned, rectified, code, code_short, json, json_short, chat, functiongemma, openai or "
    "sharegpt"
)
_OPTIONS = ("seed", "num_tools", "separators", "prompt", "one_call_per_turn", "negatives")


def command(
    commands: Any, name: str, run: Callable[[Namespace], int | None], summary: str, example: str
) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  droidcall {name} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    return parser


class Once(argparse.Action):
    """For options that `build` takes several of. Elsewhere, argparse would keep only the last."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) is not self.default:
            parser.error(f"this command takes one {flag}. Run it once for each")
        setattr(namespace, self.dest, value)


def at_least(lowest: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text} is too small. Give {lowest} or more")
        return int(text)

    return whole_number


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is out of range. Give a number from 0 to 1")
    return float(text)


def add_source(parser: ArgumentParser, nargs: str | None = None, catalog: bool = True) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        nargs=nargs,
        help="mobile-actions, droidcall, sample, a file, a folder, or owner/repo[@revision]",
    )
    parser.add_argument(
        "--from-config",
        metavar="NAME",
        help="the config to read of a folder or repo that has several (default: cleaned)",
    )
    if catalog:
        add_catalog(parser)


def add_catalog(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--catalog",
        metavar="FILE",
        help="all the functions: a .jsonl, .json or .py file, android or mobile-actions "
        "(default: those that the source lists)",
    )


def add_seed(parser: Any) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="decides all chance (default: 0)")


def add_row_options(parser: ArgumentParser, negatives: bool = True) -> None:
    group = parser.add_argument_group("how rows are written")
    add_seed(group)
    group.add_argument(
        "--num-tools",
        type=at_least(0),
        metavar="N",
        help="fill a row's functions up to N with distractors (default: 4)",
    )
    group.add_argument(
        "--separators",
        nargs=2,
        metavar=("START", "END"),
        help="what a code or json reply stands between (default: $ $)",
    )
    group.add_argument(
        "--prompt", type=Path, metavar="FILE", help="TOML with your wording for code and json"
    )
    group.add_argument(
        "--one-call-per-turn",
        action="store_true",
        default=None,
        help="for templates that allow no more, such as Llama 3.1's",
    )
    if negatives:
        group.add_argument(
            "--negatives",
            type=fraction,
            metavar="FRACTION",
            help="for this share of train rows, add one that lacks the tool and declines",
        )


def given_options(arguments: Namespace) -> dict[str, Any]:
    """The fields of `Options` that the user set."""
    from droidcall.syntax.prompts import read_prompt

    given = {k: v for k in _OPTIONS if (v := getattr(arguments, k, None)) is not None}
    if "separators" in given:
        given["separators"] = tuple(given["separators"])
    if "prompt" in given:
        given["prompt"] = read_prompt(given["prompt"])
    return given


def row_options(arguments: Namespace) -> "Options":
    from droidcall.builders.options import Options

    return Options(**given_options(arguments))


def add_chat_template(parser: Any) -> None:
    parser.add_argument(
        "--chat-template", metavar="FILE", help="a Jinja template in place of the tokenizer's own"
    )


def add_threshold(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        type=fraction,
        default=0.75,
        metavar="X",
        help="requests are alike above this ROUGE-L (default: 0.75)",
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a file that droidcall did not write"
    )


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def printable(text: object) -> str:
    """Users' text must not steer the terminal."""
    return "".join(
        f"\\x{ord(c):02x}" if (c < " " and c not in "\n\t") or "\x7f" <= c <= "\x9f" else c
        for c in str(text)
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[" ".join(printable(cell).split()) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
