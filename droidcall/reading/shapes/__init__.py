"""The table of shapes. A new shape is one `Shape`, and one line in `SHAPES`."""

import re
from copy import deepcopy
from functools import cache
from typing import Any

from droidcall.core.conversation import Conversation, Turn
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, is_empty, loads, one_of
from droidcall.core.plugins import SHAPES_GROUP, as_json, blaming, load_plugins
from droidcall.reading.files import columns
from droidcall.reading.files.sheets import MORE
from droidcall.reading.shapes import (
    benchmarks,
    chat,
    dialogues,
    flat,
    functiongemma,
    gemini,
    labelled,
    logs,
    own,
    rectified,
    responses,
    sheet,
)
from droidcall.reading.shapes.mapped import renamed_row
from droidcall.reading.shapes.shape import Shape, Tools
from droidcall.reading.shapes.stated import (
    REASONS,
    own_reasoning,
    refuse_unfinished,
    state_kind,
    state_now,
    state_reasoning,
)
from droidcall.reading.shapes.transcript import ROW, SYSTEM_COLUMNS, as_objects, with_roles

# A row has the first shape that it fits, so the narrower of two stands first.
SHAPES: dict[str, Shape] = {
    "sheet": sheet.SHAPE,
    "rectified": rectified.SHAPE,
    "langchain": dialogues.LANGCHAIN,
    "prompted": own.PROMPTED,
    "app": own.APP,
    "compact": own.COMPACT,
    "chat": chat.SHAPE,
    "when2call": benchmarks.WHEN2CALL,
    "functionchat": benchmarks.FUNCTIONCHAT,
    "answers": labelled.ANSWERS,
    "seal": benchmarks.SEAL,
    "sharegpt": dialogues.SHAREGPT,
    "gemini": gemini.SHAPE,
    "completion": dialogues.COMPLETION,
    "functiongemma": functiongemma.SHAPE,
    "glaive": dialogues.GLAIVE,
    "responses": responses.SHAPE,
    "people": labelled.PEOPLE,
    "flat": flat.SHAPE,
}
RAW_KEYS = ROW.using("record")
_MEDIA = ("images", "image", "videos", "video", "audios", "audio")
_VERDICTS = ("label", "kto_tag")
_KEYS_OF_OTHER_DATA = frozenset([*_MEDIA, *_VERDICTS, "chosen"])
_MAY_HOLD_MESSAGES = frozenset([*flat.COLUMNS["request"], *flat.COLUMNS["reply"]])
# [{"role": "user", "content", also where the rest is broken
_STARTS_AS_MESSAGES = re.compile(
    r"""\s*\[\s*\{\s*(["'])(?:role|from)\1\s*:.*\1(?:content|value)\1""", re.DOTALL
)
# A dialogue as a template renders it, or as lines of "User:" and "Assistant:"
_RENDERED = re.compile(
    r"\s*(?:<bos>|<s>|<\|begin_of_text\|>)?"
    r"(?:<\|(?:im_start|start_header_id|user|system)\|>|\[INST\])"
    r"|\s*(?i:(?:system|user|human):.*\n\s*(?:assistant|ai):)",
    re.DOTALL,
)


def unwrap_raw(row: Any) -> Any:
    """The source's row within a row of the raw config; any other row as it is."""
    if isinstance(row, dict) and isinstance(row.get("record"), str):
        return loads(row["record"]) if row.keys().isdisjoint(("messages", MORE)) else row
    return row


def read_shape(row: Any, catalog: Tools | None = None) -> Conversation:
    """Read a row. Its calls are not yet repaired. Only shapes without tools need the `catalog`."""
    if not isinstance(row, dict):
        raise RowError("unknown-shape", f"The row is {clip(row)}. Write one JSON object a row.")
    if sheet.matches(row):  # none of the checks below apply: any key may be a parameter's name
        return sheet.read(row, catalog or {})
    if not _KEYS_OF_OTHER_DATA.isdisjoint(row):
        _refuse_media_and_preferences(row)
    if not row.keys().isdisjoint(REASONS):
        refuse_unfinished(row, has_status=False)  # a row's own `status` may mean anything
    row, left_out = logs.joined(row) if logs.matches(row) else (row, None)
    conversation = _read(row, catalog or {})
    conversation.left_out.update(left_out or ())
    return conversation


def _state_now_and_kind(conversation: Conversation, row: Object) -> None:
    if now := row.get("now") or conversation.now:
        state_now(conversation, now)
    has_read_kind = conversation.shape in ("droidcall", "xlam")
    if row.get("kind") and conversation.turns and not has_read_kind:
        state_kind(conversation, _worded_reply(conversation), {"kind": row["kind"]})


def _worded_reply(conversation: Conversation) -> Turn:
    """The turn that a row's `kind` is about: its one reply in words, or else its last turn."""
    worded = [turn for turn in conversation.turns if turn.role == "assistant" and not turn.calls]
    return worded[0] if len(worded) == 1 else conversation.turns[-1]


def _refuse_media_and_preferences(row: Object) -> None:
    for key in _MEDIA:
        if row.get(key):
            raise RowError("unsupported-content", f"The row has `{key}`. Keep only rows of text.")
    for key in _VERDICTS:
        if str(row.get(key)).lower() in ("false", "0", "0.0"):
            message = f"`{key}` is false, so the reply must not be learned. Leave the row out."
            raise RowError("preference-row", message)
    if row.get("chosen"):
        message = "The row has `chosen` and `rejected` replies. Make `chosen` its last message."
        raise RowError("preference-row", message)


@cache
def outside_shapes() -> dict[str, Shape]:
    """The shapes of other packages. They see only the rows that fit none of ours."""
    return load_plugins(SHAPES_GROUP, Shape, SHAPES)


def _in_usual_form(row: Object) -> Object:
    """The row with its stored messages parsed, and its system text under `system`."""
    row = dict(row)
    if row.get("messages") is not None:
        row["messages"] = rectified.from_stock_roles(as_objects(row["messages"], "messages"))
    for key in sorted(row.keys() & _MAY_HOLD_MESSAGES):
        if not isinstance(row[key], str):
            continue
        if messages := columns.messages_in(row[key]):
            row[key] = with_roles(messages)
        elif _STARTS_AS_MESSAGES.match(row[key]):
            raise RowError("invalid-json", f"`{key}` starts as messages, but is no JSON. Mend it.")
    # Gemini's system text is an object, which its own shape reads.
    names = [key for key in SYSTEM_COLUMNS if key in row and not isinstance(row[key], dict)]
    if names and names != ["system"]:
        row["system"] = one_of({key: row.pop(key) for key in names}, names, "--map system")
    return row


def _refuse_rendered(row: Object) -> None:
    for key in flat.COLUMNS["request"]:
        if isinstance(row.get(key), str) and _RENDERED.match(row[key]):
            message = f"`{key}` may be a whole dialogue in one text. Write it as `messages`."
            raise RowError("malformed-row", message)


def _read(row: Object, catalog: Tools, may_be_outside: bool = True) -> Conversation:
    conversation = _read_if_known(row, catalog, may_be_outside)
    if conversation is None:
        raise _unread(row)
    return conversation


def _read_if_known(row: Object, catalog: Tools, may_be_outside: bool) -> Conversation | None:
    given, row = row, _in_usual_form(row)
    for shape in SHAPES.values():
        if not shape.fits(row):
            continue
        if shape in (flat.SHAPE, labelled.ANSWERS, responses.SHAPE):
            _refuse_rendered(row)
        reasoning = own_reasoning(row)
        rest = {key: row[key] for key in row if key not in reasoning} if reasoning else row
        read = shape.read(rest, catalog)
        if not isinstance(read, Conversation):  # the row's keys in another shape
            return _read(shape.rest(row) | read, catalog)
        state_reasoning(read, reasoning)
        _state_now_and_kind(read, row)
        return read
    if not may_be_outside:
        return None
    for name, shape in outside_shapes().items():
        with blaming(name):
            if not shape.fits(given):
                continue
            translated = shape.rest(given) | as_json(shape.read(deepcopy(given), catalog))
        return _read(translated, catalog, may_be_outside=False)
    return None


def suggest_map(row: Object) -> str:
    """A row's columns, and a `--map` that has been tried on it."""

    def would_read(likely: columns.ColumnMap) -> bool:
        try:
            conversation = _read_if_known(renamed_row(row, likely), {}, may_be_outside=False)
        except RowError:
            return False
        return conversation is not None and conversation.roles[-1:] not in ([], ["user"])

    return columns.suggest_map(row, would_read)


def _unread(row: Object) -> RowError:
    """The error for a row that fits no shape."""
    filled = {key for key, value in row.items() if not is_empty(value)} - ROW.harmless - ROW.used
    asking = filled & {"question", "query"}
    tools = filled & {"function", "functions", "tools"}
    if asking and tools and filled == asking | tools:
        return RowError(
            "no-answer", "The row has a question and tools, but no answer. Add `answers`."
        )
    labels = row.keys() & {
        *flat.COLUMNS["calls"],
        *flat.COLUMNS["function"],
        *flat.COLUMNS["reply"],
    }
    if labels and filled.isdisjoint(labels) and not filled.isdisjoint(flat.COLUMNS["request"]):
        return RowError("no-answer", "The row's calls and reply are empty. Fill one in.")
    shapes = (SHAPES | outside_shapes()).values()
    key_sets = dict.fromkeys(
        tuple(shape.keys) for shape in shapes if shape.keys and MORE not in shape.keys
    )
    known = "; ".join(" and ".join(f"`{key}`" for key in keys) for keys in key_sets)
    message = f"The row has the keys of no shape ({known}). {suggest_map(row)}"
    return RowError("unknown-shape", message)
