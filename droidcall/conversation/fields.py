"""The fields of a JSON object, which may be padded, nested or go by several names."""

from collections.abc import Sequence
from typing import Any

from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object


def is_empty(value: Any) -> bool:
    """Whether nothing is lost with a value. False and 0 say something."""
    return value is None or (not value and isinstance(value, str | list | dict))


def one_of(item: Object, keys: Sequence[str], flag: str = "") -> Any:
    """The value of whichever of these synonyms is given. Two that differ set the row aside."""
    if item.keys().isdisjoint(keys):
        return None
    found = [key for key in keys if key in item and not is_empty(item[key])]
    if len(found) > 1 and any(item[key] != item[found[0]] for key in found):
        names = " and ".join(f"`{key}`" for key in found)
        choice = f", or choose as in {flag}={found[-1]}" if flag else ""
        message = f"{names} differ, and each could be meant. Keep one{choice}."
        raise RowError("unknown-key", message)
    return item[found[0]] if found else None


def flattened(item: Any) -> Any:
    """A tool or a call with the keys under its `function` moved up beside the others."""
    inner = item.get("function") if isinstance(item, dict) else None
    if not isinstance(inner, dict):
        return item
    outer = {key: value for key, value in item.items() if key != "function" and value is not None}
    for key in outer.keys() & inner.keys() - {"type"}:
        one_of({key: outer[key], f"function.{key}": inner[key]}, (key, f"function.{key}"))
    filled = {key: value for key, value in inner.items() if not is_empty(value) or key not in outer}
    return outer | filled
