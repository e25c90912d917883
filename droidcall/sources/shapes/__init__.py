"""One reader for each shape of row. The shape is told from the row itself."""

from typing import Any

from droidcall.conversation.model import Conversation
from droidcall.conversation.problems import clip
from droidcall.sources.shapes import answers, chat, functiongemma, prompted, rectified, sharegpt
from droidcall.sources.shapes.transcript import as_objects
from droidcall.support.errors import RowError
from droidcall.support.jsontext import loads


def unwrap_raw(row: Any) -> Any:
    """The source's row within a row of the raw config; any other row as it is."""
    if isinstance(row, dict) and isinstance(row.get("record"), str) and "messages" not in row:
        return loads(row["record"])
    return row


def read_shape(row: Any) -> Conversation:
    """Read a row. Its calls are not yet repaired."""
    if not isinstance(row, dict):
        raise RowError("unknown-shape", f"The row is {clip(row)}. Write one JSON object a row.")
    if row.get("messages") is not None:
        return _read_messages(row, as_objects(row["messages"], "messages"))
    if row.get("query") is not None and row.get("answers") is not None:
        return answers.read(row)
    if row.get("conversations") is not None:
        return sharegpt.read(row)
    if functiongemma.matches(row):
        return functiongemma.read(row)
    if isinstance(row.get("prompt"), list) and isinstance(row.get("completion"), list):
        rest = {key: value for key, value in row.items() if key not in ("prompt", "completion")}
        return _read_messages(rest, as_objects(row["prompt"] + row["completion"], "prompt"))
    raise RowError(
        "unknown-shape",
        f"The keys {clip(sorted(row))} match no shape. A row needs `messages`, `conversations`, "
        "or `query` and `answers`.",
    )


def _read_messages(row: dict[str, Any], messages: list[dict[str, Any]]) -> Conversation:
    for message in messages:
        if message.get("role") in rectified.OWN_ROLES:
            return rectified.read(row, messages)
    return (prompted.read if prompted.matches(row, messages) else chat.read)(row, messages)
