"""`input` and `output` items: OpenAI's Responses API."""

from typing import Any

from droidcall.core.conversation import Conversation
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object
from droidcall.reading.shapes import chat
from droidcall.reading.shapes.shape import Keys, Shape, Tools
from droidcall.reading.shapes.stated import refuse_partial, refuse_unfinished
from droidcall.reading.shapes.transcript import as_objects

_ROW = chat.ROW.using(
    "input output",
    "background include max_tool_calls reasoning service_tier store text top_logprobs "
    "truncation user",
)
_REASONING = Keys("message", "type summary content", "id status encrypted_content")


def matches(row: Object) -> bool:
    """Whether `input` or `output` is a list of items, and `output` is no bare list of calls."""
    output = row.get("output")
    first = output[0] if isinstance(output, list) and output else None
    if isinstance(first, dict) and not (first.get("role") or first.get("type")):
        return False
    return isinstance(row.get("input"), list) or isinstance(output, list)


def read(row: Object, _: Tools) -> Conversation:
    """Translate the items into messages."""
    refuse_partial(row)
    refuse_unfinished(row, has_status=row.get("object") == "response")
    conversation = Conversation(shape="responses")
    items = _items(row, "input", "user") + _items(row, "output", "assistant")
    return chat.read_into(conversation, row, as_messages(items, conversation), _ROW)


def _items(row: Object, key: str, role: str) -> list[Object]:
    """A list of items. Plain text is one message."""
    if isinstance(row.get(key), str) and row[key]:
        return [{"role": role, "content": row[key]}]
    return as_objects(row.get(key) or [], key)


def as_messages(items: list[Object], conversation: Conversation) -> list[Object]:
    """The items as messages that `chat` reads."""
    messages: list[Object] = []
    thoughts: list[Any] = []
    for item in items:
        if item.get("type") == "reasoning":
            _REASONING.account(item, conversation)
            thoughts += as_objects(item.get("summary") or [], "summary")
            thoughts += as_objects(item.get("content") or [], "content")
            continue
        message = _translated(item, conversation)
        if thoughts:  # a thought belongs to what the model does next
            message["content"] = thoughts + _as_parts(message.get("content"))
            thoughts = []
        last = messages[-1] if messages else {}
        if "tool_calls" in message and last.get("role") == "assistant" and "tool_calls" not in last:
            # The words before a call are of the same reply.
            content = [*_as_parts(last.get("content")), *message.get("content", [])]
            message = messages.pop() | message | {"content": content}
        messages.append(message)
    if thoughts:
        raise RowError("no-answer", "The output ends within the model's reasoning.")
    return messages


def _as_parts(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    return [content] if content else []


def _translated(item: Object, conversation: Conversation) -> Object:
    kind = item.get("type") or "message"
    rest = {key: value for key, value in item.items() if key != "type" and value is not None}
    if kind == "message":
        return rest
    if kind == "function_call":
        refuse_unfinished(rest)
        if rest.get("call_id") and rest.get("id"):
            conversation.left_out.add("call.id")
        rest["id"] = rest.pop("call_id", rest.get("id"))
        return {"role": "assistant", "tool_calls": [rest]}
    if kind == "function_call_output" and "content" not in rest:
        id, output = rest.pop("call_id", None), rest.pop("output", "")
        return {**rest, "role": "tool", "content": output} | ({"tool_call_id": id} if id else {})
    raise RowError("unsupported-content", f"The item {clip(item)} is no message, call or result.")


SHAPE = Shape(
    ("input",),
    read,
    matches,
    about="`input` and `output` items of OpenAI's Responses API",
)
