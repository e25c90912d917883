"""JSON in and out, and the fields of an object.

msgspec is used for its speed, and because it keeps integers of any size.
"""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from droidcall.core.errors import MAX_DEPTH, RowError

Object = dict[str, Any]

encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder().decode
# What Python's json writes for such a float: {"a": NaN}, [-Infinity]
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
    may_be_deep = len(data) > 2 * MAX_DEPTH and data.count(b"{") + data.count(b"[") > MAX_DEPTH
    if may_be_deep and is_too_deep(value):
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
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True


def is_empty(value: Any) -> bool:
    """Whether a value is null, or an empty string, list or object. False and 0 are not."""
    return value is None or (not value and isinstance(value, str | list | dict))


def one_of(item: Object, keys: Sequence[str], flag: str = "") -> Any:
    """The value under whichever of these synonymous keys is filled, or None.

    Two that differ raise RowError. `flag` names the option by which the user can choose one.
    """
    if item.keys().isdisjoint(keys):
        return None
    filled = [key for key in keys if key in item and not is_empty(item[key])]
    if len(filled) > 1 and any(item[key] != item[filled[0]] for key in filled):
        names = " and ".join(f"`{key}`" for key in filled)
        choice = f", or choose as in {flag}={filled[-1]}" if flag else ""
        message = f"{names} differ, and each could be meant. Keep one{choice}."
        raise RowError("unknown-key", message)
    return item[filled[0]] if filled else None


def flattened(item: Any) -> Any:
    """A tool or a call with the keys under its `function` moved up beside the others.

    >>> flattened({"id": "a", "function": {"name": "dial"}})
    {'id': 'a', 'name': 'dial'}
    """
    inner = item.get("function") if isinstance(item, dict) else None
    if not isinstance(inner, dict):
        return item
    outer = {key: value for key, value in item.items() if key != "function" and value is not None}
    for key in outer.keys() & inner.keys() - {"type"}:
        both = {key: outer[key], f"function.{key}": inner[key]}
        one_of(both, list(both))  # raises if they differ
    filled = {key: value for key, value in inner.items() if not is_empty(value) or key not in outer}
    return outer | filled
