"""A label in a column of its own: the reply that follows a request or a dialogue."""

import re
from typing import Any

from droidcall.core.conversation import DECLINE, Conversation
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, one_of
from droidcall.core.syntax import prose
from droidcall.core.syntax.jsoncalls import ARGUMENT_KEYS
from droidcall.reading.files.columns import (
    ARGUMENTS_SYNONYMS,
    calls_in,
    decoded,
    messages_in,
    objects_in,
)
from droidcall.reading.shapes import transcript

COLUMNS = {
    "function": "tool_name function_name function tool".split(),
    "arguments": "tool_arguments function_arguments arguments args parameters tool_args "
    "tool_input".split(),
    "calls": "tool_calls function_calls function_call tool_call calls calling answers".split(),
    "reply": "reply response assistant_content assistant completion output".split(),
}
RESULT_COLUMNS = ("tool_result", "tool_output", "tool_response", "result")
# Such as `gold` or `expected_action`. As text, these may be a task's solution and no reply, so
# they are read only where they hold calls or messages.
LABEL_COLUMN = re.compile(
    r"(?i)answer|solution|(?:expected|gold|golden|target|correct|reference|ideal|desired|next|final"
    r"|ground_?truth|label)(?:_?(?:action|(?:tool_?|function_?)?call|output|response|reply|answer"
    r"|completion|message|turn)s?)?"
)
_NAMES = frozenset(name for names in COLUMNS.values() for name in names)
_NAMING_KEYS = ("responses", "label")  # where Seal-Tools and NESTFUL name a call's results
_VARIABLE = re.compile(r"\$\w+[^$]*\$|\w+")  # $var1.id$ or API_call_0
_CALL_BODY = {"function", *ARGUMENT_KEYS, *ARGUMENTS_SYNONYMS}


def with_references(calls: Any) -> Any:
    """The calls with "#0" for a whole result. A reference can't stand for a part of one.

    >>> with_references([{"api": "f", "responses": ["r"]}, {"api": "g", "args": {"a": "r"}}])
    [{'id': 0, 'name': 'f'}, {'id': 1, 'name': 'g', 'args': {'a': '#0'}}]
    """
    is_calls = isinstance(calls, list) and all(isinstance(call, dict) for call in calls)
    if not (is_calls and any(call.get(key) for call in calls for key in (*_NAMING_KEYS, "api"))):
        return calls
    results: dict[str, str | None] = {}  # a name, and the reference for it if it is a whole result
    read, is_numbered = [], False
    for position, call in enumerate(calls):
        rest = {key: value for key, value in call.items() if key not in _NAMING_KEYS}
        name = {"name": rest.pop("api")} if rest.get("api") and not rest.get("name") else {}
        arguments = {key: _replaced(rest[key], results) for key in ARGUMENT_KEYS if key in rest}
        is_numbered |= any(arguments[key] != rest[key] for key in arguments)
        read.append(name | rest | arguments)
        names = _result_names(call)
        results |= dict.fromkeys(names, f"#{position}" if len(names) == 1 else None)
    return [{"id": id, **call} for id, call in enumerate(read)] if is_numbered else read


def _result_names(call: Object) -> list[str]:
    if isinstance(call.get("label"), str):
        return [f"${call['label'].strip('$')}$"]
    names = call.get("responses") or []
    is_named = isinstance(names, list) and all(re.fullmatch(r"\w+", str(name)) for name in names)
    if not is_named or call.get("label") is not None:
        message = f"A call has {clip(call.get('label', names))} where its results' names would be."
        raise RowError("unknown-key", f"{message} Remove `label` or `responses`.")
    return list(map(str, names))


def _replaced(value: Any, results: dict[str, str | None]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(item, results) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, results) for item in value]
    if not isinstance(value, str):
        return value
    if whole := results.get(value):
        return whole
    if any(re.sub(r"[.\[].*", "$", name) in results for name in _VARIABLE.findall(value)):
        message = (
            f"{clip(value)} uses a part of an earlier result, which a reference can't express."
        )
        raise RowError("malformed-row", f"{message} Write the value, or pass the whole result.")
    return value


def structured(row: Object) -> Object:
    """The columns of a label or a reply that hold messages or calls."""
    labels = {}
    for key, value in row.items():
        # A reply's text may be calls too, and is read by the rules for a reply.
        is_label = (
            not isinstance(value, str) if key in COLUMNS["reply"] else LABEL_COLUMN.fullmatch(key)
        )
        if is_label and (items := _replies_in(value) or calls_in(value)):
            labels[key] = items
    return labels


def _replies_in(value: Any) -> list[Object]:
    """A label's messages. One of OpenAI's Responses may have a `type` in place of its role."""
    items = objects_in(value)
    if items and all(item.get("type") == "message" for item in items):
        return [{"role": "assistant", **_without(item, {"type"})} for item in items]
    return transcript.with_roles(messages_in(value))


def _without(item: Object, keys: Any) -> Object:
    return {key: value for key, value in item.items() if key not in keys}


def read(row: Object, conversation: Conversation) -> tuple[list[Object], Object]:
    """The messages that a row's label stands for, and the row's other columns."""
    labels = structured(row)
    row = _without(row, labels)
    by_role = {role: one_of(row, names, f"--map {role}") for role, names in COLUMNS.items()}
    label = one_of(labels, list(labels), "--map calls")
    if replies := messages_in(label):
        # This raises if another column holds a reply too.
        one_of({"the messages": True, **by_role}, ["the messages", "calls", "function", "reply"])
    else:
        by_role["calls"] = one_of({**by_role, "the label": label}, ["calls", "the label"])
        replies = _replies(by_role, one_of(row, RESULT_COLUMNS))
    if row.get("answers") == [] and replies == [{"role": "assistant", "content": ""}]:
        replies = [{"role": "assistant", "content": transcript.DECLINING_REPLY, "kind": DECLINE}]
        conversation.repairs.add("declines")
    return replies, _without(row, {*_NAMES, *RESULT_COLUMNS})


def _replies(by_role: Object, result: Any) -> list[Object]:
    name, arguments, reply = by_role["function"], by_role["arguments"], by_role["reply"]
    listed = decoded(by_role["calls"])
    calls = {"tool_calls": with_references(listed)} if listed else {}
    if name or arguments not in (None, "{}"):
        calls["function_call"] = {"name": name, "arguments": arguments}
    if result is None:
        return [{"role": "assistant", "content": reply or "", **calls}]
    replies = [{"role": "assistant", **calls}, {"role": "tool", "content": result}]
    return replies + ([{"role": "assistant", "content": reply}] if reply else [])


def beside(columns: Object, conversation: Conversation) -> tuple[list[Object], Object]:
    """The reply that a dialogue's other columns hold, if it awaits one, and the columns left.

    A label that is not read raises RowError, unless it only repeats the dialogue.
    """
    awaits_reply = conversation.roles[-1:] in (["user"], ["tool"])
    labels = structured(columns) | {
        key: columns[key]
        for key in (*COLUMNS["calls"], *COLUMNS["reply"])
        if columns.get(key) and (isinstance(columns[key], str) or objects_in(columns[key]))
    }
    repeated = {key for key in labels if _repeats(labels[key], conversation)}
    if not awaits_reply:
        ends_in_calls = bool(conversation.turns and conversation.turns[-1].calls)
        for key in sorted(labels.keys() - repeated):
            is_turn = calls_in(labels[key]) or _replies_in(labels[key])
            if ends_in_calls or is_turn or key == "reply":
                raise _unread(key, labels[key], "differs from the last reply. Keep one of them")
        conversation.left_out.update(repeated)
        return [], _without(columns, repeated)
    if repeated:
        key = min(repeated)
        raise _unread(key, labels[key], "may be a copy or the next reply. Put a reply in a message")
    # After a result, a name alone or an empty list may only describe the dialogue.
    is_request = conversation.roles[-1] == "user"
    is_named = any(map(columns.get, COLUMNS["function"]))
    if labels or (is_request and (is_named or columns.get("answers") == [])):
        return read(columns, conversation)
    for key, value in columns.items():
        is_worded = isinstance(value, str) and key != "label"  # that one is often a category
        is_call = any(call.keys() & _CALL_BODY for call in calls_in(value))
        is_filled_label = LABEL_COLUMN.fullmatch(key) and value and (is_worded or objects_in(value))
        is_reply = any(first.get("role") == "assistant" for first in _replies_in(value)[:1])
        if is_call or is_filled_label or is_reply:
            flag = "calls" if is_call else "reply"
            raise _unread(key, value, f"may be the reply. Pass --map {flag}={key}, or remove it")
    return [], columns


def _repeats(label: Any, conversation: Conversation) -> bool:
    """Whether a label is the dialogue's last words, its last result, or calls that it has made."""
    replies = [turn for turn in conversation.turns if turn.role == "assistant"]
    if not replies:
        return False
    if messages := _replies_in(label):
        label = messages[-1].get("tool_calls") or messages[-1].get("content")
    calls = calls_in(label)
    if not calls and isinstance(label, str) and replies[-1].calls:
        calls = prose.split_reply(label, conversation.parameters)[1]
    if calls:
        stated = [
            (call.name, call.arguments) for call in transcript.read_calls(Conversation(), calls)
        ]
        made = [[(call.name, call.arguments) for call in turn.calls] for turn in replies]
        return stated in (made[-1], [call for turn in made for call in turn])
    if replies[-1].calls and label in (replies[-1].calls[-1].result, replies[-1].calls[-1].name):
        return True
    return isinstance(label, str) and label.strip() == conversation.turns[-1].text.strip()


def _unread(key: str, value: Any, cause: str) -> RowError:
    return RowError("unknown-key", f"`{key}` is {clip(value)}, which {cause}.")
