"""A quick reader for the commonest row: tools, one request, and a reply of nothing but calls.

It gives what the shape `chat` would, and leaves any other row to the table of shapes. Most of such
a row is its tools. They stay JSON text, which is the key of `read_tools`' cache.
"""

from typing import Literal

import msgspec

from droidcall.core.conversation import Call, Conversation, Turn
from droidcall.core.errors import RowError
from droidcall.reading.catalogs.tools import read_tools

_ROLES = (
    ["user", "assistant"],
    ["system", "user", "assistant"],
    ["developer", "user", "assistant"],
)
_Scalar = str | int | float | bool | None


class _Strict(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """An object that has no key but its fields."""


class _Function(_Strict):
    name: str
    arguments: dict[str, _Scalar | list[_Scalar]]


class _ToolCall(_Strict):
    function: _Function
    id: str | None = None
    type: str = "function"


class _Message(_Strict):
    role: str
    content: str = ""
    tool_calls: tuple[_ToolCall, ...] = ()


class _Row(_Strict):
    tools: list[msgspec.Raw]
    messages: list[_Message]
    metadata: Literal["train", "eval"] | None = None  # the split, in Mobile Actions


_decode = msgspec.json.Decoder(_Row).decode


def read_usual(data: bytes) -> Conversation | None:
    """The conversation of a row's JSON text, or None. Its split is "" if the row states none."""
    repairs: set[str] = set()
    left_out: set[str] = set()
    try:
        row = _decode(data)
        roles = [message.role for message in row.messages]
        tools = roles in _ROLES and read_tools(row.tools, repairs, left_out)
    except (msgspec.DecodeError, UnicodeError, RecursionError, RowError):
        return None
    if not tools:
        return None
    first, request, reply = row.messages[0], row.messages[-2], row.messages[-1]
    if first.tool_calls or request.tool_calls or reply.content or not reply.tool_calls:
        return None
    system = "" if first is request else first.content
    if "{" in system or "<" in system:  # it may list tools, or say how to call
        return None
    if first.role == "developer":
        roles[0] = "system"
        repairs.add("roles")
    calls = [
        Call(call.function.name, call.function.arguments, call.id) for call in reply.tool_calls
    ]
    return Conversation(
        system,
        tools,
        [Turn("user", request.content), Turn("assistant", "", calls)],
        split="test" if row.metadata == "eval" else row.metadata or "",
        shape="mobile-actions" if row.metadata else "chat",
        roles=roles,
        repairs=repairs,
        left_out=left_out,
    )
