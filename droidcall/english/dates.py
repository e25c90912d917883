"""The days that an English request names. Its text is given as `in_digits` makes it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from droidcall.conversation.said import write_days_ahead
from droidcall.english.forms import Forms, Found
from droidcall.english.numbers import in_digits

# Not strftime, whose names follow the machine's locale.
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = "January February March April May June July August September October November December"
MONTHS = tuple(_MONTHS.split())

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTH = rf"(?:{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?".lower()
_DAY = "|".join(DAYS).lower()
_TH = "(?:st|nd|rd|th)"
_YEAR = r"(?:,? (?:of )?(?P<year>\d{4}|20 [2-9]\d(?! ?[ap][. ]?m))\b)?"
_WRITTEN = Forms(
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
    r"(?P<year>20\d\d) (?P<month>[01]\d) (?P<day>[0-3]\d)(?!\d)",
    rf"(?P<name>{_MONTH}) (?:the )?(?P<day>\d\d?){_TH}?\b(?!:){_YEAR}",
    rf"(?<!\d:)(?:the )?(?P<day>\d\d?){_TH}? (?:of )?(?P<name>{_MONTH})(?! \d\d?{_TH}){_YEAR}",
    r"(?P<first>\d\d?)[/.](?P<second>\d\d?)[/.](?P<year>\d{4}|\d\d)\b",
    r"(?P<first>\d\d?)/(?P<second>\d\d?)\b",
    rf"the (?P<day>\d\d?){_TH}\b(?! (?:of )?{_MONTH})",
    cue=r"\d",
    reach=len("september. the "),
)


_COUNT = r"(?P<count>\d{1,3}|an?) (?P<unit>day|week|fortnight)s?"
_WEEKDAY = rf"(?P<which>this coming |this upcoming |this |next |last )?(?P<weekday>{_DAY})"
_RELATIVE = Forms(
    r"(?P<near>(?:the )?day (?:after tomorrow|before yesterday)|tomorrow|yesterday|today)\b",
    r"(?P<near>tonight|this (?:morning|afternoon|evening))\b",
    rf"in {_COUNT}\b(?! (?:from|after|before) (?!now))",
    rf"{_COUNT} from now\b",
    rf"(?P<next_week>next week,? (?:on )?){_WEEKDAY}(?:,? (?:of )?next week)?\b",
    rf"{_WEEKDAY}(?P<next_week>,? (?:of )?next week)?\b",
    cue="day|week|tomorrow|night|this ",
    reach=len("in 100 fort"),
)
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14}
_SHIFT = re.compile(rf"\b(?:(?:in )?{_COUNT}|(?:the )?day) (?P<way>from|after|before) $")
# Words beside a day that make it part of a longer expression: "the Friday after next".
_UNIT = rf"(?:days?|nights?|weeks?|weekend|fortnight|months?|years?|\w+day|tomorrow|{_MONTH})"
_JOINED_BEFORE = re.compile(
    rf"(?:\b{_UNIT} (?:from|after|before|following|prior to|ahead of|on(?<=week on))"
    rf"|\b(?:\d{_TH}|other|previous|following|past|eve of|except|but not|not)|\bweek of) $"
)
# Each match of those two ends in one of these, which most dates do not follow.
_JOINING = "from|after|before|following|to|of|week on|st|nd|rd|th|other|previous|except|not"
_JOINS = tuple(f"{end} " for end in _JOINING.split("|"))
_JOINED_AFTER = re.compile(
    rf" (?:week\b|fortnight|(?:after|before|following) (?:the )?(?:next|last|that|\d+{_TH}|{_UNIT})"
    rf"|(?:of|in) (?:the |this |next |last |\w+ )?(?:weeks?|months?|{_MONTH})"
    r"|(?:of )?(?:next|last|the following) (?:month|year|week)|(?:the )?week after|\d+ weeks)"
)


class Mention(NamedTuple):
    """Words of a request that name a day, and each day that they can mean.

    There are no readings where the words are part of an expression that is not understood.
    """

    words: str
    readings: tuple[date, ...]
    start: int
    end: int
    forms: tuple[str, ...] = ()  # its readings as `conversation/said.py` writes them, if it can


def undictated(request: str, values: Iterable[str]) -> str:
    """The request `in_digits`, less what it dictates: a subject's "Friday" is no date."""
    text = in_digits(request)
    for value in sorted(values, key=len, reverse=True):
        if " " in value.strip() and not value[:4].isdigit():
            text = text.replace(in_digits(value).strip(" ."), " … ", 1)
    return text


def relative_dates(text: str, today: date) -> Iterator[Mention]:
    """Words such as "tomorrow", each with its usual reading first.

    >>> found = relative_dates("a week from tomorrow, or the friday after next", date(2025, 7, 4))
    >>> [(each.words, [day.day for day in each.readings]) for each in found]
    [('a week from tomorrow', [12]), ('Friday', [])]
    """
    for match in _RELATIVE.find(text):
        if near := match["near"]:
            way = 1 if "tomorrow" in near else -1 if "yesterday" in near else 0
            offsets = [2 * way if "day " in near else way]
        elif match["count"]:
            offsets = [_days(match["count"], match["unit"])]
        else:
            offsets = _weekday_offsets(match, today.weekday())
        with suppress(OverflowError):
            mention = _in_context(text, match, [today + timedelta(each) for each in offsets])
            yield mention._replace(forms=_relative_forms(mention, match, today))


def _relative_forms(mention: Mention, match: Found, today: date) -> tuple[str, ...]:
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


def _in_context(text: str, match: Found, days: list[date]) -> Mention:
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


def without(mentions: Iterable[Mention], text: str) -> str:
    """The text with spaces in place of these mentions."""
    for each in mentions:
        text = text[: each.start] + " " * (each.end - each.start) + text[each.end :]
    return text


def has_relative_date(text: str) -> bool:
    """Whether a text names a day that only the current date can settle."""
    return any(_RELATIVE.find(text))


def written_dates(text: str, years: Iterable[int], with_forms: bool = True) -> Iterator[Mention]:
    """Dates such as "july 29th". Without a year, any of `years` fits."""
    years = list(years)
    for match in _WRITTEN.find(text):
        if days := {day: None for year in years for day in _written_days(match, year)}:
            with suppress(OverflowError):
                mention = _in_context(text, match, list(days))
                is_plain = with_forms and mention.readings and mention.start == match.start
                yield mention._replace(forms=_written_forms(match, days)) if is_plain else mention


def _written_forms(match: Found, days: Iterable[date]) -> tuple[str, ...]:
    if not (match["first"] or match["name"] or match["month"]):
        return (f"the {int(match['day'])}",)
    return tuple({day.isoformat()[0 if match["year"] else len("YYYY-") :]: 0 for day in days})


def _written_days(match: Found, year: int) -> Iterator[date]:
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
    """What stands beside a date in lower case, less its own weekday and the words that join."""
    name = DAYS[day.weekday()].lower()
    rest = re.sub(rf"\b{name[:3]}(?:{name[3:]})?\b\.?|\b(?:on|at)\b|\bt(?=\d)|[,@]", " ", text)
    return rest.strip().removeprefix("- ").strip()


def spoken_date(day: date, with_year: bool = True) -> str:
    """A date as "29 July 2025"."""
    return f"{day.day} {MONTHS[day.month - 1]}" + (f" {day.year}" if with_year else "")
