"""Rectified rows: six roles, and tags."""

import re

from droidcall.core.conversation import Conversation, Turn
from droidcall.core.errors import RowError
from droidcall.core.jsontext import Object
from droidcall.core.syntax import declarations, tags
from droidcall.reading.shapes import transcript
from droidcall.reading.shapes.results import open_calls
from droidcall.reading.shapes.shape import Keys, Shape, Tools

OWN_ROLES = ("reasoning", "tool_call", "tool_output", "answer")
# A turn of `rectified_chat`: a thought, and then a call or the answer.
_STEP = re.compile(r"(<think>.*?</think>)\n(<(tool_call|answer)>.*)", re.DOTALL)
_EMPTY = re.compile(r"\s*(?:<(think|tool_response|answer)>\s*</\1>\s*)*")  # "<think> </think>"
_ROW = transcript.ROW.using("messages tools")
_MESSAGE = Keys("message", "role content")


def _matches(row: Object) -> bool:
    """Whether a message has one of our roles. ms-swift has `tool_call` too, but with bare JSON."""
    for message in row["messages"]:
        role = message.get("role")
        is_bare_call = role == "tool_call" and str(message.get("content")).lstrip()[:1] != "<"
        if role in OWN_ROLES and not is_bare_call:
            return True
    return False


def from_stock_roles(messages: list[Object]) -> list[Object]:
    """The six roles of a row of `rectified_chat`. Any other messages come back as they are."""
    if not messages or messages[0].get("role") != "system":
        return messages
    # Under a system text of the user's own, only an <answer> tells our rows from other chat.
    is_ours = str(messages[0].get("content")).startswith(tags.PROTOCOLS)
    if not (is_ours or _ends_in_our_answer(messages)):
        return messages
    restored: list[Object] = []
    for message in messages:
        role, content = message.get("role"), str(message.get("content"))
        if role == "assistant" and (step := _STEP.fullmatch(content)):
            restored.append({**message, "role": "reasoning", "content": step[1]})
            restored.append({**message, "role": step[3], "content": step[2]})
        elif role == "user" and restored and restored[-1].get("role") == "tool_call":
            restored.append({**message, "role": "tool_output"})
        else:
            restored.append(message)
    is_whole = all(message.get("role") != "assistant" for message in restored)
    return restored if is_whole else messages


def _ends_in_our_answer(messages: list[Object]) -> bool:
    last = messages[-1].get("content")
    return (
        isinstance(last, str)
        and last.endswith("</answer>")
        and all(message.keys() == {"role", "content"} for message in messages)
        and all(message["role"] in ("system", "user", "assistant") for message in messages)
    )


def read(row: Object, _: Tools) -> Conversation:
    """Read the six roles back into turns."""
    conversation = Conversation(shape="rectified")
    _ROW.account(row, conversation)
    turns, reasoning = conversation.turns, ""
    for message in row["messages"]:
        role, content = message.get("role"), transcript.as_text(message.get("content"), "content")
        _MESSAGE.account(message, conversation)
        if role in ("reasoning", "tool_output", "answer") and _EMPTY.fullmatch(content):
            cause = f"Message {len(conversation.roles)} ({role}) is empty"
            raise RowError("empty-message", f"{cause}. Fill it, or remove the row.")
        if role == "system" and not conversation.roles:
            _read_system(conversation, content)
        elif role in ("system", "user"):
            turns.append(Turn(role, content))
        elif role == "reasoning":
            reasoning += tags.parse_text("think", content)
        elif role == "tool_call":
            calls = transcript.read_calls(conversation, tags.parse_calls(content))
            turns.append(Turn("assistant", "", calls, reasoning))
            reasoning = ""
        elif role == "tool_output":
            for output in tags.parse_responses(content):
                if not (waiting := open_calls(conversation)):
                    raise RowError("role-order", "A tool_output must follow its tool_call.")
                waiting[0].result = output
        elif role == "answer":
            turns.append(Turn("assistant", tags.parse_text("answer", content), [], reasoning))
            reasoning = ""
        else:
            raise transcript.unknown_role(role, f"system, user, {', '.join(OWN_ROLES)}")
        conversation.roles.append(role)
    transcript.add_tools(conversation, row.get("tools"))
    return conversation


def _read_system(conversation: Conversation, content: str) -> None:
    if ours := tags.parse_system(content):
        tools, conversation.system = ours
    else:  # other data in these roles has its own wording
        for protocol in tags.PROTOCOLS:
            content = content.removeprefix(protocol)
        conversation.system, tools = declarations.split_system(content)
        if tools:
            conversation.left_out.add(transcript.CALLING_ORDERS)
    transcript.add_tools(conversation, tools)


SHAPE = Shape(
    ("messages",),
    read,
    _matches,
    about="`messages` in the roles and tags of `rectified`",
)
