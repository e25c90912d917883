"""Put a teacher's reply into a row's blanks, if every part of it can be trusted."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from droidcall.core.conversation import (
    ANSWER,
    ASK,
    DECLINE,
    Call,
    Conversation,
    Tool,
    has_failed,
    strings_in,
)
from droidcall.core.english.present import present_of
from droidcall.core.english.replies import claims_success, kind_of_text
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, dumps, is_empty, try_loads
from droidcall.core.simulation import synthetic_output
from droidcall.core.syntax.jsoncalls import find_json
from droidcall.core.syntax.lookalikes import looks_like_a_call, names_a_tool
from droidcall.core.syntax.marked import MARK
from droidcall.core.syntax.replies import after_reasoning
from droidcall.generation.blanks import RESULT, THOUGHT, Blank, Form, steps_by_turn
from droidcall.generation.claims import invented_addresses, invented_values
from droidcall.validators.arguments import check_call

# <think>, <|im_end|>, [INST], ✿RESULT✿, or a control character. "a < b" is text.
_MARKUP = re.compile(r"<[^\s\d=]|\[/?[A-Z_]{4,}\]|✿|[\x00-\x08\x0b-\x1f\x7f]")
_CODE = re.compile(r"""```|\{\s*["']|\b\w+\(\w+ ?=""")  # a fence, {"name": or f(a=
_KEY = re.compile(r"\b(?:thought|result|answer)_\d|like_this")
_MEMBER = re.compile(r'"(?P<key>\w+)": *(?P<value>.+)')  # "answer_1": It is done.
_FAILURE = re.compile(r"\b(?:failed|unable to|went wrong|could(?:n't| not)|was(?:n't| not) able)\b")


def filled(form: Form, reply: str) -> Conversation:
    """The row with the teacher's words in its blanks. RowError says why they are refused."""
    values = _values_in(reply, form)
    turns = [
        structs.replace(turn, calls=[structs.replace(call) for call in turn.calls])
        for turn in form.conversation.turns
    ]
    conversation = structs.replace(form.conversation, turns=turns)
    for key, blank in form.blanks.items():
        turn = turns[blank.turn]
        if blank.kind == RESULT:
            value = _result(key, values[key], blank, conversation)
            turn.calls[blank.call].result = synthetic_output(value)
        elif blank.kind == THOUGHT:
            turn.reasoning = _prose(key, values[key], blank, conversation)
        else:
            turn.text = _prose(key, values[key], blank, conversation)
    for key, blank in form.blanks.items():
        if blank.kind == THOUGHT:
            _check_thought(key, conversation, blank.turn)
        elif blank.kind == ANSWER:
            _check_answer(key, conversation, blank.turn)
    return conversation


def _values_in(reply: str, form: Form) -> Object:
    """The reply's first object that has every key. Other keys are never read."""
    text = after_reasoning(reply) or ""
    for value in [*(value for _, _, value in find_json(text)), _members_on_lines(text)]:
        if isinstance(value, dict) and value.keys() >= form.blanks.keys():
            return value
    raise RowError("incomplete", f"The reply has no JSON object with {', '.join(form.blanks)}.")


def _members_on_lines(text: str) -> Object | None:
    """A small model leaves out the braces, and often the quotes. Every line must be a member."""
    members = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        match = _MEMBER.fullmatch(line)
        if not match:
            return None
        value = try_loads(match["value"].removesuffix(","))
        if value is None and match["value"].startswith(('"', "{", "[")):
            return None  # it is broken, or cut off
        members[match["key"]] = match["value"] if value is None else value
    return members


def _refuse_filler(key: str, text: str, blank: Blank) -> None:
    if not re.search(r"\w", text) or _KEY.search(text) or blank.task.lower() in text.lower():
        raise RowError("incomplete", f"{key} is empty, or repeats the prompt: {clip(text)}.")


def _refuse_markup(key: str, text: str, conversation: Conversation) -> None:
    parameters = conversation.parameters
    has_call = (
        looks_like_a_call(text, parameters)
        or names_a_tool(text, parameters)
        or any(f"{name}(" in text for name in parameters)
    )
    if has_call or _MARKUP.search(text) or MARK.search(text):
        raise RowError("markup", f"{key} holds a tag, a control token or a call: {clip(text)}.")


def _prose(key: str, value: Any, blank: Blank, conversation: Conversation) -> str:
    if not isinstance(value, str):
        raise RowError("incomplete", f"{key} is {clip(value)}, and no text.")
    _refuse_markup(key, value, conversation)
    if _CODE.search(value):
        raise RowError("markup", f"{key} holds code or JSON: {clip(value)}.")
    _refuse_filler(key, value, blank)
    return value.strip()


def _result(key: str, value: Any, blank: Blank, conversation: Conversation) -> Any:
    takes_text = blank.schema.get("type") == "string"
    if isinstance(value, str) and not takes_text and isinstance(try_loads(value), dict | list):
        value = try_loads(value)
    _refuse_filler(key, "" if is_empty(value) else dumps(value), blank)
    for text in (dumps(value), *strings_in(value)):
        _refuse_markup(key, text, conversation)
    # A value is checked as the one argument of a tool.
    name = conversation.turns[blank.turn].calls[blank.call].name
    tool = Tool(name, "", {"type": "object", "properties": {key: blank.schema}})
    if problems := check_call(Call(name, {key: value}), tool):
        cause = problems[0].message.rpartition(". ")[0]  # without its advice on calls
        raise RowError("wrong-result", f"{cause}.")
    if has_failed(value if isinstance(value, str) else dumps(value)):
        raise RowError("wrong-result", f"{key} reports a failure: {clip(value)}.")
    return value


def _facts(conversation: Conversation, place: int) -> list[Any]:
    """What the user said, and the arguments and results of the calls, before `turns[place]`."""
    facts: list[Any] = [turn.text for turn in conversation.turns[:place] if turn.role == "user"]
    for steps in steps_by_turn(conversation)[:place]:
        for call in (step.call for step in steps):
            facts += [call.arguments, try_loads(call.result or "") or call.result]
    return facts


def _as_text(value: Any) -> str:
    """The keys and values within a JSON value, a line for each."""
    if isinstance(value, dict):
        value = [list(member) for member in value.items()]
    return "\n".join(map(_as_text, value)) if isinstance(value, list) else str(value)


def _lengths(value: Any) -> Iterator[int]:
    """The length of each list within a JSON value."""
    if isinstance(value, list):
        yield len(value)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _lengths(item)


def _check_answer(key: str, conversation: Conversation, place: int) -> None:
    answer, calls = conversation.turns[place].text, conversation.turns[place - 1].calls
    facts = _facts(conversation, place)
    # "Two emails" and "the second one" count the calls, or the items of a list.
    counts = {*range(1, len(calls) + 1), *(length for fact in facts for length in _lengths(fact))}
    if invented := invented_values(answer, _as_text(facts), present_of(conversation), counts):
        cause = f"{key} says {clip(invented[0])}, which no request, call or result gives."
        raise RowError("invented-value", cause)
    failures = {has_failed(call.result or "") for call in calls}
    if True in failures and claims_success(answer):
        raise RowError("wrong-outcome", f"A call failed, and {key} claims success.")
    if failures == {False} and (
        kind_of_text(answer) in (ASK, DECLINE) or _admits_failure(answer, facts)
    ):
        raise RowError("wrong-outcome", f"The calls succeeded, and {key} does not report that.")


def _admits_failure(answer: str, facts: list[Any]) -> bool:
    """Whether an answer tells of a failure in words that it did not copy from the row."""
    known = _as_text(facts).lower()
    return any(words not in known for words in _FAILURE.findall(answer.lower()))


def _check_thought(key: str, conversation: Conversation, place: int) -> None:
    """A thought may work a value out. It may not make up an address, or know a later result."""
    turn, now = conversation.turns[place], present_of(conversation)
    replies = [earlier.text for earlier in conversation.turns[: place + 1]]
    arguments = [call.arguments for call in turn.calls]
    known = _as_text([conversation.system, _facts(conversation, place), replies, arguments])
    with_later = _as_text([known, _facts(conversation, len(conversation.turns))])
    unknown = invented_values(turn.reasoning, known, now, counts=range(1, len(turn.calls) + 2))
    worked_out = invented_values(turn.reasoning, with_later, now)
    foretold = [value for value in unknown if value not in worked_out]
    if invented := invented_addresses(turn.reasoning, known) + foretold:
        cause = f"{key} says {clip(invented[0])}, which nothing before it gives."
        raise RowError("invented-value", cause)
