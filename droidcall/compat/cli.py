"""The parts of the command line that release 0.1 offered."""

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from droidcall.audit import AuditOptions
from droidcall.builders.configs import CONFIGS
from droidcall.builders.options import RowOptions, TwinOptions
from droidcall.builders.settings import RowSettings
from droidcall.cli.commands import add_commands
from droidcall.cli.flags import add_options
from droidcall.inference.model import Model
from droidcall.inference.options import ModelOptions
from droidcall.sources.options import CatalogOptions, ReadOptions
from droidcall.support.options import OptionGroup, declared
from droidcall.support.reports import format_table

CONFIG_NAMES = ", ".join(CONFIGS)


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


def given_options(arguments: Namespace) -> dict[str, Any]:
    """The fields of `Options` that the command line set."""
    return RowSettings.chosen_in(vars(arguments))


def row_options(arguments: Namespace) -> RowSettings:
    """The `Options` of a command line."""
    return RowSettings(**given_options(arguments))


def chosen_model(arguments: Namespace) -> Model:
    """The model that a command line names."""
    return Model.of(vars(arguments))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print padded columns."""
    print(format_table(header, rows))


def add_source(parser: ArgumentParser, nargs: str | None = None, catalog: bool = True) -> None:
    """Add SOURCE, --from-config and, if wanted, --catalog."""
    parser.add_argument("sources" if nargs == "+" else "source", metavar="SOURCE", nargs=nargs)
    add_options(parser, CatalogOptions if catalog else ReadOptions)


def add_row_options(parser: ArgumentParser, negatives: bool = True) -> None:
    """Add the options that decide how rows are written."""
    add_options(parser, TwinOptions if negatives else RowOptions)


def _adding(group: type[OptionGroup], *names: str) -> Callable[[Any], None]:
    def add(parser: Any) -> None:
        add_options(parser, group, names)
        parser.set_defaults(**{name: getattr(group, name) for name in names or declared(group)})

    return add


def _adding_commands(*names: str) -> Callable[[Any], None]:
    return lambda commands: add_commands(commands, names)


def add_json(parser: ArgumentParser) -> None:
    """Add --json."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


add_catalog = _adding(CatalogOptions, "catalog")
add_seed = _adding(RowOptions, "seed")
add_chat_template = _adding(ModelOptions, "chat_template")
add_threshold = _adding(AuditOptions, "threshold")
add_overwrite = _adding(AuditOptions, "overwrite")
add_model = _adding(ModelOptions)
add_data = _adding_commands("build", "export", "show", "validate")
add_inspection = _adding_commands("audit", "check")
add_publishing = _adding_commands("push", "diff")
add_generation = _adding_commands("extract", "annotate", "generate", "dedupe", "split")
add_training = _adding_commands("train", "merge")
add_evaluation = _adding_commands("score", "evaluate", "results")
