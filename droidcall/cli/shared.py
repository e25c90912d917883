"""Options that several commands have, so that they are named and explained alike."""

import argparse
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from droidcall.support.reports import Report


def command(
    commands: Any, name: str, run: Callable[[Namespace], int | None], summary: str, example: str
) -> ArgumentParser:
    """Add a command, with its summary and an example in its help."""
    parser: ArgumentParser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  droidcall {name} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    return parser


def keywords_of(arguments: Namespace) -> dict[str, Any]:
    """The options that were given. Their names are those of the function's keywords."""
    return {k: v for k, v in vars(arguments).items() if v is not None and k not in ("run", "json")}


def calling(function: Callable[..., Report]) -> Callable[[Namespace], int]:
    """The command that calls `function` with its options, and prints the result."""
    return lambda arguments: print_report(function(**keywords_of(arguments)), arguments)


def print_report(report: Report, arguments: Namespace, as_json: Any = None) -> int:
    """Print the text, or with --json the values (or `as_json`), and return the exit status."""
    if getattr(arguments, "json", False):
        print_json(report if as_json is None else as_json)
    elif str(report):
        print(report, file=sys.stderr if str(getattr(arguments, "out", "")) == "-" else sys.stdout)
    return 0 if report.ok else 1


class _ConfigNames:
    """Help text that is worked out only when it is shown, because the table is slow to import."""

    def __init__(self, trainable: bool) -> None:
        self._trainable = trainable

    def __str__(self) -> str:
        from droidcall.builders.configs import CONFIGS

        return ", ".join(name for name, each in CONFIGS.items() if each.view or not self._trainable)


def add_config(parser: ArgumentParser, more: str = "", trainable: bool = False, **how: Any) -> None:
    """Add --config, with the configs' names and `more` as its help."""
    how.setdefault("action", Once)
    action = parser.add_argument("--config", metavar="NAME", **how)
    vars(action).update(names=_ConfigNames(trainable), help=f"%(names)s{more}")


class Once(argparse.Action):
    """An option that may be given once. Without this, argparse would silently keep the last."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        """Store the value, unless there is one already."""
        if getattr(namespace, self.dest) is not self.default:
            parser.error(f"this command takes one {flag}. Run it once for each")
        setattr(namespace, self.dest, value)


def at_least(lowest: int) -> Callable[[str], int]:
    """An argument type: a whole number of `lowest` or more."""

    def whole_number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text} is too small. Give {lowest} or more")
        return int(text)

    return whole_number


def fraction(text: str) -> float:
    """An argument type: a number from 0 to 1."""
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is out of range. Give a number from 0 to 1")
    return float(text)


def add_source(parser: ArgumentParser, nargs: str | None = None, catalog: bool = True) -> None:
    """Add SOURCE, --from-config and, if wanted, --catalog."""
    parser.add_argument(
        "sources" if nargs == "+" else "source",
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
    """Add --catalog."""
    parser.add_argument(
        "--catalog",
        metavar="FILE",
        help="all the functions: a .jsonl, .json or .py file, android or mobile-actions "
        "(default: those that the source lists)",
    )


def add_corrections(parser: ArgumentParser) -> None:
    """Add --corrections."""
    parser.add_argument(
        "--corrections", metavar="FILE", help="drop or mend rows by this file; or mobile-actions"
    )


def add_seed(parser: Any) -> None:
    """Add --seed."""
    parser.add_argument(
        "--seed", type=int, metavar="N", help="decides every random choice (default: 0)"
    )


def add_row_options(parser: ArgumentParser, negatives: bool = True) -> None:
    """Add the options that decide how rows are written."""
    add_corrections(parser)
    group = parser.add_argument_group("how rows are written")
    add_seed(group)
    group.add_argument(
        "--num-tools",
        type=at_least(0),
        metavar="N",
        help="fill each row's functions up to N with distractors (default: 4, for DroidCall's)",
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
    twins = {
        "negatives": "lacks the tool, and declines",
        "clarifications": "lacks a value, and asks for it",
        "failures": "gets an error, and says so",
    }
    for name, what in twins.items() if negatives else ():
        text = f"for this share of train rows, add one that {what}"
        group.add_argument(f"--{name}", type=fraction, metavar="FRACTION", help=text)


def add_chat_template(parser: Any) -> None:
    """Add --chat-template."""
    parser.add_argument(
        "--chat-template", metavar="FILE", help="a Jinja template in place of the tokenizer's own"
    )


def add_threshold(parser: ArgumentParser) -> None:
    """Add --threshold."""
    parser.add_argument(
        "--threshold",
        type=fraction,
        default=0.75,
        metavar="X",
        help="requests are alike above this ROUGE-L (default: 0.75)",
    )


def add_json(parser: ArgumentParser) -> None:
    """Add --json."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_overwrite(parser: ArgumentParser) -> None:
    """Add --overwrite."""
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a file that droidcall did not write"
    )


def print_json(value: Any) -> None:
    """Print a value as indented JSON."""
    print(json.dumps(value, indent=2))
