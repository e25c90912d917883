"""Whether a labelled day is one that an English request names."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Literal

from droidcall.conversation import references
from droidcall.conversation.model import Conversation
from droidcall.conversation.problems import Problem, clip
from droidcall.conversation.times import parse_time
from droidcall.english import dates
from droidcall.english.dates import DAYS, MONTHS, Mention
from droidcall.english.language import is_english
from droidcall.english.numbers import in_digits
from droidcall.english.present import present_of

_DAY = re.compile("|".join(DAYS).lower())
# Where one of these is left over, the request speaks of time in a way that was not read.
_UNREAD = re.compile(
    r"\b(?:(?:week|work|birth|holi|pay)?days?|weeks?|weekend|fortnight|months?|years?|quarter of"
    r"|eve|christmas|easter|halloween|thanksgiving|anniversary|hours?|minutes?|last night|tmrw?"
    r"|(?:next|previous|following) (?:morning|afternoon|evening|night)"
    r"|(?:morning|afternoon|evening|night) (?:after|before)"
    r"|mon|tues?|weds?|thur?s?|fri|sat|sun"
    rf"|(?:in|of|mid) (?:{'|'.join(MONTHS).lower()}))\b"
)
# Where no day was read, one of these may lead to a day by another name: "on Diwali".
_LEADS_TO_A_DAY = re.compile(
    r"\b(?:on|by|during|before|after|next|last|when|until|over|for) "
    r"(?!(?:the |my )?(?:calendar|me\b|\d|…))|\d(?:st|nd|rd|th)\b"
)
_APART = re.compile(r"'s\b|[.;]|\b(?:to|but|so|instead|remind|until|till|before|after|for)\b")
_ANY_MONDAY = date(2001, 1, 1)


def judge_day(
    day: date, request: str, values: list[str], today: date | None
) -> Problem | Literal[True] | None:
    """True if the request names this day, the problem if it surely does not, and else None."""
    years = (today.year, today.year + 1) if today else (day.year,)
    if any(day in each.readings for each in _mentions(in_digits(request), years, today)):
        return True
    text = dates.undictated(request, values)
    mentions = _mentions(text, years, today)
    if not all(each.readings for each in mentions):
        return None
    if today is None and dates.has_relative_date(text):
        fix = "Give it in `now`, or in the system text."
        return Problem(
            "no-current-date", f"{day} can't be worked out without the current date. {fix}"
        )
    if _UNREAD.search(dates.without(mentions, text)):
        return None
    if day == today and sum(parse_time(value) is not None for value in values) > len(mentions):
        return None  # the days that are named may be those of other calls
    if mentions:
        meant = f"{clip(mentions[0].words)} is {mentions[0].readings[0]}"
        return Problem("date-mismatch", f"{meant}, but the label is {day}. Mend one.")
    if today and 0 <= (day - today).days <= 1:
        return True  # "at seven" is the next seven
    if str(day.year) in text or _LEADS_TO_A_DAY.search(text):
        return None
    return Problem("date-mismatch", f"The request names no day, and the label is {day}. Mend one.")


def _mentions(text: str, years: tuple[int, ...], today: date | None) -> list[Mention]:
    return [
        *dates.written_dates(text, years),
        *(dates.relative_dates(text, today) if today else ()),
    ]


def find_wrong_weekday(conversation: Conversation) -> Iterator[Problem]:
    """A weekday of the request on which no labelled date falls, though it is meant as that date."""
    if not _DAY.search(conversation.request.lower()):
        return
    texts = [text for call in conversation.calls for text in references.strings_in(call.arguments)]
    days = [when.date() for text in texts if (when := parse_time(text))]
    if not days or not is_english(conversation.request):
        return
    text, now = in_digits(conversation.request), present_of(conversation)
    relative = list(dates.relative_dates(text, now.date() if now else _ANY_MONDAY))
    weekdays = [each for each in relative if _DAY.search(each.words.lower())]
    fitting = {day.weekday() for each in weekdays for day in each.readings}
    if not all(each.readings for each in weekdays) or fitting & {day.weekday() for day in days}:
        return
    # Where other words give the date, as in "Move Friday's call to the 9th", it must go with them.
    others = [*dates.written_dates(text, {day.year for day in days}), *(relative if now else ())]
    if giving := [each for each in others if set(each.readings) & set(days)]:
        weekdays = [w for w in weekdays if any(_are_beside(w, each, text) for each in giving)]
    elif _UNREAD.search(dates.undictated(dates.without(others + relative, text), texts)):
        return
    # A weekday that the request dictates into a subject or a body says nothing of the date.
    said = Counter(_DAY.findall(text)) - Counter(_DAY.findall(" ".join(texts).lower()))
    for each in weekdays:
        if said.keys() & _DAY.findall(each.words.lower()):
            named, labelled = DAYS[each.readings[0].weekday()], DAYS[days[0].weekday()]
            message = f"The request says {named}, but {days[0]} is a {labelled}. Mend one."
            yield Problem("weekday-mismatch", message)
            return


def _are_beside(first: Mention, second: Mention, text: str) -> bool:
    between = text[min(first.end, second.end) : max(first.start, second.start)]
    return not _APART.search(between)
