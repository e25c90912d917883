"""What a row of any shape may state beside its turns: its present, kind, reasoning and ending."""

import re
from typing import Any

from droidcall.core.conversation import ANSWER, ASK, CALL, DECLINE, Conversation, Turn
from droidcall.core.english.present import current_time, state_time
from droidcall.core.errors import Problem, RowError, clip
from droidcall.core.jsontext import Object, is_empty, one_of
from droidcall.core.times import restore_time
from droidcall.reading.shapes.cells import read_time
from droidcall.reading.shapes.transcript import (
    REASONING_COLUMNS,
    ROW,
    as_list,
    as_objects,
    read_calls,
)

# Why a reply ended. Only the first that is there counts: vLLM has the stop string in `stop_reason`.
REASONS = "finish_reason finishReason stop_reason stopReason done_reason completionReason".split()
# A service may add ways to fail at any time, so these are the ways to end well.
_NORMAL = frozenset(
    """stop stop_sequence end_turn eos eos_token tool_call tool_calls tool_use function_call
    complete completed finish finished finished_successfully done ok success succeeded""".split()
)
_ON_THE_SERVER = (
    "previous_response_id previous_interaction_id conversation cached_content cachedContent".split()
)


def own_reasoning(row: Object) -> Object:
    """The row's columns of reasoning. A single word there, such as "on", is only a setting."""
    if row.keys().isdisjoint(REASONING_COLUMNS):
        return {}
    texts = {key: row[key] for key in REASONING_COLUMNS if isinstance(row.get(key), str)}
    return {key: text for key, text in texts.items() if not re.fullmatch(r"(?a)\s*\w*\s*", text)}


def state_reasoning(conversation: Conversation, columns: Object) -> None:
    """Give a row's reasoning to its one turn of calls, or else its one reply, if that has none."""
    if not columns:
        return
    replies = [turn for turn in conversation.turns if turn.role == "assistant"]
    turns = [turn for turn in replies if turn.calls] or replies
    text = one_of(columns, REASONING_COLUMNS)
    if len(turns) == 1 and turns[0].reasoning in ("", text):
        turns[0].reasoning = text
    else:
        ROW.account(columns, conversation)


def state_kind(conversation: Conversation, turn: Turn, item: Object) -> None:
    """Give a reply the `kind`, in any case, and the `asks` that its row or its message states."""
    turn.asks = tuple(map(str, as_list(item.get("asks") or [], "asks"))) or turn.asks
    kind = None if is_empty(item.get("kind")) else str(item["kind"]).strip().lower()
    if turn.asks:
        turn.stated_kind = ASK
    elif kind in (ASK, DECLINE, ANSWER) and turn.role == "assistant" and not turn.calls:
        turn.stated_kind = kind
    elif kind is not None and (kind != CALL or turn.role != "assistant"):
        conversation.left_out.add("kind")


def state_labels(conversation: Conversation, turn: Turn, item: Object) -> None:
    """Give a reply the calls `as_said`, and the other values to `accept`, where they are stated."""
    if item.get("as_said"):
        turn.as_said = read_calls(conversation, as_list(item["as_said"], "as_said"))
    if item.get("accept") is not None:
        turn.accept = read_accept(item["accept"])


def read_before(value: Any) -> tuple[str, ...]:
    """What the user said in earlier turns."""
    texts = as_list(value or [], "before")
    if not all(isinstance(text, str) and text.strip() for text in texts):
        raise RowError("malformed-row", f"`before` is {clip(value)}. List the earlier turns.")
    return tuple(texts)


def read_accept(value: Any) -> Object:
    """A list of other right values for each argument that has any."""
    (accept,) = as_objects([value], "accept")
    return {name: as_list(others, f"accept.{name}") for name, others in accept.items() if others}


def state_now(conversation: Conversation, now: Any) -> None:
    """Keep a row's `now`. A model sees only the system text, so that is made to state it too."""
    when, has_clock = read_time(str(restore_time(now)).strip(), "now")
    conversation.now = when.isoformat() if has_clock else when.date().isoformat()
    stated = current_time(conversation.system)
    if stated and stated.date() == when.date():
        return
    if stated:
        message = f"`now` is {when.date()}, and the system text says {stated.date()}. Mend one."
        conversation.notes.append(Problem("two-presents", message))
    conversation.added_system = ("\n" if conversation.system else "") + state_time(when, has_clock)
    conversation.system += conversation.added_system
    conversation.repairs.add("now")


def refuse_unfinished(item: Object, has_status: bool = True) -> None:
    """Raise RowError if a row, message or response says that the reply did not end normally."""
    keys = [key for key in REASONS if not is_empty(item.get(key))][:1]
    if has_status:
        keys.append("status")
    for key in keys:
        ending = item.get(key)
        # An enum may be saved as FinishReason.STOP, or as Gemini's number for it.
        word = re.sub(r"^\w+\.", "", str(ending)).lower()
        normal_number = "200" if key == "status" else "1"
        if not (is_empty(ending) or word in _NORMAL or word == normal_number):
            raise _unfinished(key, ending)
    if not has_status:
        return
    for key in ("error", "incomplete_details"):
        if item.get(key):
            raise _unfinished(key, item[key])
    if item.get("done") is False:
        raise _unfinished("done", False)


def _unfinished(key: str, value: object) -> RowError:
    message = f"`{key}` is {clip(value)}, which is no normal ending, so the reply may not be whole."
    return RowError("no-answer", message)


def refuse_partial(item: Object) -> None:
    """Raise RowError if a request or a response points at turns that only the service has."""
    stored_prompt = ["prompt"] if isinstance(item.get("prompt"), dict) else []
    for key in [*_ON_THE_SERVER, *stored_prompt]:
        if item.get(key):
            message = f"By `{key}`, earlier turns may be only on the server. Log them, and drop it."
            raise RowError("malformed-row", message)
