"""The rows that are added to a train row: one that declines, one that asks, and one that fails."""

import random
from collections.abc import Iterator

from droidcall.builders.config import Config
from droidcall.builders.settings import Context
from droidcall.builders.twins.clarifications import clarification_of
from droidcall.builders.twins.failures import failure_of
from droidcall.builders.twins.negatives import negative_for
from droidcall.conversation.model import Conversation


def twins_of(
    conversation: Conversation, config: Config, context: Context
) -> Iterator[tuple[str, Conversation]]:
    """Each twin of a valid row, with the name of the option that asks for it."""
    options = context.options
    has_negatives = options.negatives and config.lists_tools
    if has_negatives and (twin := negative_for(conversation, context, config.fills_every_row)):
        yield "negatives", twin
    if conversation.split != "train":
        return
    rng = drawn_for(conversation, "clarifications", options.clarifications, options.seed)
    if rng and (twin := clarification_of(conversation, rng)):
        yield "clarifications", twin
    rng = drawn_for(conversation, "failures", options.failures, options.seed)
    if rng and config.shows_results:
        yield "failures", failure_of(conversation, context, rng, config.one_reply)


def drawn_for(
    conversation: Conversation, purpose: str, share: float, seed: int
) -> random.Random | None:
    """A generator, for the seeded share of rows that are just a request and its calls."""
    turns = conversation.turns
    if not share or len(turns) != 2 or not turns[1].calls or turns[1].text or turns[1].reasoning:
        return None
    if conversation.has_masked_turn or any(call.result is not None for call in turns[1].calls):
        return None
    rng = random.Random(conversation.seed_for(seed, purpose))
    return rng if rng.random() < share else None
