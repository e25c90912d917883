"""Gathers a source's messages into a Conversation. Every shape's reader is written with these."""

from typing import Any

from droidcall.core.conversation import DECLINE, Call, Conversation, Turn
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, flattened, loads, one_of
from droidcall.core.syntax import declarations, prose, tags
from droidcall.core.syntax.jsoncalls import ARGUMENT_KEYS, call_from
from droidcall.reading.catalogs.tools import read_tools
from droidcall.reading.files.columns import ARGUMENTS_SYNONYMS, NAME_SYNONYMS
from droidcall.reading.shapes.results import add_results_in_request
from droidcall.reading.shapes.shape import SDK_KEYS, Keys

# What any row may have: its split, which is read apart, its own columns, and a request's settings.
ROW = Keys(
    "row",
    "metadata split now kind",
    "id uuid row_id source model pattern category license language label kto_tag rejected_response "
    "temperature top_p top_k max_tokens max_completion_tokens max_output_tokens seed stream "
    "tool_choice parallel_tool_calls",
)
_CALL = Keys(
    "call",
    f"id type name {' '.join(ARGUMENT_KEYS)}",
    f"index status caller call_id {SDK_KEYS}",
)
REASONING_COLUMNS = (
    "reasoning reasoning_content thought thinking rationale chain_of_thought".split()
)
SYSTEM_COLUMNS = (
    "system system_prompt system_message system_text system_content system_instruction "
    "system_instructions systemPrompt instructions developer_prompt developer_message preamble"
).split()
DECLINING_REPLY = "I can't do that with the functions that I have."
CALLING_ORDERS = "system text on how to call"  # its name among what is left out
_SHAREGPT_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "tool": "observation",
    "function_response": "observation",
}
_USUAL_CALL = {"id", "type", "function"}
_USUAL_BODY = {"name", "arguments"}


def as_list(value: Any, key: str) -> list[Any]:
    """A list that may be stored as JSON text."""
    if isinstance(value, str):
        value = loads(value)
    if not isinstance(value, list):
        raise RowError("malformed-row", f"`{key}` is {clip(value)}. Write a list.")
    return value


def as_objects(value: Any, key: str) -> list[Object]:
    """A list of objects, which a Json column stores as one text each."""
    items = [loads(item) if isinstance(item, str) else item for item in as_list(value, key)]
    for item in items:
        if not isinstance(item, dict):
            raise RowError("malformed-row", f"`{key}` holds {clip(item)}. Write an object.")
    return items


def as_text(value: Any, key: str) -> str:
    """A value that must be text, or a list of plain text parts, which are joined by new lines."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if not isinstance(value, list):
        raise RowError("malformed-row", f"`{key}` is {clip(value)}. Write text.")
    for part in value:
        is_plain = isinstance(part, dict) and part.keys() <= {"type", "text"}
        if not (is_plain and isinstance(part.get("text"), str)):
            raise RowError("unsupported-content", f"`{key}` holds {clip(part)}. Keep only text.")
    return "\n".join(part["text"] for part in value)


def with_roles(messages: list[Object]) -> list[Object]:
    """The messages with `role` and `content` in place of ShareGPT's `from` and `value`."""
    return list(map(_from_sharegpt, messages))


def _from_sharegpt(message: Object) -> Object:
    if message.get("from") is None:  # it has `role` and `content` already
        return message
    speaker = one_of(message, ("from", "role"))
    value = one_of(message, ("value", "content"))
    rest = {key: message[key] for key in message if key not in ("from", "value", "role", "content")}
    if speaker == "function_call":
        reasoning, calls = tags.split_thought(value) if isinstance(value, str) else ("", value)
        return {"role": "assistant", "function_calls": calls, "think": reasoning, **rest}
    role = _SHAREGPT_ROLES.get(speaker, speaker) if isinstance(speaker, str) else speaker
    return {**rest, "role": role, "content": message.get("value") if value is None else value}


def read_calls(conversation: Conversation, declared: list[Any]) -> list[Call]:
    """Read a list of calls in any of their JSON forms."""
    calls = []
    for item in declared:
        value = loads(item) if isinstance(item, str) else item
        body = value.get("function") if isinstance(value, dict) else None
        is_usual = isinstance(body, dict) and body.keys() == _USUAL_BODY
        is_usual = is_usual and value.keys() <= _USUAL_CALL
        if isinstance(value, dict) and not is_usual and value.keys() != _USUAL_BODY:
            flat = _with_usual_keys(flattened(value))
            one_of(flat, ARGUMENT_KEYS)  # raises if two of them differ
            call_from(flat)  # a call without a name is reported as that
            _CALL.account(flat, conversation)
            value = {"id": flat.get("id"), "function": flat} if body else flat
        calls.append(call_from(value))
    return calls


def _with_usual_keys(call: Object) -> Object:
    renamed = dict(call)
    for usual, synonyms in (("name", NAME_SYNONYMS), ("arguments", ARGUMENTS_SYNONYMS)):
        if not call.keys().isdisjoint(synonyms):
            renamed = {key: value for key, value in renamed.items() if key not in synonyms}
            renamed[usual] = one_of(call, [usual, *synonyms])
    return renamed


def add_tools(conversation: Conversation, declared: Any) -> None:
    """Add the tools that one place of a row lists. A row may list them again in another."""
    tools = read_tools(declared, conversation.repairs, conversation.left_out)
    if conversation.tools:
        for tool in tools:
            if (own := conversation.tool(tool.name)) and own.declaration() != tool.declaration():
                conversation.left_out.add("second declaration of a tool")
        tools = [tool for tool in tools if not conversation.tool(tool.name)]
    conversation.tools += tools


def add_system(conversation: Conversation, text: str) -> None:
    """Add system text, and the tools that it lists. The role check reports a late one."""
    text, declared = declarations.split_system(text)
    if declared:
        add_tools(conversation, declared)
        conversation.repairs.add("system-tools")
        conversation.left_out.add(CALLING_ORDERS)
    if conversation.turns:
        conversation.turns.append(Turn("system", text))
    elif conversation.roles:
        conversation.system = "\n\n".join(filter(None, [conversation.system, text]))
        return
    else:
        conversation.system = text
    conversation.roles.append("system")


def add_turn(conversation: Conversation, turn: Turn, is_plain: bool = False) -> None:
    """Add a turn. Unless it `is_plain`, the calls or results in its text are read out of it."""
    if turn.text and not is_plain:
        if turn.role == "assistant":
            if (text := prose.without_end_tokens(turn.text)) != turn.text:
                turn.text = text
                conversation.repairs.add("end-tokens")
            _read_calls_in_text(conversation, turn)
            prose.refuse_control_tokens(turn.text)
        elif conversation.turns:
            turn.text = add_results_in_request(conversation, turn.text)
            if not turn.text:  # it held only results
                return
    conversation.turns.append(turn)
    conversation.roles.append(turn.role)


def _read_calls_in_text(conversation: Conversation, turn: Turn) -> None:
    text, declared = prose.split_reply(turn.text, conversation.parameters, conversation.system)
    if not declared:
        if text != turn.text and not turn.calls:  # an empty list of calls
            turn.text = text or DECLINING_REPLY
            turn.stated_kind = None if text else DECLINE
            conversation.repairs.add("declines")
        return
    calls = read_calls(conversation, declared)
    in_text = [(call.name, call.arguments) for call in calls]
    beside = [(call.name, call.arguments) for call in turn.calls]
    if beside and in_text != beside:
        fix = "Keep them in one place."
        message = f"A reply has calls in its text, and other calls beside it. {fix}"
        raise RowError("ambiguous-call", message)
    turn.text, turn.calls = text, turn.calls or calls
    conversation.repairs.add("tagged-calls")


def remove_boilerplate(conversation: Conversation) -> None:
    """Take a known format's orders on how to write calls out of the system text."""
    may_name_a_tag = conversation.tools and "<" in conversation.system
    if may_name_a_tag or "tagged-calls" in conversation.repairs:
        system = declarations.without_boilerplate(conversation.system)
        if system != conversation.system:
            conversation.system = system
            conversation.left_out.add(CALLING_ORDERS)


def unknown_role(role: Any, known: str) -> RowError:
    """The error for a role that the shape does not have."""
    return RowError("role-order", f"The role {clip(role)} is unknown. Use {known}.")
