"""`messages` and `tools`: Mobile Actions, OpenAI, TRL, and our cleaned, chat and openai."""

from droidcall.conversation.model import Conversation, Turn
from droidcall.sources.shapes import transcript
from droidcall.sources.shapes.transcript import as_list, as_text
from droidcall.sources.tools import read_tools
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object, dumps

_ROW_KEYS = transcript.ROW_KEYS | {"messages", "tools", "functions", "system"}
_KEYS = {"role", "content"}
_ASSISTANT_KEYS = _KEYS | {"tool_calls", "function_call", "reasoning_content", "thinking", "weight"}
_RESULT_KEYS = _KEYS | {"tool_call_id", "name"}


def read(row: Object, messages: list[Object]) -> Conversation:
    """Read a row in OpenAI's layout, whose `messages` are already parsed."""
    is_mobile_actions = isinstance(row.get("metadata"), str)
    conversation = Conversation(shape="mobile-actions" if is_mobile_actions else "chat")
    conversation.tools = read_tools(row.get("tools") or row.get("functions"), conversation.repairs)
    transcript.note_stray_keys(conversation, row, _ROW_KEYS, "The row")
    if row.get("system"):
        transcript.add_system(conversation, as_text(row["system"], "system"))
    for message in messages:
        role, content, known = message.get("role"), message.get("content"), _KEYS
        if None in message.values():
            conversation.repairs.add("null-fields")
        if role in ("system", "developer"):
            if role == "developer":
                conversation.repairs.add("roles")
            transcript.add_system(conversation, as_text(content, "content"))
        elif role == "user":
            transcript.add_turn(conversation, Turn("user", as_text(content, "content")))
        elif role in ("assistant", "model"):
            known = _ASSISTANT_KEYS
            transcript.add_turn(conversation, _assistant(conversation, message))
        elif role in ("tool", "function", "ipython"):
            known = _RESULT_KEYS
            output = _output(message)
            transcript.add_result(
                conversation, output, message.get("tool_call_id"), message.get("name")
            )
        else:
            raise transcript.unknown_role(role, "system, user, assistant or tool")
        transcript.note_stray_keys(conversation, message, known, "A message")
    return conversation


def _assistant(conversation: Conversation, message: Object) -> Turn:
    declared = as_list(message.get("tool_calls") or [], "tool_calls")
    if message.get("function_call"):
        declared = [*declared, message["function_call"]]
    reasoning = message.get("reasoning_content") or message.get("thinking")
    return Turn(
        "assistant",
        as_text(message.get("content"), "content"),
        transcript.read_calls(conversation, declared),
        as_text(reasoning, "reasoning_content"),
        message.get("weight"),
    )


def _output(message: Object) -> str:
    content = message.get("content")
    try:
        return "[]" if content == [] else as_text(content, "content")
    except RowError:
        return dumps(content)  # TRL lets a result be any JSON value
