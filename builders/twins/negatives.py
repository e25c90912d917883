"""Rows that teach a model to decline: the same request, without a tool that could serve it."""

import random

from droidcall.builders.distractors import harmless_tools, number_of_tools
from droidcall.builders.narration import templates
from droidcall.builders.settings import Context
from droidcall.conversation.model import DECLINE, Conversation, Turn


def negative_for(
    conversation: Conversation, context: Context, fills: bool = False
) -> Conversation | None:
    """The declining twin of a train row, for the seeded share of rows that get one.

    `fills` is for configs that fill up the tools of every row.
    """
    if conversation.split != "train" or len(conversation.turns) < 2 or conversation.has_masked_turn:
        return None
    request, reply = conversation.turns[:2]
    rng = random.Random(conversation.seed_for(context.options.seed, "negatives"))
    if not reply.calls or rng.random() >= context.options.negatives:
        return None
    # As many tools as the row itself shows, or their number would give the answer away.
    tools = harmless_tools(conversation, context, number_of_tools(conversation, context, fills))
    turns = [request, Turn("assistant", rng.choice(templates.DECLINES), stated_kind=DECLINE)]
    return Conversation(
        conversation.system, tools, turns, "train", conversation.shape, has_final_tools=True
    )
