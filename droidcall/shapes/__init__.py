"""One reader for each shape of row. The shape is told from the row itself."""

from collections.abc import Mapping
from typing import Any

from droidcall.conversation.model import Conversation, Tool
from droidcall.conversation.problems import clip
from droidcall.shapes import (
    answers,
    chat,
    compact,
    flat,
    functiongemma,
    gemini,
    glaive,
    langchain,
    logs,
    prompted,
    rectified,
    responses,
    sharegpt,
    sheet,
)
from droidcall.shapes.transcript import ROW, as_objects
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object, loads

RAW_KEYS = ROW.using("record")
_MEDIA = ("images", "image", "videos", "video", "audios", "audio")
_VERDICTS = ("label", "kto_tag")
_TELLING = frozenset([*_MEDIA, *_VERDICTS, "chosen"])


def unwrap_raw(row: Any) -> Any:
    """The source's row within a row of the raw config; any other row as it is."""
    if isinstance(row, dict) and isinstance(row.get("record"), str) and "messages" not in row:
        return loads(row["record"])
    return row


def read_shape(row: Any, catalog: Mapping[str, Tool] | None = None) -> Conversation:
    """Read a row. Its calls are not yet repaired. Only sheets and `compact` need the `catalog`."""
    if not isinstance(row, dict):
        raise RowError("unknown-shape", f"The row is {clip(row)}. Write one JSON object a row.")
    if sheet.matches(row):
        return sheet.read(row, catalog or {})
    if not _TELLING.isdisjoint(row):
        _refuse_other_kinds(row)
    if not logs.matches(row):
        return _read(row, catalog or {})
    whole, left_out = logs.joined(row)
    conversation = _read(whole, {})
    conversation.left_out |= left_out
    return conversation


def _refuse_other_kinds(row: Object) -> None:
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


def _read(row: Object, catalog: Mapping[str, Tool]) -> Conversation:
    if row.get("messages") is not None:
        return _read_messages(row, as_objects(row["messages"], "messages"), catalog)
    if row.get("query") is not None and row.get("answers") is not None:
        return answers.read(row)
    if row.get("conversations") is not None:
        return sharegpt.read(row)
    if row.get("contents") is not None:
        return gemini.read(row)
    if isinstance(row.get("prompt"), list) and isinstance(row.get("completion"), list):
        rest = {key: value for key, value in row.items() if key not in ("prompt", "completion")}
        return _read_messages(
            rest, as_objects(row["prompt"] + row["completion"], "prompt"), catalog
        )
    for shape in (functiongemma, glaive, responses, flat):
        if shape.matches(row):
            conversation: Conversation = shape.read(row)
            return conversation
    if row.keys() & {"question", "query"} and row.keys() & {"function", "functions", "tools"}:
        raise RowError(
            "no-answer", "The row has a question and tools, but no answer. Add `answers`."
        )
    raise RowError(
        "unknown-shape",
        f"The keys {clip(sorted(row))} match no shape. A row needs `messages`, `conversations`, "
        "or `query` and `answers`.",
    )


def _read_messages(
    row: Object, messages: list[Object], catalog: Mapping[str, Tool]
) -> Conversation:
    messages = rectified.from_stock_roles(messages)
    if rectified.matches(messages):
        return rectified.read(row, messages)
    if langchain.matches(messages):
        return langchain.read(row, messages)
    if prompted.matches(row, messages):
        return prompted.read(row, messages)
    if compact.matches(row, messages):
        return compact.read(row, messages, catalog)
    return chat.read(row, messages)
