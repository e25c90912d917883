"""Which parameters hold times, and what a well-formed time is."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from droidcall.conversation.typenames import without_null

_TIME = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?",
    re.ASCII,
)
FORMS = {"date-time": "YYYY-MM-DDTHH:MM:SS", "date": "YYYY-MM-DD", "time": "HH:MM:SS"}
_FULL_LENGTH = len("YYYY-MM-DDTHH:MM:SS")
_PLAUSIBLE_YEARS = range(1990, 2100)
_DATE_IN_DIGITS = re.compile(r"20\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d")  # 2026030514 is no epoch
_ISO_8601 = re.compile(r"ISO[ -]?8601", re.IGNORECASE)
_OTHER_FORMS = re.compile(r"duration|year|country|currency|YYYY-MM-DD(?!T)", re.IGNORECASE)


def time_rule(schema: dict[str, Any]) -> str | None:
    """One of `FORMS`, `spelled` (YYYY-MM-DDTHH:MM:SS), `iso` (any ISO 8601 time), or None."""
    schema = schema if "type" in schema else without_null(schema)
    declared = schema.get("type")
    if declared != "string" and not (isinstance(declared, list) and "string" in declared):
        return None
    description = str(schema.get("description", ""))
    if str(schema.get("format")) in FORMS:
        return str(schema["format"])
    if "YYYY-MM-DDTHH:MM:SS" in description.upper():
        return "spelled"
    if _ISO_8601.search(description) and not _OTHER_FORMS.search(description):
        return "iso"
    return None


@lru_cache(maxsize=256)  # a time is checked, and soon after put into words
def parse_time(text: str) -> datetime | None:
    """The wall-clock time of an ISO 8601 date or time, or None."""
    match = _TIME.fullmatch(text)
    if not match:
        return None
    year, month, day, hour, minute, second = map(int, match.groups("0"))
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None


def is_well_formed(text: str, rule: str) -> bool:
    """Whether a text is a time in the form that a `time_rule` asks for."""
    if rule == "time":
        return parse_time(f"2000-01-01T{text}") is not None
    if rule == "date":
        return len(text) == len(FORMS[rule]) and parse_time(text) is not None
    if " " in text or parse_time(text) is None:
        return False
    return rule == "iso" or (len(text) >= _FULL_LENGTH and text[16] == ":")


def restore_time(value: Any) -> Any:
    """Undo what `to_json` and `str()` do to a time. Anything else comes back as it is.

    >>> restore_time(1749218400000), restore_time("2025-06-06 14:00:00")
    ('2025-06-06T14:00:00', '2025-06-06T14:00:00')
    """
    if isinstance(value, str):
        return value.replace(" ", "T") if value[10:11] == " " and parse_time(value) else value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if _DATE_IN_DIGITS.fullmatch(str(value)):
        return value
    try:
        when = datetime(1970, 1, 1) + timedelta(seconds=value if value < 1e11 else value / 1000)
    except OverflowError:
        return value
    return when.isoformat() if when.year in _PLAUSIBLE_YEARS else value
