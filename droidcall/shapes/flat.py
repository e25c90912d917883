"""Flat columns: a request, with a function's name and arguments or a list of calls."""

from droidcall.conversation.fields import one_of
from droidcall.conversation.model import Conversation
from droidcall.shapes import chat
from droidcall.shapes.shape import Shape
from droidcall.support.jsontext import Object

_REQUEST = (
    "user_content query request prompt instruction question utterance user input text".split()
)
_NAME = ("tool_name", "function_name", "function", "tool")
_ARGUMENTS = (
    "tool_arguments function_arguments arguments args parameters tool_args tool_input".split()
)
_CALLS = ("tool_calls", "function_calls", "function_call", "tool_call", "calls")
_RESULT = ("tool_result", "tool_output", "tool_response", "result")
_REPLY = ("reply", "response", "assistant_content", "assistant", "completion", "output")
_ROW = chat.ROW.using(
    " ".join(["system_prompt", *_REQUEST, *_NAME, *_ARGUMENTS, *_CALLS, *_RESULT, *_REPLY])
)


def matches(row: Object) -> bool:
    """Whether a row has a request as text, and calls or a reply beside it."""
    has_request = any(isinstance(row.get(key), str) for key in _REQUEST)
    has_name = any(isinstance(row.get(key), str) for key in _NAME)
    has_call = has_name or any(row.get(key) for key in _CALLS)
    has_tools = row.keys() & {"tools", "functions", *_NAME, *_CALLS}
    return has_request and (has_call or bool(has_tools and any(row.get(key) for key in _REPLY)))


def read(row: Object) -> Conversation:
    """Read the columns as a request, its calls, a result and a reply."""
    name, arguments = one_of(row, _NAME), one_of(row, _ARGUMENTS)
    result, reply = one_of(row, _RESULT), one_of(row, _REPLY)
    own = {"name": name, "arguments": arguments} if name or arguments not in (None, "{}") else None
    calls = {"tool_calls": one_of(row, _CALLS), "function_call": own}
    calls = {key: value for key, value in calls.items() if value}
    messages = [{"role": "user", "content": one_of(row, _REQUEST) or ""}]
    if result is None:
        messages.append({"role": "assistant", "content": reply or "", **calls})
    else:
        messages += [{"role": "assistant", **calls}, {"role": "tool", "content": result}]
        messages += [{"role": "assistant", "content": reply}] if reply else []
    row = {**row, "system": one_of(row, ("system", "system_prompt"))}
    return chat.read_into(Conversation(shape="flat"), row, messages, _ROW)


SHAPE = Shape(
    (),
    lambda row, _: read(row),
    matches,
    about="A `request` or `query`, with `tool_name` and `tool_arguments` or with `tool_calls`",
)
