"""Gathers a source's messages into a Conversation, and pairs results with their calls."""

import re
from collections.abc import Set
from contextlib import suppress
from typing import Any

from droidcall.conversation.model import Call, Conversation, Turn
from droidcall.conversation.problems import Problem, clip
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object, loads
from droidcall.syntax import tags
from droidcall.syntax.jsoncalls import call_from

ROW_KEYS = {"metadata", "split", "id", "model"}
_TAGGED_CALL = re.compile(r"(<tool_call>(?:(?!<tool_call>).)*?</tool_call>)", re.DOTALL)
_TAGGED_RESULT = re.compile(r"\s*<tool_response>(.*?)</tool_response>\s*", re.DOTALL)
_CALL_KEYS = {"id", "type", "index", "function", "name", "arguments", "parameters"}


def as_list(value: Any, key: str) -> list[Any]:
    """A list that may be stored as JSON text."""
    if isinstance(value, str):
        value = loads(value)
    if not isinstance(value, list):
        raise RowError("malformed-row", f"`{key}` is {clip(value)}. Write a list.")
    return value


def as_objects(value: Any, key: str) -> list[Object]:
    """A list of objects, which a Json column stores as one text each."""
    items = [loads(each) if isinstance(each, str) else each for each in as_list(value, key)]
    for item in items:
        if not isinstance(item, dict):
            raise RowError("malformed-row", f"`{key}` holds {clip(item)}. Write an object.")
    return items


def as_text(value: Any, key: str) -> str:
    """A message's content as text. Text parts are joined by new lines."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if not isinstance(value, list):
        raise RowError("malformed-row", f"`{key}` is {clip(value)}. Write text.")
    for part in value:
        if not (isinstance(part, dict) and isinstance(part.get("text"), str)):
            raise RowError("unsupported-content", f"`{key}` holds {clip(part)}. Keep only text.")
    return "\n".join(part["text"] for part in value)


def note_stray_keys(conversation: Conversation, item: Object, known: Set[str], where: str) -> None:
    """Warn of the keys of `item` that hold a value and are not `known`."""
    if item.keys() <= known:
        return
    if stray := sorted(key for key in item.keys() - known if item[key] is not None):
        message = f"{where} has the stray keys {clip(stray)}. Only the raw config keeps them."
        conversation.notes.append(Problem("stray-key", message))


def read_calls(conversation: Conversation, declared: list[Any]) -> list[Call]:
    """Read a list of calls in any of their JSON forms."""
    calls = [call_from(each) for each in declared]
    for each in declared:
        if isinstance(each, dict):
            note_stray_keys(conversation, each, _CALL_KEYS, "A call")
    return calls


def add_system(conversation: Conversation, text: str) -> None:
    """Add system text. After the first turn it is out of place, and the role check says so."""
    if conversation.turns:
        conversation.turns.append(Turn("system", text))  # the role check reports it
    elif conversation.roles:
        conversation.system += f"\n\n{text}"
        return
    else:
        conversation.system = text
    conversation.roles.append("system")


def add_turn(conversation: Conversation, turn: Turn) -> None:
    """Add a turn, with the calls that its text holds."""
    if turn.role == "assistant" and not turn.calls and "<tool_call>" in turn.text:
        _untag(conversation, turn)
    conversation.turns.append(turn)
    conversation.roles.append(turn.role)


def _untag(conversation: Conversation, turn: Turn) -> None:
    """Hermes writes calls into the reply. Tags around anything else are text."""
    parts = _TAGGED_CALL.split(turn.text)
    with suppress(RowError):
        calls = [tags.parse_call(part) for part in parts[1::2]]
        if calls and all(conversation.tool(call.name) for call in calls):
            turn.calls, turn.text = calls, "".join(parts[::2]).strip()
            conversation.repairs.add("tagged-calls")


def open_calls(conversation: Conversation) -> list[Call]:
    """The calls of the last turn that have no result yet."""
    calls = conversation.turns[-1].calls if conversation.turns else []
    return [call for call in calls if call.result is None]


def add_result(conversation: Conversation, output: str, id: Any = None, name: Any = None) -> None:
    """Give a result to the open call with this id or name, or else to the first."""
    if "tagged-calls" in conversation.repairs and (first := _TAGGED_RESULT.match(output)):
        add_result(conversation, first[1].strip(), id, name)
        if rest := output[first.end() :]:
            add_result(conversation, rest)
        return
    waiting = open_calls(conversation)
    if id is not None and any(call.id is not None for call in waiting):
        waiting = [call for call in waiting if str(call.id) == str(id)]
    elif name:
        waiting = [call for call in waiting if call.name == name]
    if not waiting:
        raise RowError(
            "unmatched-result",
            f"The result {clip(output)} answers no open call of the turn before it. "
            "Check its id and its place.",
        )
    waiting[0].result = output
    conversation.roles.append("tool")


def unknown_role(role: Any, known: str) -> RowError:
    """The error for a role that the shape does not have."""
    return RowError("role-order", f"The role {clip(role)} is unknown. Use {known}.")
