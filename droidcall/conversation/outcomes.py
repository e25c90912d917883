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
_NO_ERROR = r"\s*(?i:none|null|nil|false|0|ok|success|n/a|no(?:[ _]errors?)?)\W*"
_LABEL = rf"(?:(?i:error)|[\w.]+(?:Error|Exception)):(?!{_NO_ERROR}$)"
_LABELLED = re.compile(rf"\s*(?:{_LABEL}|Traceback \()")


@lru_cache(maxsize=256)
def has_failed(result: str) -> bool | None:
    """None where the result does not say, or says both.

    >>> [has_failed(each) for each in ('{"ok": false}', '{"isError": false}', "Card declined")]
    [True, False, None]
    """
    signs = {True} if _LABELLED.match(result) else set(_signs(try_loads(result)))
    return True if signs - {None} == {True} else False if signs == {False} else None


def _signs(value: Any) -> Iterator[bool | None]:
    """None for a state that we don't know, which casts doubt on a success around it."""
    if not isinstance(value, dict):
        return
    for key, item in value.items():
        if key in ("isError", "is_error", "ok", "success") and isinstance(item, bool):
            yield item if key in ("isError", "is_error") else not item
        elif key in ("status", "state") and isinstance(item, str):
            yield _STATUSES.get(item.lower())
        elif key in ("error", "errors") and item and type(item) not in (int, float):
            # A number may be a count or a measurement, and a word may deny the error.
            yield None if re.fullmatch(_NO_ERROR, str(item)) else True
        elif key in _WRAPPERS:
            yield from {True} if isinstance(item, str) and _LABELLED.match(item) else _signs(item)
