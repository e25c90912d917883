"""A quick reader for the commonest row: tools, one request, and a reply of nothing but calls.

It gives what `chat.read` would, and leaves any other row to the table of shapes.
"""

from typing import Annotated, Any

import msgspec

from droidcall.core.conversation import Call, Conversation, Turn
from droidcall.core.jsontext import Object
from droidcall.reading.catalogs.tools import read_tools

_NOT_EMPTY = msgspec.Meta(min_length=1)


class _Strict(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """An object that has no key but its fields."""


class _Function(_Strict):
    name: str
    arguments: Object


class _ToolCall(_Strict):
    function: _Function
    id: str | None = None
    type: str = "function"


class _Prompt(_Strict):
    role: str
    content: str


class _Reply(_Strict):
    role: str
    tool_calls: Annotated[list[_ToolCall], _NOT_EMPTY]


class _Row(_Strict):
    tools: Annotated[list[Any], _NOT_EMPTY]
    messages: tuple[_Prompt, _Prompt, _Reply]
    metadata: str | None = None


def read_usual(row: Object) -> Conversation | None:
    """The row's conversation, or None if it is of another kind."""
    if len(row) > len(_Row.__struct_fields__):
        return None
    try:
        usual = msgspec.convert(row, _Row)
    except msgspec.ValidationError:
        return None
    system, request, reply = usual.messages
    has_usual_roles = request.role == "user" and reply.role == "assistant"
    if not (has_usual_roles and system.role in ("system", "developer")):
        return None
    if "{" in system.content or "<" in system.content:  # it may list tools, or say how to call
        return None
    repairs = {"roles"} if system.role == "developer" else set()
    left_out: set[str] = set()
    if not (tools := read_tools(usual.tools, repairs, left_out)):
        return None
    calls = [
        Call(call.function.name, call.function.arguments, call.id) for call in reply.tool_calls
    ]
    return Conversation(
        system.content,
        tools,
        [Turn("user", request.content), Turn("assistant", "", calls)],
        shape="chat" if usual.metadata is None else "mobile-actions",
        roles=["system", "user", "assistant"],
        repairs=repairs,
        left_out=left_out,
    )
