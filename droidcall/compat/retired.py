"""Names that a release offered and that the package no longer uses."""

from argparse import Namespace
from collections.abc import Iterable, Sequence, Set
from typing import Any

from droidcall.api.options import model_from, row_options_in
from droidcall.builders.configs import CONFIGS
from droidcall.builders.options import Options
from droidcall.conversation.model import Conversation
from droidcall.inference.model import Model
from droidcall.shapes.keys import Keys
from droidcall.support.jsontext import Object
from droidcall.support.reports import format_table

ROW_KEYS = {"metadata", "split", "id", "model"}
CONFIG_NAMES = ", ".join(CONFIGS)
NATIVE = "native"
SYNTAX = {name: config.syntax.name for name, config in CONFIGS.items() if config.syntax}
ONE_REPLY = ("code", "json")


def syntax_of(config: str) -> str:
    """The name of the syntax in which a model replies to the config's prompts."""
    return SYNTAX.get(config, NATIVE)


def given_options(arguments: Namespace) -> dict[str, Any]:
    """The fields of `Options` that the command line set."""
    return row_options_in(vars(arguments))


def row_options(arguments: Namespace) -> Options:
    """The `Options` of a command line."""
    return Options(**given_options(arguments))


def chosen_model(arguments: Namespace) -> Model:
    """The model that a command line names."""
    return model_from(vars(arguments))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print padded columns."""
    print(format_table(header, rows))


def note_stray_keys(conversation: Conversation, item: Object, known: Set[str], where: str) -> None:
    """Count, and warn of, the keys of `item` that are not `known`."""
    Keys("row", " ".join(known)).account(item, conversation)
