"""The openai config: OpenAI's layout of chat messages."""

import re
from collections.abc import Iterator
from itertools import count

from droidcall.builders.config import JSON_TEXT, Config
from droidcall.builders.distractors import with_distractors
from droidcall.builders.options import Context
from droidcall.builders.turns import as_function, staged, with_thought, write_messages
from droidcall.core.conversation import Conversation, Tool, Turn
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, dumps

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # the names that OpenAI takes, such as "show_map"


def build(conversation: Conversation, context: Context) -> list[Object]:
    """The messages with call ids and string arguments, and the tools."""
    conversation = with_distractors(conversation, context)
    turns = staged(conversation, context)
    turns = [Turn(turn.role, with_thought(turn), turn.calls, weight=turn.weight) for turn in turns]
    messages = wire_messages(write_messages(conversation.system, turns))
    return [{"messages": messages, "tools": [_tool(tool) for tool in conversation.tools]}]


def wire_messages(messages: list[Object]) -> list[Object]:
    """Chat messages as OpenAI's API takes them: call ids, and arguments as strings."""
    used_ids = {call.get("id") for message in messages for call in message.get("tool_calls", ())}
    # Mistral takes only ids of nine letters or digits.
    new_ids = (id for number in count() if (id := f"call{number:05}") not in used_ids)
    unanswered_ids: list[str] = []
    converted = []
    for message in messages:
        if message.get("tool_calls"):
            calls = [_call(call, new_ids) for call in message["tool_calls"]]
            unanswered_ids = [call["id"] for call in calls]
            message = {**message, "tool_calls": calls}
        elif message["role"] == "tool":
            id = unanswered_ids.pop(0)
            message = {"role": "tool", "tool_call_id": id, "content": message["content"]}
        converted.append(message)
    return converted


def _call(call: Object, new_ids: Iterator[str]) -> Object:
    function = {**call["function"], "arguments": dumps(call["function"]["arguments"])}
    signed = {"extra_content": call["extra_content"]} if "extra_content" in call else {}
    return {"id": call.get("id") or next(new_ids), **as_function(function), **signed}


def _tool(tool: Tool) -> Object:
    if not _NAME.fullmatch(tool.name):
        raise RowError(
            "not-representable",
            f"OpenAI refuses the name {clip(tool.name)}. Use up to 64 letters, digits, _ and -.",
        )
    declared = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    strict = {"strict": tool.extras["strict"]} if "strict" in tool.extras else {}
    return as_function(declared | strict)


CONFIG = Config(
    {"messages": JSON_TEXT, "tools": JSON_TEXT},
    build,
    "JSON text in OpenAI's layout, with call ids.",
    marks_turns=True,
)
