"""Rows that teach a model to decline: the same request, without a tool that could serve it."""

import random
import re
from functools import lru_cache

from droidcall.builders import templates
from droidcall.builders.options import Context
from droidcall.conversation.model import Conversation, Tool, Turn

# Tools with words of one group in their names can often do each other's job.
_RELATED = (
    "alarm timer event calendar reminder remind schedule",
    "call dial email mail message sms text",
    "camera capture photo image picture video record",
    "contact pick people person",
    "document content file ringtone",
    "flashlight torch light",
    "map location place navigate direction route search web browse",
    "setting wifi bluetooth network",
    "music song track audio play",
    "weather forecast temperature",
)
_TOPICS = {word: group for group in _RELATED for word in group.split()}
_GENERIC = (
    "a action all an and api by create for from get in info insert intent is it list of off on "
    "open or send set show that the this to turn user v with"
)
_IGNORED = frozenset(_GENERIC.split())


def negative_for(conversation: Conversation, context: Context) -> Conversation | None:
    """The declining twin of a train row, for the seeded share of rows that get one."""
    if conversation.split != "train" or len(conversation.turns) < 2 or conversation.has_masked_turn:
        return None
    request, reply = conversation.turns[:2]
    rng = random.Random(conversation.seed_for(context.options.seed, "negatives"))
    if not reply.calls or rng.random() >= context.options.negatives:
        return None
    needed = [tool for call in conversation.calls if (tool := conversation.tool(call.name))]

    def is_harmless(tool: Tool) -> bool:
        return not any(could_stand_in(tool, each) for each in needed)

    tools = list(filter(is_harmless, conversation.tools))
    # As many tools as other rows have, or their number would give the answer away.
    wanted = max(len(conversation.tools), context.options.num_tools)
    pool = context.catalog.tools(conversation.shape)
    for tool in rng.sample(pool, min(len(pool), 10 * wanted)):
        if len(tools) < wanted and is_harmless(tool) and conversation.tool(tool.name) is None:
            tools.append(tool)
    turns = [request, Turn("assistant", rng.choice(templates.DECLINES))]
    return Conversation(conversation.system, tools, turns, "train", conversation.shape)


def could_stand_in(tool: Tool, needed: Tool) -> bool:
    """Whether `tool` might do the job of `needed`. In doubt it is yes: a wrong refusal is worse."""
    if tool.name == needed.name or _topics(tool.name) & _topics(needed.name):
        return True
    ours, theirs = _topics(tool.description), _topics(needed.description)
    return bool(ours & theirs) and 2 * len(ours & theirs) >= min(len(ours), len(theirs))


@lru_cache(maxsize=8192)
def _topics(text: str) -> frozenset[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    words = {word for word in re.findall(r"[^\W\d_]+", spaced) if word not in _IGNORED}
    stems = {word.removesuffix("s") for word in words} - _IGNORED
    return frozenset(_TOPICS.get(stem, stem) for stem in stems)
