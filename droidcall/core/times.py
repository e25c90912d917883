"""Times: which parameters hold them, ISO 8601, and forms as said, such as "friday 3:00pm"."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from droidcall.core.schemas import without_null

# "2025-07-24", "2025-07-24 15:30", "2025-07-24T15:30:00.5+02:00"
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:([T ](?!24)\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)\.\d+)?"
    r"(?:Z|[+-]\d\d:?\d\d)?)?",
    re.ASCII,
)
FORMS = {"date-time": "YYYY-MM-DDTHH:MM:SS", "date": "YYYY-MM-DD", "time": "HH:MM:SS"}
_FULL_LENGTH = len("YYYY-MM-DDTHH:MM:SS")
_PLAUSIBLE_YEARS = range(1990, 2100)
_DATE_IN_DIGITS = re.compile(r"20\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d")  # 2026030514 is no epoch
_ISO_8601 = re.compile(r"ISO[ -]?8601", re.IGNORECASE)
# A description that names ISO 8601 and one of these means no date with a time.
_OTHER_FORMS = re.compile(r"duration|year|country|currency|YYYY-MM-DD(?!T)", re.IGNORECASE)

SAID_TIMES = Path(__file__).with_name("said_times.json")  # test cases, for clients too
NOT_GIVEN = "?"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}

# "tomorrow", "+3d", "next friday", "the 9", "07-29", "2025-07-29"
_DAY = (
    rf"(?:{'|'.join(NEAR_DAYS)}|\+[0-9]{{1,4}}d|(?:next )?(?:{'|'.join(WEEKDAYS)})"
    r"|the [0-9]{1,2}|(?:[0-9]{4}-)?[0-9]{2}-[0-9]{2})"
)
# "3:30pm", "15:30"
_CLOCK = r"(?:(?:1[0-2]|[1-9]):[0-5][0-9][ap]m|(?:[01]?[0-9]|2[0-3]):[0-5][0-9])"
# "+90m": so many minutes from now
_SOON = r"\+[0-9]{1,5}m"
# "friday 3:30pm", "friday ?", "3:30pm", "+90m"
_DAY_AND_CLOCK = rf"{_DAY} (?:{_CLOCK}|\?)|{_CLOCK}|{_SOON}"
# The forms as said that each `time_rule` allows. These are valid in JSON Schema too.
PATTERNS = {
    "date": _DAY,
    "time": f"{_CLOCK}|{_SOON}",
    "date-time": _DAY_AND_CLOCK,
    "spelled": _DAY_AND_CLOCK,
    "iso": f"{_DAY_AND_CLOCK}|{_DAY}",
}
_LONGEST_WAIT = 8 * 366  # days until a 29 February, around 2100


def time_rule(schema: dict[str, Any]) -> str | None:
    """Which form of time a parameter's schema asks for, or None if it holds no time.

    It is the schema's `format` if that is one of `FORMS`; "spelled" if the description spells out
    YYYY-MM-DDTHH:MM:SS; or "iso" if it names ISO 8601, so that a date alone will do too.
    """
    schema = schema if "type" in schema else without_null(schema)
    declared = schema.get("type")
    if declared != "string" and not (isinstance(declared, list) and "string" in declared):
        return None
    description = str(schema.get("description", ""))
    if str(schema.get("format")) in FORMS:
        return str(schema["format"])
    if "YYYY-MM-DDTHH:MM:SS" in description.upper():
        return "spelled"
    names_iso = "8601" in description and _ISO_8601.search(description)
    return "iso" if names_iso and not _OTHER_FORMS.search(description) else None


@lru_cache(maxsize=256)  # several steps parse the same time in turn
def parse_time(text: str) -> datetime | None:
    """The wall-clock time of an ISO 8601 date or time, or None."""
    match = _TIME.fullmatch(text)
    try:
        return match and datetime.fromisoformat(match[1] + (match[2] or ""))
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


def resolve(said: str, now: datetime | None, rule: str = "date-time") -> str | None:
    """The ISO 8601 value for a parameter of this rule.

    None where `said` has no such form, lacks a part, names no real day, or needs an unknown `now`.

    >>> resolve("next tuesday 3:30pm", datetime(2025, 7, 24))
    '2025-07-29T15:30:00'
    """
    if not re.fullmatch(PATTERNS[rule], said) or said.endswith(NOT_GIVEN):
        return None
    with suppress(ValueError, OverflowError):
        if re.fullmatch(_SOON, said):
            if now is None:
                return None
            then = now.replace(microsecond=0, tzinfo=None) + timedelta(minutes=int(said[1:-1]))
            return (then.time() if rule == "time" else then).isoformat()
        if rule == "time":
            return _clock(said).isoformat()
        if re.fullmatch(_CLOCK, said):
            return next_time(_clock(said), now).isoformat() if now else None
        words, clock = said.rsplit(" ", 1) if ":" in said else (said, "")
        if day := _day(words, now and now.date()):
            return (datetime.combine(day, _clock(clock)) if clock else day).isoformat()
    return None


def next_time(clock: time, now: datetime) -> datetime:
    """The first time after `now` at which the clock shows this."""
    return datetime.combine(now.date() + timedelta(clock <= now.time()), clock)


def _day(said: str, today: date | None) -> date | None:
    """The date that a form of `_DAY` means."""
    if len(said) == len("YYYY-MM-DD") and said[4] == "-":
        return date.fromisoformat(said)
    if today is None:
        return None
    if said in NEAR_DAYS:
        return today + timedelta(NEAR_DAYS[said])
    if said.startswith("+"):
        return today + timedelta(int(said[1:-1]))
    if (weekday := said.removeprefix("next ")) in WEEKDAYS:
        ahead = WEEKDAYS.index(weekday) - today.weekday()
        if said.startswith("next "):  # that day of next week
            return today + timedelta(ahead + 7)
        return today + timedelta(ahead % 7 or 7)
    # "the 9" and "07-29" are the first such day from today on.
    month, _, number = said.removeprefix("the ").rpartition("-")
    for day in map(date.fromordinal, range(today.toordinal(), today.toordinal() + _LONGEST_WAIT)):
        if day.day == int(number) and day.month == int(month or day.month):
            return day
    return None


def _clock(said: str) -> time:
    hour, minute = map(int, said.rstrip("apm").split(":"))
    if said.endswith("m"):
        hour = hour % 12 + (12 if said.endswith("pm") else 0)
    return time(hour, minute)


def write_clock(hour: int, minute: int, names_a_half: bool) -> str:
    """A clock's form: "3:30pm" where the request names a half of the day, and else "15:30"."""
    if names_a_half:
        return f"{hour % 12 or 12}:{minute:02}{'am' if hour < 12 else 'pm'}"
    return f"{hour:02}:{minute:02}"


def write_days_ahead(days: int) -> str | None:
    """The form of the day that lies this far from today, if there is one."""
    near = next((name for name, ahead in NEAR_DAYS.items() if ahead == days), None)
    return near or (f"+{days}d" if days > 0 else None)
