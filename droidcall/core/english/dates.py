"""The clock times and the days that an English request names.

Unless a function says otherwise, its `text` is what `numbers.in_digits` makes of a request.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from functools import cache
from typing import NamedTuple

from droidcall.core.english.numbers import in_digits
from droidcall.core.times import NEAR_DAYS, WEEKDAYS, write_days_ahead

_compiled = cache(re.compile)


class _Groups(defaultdict[str, str]):
    """The groups of a match, where one that took no part is "". `words` is all that matched."""

    def __init__(self, match: re.Match[str]) -> None:
        super().__init__(str, match.groupdict(""))
        self.words, self.start, self.end = match[0], match.start(), match.end()


class _Patterns:
    """Patterns that are searched for in one pass. Of two that start alike, the first is taken.

    `cue` is a pattern that is quicker to find. Every match must hold it, at most `reach`
    characters from the match's start. `start` is a quick test of where a match may begin.
    """

    def __init__(self, *patterns: str, cue: str, reach: int, start: str = r"\b(?=\w)") -> None:
        self._patterns, self._cue, self._reach = patterns, cue, reach
        unnamed = (re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in patterns)
        # One group for each pattern, so that `lastindex` tells which of them matched.
        alternatives = "|".join(f"({pattern})" for pattern in unnamed)
        self._any = f"{start}(?:{alternatives})"

    def find(self, text: str, start: int = 0) -> Iterator[_Groups]:
        """Each match in a text."""
        find_cue, find_any = _compiled(self._cue).search, _compiled(self._any).search
        while cue := find_cue(text, start):
            if not (match := find_any(text, max(start, cue.start() - self._reach))):
                return
            start = match.end()
            form = _compiled(self._patterns[(match.lastindex or 1) - 1])
            yield _Groups(form.match(text, match.start()) or match)


_HOUR = r"(?P<hour>[01]?\d|2[0-4])"
_MINUTE = r"(?P<minute>[0-5]\d|0 \d)"
# "in the morning", "tonight"
_PART = r"(?:in the |this |tomorrow |at )?(?P<part>morning|afternoon|evening|night|tonight)"
# The half of the day after an hour: "pm", " o'clock in the evening"
_HALF = rf"(?: ?o'? ?clock)?(?: ?(?P<half>[ap])[. ]?m\b\.?| {_PART}\b)"
_NOON = r"(?:12(?::00| o'? ?clock)? ?)?(?P<word>noon|midday|midnight)"
# The hour that an offset counts from: "7", "noon"
_BASE = rf"(?:{_NOON}|{_HOUR})(?![:.]?\d)(?:{_HALF}| o'? ?clock|\b)"
_LEAD = r"(?:(?:at|by|around|until|till|to|from|for) )"
# What follows a number that counts things: "%", " people", " pills"
COUNTED = r" ?%| (?!this|plus|works|suits|sounds|thanks)(?:people|percent|[a-z]{2,}[a-rt-z]s)\b"
_CLOCK = _Patterns(
    # "at a quarter to 7 pm", "20 minutes past 7", "10 after 7"
    rf"{_LEAD}?(?P<offset>half|(?:a )?quarter|\d\d?(?= min| past| after| before))"
    rf"(?: min(?:ute)?s?)? (?P<way>past|after|to|till|before) {_BASE}",
    # "at 10 to 7", but not "from 10 to 7"
    rf"(?<!from )(?!from){_LEAD}?(?P<offset>5|1[03-9]|2\d) (?P<way>to|till) (?!1[3-9]|2\d){_BASE}",
    # "half 7"
    rf"{_LEAD}?(?P<offset>half) {_BASE}",
    rf"{_LEAD}?{_NOON}\b",
    # "at 7:30 pm", "7 in the evening"
    rf"{_LEAD}?{_HOUR}(?:[:. ]?{_MINUTE}(?::00)?)?{_HALF}",
    rf"{_LEAD}?{_HOUR}(?::00)? ?o'? ?clock\b",
    # "at 7", "by 19 30", "at 10h"
    rf"{_LEAD}{_HOUR}(?:[:.h ]?{_MINUTE}(?:[: ]00)?|h|(?!{COUNTED}))\b(?![:./]?\d)",
    # "19:30", "19h30"
    rf"(?<![\d:]){_HOUR}[:h](?P<minute>[0-5]\d)(?::00)?(?!\d)",
    # A number alone, as in "make it 7 30", "7-8pm" and "not 7"
    rf"(?<![\w:.,/#$£€+])(?<!\d )(?P<alone>{_HOUR})(?:[. ]{_MINUTE})?\b(?![:.,/ ]?\d|{COUNTED})",
    start=r"(?:\b(?=\w)|(?<=t)(?=\d))",
    cue=r"[\dnm](?:(?<=\d)|oon|id)",  # a digit, "noon" or "mid"
    reach=len("around a quarter minutes before "),
)
# For each part of the day, the hours that a bare "at 7" can mean, and those that "7 pm" may.
_HOURS_OF = {
    "morning": (range(1, 12), range(12)),
    "afternoon": (range(12, 20), range(12, 20)),
    "evening": (range(16, 24), (0, *range(15, 24))),
    "night": ((*range(4), *range(18, 24)), (*range(6), *range(16, 24))),
    "tonight": ((*range(4), *range(17, 24)), (*range(6), *range(16, 24))),
}
_MINUTES_IN = {"half": 30, "quarter": 15}
_PM = re.compile(r"p[. ]?m\b")
_UNTIL_PM = re.compile(r" (?:to|till) \d\d? ?p[. ]?m\b")
# "7:30:05 pm", "12h30", "9 uhr"
_IN_DIGITS = re.compile(
    r"(?P<hour>\d\d?)(?: ?(?P<mark>[:.h]) ?(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
    r"\s?(?P<suffix>(?P<half>[ap])\.? ?m\.?|h|hrs|uhr)?",
)
_LONGEST_CLOCK = len("20 minutes past 11:30:00 p.m")

# Not strftime, whose names follow the machine's locale.
DAYS = tuple(map(str.title, WEEKDAYS))
_MONTHS = "January February March April May June July August September October November December"
MONTHS = tuple(_MONTHS.split())

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTH = rf"(?:{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?".lower()
DAY_NAME = "|".join(WEEKDAYS)
_TH = "(?:st|nd|rd|th)"
# ", 2025", or " 20 25" as it is spoken
_YEAR = r"(?:,? (?:of )?(?P<year>\d{4}|20 [2-9]\d(?! ?[ap][. ]?m))\b)?"
_WRITTEN = _Patterns(
    # "2025-07-29", "2025 07 29"
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
    r"(?P<year>20\d\d) (?P<month>[01]\d) (?P<day>[0-3]\d)(?!\d)",
    # "july 29th, 2025"
    rf"(?P<name>{_MONTH}) (?:the )?(?P<day>\d\d?){_TH}?\b(?!:){_YEAR}",
    # "the 29th of july"
    rf"(?<!\d:)(?:the )?(?P<day>\d\d?){_TH}? (?:of )?(?P<name>{_MONTH})(?! \d\d?{_TH}){_YEAR}",
    # "7/29/25", "29.7.2025", "7/29"
    r"(?P<first>\d\d?)[/.](?P<second>\d\d?)[/.](?P<year>\d{4}|\d\d)\b",
    r"(?P<first>\d\d?)/(?P<second>\d\d?)\b",
    # "the 29th"
    rf"the (?P<day>\d\d?){_TH}\b(?! (?:of )?{_MONTH})",
    start=r"\b(?=[\djfmasond]|the)",
    cue=r"\d(?<!\d:\d)(?<!\d:\d\d)(?!\d?:\d\d)",  # a digit that is not in a clock
    reach=len("september. the "),
)

# "3 days", "a week"
_COUNT = r"(?P<count>\d{1,3}|an?) (?P<unit>day|week|fortnight)s?"
# "friday", "this coming friday"
_WEEKDAY = rf"(?P<which>this coming |this upcoming |this |next |last )?(?P<weekday>{DAY_NAME})"
_RELATIVE = _Patterns(
    r"(?P<near>(?:the )?day (?:after tomorrow|before yesterday)|tomorrow|yesterday|today)\b",
    r"(?P<near>tonight|last night|this (?:morning|afternoon|evening))\b",
    # "in 3 days", "a week from now"
    rf"in {_COUNT}\b(?! (?:from|after|before) (?!now))",
    rf"{_COUNT} from now\b",
    # "next week on friday", "friday of next week"
    rf"(?P<next_week>next week,? (?:on )?){_WEEKDAY}(?:,? (?:of )?next week)?\b",
    rf"{_WEEKDAY}(?P<next_week>,? (?:of )?next week)?\b",
    cue="day|week|tomorrow|night|this ",
    reach=len("in 100 fort"),
)
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14}
# Words before a day that move it: "2 weeks from ", "the day before "
_SHIFT = re.compile(rf"\b(?:(?:in )?{_COUNT}|(?:the )?day) (?P<way>from|after|before) $")
_UNIT = rf"(?:days?|nights?|weeks?|weekend|fortnight|months?|years?|\w+day|tomorrow|{_MONTH})"
# Words before a day that make it part of what we can't read: "2 months after ", "the 2nd ", "not "
_JOINED_BEFORE = re.compile(
    rf"(?:\b{_UNIT} (?:from|after|before|following|prior to|ahead of|on(?<=week on))"
    rf"|\b(?:\d{_TH}|other|previous|following|past|eve of|except|but not|not)|\bweek of) $"
)
# A quick test: every match of `_SHIFT` and `_JOINED_BEFORE` ends in one of these words.
_JOINING = "from|after|before|following|to|of|week on|st|nd|rd|th|other|previous|except|not"
_JOINS = tuple(f"{end} " for end in _JOINING.split("|"))
# Words after a day that do so too: " after next", " of the month", " next year"
_JOINED_AFTER = re.compile(
    rf" (?:week\b|fortnight|(?:after|before|following) (?:the )?(?:next|last|that|\d+{_TH}|{_UNIT})"
    rf"|(?:of|in) (?:the |this |next |last |\w+ )?(?:weeks?|months?|{_MONTH})"
    r"|(?:of )?(?:next|last|the following) (?:month|year|week)|(?:the )?week after|\d+ weeks)"
)


class Clock(NamedTuple):
    """Words of a request that name a time of day, and each hour and minute that they can mean."""

    words: str
    readings: tuple[tuple[int, int], ...]
    start: int
    end: int
    is_of_24: bool  # such as "19:30" and "07:30"


def clock_times(text: str, start: int = 0, with_lone_numbers: bool = False) -> Iterator[Clock]:
    """The times of day in a text. Without "am" or "pm", an hour has two readings.

    >>> [clock.readings for clock in clock_times("at 2 30 pm, or at 7, or half past 3 pm")]
    [((14, 30),), ((7, 0), (19, 0)), ((15, 30),)]
    """
    for match in _CLOCK.find(text, start):
        if with_lone_numbers or not match["alone"]:
            minute = int(match["minute"].replace(" ", "") or 0) + _offset(match)
            times = tuple(divmod((60 * hour + minute) % 1440, 60) for hour in _hours(match))
            readings = within(times, match["part"])
            yield Clock(match.words, readings, match.start, match.end, _is_of_24(match))


def within(times: tuple[tuple[int, int], ...], part: str) -> tuple[tuple[int, int], ...]:
    """Those of a clock's readings that lie in a part of the day, if one is named."""
    if not part:
        return times
    usual, possible = _HOURS_OF[part]
    hours = possible if len(times) == 1 else usual
    return tuple((hour, minute) for hour, minute in times if hour in hours)


def _offset(match: _Groups) -> int:
    words = match["offset"].removeprefix("a ")
    minutes = _MINUTES_IN.get(words) or int(words or 0)
    return minutes if match["way"] in ("", "past", "after") else -minutes


def _hours(match: _Groups) -> list[int]:
    """The hours that a clock can mean, before its minutes are added.

    There are none where people read it differently, as with "10 to 4" or "quarter to 12 pm".
    """
    may_be_a_span = re.match(r"(?:for )?(?:5|10) t", match.words)  # "10 to 4"
    if may_be_a_span or (match["hour"] == "12" and match["half"] and _offset(match) < 0):
        return []
    if match["word"]:
        return [0 if match["word"] == "midnight" else 12]
    hour = int(match["hour"])
    if match["half"]:
        is_late = match["half"] == "p"
        return [hour % 12 + 12 * is_late] if is_late or hour <= 12 else []
    return [hour % 24] if _is_of_24(match) else [hour % 12, hour % 12 + 12]


def _is_of_24(match: _Groups) -> bool:
    is_padded = match["hour"].startswith("0") and match["minute"]
    has_mark = re.search(r"\dh|:\d\d:00$", match.words)
    return bool(is_padded or has_mark) or not 1 <= int(match["hour"] or 1) <= 12


def whole_clock(text: str) -> time | None:
    """The one time that all of a text names. Digits without "am" or "pm" are of 24 hours.

    >>> [str(whole_clock(text)) for text in ("7:30:05 PM", "12h30", "half past 3", "下午3:00")]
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


def afternoon_times(text: str) -> set[tuple[int, int]]:
    """The hours and minutes that a text gives with "pm", which the start of a span may share.

    >>> sorted(afternoon_times("at 9, and from 2 to 4 pm"))
    [(2, 0), (14, 0), (16, 0)]
    """
    times: set[tuple[int, int]] = set()
    for pm in _PM.finditer(text):  # reading only the words before a "pm" is quicker
        start = pm.end() - _LONGEST_CLOCK
        for clock in clock_times(text[: pm.end()], start, with_lone_numbers=True):
            if _PM.search(clock.words) or _UNTIL_PM.match(text, clock.end):
                times.update(clock.readings)
    return times


def spoken_clock(hour: int, minute: int) -> str:
    """A time of day as "2:30 PM"."""
    return f"{hour % 12 or 12}:{minute:02} {'AM' if hour < 12 else 'PM'}"


class Mention(NamedTuple):
    """Words of a request that name a day, and each day that they can mean.

    There are no readings where the words are part of an expression that is not understood.
    """

    words: str
    readings: tuple[date, ...]
    start: int
    end: int
    forms: tuple[str, ...] = ()  # the day in the forms of `core.times`, such as "next friday"


def undictated(request: str, values: Iterable[str]) -> str:
    """The request `in_digits`, without the texts that it dictates, whose "Friday" is no date."""
    text = in_digits(request)
    for value in sorted(values, key=len, reverse=True):
        if " " in value.strip() and not value[:4].isdigit():
            text = text.replace(in_digits(value).strip(" ."), " … ", 1)
    return text


def relative_dates(text: str, today: date) -> Iterator[Mention]:
    """Words such as "tomorrow", each with its usual reading first.

    >>> text = "a week from tomorrow, or the friday after next"
    >>> mentions = relative_dates(text, date(2025, 7, 4))
    >>> [(mention.words, [day.day for day in mention.readings]) for mention in mentions]
    [('a week from tomorrow', [12]), ('Friday', [])]
    """
    for match in _RELATIVE.find(text):
        if near := match["near"]:
            days = NEAR_DAYS.get(near.split()[-1], -1 if near == "last night" else 0)
            offsets = [2 * days if "day " in near else days]  # "the day after tomorrow"
        elif match["count"]:
            offsets = [_days(match["count"], match["unit"])]
        else:
            offsets = _weekday_offsets(match, today.weekday())
        with suppress(OverflowError):
            mention = _in_context(text, match, [today + timedelta(days) for days in offsets])
            yield mention._replace(forms=_relative_forms(mention, match, today))


def _relative_forms(mention: Mention, match: _Groups, today: date) -> tuple[str, ...]:
    if not mention.readings:
        return ()
    if not match["weekday"]:
        form = write_days_ahead((mention.readings[0] - today).days)
        return (form,) if form else ()
    if mention.start < match.start or match["which"] == "last ":
        return ()
    is_next = match["next_week"] or match["which"] == "next "
    return (f"next {match['weekday']}" if is_next else match["weekday"],)


def _days(count: str | None, unit: str | None) -> int:
    return (int(count) if count and count.isdigit() else 1) * _DAYS_IN[unit or "day"]


def _in_context(text: str, match: _Groups, days: list[date]) -> Mention:
    """The mention with the words before it that move it, such as "two days before"."""
    start, nearby = match.start, max(match.start - 30, 0)
    if text.endswith(_JOINS, 0, start):
        if shift := _SHIFT.search(text, nearby, start):
            step = timedelta(_days(shift["count"], shift["unit"]))
            days = [day - step if shift["way"] == "before" else day + step for day in days]
            start = shift.start()
        if _JOINED_BEFORE.search(text, nearby, start):
            days = []
    weekday = match["weekday"]
    words = text[start : match.end].replace(weekday, weekday.title())
    is_whole = not _JOINED_AFTER.match(text, match.end)
    return Mention(words, tuple(days) if is_whole else (), start, match.end)


def _weekday_offsets(match: _Groups, today: int) -> list[int]:
    """The days from today that a weekday can mean, the usual reading first. Monday is 0."""
    day = WEEKDAYS.index(match["weekday"])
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
    """Whether a text names a day that only the current date can settle."""
    return any(_RELATIVE.find(text))


def written_dates(text: str, years: Iterable[int], with_forms: bool = True) -> Iterator[Mention]:
    """Dates such as "july 29th". Without a year, any of `years` fits."""
    years = list(years)
    for match in _WRITTEN.find(text):
        if days := dict.fromkeys(day for year in years for day in _written_days(match, year)):
            with suppress(OverflowError):
                mention = _in_context(text, match, list(days))
                is_plain = with_forms and mention.readings and mention.start == match.start
                yield mention._replace(forms=_written_forms(match, days)) if is_plain else mention


def _written_forms(match: _Groups, days: Iterable[date]) -> tuple[str, ...]:
    if not (match["first"] or match["name"] or match["month"]):
        return (f"the {int(match['day'])}",)
    forms = [day.isoformat() if match["year"] else f"{day:%m-%d}" for day in days]
    return tuple(dict.fromkeys(forms))


def _written_days(match: _Groups, year: int) -> Iterator[date]:
    if stated := match["year"]:
        year = int(f"20{stated}" if len(stated) == 2 else stated.replace(" ", ""))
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
            yield date(year, month, day)


def without_weekday(text: str, day: date) -> str:
    """The lower-case words beside a date, without its weekday and joining words such as "at"."""
    name = WEEKDAYS[day.weekday()]
    rest = re.sub(rf"\b{name[:3]}(?:{name[3:]})?\b\.?|\b(?:on|at)\b|\bt(?=\d)|[,@]", " ", text)
    return rest.strip().removeprefix("- ").strip()


def spoken_date(day: date, with_year: bool = True) -> str:
    """A date as "29 July 2025"."""
    return f"{day.day} {MONTHS[day.month - 1]}" + (f" {day.year}" if with_year else "")
