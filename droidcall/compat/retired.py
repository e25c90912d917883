"""Names that a release offered and that the package no longer uses."""

from collections.abc import Set

from droidcall.builders.configs import CONFIGS
from droidcall.builders.settings import Context
from droidcall.builders.twins import twins_of
from droidcall.conversation.model import Conversation
from droidcall.shapes.keys import Keys
from droidcall.support.jsontext import Object

ROW_KEYS = {"metadata", "split", "id", "model"}
NATIVE = "native"
SYNTAX = {name: config.syntax.name for name, config in CONFIGS.items() if config.syntax}
ONE_REPLY = ("code", "json")


def syntax_of(config: str) -> str:
    """The name of the syntax in which a model replies to the config's prompts."""
    return SYNTAX.get(config, NATIVE)


def note_stray_keys(conversation: Conversation, item: Object, known: Set[str], where: str) -> None:
    """Count, and warn of, the keys of `item` that are not `known`."""
    Keys("row", " ".join(known)).account(item, conversation)


def negative_for(conversation: Conversation, context: Context) -> Conversation | None:
    """The declining twin of a train row, for the seeded share of rows that get one."""
    return dict(twins_of(conversation, CONFIGS["code"], context)).get("negatives")
