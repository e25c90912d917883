"""The tools that a row shows: its own, and distractors from the catalogue.

A model must not be able to guess the reply from the number of tools, or from their order. So the
reply decides only which tools must be among them, and which must not.
"""

import random
from itertools import islice, pairwise

from msgspec import structs

from droidcall.builders.options import Context, shared
from droidcall.core.conversation import ASK, DECLINE, Conversation, Tool
from droidcall.core.english.language import could_serve, could_stand_in
from droidcall.core.english.replies import kind_of
from droidcall.core.errors import ERRORS, Problem, RowError
from droidcall.validators.checks import check_conversation


@shared
def with_distractors(conversation: Conversation, context: Context) -> Conversation:
    """The row as turn-by-turn configs show it. One that lists its own distractors keeps them."""
    if context.tools_are_chosen:
        return conversation
    wanted = number_of_tools(conversation, context, fills=False)
    is_drawn = conversation.has_final_tools or conversation.has_no_list_of_its_own
    if wanted == len(conversation.tools) and not is_drawn:
        return conversation
    return structs.replace(conversation, tools=draw_tools(conversation, context, wanted))


@shared
def offered_tools(conversation: Conversation, context: Context) -> list[Tool]:
    """The row's tools, filled up with distractors and shuffled, whatever its shape."""
    return draw_tools(conversation, context, number_of_tools(conversation, context, fills=True))


def number_of_tools(conversation: Conversation, context: Context, fills: bool) -> int:
    """How many tools a row shows, if the catalogue has enough. `fills` is for every shape."""
    options, own = context.options, len(conversation.tools)
    is_filled = fills or options.num_tools is not None or conversation.has_only_its_tools
    if conversation.has_final_tools or not is_filled:
        return own
    shown = options.tools_to_show
    # Beside rows that list only what they call, one that calls nothing may list all that there is.
    stands_out = conversation.has_only_its_tools and 0 < shown < own and not conversation.calls
    if stands_out and not context.catalog.habits.lists_distractors:
        return shown
    return max(own, shown)


def unrelated_tools(conversation: Conversation, context: Context, limit: int) -> list[Tool]:
    """Up to `limit` tools that surely can't replace a called one. The row's own come first."""
    rng = random.Random(conversation.seed_for(context.options.seed, "harmless"))
    called = [tool for call in conversation.calls if (tool := conversation.tool(call.name))]
    pool = context.catalog.tools(conversation.shape)
    drawn = rng.sample(pool, min(len(pool), 10 * limit))
    candidates = conversation.tools + [tool for tool in drawn if not conversation.tool(tool.name)]

    def is_unrelated(candidate: Tool) -> bool:
        return all(could_stand_in(candidate, tool) is False for tool in called)

    return list(islice(filter(is_unrelated, candidates), limit))


def harmless_tools(conversation: Conversation, pool: list[Tool]) -> list[Tool]:
    """The tools of `pool` that can be added to a row without making a refusal of it wrong."""
    # A row without a list of its own was labelled against the whole catalogue.
    return pool if conversation.has_no_list_of_its_own else _unable(conversation, pool)


def draw_tools(conversation: Conversation, context: Context, wanted: int) -> list[Tool]:
    """The row's tools, cut down or filled up to `wanted`, in a seeded order."""
    rng = random.Random(conversation.seed_for(context.options.seed, "tools"))
    tools = sorted(conversation.tools, key=lambda tool: tool.name)
    if wanted < len(tools):
        context.warnings.append(Problem("tools-cut", f"It shows {wanted} of {len(tools)} tools."))
        tools = _most_needed(conversation, tools, rng)[:wanted]
    elif wanted > len(tools):
        pool = context.catalog.tools(conversation.shape)
        tools = as_catalogued(conversation, context) + _distractors(conversation, pool, wanted, rng)
    rng.shuffle(tools)
    return tools


def as_catalogued(conversation: Conversation, context: Context) -> list[Tool]:
    """The row's tools by name, in the words of the named catalogue if its calls fit those too.

    Beside distractors from that catalogue, their own style would show which tool is called.
    """

    def reworded(tool: Tool) -> Tool:
        stated = context.catalog.stated.get(tool.name, tool)
        is_alike = stated.properties.keys() == tool.properties.keys()
        returns_alike = (stated.returns is None) == (tool.returns is None)
        is_other = stated.declaration() != tool.declaration()
        return stated if is_alike and returns_alike and is_other else tool

    own = sorted(conversation.tools, key=lambda tool: tool.name)
    tools = list(map(reworded, own)) if context.catalog.stated else own
    problems = (
        check_conversation(structs.replace(conversation, tools=tools)) if tools != own else ()
    )
    return own if any(problem.code in ERRORS for problem in problems) else tools


def _distractors(
    conversation: Conversation, pool: list[Tool], wanted: int, rng: random.Random
) -> list[Tool]:
    """The tools to add. Raises RowError if the reply allows fewer than another reply would."""
    room = wanted - len(conversation.tools)

    def unlisted(tools: list[Tool]) -> list[Tool]:
        return list(islice((tool for tool in tools if not conversation.tool(tool.name)), room))

    if not conversation.tools and _ends_in_a_question(conversation):
        return _most_needed(conversation, pool, rng)[:wanted]
    unable = _unable(conversation, pool)
    drawn = unlisted(rng.sample(unable, min(len(unable), wanted)))
    if len(drawn) < len(unlisted(pool)):
        if not conversation.has_no_list_of_its_own:
            raise RowError(
                "not-representable",
                f"It would show fewer than {wanted} tools, which gives its reply away: any other "
                "might do what it declines. List more in the row, or lower --num-tools.",
            )
        others = [tool for tool in pool if tool not in drawn]
        drawn = unlisted(drawn + rng.sample(others, len(others)))
    return drawn


def _unable(conversation: Conversation, pool: list[Tool]) -> list[Tool]:
    """The tools that surely can't do what the row declines, or may decline."""
    turns = conversation.turns
    if conversation.calls:
        declined = [
            request.text
            for request, reply in pairwise(turns)
            if request.role == "user" and not reply.calls and kind_of(reply) == DECLINE
        ]
    else:
        declined = [conversation.request] if turns and kind_of(turns[-1]) in (DECLINE, None) else []
    for request in declined:
        pool = [tool for tool in pool if could_serve(tool, request) is False]
    return pool


def _ends_in_a_question(conversation: Conversation) -> bool:
    return bool(conversation.turns) and kind_of(conversation.turns[-1]) == ASK


def _most_needed(conversation: Conversation, tools: list[Tool], rng: random.Random) -> list[Tool]:
    """The tools in a seeded order, after those that the row calls or seems to ask about."""
    named = {call.name for turn in conversation.turns for call in turn.calls + turn.as_said}
    is_question = _ends_in_a_question(conversation)

    def need(tool: Tool) -> tuple[bool, bool, bool]:
        asked = conversation.turns[-1].asks if is_question else ()
        takes_it = any(name in tool.properties for name in asked)
        is_on_topic = is_question and could_serve(tool, conversation.request) is True
        return tool.name in named, takes_it, is_on_topic

    shuffled = list(tools)
    rng.shuffle(shuffled)
    return sorted(shuffled, key=need, reverse=True)
