"""The rows that are added to a train row. `builders.options.TwinOptions` is their table."""

import random
from collections.abc import Iterator
from importlib import import_module

from droidcall.builders.config import Config
from droidcall.builders.options import TWINS
from droidcall.builders.settings import Context
from droidcall.builders.twins.twin import Twin
from droidcall.conversation.model import Conversation

BY_OPTION: dict[str, Twin] = {name: import_module(f"{__name__}.{name}").TWIN for name in TWINS}


def twins_of(
    conversation: Conversation, config: Config, context: Context
) -> Iterator[tuple[str, Conversation]]:
    """Each twin of a valid row, with the name of the option that asks for it."""
    for name in TWINS if conversation.split == "train" else ():
        if twin := drawn_twin(name, conversation, config, context):
            yield name, twin


def drawn_twin(
    name: str, conversation: Conversation, config: Config, context: Context
) -> Conversation | None:
    """One kind of twin, for the seeded share of rows that its option gives."""
    if not (share := getattr(context.options, name)) or conversation.has_masked_turn:
        return None
    rng = random.Random(conversation.seed_for(context.options.seed, name))
    is_drawn = rng.random() < share
    return BY_OPTION[name].make(conversation, config, context, rng) if is_drawn else None
