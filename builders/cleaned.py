"""The cleaned config: the source's own turns, repaired. Nothing in it is synthetic."""

from droidcall.builders.config import TEXT, Config
from droidcall.builders.messages import as_function, write_messages
from droidcall.builders.options import Context
from droidcall.conversation.model import Conversation, Tool
from droidcall.support.jsontext import Object, compact


def build(conversation: Conversation, context: Context) -> list[Object]:
    """The turns and the tools as JSON text."""
    return [
        {
            "messages": compact(write_messages(conversation.system, conversation.turns)),
            "tools": compact([as_function(_whole(tool)) for tool in conversation.tools]),
            "split": conversation.split,
        }
    ]


def _whole(tool: Tool) -> Object:
    """All that is known of a tool, so that other configs can be built from this one."""
    notes = {"examples": tool.examples, "match_types": tool.match_types}
    return {**tool.declaration(), **{k: v for k, v in notes.items() if v}, **tool.extras}


CONFIG = Config(
    {"messages": TEXT, "tools": TEXT, "split": TEXT},
    build,
    "JSON text in OpenAI's layout, repaired. No result is invented.",
    marks_turns=True,
)
