"""The times of day that an English request names. Its text is given as `in_digits` makes it."""

import re
from collections.abc import Iterator
from datetime import time
from typing import NamedTuple

from droidcall.english.forms import Forms, Found
from droidcall.english.numbers import in_digits

_HOUR = r"(?P<hour>[01]?\d|2[0-4])"
_MINUTE = r"(?P<minute>[0-5]\d|0 \d)"
_PART = r"(?:in the |this |tomorrow |at )?(?P<part>morning|afternoon|evening|night|tonight)"
_HALF = rf"(?: ?o'? ?clock)?(?: ?(?P<half>[ap])[. ]?m\b\.?| {_PART}\b)"
_OFFSET = r"(?P<offset>half|(?:a )?quarter|\d\d?)(?: min(?:ute)?s?)?"
_BASE = rf"(?:{_HOUR}|(?P<word>noon|midday|midnight))\b(?![:.]\d)"
_LEAD = r"(?:at|by|around|until|till|to|from|for|past)"
_CLOCK = Forms(
    rf"\b(?:{_LEAD} )?{_OFFSET} (?P<way>past|after|to|till|before) {_BASE}(?:{_HALF})?",
    rf"\b(?:{_LEAD} )?(?P<offset>half) {_BASE}(?:{_HALF})?",
    rf"\b(?:{_LEAD} )?{_HOUR}(?:[:. -]?{_MINUTE}(?:[: ]\d\d)?)?{_HALF}",
    r"\b(?P<word>noon|midday|midnight)\b",
    rf"\b{_LEAD} {_HOUR}(?:[:.h ]?{_MINUTE}(?:[: ]00)?)?\b(?![:.]?\d)",
    rf"\b{_HOUR} ?o'? ?clock\b",
    rf"(?<![\d:]){_HOUR}[:h](?P<minute>[0-5]\d)(?!\d)",
    start=r"(?:\b(?=\w)|(?=\d))",
)
_UNREAD = re.compile(
    r"\b(?:half|quarter|past|o'? ?clock|hours?|hrs?|minutes?|mins?|all.day|usual|end of|utc"
    r"|(?<!at the )same time|gmt|[ecmp][sd]t|cet|bst|time ?zone)\b|\d\W?[ap]\.?m\b"
)
_SPAN = re.compile(r"\b(?:between \d|from \d\d?-\d)")  # its start may borrow the "pm" of its end
_PM = re.compile(r"p[. ]?m\b")
_IN_DIGITS = re.compile(
    r"(?P<hour>\d\d?)(?: ?(?P<mark>[:.h]) ?(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
    r"\s?(?P<suffix>(?P<half>[ap])\.? ?m\.?|h|hrs|uhr)?",
)
_LONGEST = len("20 minutes past 11:30:00 p.m")


class Clock(NamedTuple):
    """Words of a request that name a time of day, and each hour and minute that they can mean."""

    words: str
    readings: tuple[tuple[int, int], ...]


def clock_times(text: str, start: int = 0) -> Iterator[Clock]:
    """Without "am" or "pm", an hour has two readings.

    >>> [each.readings for each in clock_times("at 2 30 pm, or at 7, or half past 3 pm")]
    [((14, 30),), ((7, 0), (19, 0)), ((15, 30),)]
    """
    for match in _CLOCK.find(text, start):
        hours, minute = _hours(match), int(match["minute"].replace(" ", "") or 0)
        times = [(hour, minute) for hour in hours]
        if offset := match["offset"]:
            minutes = int(offset) if offset.isdigit() else 30 if offset == "half" else 15
            sign = -1 if match["way"] in ("to", "till", "before") else 1
            moved = [divmod((60 * hour + sign * minutes) % 1440, 60) for hour in hours]
            # "From 10 to 4" is also a span of two hours.
            is_span = sign < 0 and offset.isdigit() and "min" not in match.words and minutes < 24
            times = [*moved, *times, (minutes, 0), ((minutes + 12) % 24, 0)] if is_span else moved
        yield Clock(match.words, tuple(times))


def whole_clock(text: str) -> time | None:
    """The one time that all of a text names. Digits without "am" or "pm" are of 24 hours.

    >>> [str(whole_clock(each)) for each in ("7:30:05 PM", "12h30", "half past 3", "下午3:00")]
    ['19:30:05', '12:30:00', 'None', 'None']
    """
    text = text.strip().lower()
    if digits := _IN_DIGITS.fullmatch(text):
        hour, minute, second = (int(digits[part] or 0) for part in ("hour", "minute", "second"))
        if digits["half"] == "a" and hour > 12:
            return None
        if digits["half"]:
            hour = hour % 12 + (12 if digits["half"] == "p" else 0)
        is_clock = digits["suffix"] or digits["mark"] in (":", "h")
        is_valid = int(digits["hour"]) < 24 and minute < 60 and second < 60
        return time(hour, minute, second) if is_clock and is_valid else None
    words = in_digits(text).strip()
    clock = next(clock_times(words), None)
    is_sure = clock and clock.words == words and len(clock.readings) == 1
    return time(*clock.readings[0]) if clock and is_sure else None


def _hours(match: Found) -> list[int]:
    if match["word"]:
        return [0 if match["word"] == "midnight" else 12]
    hour = int(match["hour"])
    if hour > 12:
        return [hour % 24]
    if match["half"] == "a" or match["part"] == "morning":
        return [hour % 12]
    is_late = match["half"] or match["part"] in ("afternoon", "evening")
    return [hour % 12 + 12] if is_late else [hour % 12, hour % 12 + 12]


def gives_clock(hour: int, minute: int, text: str) -> bool | None:
    """Whether a text names this time. None where it speaks of time in a way that was not read."""
    clocks = list(clock_times(text))
    if any((hour, minute) in each.readings for each in clocks):
        return True
    if _SPAN.search(text):
        return None
    for each in clocks:
        text = text.replace(each.words, " ", 1)
    # The hour may stand in a form that was read only in part, or not at all: "7-8pm", "10h".
    bare_hour = rf"(?<![\d/.])0?(?:{hour}|{hour % 12 or 12})(?!\d|st|nd|rd|th)"
    is_now = not clocks and re.search(r"\bnow\b", text)
    return None if is_now or _UNREAD.search(text) or re.search(bare_hour, text) else False


def afternoon_times(text: str) -> set[tuple[int, int]]:
    """The times that a text gives with "pm". Only the words before that are read."""
    ends = [pm.end() for pm in _PM.finditer(text)]
    clocks = [each for end in ends for each in clock_times(text[:end], end - _LONGEST)]
    return {time for each in clocks if _PM.search(each.words) for time in each.readings}


def spoken_clock(hour: int, minute: int) -> str:
    """A time of day as "2:30 PM"."""
    return f"{hour % 12 or 12}:{minute:02} {'AM' if hour < 12 else 'PM'}"
