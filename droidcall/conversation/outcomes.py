"""Whether a call failed, as far as the structure of its result says."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from droidcall.support.jsontext import try_loads

_STATUSES = dict.fromkeys(("error", "fail", "failed", "failure"), True)
_STATUSES |= dict.fromkeys(("ok", "success", "successful", "succeeded"), False)
_WRAPPERS = ("tool_result", "content", "result", "results", "response", "output")
# How programs print an error: a label and a colon, or Python's traceback.
_LABEL = r"(?:(?i:error)|[\w.]+(?:Error|Exception)):(?!\s*(?i:none|null|false|0)\W*$)"
_LABELLED = re.compile(rf"\s*(?:{_LABEL}|Traceback \()")


@lru_cache(maxsize=256)
def has_failed(result: str) -> bool | None:
    """None where the result does not say, or says both.

    >>> [has_failed(each) for each in ('{"ok": false}', '{"isError": false}', "Card declined")]
    [True, False, None]
    """
    signs = {True} if _LABELLED.match(result) else set(_signs(try_loads(result)))
    return signs.pop() if len(signs) == 1 else None


def _signs(value: Any) -> Iterator[bool]:
    if not isinstance(value, dict):
        return
    for key, item in value.items():
        if key in ("isError", "is_error", "ok", "success") and isinstance(item, bool):
            yield item if key in ("isError", "is_error") else not item
        elif key == "status" and str(item).lower() in _STATUSES:
            yield _STATUSES[item.lower()]
        elif key in ("error", "errors") and item and type(item) not in (int, float):
            yield True  # a number may be a count or a measurement
        elif key in _WRAPPERS:
            yield from {True} if isinstance(item, str) and _LABELLED.match(item) else _signs(item)
