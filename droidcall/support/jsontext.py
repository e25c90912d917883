"""JSON in and out. msgspec is used for its speed, and because it keeps integers of any size."""

import hashlib
import re
from typing import Any

import msgspec

from droidcall.support.errors import RowError
from droidcall.support.limits import MAX_DEPTH

Object = dict[str, Any]

encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder().decode
_NOT_A_NUMBER = re.compile(rb'(?:":|[\[,])\s*(NaN|-?Infinity)\s*[,}\]]')


def loads(text: str | bytes) -> Any:
    """Parse JSON. Invalid or too deeply nested text raises RowError."""
    try:
        data = text.encode() if isinstance(text, str) else text
        value = _decode(data)
    except (msgspec.DecodeError, UnicodeError) as error:
        if isinstance(error, msgspec.DecodeError) and (word := _NOT_A_NUMBER.search(data)):
            message = f"JSON has no {word[1].decode()}. Write a number, or null."
            raise RowError("invalid-json", message) from None
        raise RowError("invalid-json", f"Not valid JSON ({error}). Mend the text.") from None
    except RecursionError:
        raise too_deep() from None
    if data.count(b"{") + data.count(b"[") > MAX_DEPTH and is_too_deep(value):
        raise too_deep()
    return value


def try_loads(text: str) -> Any:
    """The value that `text` encodes, or None."""
    try:
        return loads(text)
    except RowError:
        return None


def dumps(value: Any, indent: int = 0) -> str:
    """JSON as models usually see it: `{"a": [1, 2]}`, with non-ASCII text unescaped."""
    return msgspec.json.format(encode(value), indent=indent).decode()


def compact(value: Any) -> str:
    """JSON without white space."""
    return encode(value).decode()


def escape_tags(json_text: str) -> str:
    """The same JSON without a "<", so that no value can open or close a tag around it."""
    return json_text.replace("<", "\\u003c")


def digest(value: Any) -> bytes:
    """A hash of a JSON value that does not depend on its key order."""
    return hashlib.sha256(_encode_sorted(value)).digest()


def too_deep() -> RowError:
    """The error for a value that is nested past the limit."""
    return RowError("too-deep", f"Nested more than {MAX_DEPTH} levels deep. Flatten the value.")


def is_too_deep(value: Any) -> bool:
    """Whether a value is nested past the limit."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        members = (item.values() if isinstance(item, dict) else item for item in containers)
        level = [child for each in members for child in each]
    return True
