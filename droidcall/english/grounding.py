"""Labelled addresses, numbers, dates and clock times that do not follow from the request."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from droidcall.conversation import references
from droidcall.conversation.model import Call, Conversation, Tool
from droidcall.conversation.problems import Problem, clip
from droidcall.conversation.times import parse_time
from droidcall.english import dates
from droidcall.english.addresses import ADDRESS
from droidcall.english.dates import DAYS
from droidcall.english.numbers import numbers_in

_PHONE = re.compile(r"\+?[\d(][\d ().-]{1,24}\d")
_HOURS_AND_MINUTES = re.compile(r"([01]\d|2[0-3]):([0-5]\d)(?::00)?")
# Times that are worked out in ways that we don't follow.
_LOOSE_TIME = re.compile(
    r"\b(?:half|quarter|past|o'clock|hours?|minutes?|mins?|now|thirty|fifteen|forty|all.day)\b"
)
_LOOSE_DATE = re.compile(
    r"\b(?:months?|year|quarter of|weekend|(?:next|this|last) week(?!,? (?:on )?\w+day)"
    r"|days? (?:before|after|later)"
    r"|christmas|halloween|eve|hours?|minutes?)\b"
)
_WHOLE_DAY = ((0, 0), (23, 59))
_UNIT_FACTORS = (1, 60, 3600, 1440, 24, 7, 12, 100, 1000, 1024)
_DAY = re.compile("|".join(DAYS).lower())


def find_ungrounded(conversation: Conversation) -> Iterator[Problem]:
    """Each labelled value that neither the request nor anything else before its call gives."""
    said, known = "", conversation.system.lower()
    for turn in conversation.turns:
        if turn.role == "user":
            said += f"\n{turn.text}"
        if turn.calls and turn.weight != 0:
            yield from _dates(turn.calls, said, known, conversation.system)
            text = f"{said.lower()}\n{known}".replace("\\_", "_")  # as Markdown writes it
            for call in turn.calls:
                yield from _values(call, conversation.tool(call.name), text)
        results = " ".join(call.result or "" for call in turn.calls)
        known += f"\n{results} {'' if turn.role == 'user' else turn.text}".lower()


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    else:
        yield name, value


def _values(call: Call, tool: Tool | None, text: str) -> Iterator[Problem]:
    for parameter, whole in call.arguments.items():
        schema = tool.properties.get(parameter, {}) if tool else {}
        if whole == schema.get("default") or "enum" in schema:
            continue
        for name, value in _leaves(whole, parameter):
            if missing := _missing(name, value, text, is_nested=isinstance(whole, dict)):
                message = f"{call.name}({parameter}): the request does not give {clip(missing)}."
                yield Problem("value-not-in-request", f"{message} Mend the label or the request.")


def _missing(name: str, value: Any, text: str, is_nested: bool) -> Any:
    """The part of a value that the text does not give, or None."""
    if type(value) in (int, float):
        # Within an object, numbers often spell something that the request names, such as a colour.
        numbers = numbers_in(text)
        is_given = (is_nested and not numbers) or _gives_number(name, value, text, numbers)
        return None if is_given else value
    if not isinstance(value, str) or parse_time(value):
        return None
    if clock := _HOURS_AND_MINUTES.fullmatch(value):
        hour, minute = int(clock[1]), int(clock[2])
        is_given = _gives_clock(hour, minute, text) or hour % 12 in numbers_in(text)
        return None if is_given else value
    if _PHONE.fullmatch(value):
        digits = re.sub(r"\D", "", value)
        if value in text or digits in re.sub(r"[ ().,/+\u2010-\u2015-]", "", text):
            return None
        spelled = "".join(f"{n:g}" for n in numbers_in(re.sub(r"\d", " ", text)))
        return None if digits in spelled else value
    addresses = ADDRESS.findall(value) if "@" in value else []
    return next((each for each in addresses if each.lower().strip("'") not in text), None)


def _gives_number(name: str, value: float, text: str, numbers: list[float]) -> bool:
    if abs(value) in (0, 1) or abs(value) > 1e300:
        return True  # "off", "a" and "the first" say these
    if re.search("hour|minute", name, re.IGNORECASE):
        readings = [each for clock in dates.clock_times(text) for each in clock.readings]
        if any(value in reading for reading in readings) or _LOOSE_TIME.search(text):
            return True
    sizes = [abs(value) * f for f in _UNIT_FACTORS] + [abs(value) / f for f in _UNIT_FACTORS]
    given = numbers + [float(part) for part in re.findall(r"\d{1,15}", text)]
    return any(math.isclose(size, number) for size in sizes for number in given)


def _gives_clock(hour: int, minute: int, text: str) -> bool:
    clocks = dates.clock_times(text)
    return any((hour, minute) in each.readings for each in clocks) or bool(_LOOSE_TIME.search(text))


def _dates(calls: list[Call], said: str, known: str, system: str) -> Iterator[Problem]:
    values = [text for call in calls for text in references.strings_in(call.arguments)]
    labelled = [(value, when) for value in values if (when := parse_time(value))]
    text, now = said.lower(), dates.current_time(system) if labelled else None
    for value, when in labelled:
        if value.lower() in text or value[:10] in known.partition("\n")[2]:
            continue
        if problem := _date_problem(when, text, now):
            yield problem
        elif (when.hour, when.minute) not in _WHOLE_DAY and not _gives_clock(
            when.hour, when.minute, text
        ):
            fix = "Mend the label or the request."
            message = f"The request does not give the time {when:%H:%M}. {fix}"
            yield Problem("value-not-in-request", message)


def _date_problem(when: datetime, text: str, now: datetime | None) -> Problem | None:
    years = (now.year, now.year + 1) if now else (when.year,)
    relative = dates.relative_dates(text, now.date()) if now else ()
    mentions = []
    for mention in chain(dates.written_dates(text, years), relative):
        if when.date() in mention.readings:
            return None
        mentions.append(mention)
    if _LOOSE_DATE.search(text):
        return None
    if now is None and dates.has_relative_date(text):
        fix = "Give it in the system text."
        message = f"{when:%Y-%m-%d} can't be worked out without the current date. {fix}"
        return Problem("no-current-date", message)
    if not mentions:
        is_soon = now and 0 <= (when.date() - now.date()).days <= 1  # "at seven" is the next seven
        message = f"The request names no day, and the label is {when:%Y-%m-%d}. Mend one."
        return None if is_soon or str(when.year) in text else Problem("date-mismatch", message)
    first = mentions[0]
    meant = f"{clip(first.words)} is {first.readings[0]:%Y-%m-%d}"
    return Problem("date-mismatch", f"{meant}, but the label is {when:%Y-%m-%d}. Mend one.")


def find_wrong_weekday(conversation: Conversation) -> Iterator[Problem]:
    """A weekday of the request on which no labelled date falls."""
    named = _DAY.findall(conversation.request.lower())
    if not named:
        return
    texts = [text for call in conversation.calls for text in references.strings_in(call.arguments)]
    dates = [when for text in texts if (when := parse_time(text))]
    if not dates or any(DAYS[when.weekday()].lower() in named for when in dates):
        return
    # A weekday that the request dictates into a subject or a body says nothing of the date.
    if unexplained := Counter(named) - Counter(_DAY.findall(" ".join(texts).lower())):
        said, labelled = next(iter(unexplained)).title(), DAYS[dates[0].weekday()]
        message = f"The request says {said}, but {dates[0]:%Y-%m-%d} is a {labelled}. Mend one."
        yield Problem("weekday-mismatch", message)
