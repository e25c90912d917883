"""The cleaned config: the source's own turns, repaired. Nothing in it is synthetic."""

from droidcall.builders.config import TEXT, Config
from droidcall.builders.options import Context
from droidcall.builders.turns import as_function, write_messages
from droidcall.core.conversation import Conversation, Tool, Turn, numbered
from droidcall.core.jsontext import Object, compact


def build(conversation: Conversation, context: Context) -> list[Object]:
    """The turns and the tools as JSON text."""
    messages = write_messages(conversation.own_system, conversation.turns)
    requests = [message for message in messages if message["role"] == "user"]
    if requests:
        requests[0] |= _not_empty(now=conversation.now, before=conversation.before)
    replies = [message for message in messages if message["role"] == "assistant"]
    turns = [turn for turn in conversation.turns if turn.role == "assistant"]
    for message, turn in zip(replies, turns, strict=True):
        message |= _annotations(turn)
    # Mark a row that lacks distractors, unless a reader can tell so by its whole-number call ids.
    is_evident = conversation.has_no_list_of_its_own and numbered(conversation.calls)
    if conversation.has_only_its_tools and replies and not is_evident:
        replies[-1]["fill_tools"] = True
    tools = [as_function(full_declaration(tool)) for tool in conversation.tools]
    return [{"messages": compact(messages), "tools": compact(tools), "split": conversation.split}]


def _annotations(turn: Turn) -> Object:
    """What the source says about a reply, beside its text and its calls."""
    as_said = [call.to_json() for call in turn.as_said]
    annotations = _not_empty(kind=turn.stated_kind, asks=turn.asks, as_said=as_said)
    if turn.accept is not None:
        annotations["accept"] = turn.accept
    return annotations


def full_declaration(tool: Tool) -> Object:
    """All that is known of a tool, so that other configs can be built from this one."""
    notes = _not_empty(examples=tool.examples, match_types=tool.match_types)
    return tool.declaration() | notes | tool.extras


def _not_empty(**values: object) -> Object:
    return {key: value for key, value in values.items() if value}


CONFIG = Config(
    {"messages": TEXT, "tools": TEXT, "split": TEXT},
    build,
    "JSON text in OpenAI's layout, repaired. No result is invented.",
    marks_turns=True,
    keeps_before=True,
)
