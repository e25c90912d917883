"""Finds tools' results wherever a shape puts them, and pairs each with its call."""

import re
from typing import Any

from droidcall.core.conversation import Call, Conversation
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, dumps, try_loads
from droidcall.core.syntax import gemma
from droidcall.reading.catalogs.tools import without_nulls

# <tool_response>…</tool_response> and its like, or Mistral's [TOOL_RESULTS]…[/TOOL_RESULTS]
_TAGGED = re.compile(
    r"\s*(?:<(tool_response|tool_result|tool_output|function_response|function_results?)>(.*?)</\1>"
    r"|\[TOOL_RESULTS\](.*?)\[/TOOL_RESULTS\])\s*",
    re.DOTALL | re.IGNORECASE,
)
# "Observation:" or "Tool result:"
_LABELLED = re.compile(
    r"(?i)\s*(?:observation|(?:function|tool)[ _](?:response|result|output))s?:\s*"
)
_NAME_KEYS = ("name", "tool_name")
_ID_KEYS = ("tool_call_id", "call_id", "id")
_PAYLOAD_KEYS = {"response", "results", "result", "content", "output", "tool_result"}


def open_calls(conversation: Conversation) -> list[Call]:
    """The calls of the last turn that have no result yet."""
    calls = conversation.turns[-1].calls if conversation.turns else []
    return [call for call in calls if call.result is None]


def as_output(value: Any) -> str:
    """A result as text. It may be any JSON value."""
    return value if isinstance(value, str) else dumps(value)


def add_result(conversation: Conversation, output: str, id: Any = None, name: Any = None) -> None:
    """Give a result to the open call with this id or name, or else to the first."""
    _join_parallel_turns(conversation)
    waiting = open_calls(conversation)
    if id is not None and any(call.id is not None for call in waiting):
        waiting = [call for call in waiting if str(call.id) == str(id)]
    elif name:
        waiting = [call for call in waiting if call.name == name]
    if not waiting:
        cause = "answers no open call of the turn before it. Check its id and place"
        raise _unmatched(output, cause)
    waiting[0].result = output
    conversation.roles.append("tool")


def add_results(
    conversation: Conversation,
    values: list[Any],
    id: Any = None,
    name: Any = None,
    is_last: bool = True,
    is_shared: bool = False,
) -> None:
    """Add what one message holds: a result, or those of several calls.

    `values` are the message's parts. `is_last` tells that no other result message follows.
    With `is_shared`, the role answers a whole turn, so a single text is every call's result.
    """
    _join_parallel_turns(conversation)
    waiting = open_calls(conversation)
    is_for_all = len(waiting) > 1 and is_last and id is None
    if len(values) != 1 and not (is_for_all and len(values) == len(waiting)):
        values = ["\n".join(map(as_output, values))]
    if len(values) == 1:
        value = values[0]
        parsed = try_loads(value) if isinstance(value, str) else value
        may_be_tagged = "tagged-calls" in conversation.repairs or is_for_all
        if isinstance(value, str) and (inner := _untagged(value, may_be_tagged)):
            for result in inner:
                add_results(conversation, [result], is_last=is_last and len(inner) == 1)
            return
        listed = parsed if isinstance(parsed, list) else []
        if listed and all(_is_envelope(item, waiting) for item in listed):
            for envelope in parsed:
                (payload,) = without_nulls(envelope).keys() & _PAYLOAD_KEYS
                add_result(conversation, as_output(envelope[payload]), *_address(envelope))
            return
        if is_for_all and isinstance(parsed, list) and len(parsed) == len(waiting):
            values = parsed
        elif is_for_all and isinstance(value, str) and not name:
            copies = len(waiting) if is_shared and not _is_envelope(parsed, waiting) else 1
            values = _by_line(value, len(waiting)) or [value] * copies
    for value in values:
        parsed = try_loads(value) if isinstance(value, str) else value
        call_id, call_name = _address(parsed) if _is_envelope(parsed, waiting) else (None, None)
        if len(values) == 1:  # the message's own id and name come first
            call_id = call_id if id is None else id
            call_name = name or call_name
        add_result(conversation, as_output(value), call_id, call_name)


def add_results_in_request(conversation: Conversation, text: str) -> str:
    """Add the results that start a user's turn, as many templates write them. Return the rest."""
    values, rest = _tagged(text)
    if not open_calls(conversation):
        if values and not rest:
            raise _unmatched(text, "follows no call. Check its place")
        return text
    if values:
        for value in values:
            add_results(conversation, [value], is_last=len(values) == 1)
        return rest
    if text.lstrip().startswith(gemma.START_RESPONSE):
        add_gemma_results(conversation, text)
        return text.rpartition("<end_function_response>")[2].strip()
    if label := _LABELLED.match(text):
        add_results(conversation, [text[label.end() :]])
        return ""
    if isinstance(try_loads(text), dict | list) or _TAGGED.search(text):
        raise _unmatched(text, "may be a result or a request. Give a result the role `tool`")
    return text


def add_gemma_results(conversation: Conversation, text: str) -> None:
    """Add the results that a text holds in FunctionGemma's syntax."""
    for name, value in gemma.parse_blocks("response", text):
        is_text = set(value) == {"value"} and isinstance(value["value"], str)
        add_result(conversation, value["value"] if is_text else dumps(value), name=name)


def check_pairing(conversation: Conversation) -> None:
    """Raise RowError if parallel calls without ids lack a result: any of them could be the one."""
    if "parallel-calls" in conversation.repairs:
        for turn in conversation.turns:
            if len({call.result is None for call in turn.calls if call.id is None}) > 1:
                message = "Calls in several messages have fewer results. Give each its result."
                raise RowError("unmatched-result", message)


def _join_parallel_turns(conversation: Conversation) -> None:
    """Toucan and OpenAI's Responses give each parallel call a message of its own."""
    turns = conversation.turns
    while conversation.roles[-2:] == ["assistant"] * 2 and turns[-2].calls:
        if turns[-2].weight != turns[-1].weight:
            return
        last = turns.pop()
        conversation.roles.pop()
        turns[-1].calls += last.calls
        turns[-1].text = "\n\n".join(filter(None, [turns[-1].text, last.text]))
        turns[-1].reasoning = "\n\n".join(filter(None, [turns[-1].reasoning, last.reasoning]))
        conversation.repairs.add("parallel-calls")


def _tagged(text: str) -> tuple[list[str], str]:
    """The results in the tags that start a text, and the text after them."""
    values, position = [], 0
    while tag := _TAGGED.match(text, position):
        values.append((tag[2] or tag[3] or "").strip())
        position = tag.end()
    return values, text[position:]


def _untagged(text: str, is_expected: bool) -> list[str]:
    """The results in a message of tags. LLaMA-Factory leaves out the first and the last tag."""
    if is_expected and "</tool_response>" in text and not _TAGGED.match(text):
        text = f"<tool_response>{text}</tool_response>"
    values, rest = _tagged(text) if is_expected else ([], "")
    if values and rest:
        raise _unmatched(rest, "stands outside the tags. Move it inside")
    return values


def _by_line(text: str, calls: int) -> list[str]:
    """The lines of a text, if there is one for each call and each is a whole value."""
    lines = [line for line in text.split("\n") if line.strip()]
    are_values = all(
        try_loads(line) is not None or line[0] + line[-1] in ("{}", "[]") for line in lines
    )
    return lines if len(lines) == calls and are_values else []


def _is_envelope(value: Any, waiting: list[Call]) -> bool:
    """Whether a value is just a call's name or id with its result, as `{name, response}` is."""
    if not isinstance(value, dict):
        return False
    rest = without_nulls(value).keys() - {*_NAME_KEYS, *_ID_KEYS}
    id, name = _address(value)
    is_addressed = any(
        call.name == name if name else id is not None and call.id == id for call in waiting
    )
    return is_addressed and len(rest) == 1 and rest <= _PAYLOAD_KEYS


def _address(envelope: Object) -> tuple[Any, Any]:
    """The id and the name of the call that a result is for."""
    id = next(filter(None, map(envelope.get, _ID_KEYS)), None)
    name = next(filter(None, map(envelope.get, _NAME_KEYS)), None)
    return id, name


def _unmatched(output: str, cause: str) -> RowError:
    return RowError("unmatched-result", f"The result {clip(output)} {cause}.")
