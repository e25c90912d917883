"""The dates and clock times that an English request names, and the row's current date."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from droidcall.english.forms import Forms, Found
from droidcall.english.numbers import NUMBER_WORD, number_of

# Not strftime, whose names follow the machine's locale.
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = "January February March April May June July August September October November December"
MONTHS = tuple(_MONTHS.split())

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTH = rf"(?:{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?".lower()
_DAY = "|".join(DAYS).lower()
_COUNT = rf"\d{{1,3}}|an?|{NUMBER_WORD}"
_TH = "(?:st|nd|rd|th)"
_YEAR = r"(?:,? (?:of )?(?P<year>\d{4})\b)?"
_WRITTEN = Forms(
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
    rf"(?P<name>{_MONTH}) (?:the )?(?P<day>\d\d?){_TH}?\b(?!:){_YEAR}",
    rf"(?P<day>\d\d?){_TH}? (?:of )?(?P<name>{_MONTH}){_YEAR}",
    r"(?P<first>\d\d?)[/.](?P<second>\d\d?)[/.](?P<year>\d{4}|\d\d)\b",
    r"(?P<first>\d\d?)/(?P<second>\d\d?)\b",
    rf"the (?P<day>\d\d?){_TH}\b(?! (?:of )?{_MONTH})",
)
_WEEKDAY = rf"(?P<which>this coming |this upcoming |this |next |last )?(?P<weekday>{_DAY})"
_RELATIVE = Forms(
    r"(?P<near>(?:the )?day after tomorrow|tomorrow|yesterday|today|tonight)\b",
    r"(?P<near>this (?:morning|afternoon|evening))\b",
    rf"in (?P<count>{_COUNT}) (?P<unit>day|week)s?\b",
    rf"(?P<count>{_COUNT}) (?P<unit>day|week)s? from (?:today|now)\b",
    rf"(?P<next_week>next week,? (?:on )?){_WEEKDAY}(?:,? (?:of )?next week)?\b",
    rf"{_WEEKDAY}(?P<next_week>,? (?:of )?next week)?\b",
)
# Each match of that has one of these near its start, and they are quicker to search for.
_RELATIVE_CUE = re.compile("day|week|tomorrow|tonight|this ")
_LONGEST_BEFORE_CUE = len("in seventy-seven ")
_OFFSETS = {"yesterday": -1, "tomorrow": 1}
_HOUR = rf"(?P<hour>\d\d?|{NUMBER_WORD})"
_CLOCK = Forms(
    rf"\b{_HOUR}(?:[:.](?P<minute>[0-5]\d)(?::\d\d)?)? ?(?P<half>[ap])\.?m\b\.?",
    r"(?P<word>noon|midday|midnight)\b",
    rf"(?:at|by|around|until|till|to|from|for|past) {_HOUR}\b(?![:.]?\d|{_TH}| ?[ap]\.?m\b)",
    r"(?<![\d:])(?P<hour>[0-2]?\d)[:h](?P<minute>[0-5]\d)(?!\d)",
    start=r"(?:\b(?=\w)|(?=\d))",
)
_PM = re.compile(r"p\.?m\b")
_LONGEST_CLOCK = len("eleven:30:00 p.m")
_SAYS_NOW = re.compile(r"\b(?:current|today|now|date|time|it is|it's)\b")
_ISO_NOW = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[t ](\d\d):(\d\d))?")


class Mention(NamedTuple):
    """Words of a request that name a day, and each day that they can mean."""

    words: str
    readings: tuple[date, ...]


class Clock(NamedTuple):
    """Words of a request that name a time of day, and each hour and minute that they can mean."""

    words: str
    readings: tuple[tuple[int, int], ...]


def current_time(system: str) -> datetime | None:
    """The date, and the time if it is given, that a system text states as the present.

    >>> current_time("Today is Saturday, 3 May 2031.")
    datetime.datetime(2031, 5, 3, 0, 0)
    """
    text = system.lower()
    for cue in _SAYS_NOW.finditer(text):
        nearby = text[cue.end() : cue.end() + 100]
        with suppress(ValueError):
            if iso := _ISO_NOW.search(nearby):
                year, month, day, hour, minute = map(int, iso.groups("0"))
                return datetime(year, month, day, hour, minute)
            if (
                (written := next(_WRITTEN.find(nearby), None))
                and written["name"]
                and written["year"]
            ):
                for found in _written_days(written, None):
                    return datetime(found.year, found.month, found.day)
    return None


def with_blanks(system: str) -> str:
    """A system text with {{date}}, {{time}} and {{weekday}} where it states the present.

    >>> with_blanks("Today is Saturday, 3 May 2031. Be brief.")
    'Today is {{weekday}}, {{date}}. Be brief.'
    """
    if not (now := current_time(system)):
        return system
    for mention in written_dates(system.lower(), [now.year]):
        if now.date() in mention.readings:
            system = re.sub(re.escape(mention.words), "{{date}}", system, flags=re.IGNORECASE)
    system = re.sub(rf"(?<!\d){now:%H:%M}(?::\d\d)?", "{{time}}", system)
    return re.sub(rf"(?i)\b{DAYS[now.weekday()]}\b", "{{weekday}}", system)


def state_time(now: datetime, has_clock: bool = True) -> str:
    """A system text that states the present, in a form that `current_time` reads."""
    if not has_clock:
        return f"The current date is {now.date()}, a {DAYS[now.weekday()]}."
    return (
        f"The current date and time is {now.isoformat(timespec='seconds')}, a "
        f"{DAYS[now.weekday()]}."
    )


def undictated(request: str, values: Iterable[str]) -> str:
    """The request in lower case, less what it dictates: a subject's "Friday" is no date."""
    text = request.lower()
    for value in sorted(values, key=len, reverse=True):
        if " " in value.strip() and not value[:4].isdigit():
            text = text.replace(value.lower().strip(" ."), " … ", 1)
    return text


def relative_dates(text: str, today: date) -> Iterator[Mention]:
    """Words such as "tomorrow" in a lower-case text, each with its usual reading first.

    >>> [(m.words, m.readings[0].day) for m in relative_dates("next tuesday", date(2025, 7, 24))]
    [('next Tuesday', 29)]
    """
    if not (cue := _RELATIVE_CUE.search(text)):
        return
    for match in _RELATIVE.find(text, max(cue.start() - _LONGEST_BEFORE_CUE, 0)):
        if near := match["near"]:
            offsets = [2 if "day after" in near else _OFFSETS.get(near, 0)]
        elif count := match["count"]:
            days = 7 if match["unit"] == "week" else 1
            offsets = [days * int(number_of(count) or 1)]
        else:
            offsets = _weekday_offsets(match, today.weekday())
        weekday = match["weekday"]
        words = match.words.replace(weekday, weekday.title()) if weekday else match.words
        with suppress(OverflowError):
            yield Mention(words, tuple(today + timedelta(each) for each in offsets))


def _weekday_offsets(match: Found, today: int) -> list[int]:
    day = DAYS.index(match["weekday"].title())
    coming, next_week = (day - today) % 7, day - today + 7
    if match["next_week"]:
        # For some, a week starts on Sunday.
        return [next_week, next_week + 7] if today == 6 else [next_week]
    if match["which"] == "last ":
        return [coming - 7]
    if match["which"] == "next ":  # that day of next week, though some mean the first one to come
        return [next_week, coming or 7, *([next_week + 7] if today == 6 else [])]
    return [coming, 7] if coming == 0 else [coming]


def has_relative_date(text: str) -> bool:
    """Whether a lower-case text names a day that only the current date can settle."""
    return any(_RELATIVE.find(text))


def written_dates(text: str, years: Iterable[int]) -> Iterator[Mention]:
    """Dates such as "July 29th" in a lower-case text. Without a year, any of `years` fits."""
    years = list(years)
    for match in _WRITTEN.find(text):
        days = {day: None for year in years for day in _written_days(match, year)}
        if days:
            yield Mention(match.words, tuple(days))


def _written_days(match: Found, year: int | None) -> Iterator[date]:
    if stated := match["year"]:
        year = int(f"20{stated}" if len(stated) == 2 else stated)
    if match["first"]:  # 3/4 is March or April
        first, second = int(match["first"]), int(match["second"])
        pairs = [(first, second), (second, first)]
    elif match["name"] or match["month"]:
        month = _MONTH_NUMBERS[match["name"][:3]] if match["name"] else int(match["month"])
        pairs = [(month, int(match["day"]))]
    else:
        pairs = [(month, int(match["day"])) for month in range(1, 13)]
    for month, day in pairs:
        with suppress(ValueError):
            yield date(year or 0, month, day)


def clock_times(text: str, start: int = 0) -> Iterator[Clock]:
    """Times of day in a lower-case text. Without "am" or "pm", an hour has two readings.

    >>> [each.readings for each in clock_times("at 2:30 pm, or at seven")]
    [((14, 30),), ((7, 0), (19, 0))]
    """
    for match in _CLOCK.find(text, start):
        if match["word"]:
            yield Clock(match.words, ((0 if match["word"] == "midnight" else 12, 0),))
            continue
        hour = int(number_of(match["hour"]) or 0)
        minute = int(match["minute"] or 0)
        if match["half"]:
            hours = [hour % 12 + 12 if match["half"] == "p" else hour % 12]
        else:
            hours = [hour] if hour > 12 else [hour % 12, hour % 12 + 12]
        yield Clock(match.words, tuple((each, minute) for each in hours))


def afternoon_times(text: str) -> set[tuple[int, int]]:
    """The times that a lower-case text gives with "pm". Only the words before that are read."""
    ends = [pm.end() for pm in _PM.finditer(text)]
    clocks = [each for end in ends for each in clock_times(text[:end], end - _LONGEST_CLOCK)]
    return {each.readings[0] for each in clocks if _PM.search(each.words)}


def spoken_date(day: date, with_year: bool = True) -> str:
    """A date as "29 July 2025"."""
    return f"{day.day} {MONTHS[day.month - 1]}" + (f" {day.year}" if with_year else "")


def spoken_clock(hour: int, minute: int) -> str:
    """A time of day as "2:30 PM"."""
    return f"{hour % 12 or 12}:{minute:02} {'AM' if hour < 12 else 'PM'}"
