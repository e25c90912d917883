"""Rectified rows: six roles, and tags."""

from droidcall.conversation.model import Conversation, Turn
from droidcall.sources.shapes import transcript
from droidcall.sources.tools import read_tools
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object
from droidcall.syntax import tags

OWN_ROLES = ("reasoning", "tool_call", "tool_output", "answer")
_ROW_KEYS = transcript.ROW_KEYS | {"messages", "tools"}


def read(row: Object, messages: list[Object]) -> Conversation:
    """Read the six roles back into turns."""
    conversation = Conversation(shape="rectified")
    conversation.tools = read_tools(row.get("tools"), conversation.repairs)
    transcript.note_stray_keys(conversation, row, _ROW_KEYS, "The row")
    turns, reasoning = conversation.turns, ""
    for message in messages:
        role, content = message.get("role"), transcript.as_text(message.get("content"), "content")
        transcript.note_stray_keys(conversation, message, {"role", "content"}, "A message")
        if role == "system" and not conversation.roles:
            declared, conversation.system = tags.parse_system(content)
            conversation.tools = read_tools(declared, conversation.repairs) or conversation.tools
        elif role in ("system", "user"):
            turns.append(Turn(role, content))
        elif role == "reasoning":
            reasoning += tags.parse_text("think", content)
        elif role == "tool_call":
            turns.append(Turn("assistant", "", [tags.parse_call(content)], reasoning))
            reasoning = ""
        elif role == "tool_output":
            if not (waiting := transcript.open_calls(conversation)):
                raise RowError("role-order", "A tool_output must follow its tool_call.")
            waiting[0].result = tags.parse_response(content)
        elif role == "answer":
            turns.append(Turn("assistant", tags.parse_text("answer", content), [], reasoning))
            reasoning = ""
        else:
            raise transcript.unknown_role(role, f"system, user, {', '.join(OWN_ROLES)}")
        conversation.roles.append(role)
    return conversation
