"""A spreadsheet's cell as the value that its parameter's schema asks for."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Any

from droidcall.conversation.problems import clip
from droidcall.conversation.references import target
from droidcall.conversation.times import parse_time, time_rule
from droidcall.conversation.typenames import items_of, types_of
from droidcall.english import dates
from droidcall.english.clocks import clock_times
from droidcall.english.numbers import in_digits
from droidcall.files.sheets import header_key
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object
from droidcall.syntax.marked import read_whole

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "no", "off", "0"), False)
_NUMBER = re.compile(r"(?ai)[-+]?(?:\d{1,300}(?:\.\d*|,(?!\d{3}$)\d+)?|\.\d+)(?:e[-+]?\d\d?)?")
_EXCEL_DAY = re.compile(r"[3-7]\d{4}(?:[.,]\d+)?")  # days since 1899, from 1982 on
_CURLY = str.maketrans("“”„", '"""')


def json_in(text: str) -> Any:
    """A cell of JSON. A spreadsheet may have curled its quotes."""
    with suppress(RowError):
        return read_whole(text)
    return read_whole(text.translate(_CURLY))


def typed(text: str, schema: Object, column: str) -> Any:
    """The cell's value. Text that does not fit stays text, and validation says so.

    >>> typed("007", {"type": "string"}, "pin"), typed("007", {"type": "integer"}, "n")
    ('007', 7)
    """
    kinds = types_of(schema)
    for choice in schema.get("enum", ()) if text not in schema.get("enum", ()) else ():
        if isinstance(choice, str) and header_key(choice) == header_key(text):
            return choice
    if rule := time_rule(schema):
        return _time_text(text, rule, column)
    if target(text) is not None or "string" in kinds or (not kinds and text[0] not in "[{"):
        return text
    if text[0] in "[{":
        return json_in(text)
    if "array" in kinds:
        items = [item.strip() for item in re.split("[,;\n]", text)]
        return [typed(item, items_of(schema), column) for item in items if item]
    if "boolean" in kinds and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if {"integer", "number"} & set(kinds) and _NUMBER.fullmatch(text):
        number = int(text) if text.lstrip("+-").isdecimal() else float(text.replace(",", "."))
        return int(number) if number == int(number) and "number" not in kinds else number
    return text


def _time_text(text: str, rule: str, column: str) -> str:
    if rule == "time":
        clock = _clock(text.lower())
        return text if clock is None or text.count(":") == 2 else f"{clock[0]:02}:{clock[1]:02}:00"
    if "T" in text and len(text) > len("YYYY-MM-DDTHH:MM") and parse_time(text) and rule != "date":
        return text
    when, has_clock = read_time(text, column)
    is_day = rule == "date" and when.time() == datetime.min.time()
    return when.date().isoformat() if is_day or not has_clock else when.isoformat()


def _clock(text: str) -> tuple[int, int] | None:
    """The time of day in a text. Without "am" or "pm", it is on the 24-hour clock."""
    for clock in clock_times(in_digits(text)):
        written = re.search(r"(?<![\d:])(\d\d?):(\d\d)$", clock.words)
        return (int(written[1]), int(written[2])) if written else clock.readings[0]
    return None


def read_time(text: str, column: str) -> tuple[datetime, bool]:
    """A date as people and Excel write it, and whether it has a time of day."""
    if when := parse_time(text):
        return when, len(text) > len("YYYY-MM-DD")
    if _EXCEL_DAY.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86400)
        return datetime(1899, 12, 30) + timedelta(seconds=seconds), not text.isdecimal()
    lower = re.sub(r"(?<=\d)-([a-z]{3})-(?=\d{4})", r" \1 ", text.lower())
    mention = next(dates.written_dates(lower, [0]), None)
    days = mention.readings if mention else ()
    if len(days) == 2 and "/" not in text:
        days = days[1:]  # with dots, the day comes first
    rest = lower.replace(mention.words, "") if mention else ""
    clock = _clock(rest)
    if len(days) != 1 or (clock[0] > 23 if clock else re.search(r"\d:\d", rest)):
        cause = "could be either of two days" if len(days) > 1 else "is not a date"
        raise RowError(
            "malformed-time", f"`{column}`: {clip(text)} {cause}. Write YYYY-MM-DD HH:MM."
        )
    seconds_given = re.search(r"\d:\d\d:([0-5]\d)", text)
    hour, minute = clock or (0, 0)
    second = int(seconds_given[1]) if seconds_given else 0
    return datetime.combine(days[0], time(hour, minute, second)), bool(clock)
