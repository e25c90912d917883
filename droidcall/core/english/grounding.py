"""Whether a row's labelled addresses, numbers, dates and clock times follow from its request.

A value is reported only where every such value of the request was read, and none fits. Each
`_gives…` function answers True, False, or None where it can't tell.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any, Literal

from droidcall.core.conversation import Call, Conversation, Tool, strings_in
from droidcall.core.english import dates
from droidcall.core.english.dates import DAYS, Mention
from droidcall.core.english.language import is_english
from droidcall.core.english.numbers import in_digits, lengths_in, numbers_in
from droidcall.core.english.parameters import ADDRESS, gives_address
from droidcall.core.english.phrases import DAWN, DAY, read_times
from droidcall.core.english.present import present_of
from droidcall.core.english.said import Label, Request, label_of, turns_about
from droidcall.core.errors import Problem, clip
from droidcall.core.times import parse_time

_WEEKDAY = re.compile(dates.DAY_NAME)
# Where no day was read, one of these may lead to a day by another name: "on Diwali".
_LEADS_TO_A_DAY = re.compile(
    r"\b(?:on|by|during|before|after|next|last|when|until|over|for) "
    r"(?!(?:the |my )?(?:calendar|me\b|\d|…|\0))"
)
# Words that set two mentions of a day apart: "Friday's call to the 9th"
_APART = re.compile(r"'s\b|[.;]|\b(?:to|but|so|instead|remind|until|till|before|after|for)\b")
_ANY_MONDAY = date(2001, 1, 1)

# "+1 (202) 555-0199"
_PHONE = re.compile(r"\+?[\d(][\d ().-]{1,24}\d")
_WHOLE_DAY = (time(0, 0), time(23, 59))
# A label may be in another unit than the request: 2 hours as 120, or 50 percent as 0.5.
_UNIT_FACTORS = (1, 60, 3600, 1440, 24, 7, 12, 100, 1000, 1024, 86400)
_SECONDS_IN = (0.001, 1, 60, 3600)
# Amounts that we can't work out: "all the way", "loudest", "a few", "2 3rds"
_UNREAD_AMOUNT = re.compile(
    r"\b(?:max\w*|min(?:imum)?|full\w*|all the way|\w{3,}(?<!requ)(?<!w)est|few|several|bit|little"
    r"|usual|normal|default|medium|middle|halfway|double|triple|plus|minus|times|more than"
    r"|less than|score|decade|century|\d\w\ws)\b"
)


def _judge_time(label: Label, request: Request) -> Problem | Literal[True] | None:
    """True if the request gives this time, the problem if it surely does not, and else None."""
    if request.source_of(label):
        return True
    reading, kind = request.reading, type(label)
    times = reading.times + request.with_dictated.times
    if any(label in request.meanings(said, kind) for said in times):
        return None
    on_day = True if isinstance(label, time) else _judge_day(label, request)
    if isinstance(on_day, Problem) or kind is date:
        return on_day
    clock = label.time() if isinstance(label, datetime) else label
    if kind is datetime and clock in _WHOLE_DAY:
        if not any(said.minutes or said.wait for said in reading.times):
            return on_day
        if not any(said.names_a_half or said.wait for said in reading.times):
            return None
    # "00:20" may be a length, and a wait can't be counted from a date alone.
    can_count = kind is datetime and request.now and request.now.time() != time()
    if not reading.knows_clocks or reading.has_length:
        return None
    if any(said.wait is not None and not can_count for said in times):
        return None
    if any(clock in request.meanings(said, time) for said in times):
        return None
    return _not_in_request(f"The request does not give the time {clock:%H:%M}.")


def _judge_day(label: date, request: Request) -> Problem | Literal[True] | None:
    reading, now = request.reading, request.now
    day = label.date() if isinstance(label, datetime) else label
    if not (reading.knows_days and (reading.knows_clocks or not _is_at_night(label))):
        return None
    if any(day in request.meanings(said, date) for said in reading.times):
        return True
    if any(day in request.meanings(said, date) for said in request.with_dictated.times):
        return None
    if any(said.days == frozenset() for said in reading.times):
        fix = "Give it in `now`, or in the system text."
        return Problem(
            "no-current-date", f"{day} can't be worked out without the current date. {fix}"
        )
    meant = sorted(day for said in reading.times for day in request.meanings(said, date))
    if any(said.days for said in reading.times):
        is_before_dawn = now and time() < now.time() < time(DAWN // 60)
        if is_before_dawn and day + timedelta(1) in meant:
            return None  # at 1 am, "tomorrow" may start when this night ends
        if now and day == now.date() and len(request.labels) > len(reading.times):
            return None  # the days that are named may be those of other calls
        nearest = min(meant, key=lambda other: abs(other - day))
        message = f"The request means {nearest}, but the label is {day}. Mend one."
        return Problem("date-mismatch", message)
    if now and 0 <= (day - now.date()).days <= 1:
        # A clock alone is the next such time, though it may also tell of one that has passed.
        if day == now.date() or now.time() == time() or not meant:
            return None if meant else True
    elif any(said.wait for said in reading.times) or _LEADS_TO_A_DAY.search(reading.rest):
        return None
    return Problem("date-mismatch", f"The request names no day, and the label is {day}. Mend one.")


def _is_at_night(label: date) -> bool:
    return isinstance(label, datetime) and label.hour < DAWN // 60


def find_wrong_weekday(conversation: Conversation) -> Iterator[Problem]:
    """A problem where the request gives a date as "Friday", and no labelled date is a Friday."""
    if not _WEEKDAY.search(conversation.request.lower()):
        return
    texts = [text for call in conversation.calls for text in strings_in(call.arguments)]
    days = [when.date() for text in texts if (when := parse_time(text))]
    if not days or not is_english(conversation.request):
        return
    text, now = in_digits(conversation.request), present_of(conversation)
    relative = list(dates.relative_dates(text, now.date() if now else _ANY_MONDAY))
    weekdays = [mention for mention in relative if _WEEKDAY.search(mention.words.lower())]
    if not all(mention.readings for mention in weekdays):
        return
    named_weekdays = {day.weekday() for mention in weekdays for day in mention.readings}
    if any(day.weekday() in named_weekdays for day in days):
        return
    # Where other words give the date, as in "Move Friday's call to the 9th", it must go with them.
    others = [*dates.written_dates(text, {day.year for day in days}), *(relative if now else ())]
    if giving := [mention for mention in others if set(mention.readings) & set(days)]:
        weekdays = [weekday for weekday in weekdays if _is_beside(weekday, giving, text)]
    else:
        reading = read_times([conversation.request], texts, now, is_one_time=False)
        if not reading.knows_days or any(max(t.minutes, default=0) >= DAY for t in reading.times):
            return  # "Friday night at 1" is on a Saturday
    # A weekday that the request dictates into a subject or a body says nothing of the date.
    dictated = Counter(_WEEKDAY.findall(" ".join(texts).lower()))
    undictated_weekdays = Counter(_WEEKDAY.findall(text)) - dictated
    for mention in weekdays:
        if undictated_weekdays.keys() & _WEEKDAY.findall(mention.words.lower()):
            named, labelled = DAYS[mention.readings[0].weekday()], DAYS[days[0].weekday()]
            message = f"The request says {named}, but {days[0]} is a {labelled}. Mend one."
            yield Problem("weekday-mismatch", message)
            return


def _is_beside(mention: Mention, others: list[Mention], text: str) -> bool:
    """Whether a mention and one of the others are parts of one date: "Friday the 9th"."""
    for other in others:
        between = text[min(mention.end, other.end) : max(mention.start, other.start)]
        if not _APART.search(between):
            return True
    return False


def judge_values(conversation: Conversation) -> Iterator[Problem | None]:
    """A problem for each value that nothing before its call gives, and None for each unchecked."""
    request = ""  # all that the user has said so far
    replies = ""  # all that the assistant and the tools have answered
    for place, turn in enumerate(conversation.turns):
        if turn.role == "user":
            request += f"\n{turn.text}"
        if turn.calls and turn.weight != 0:
            yield from _judge_times(place, request, replies, conversation)
            # Markdown escapes an underscore.
            text = f"{request}\n{conversation.system}\n{replies}".lower().replace("\\_", "_")
            for call in turn.calls:
                yield from _judge_arguments(call, conversation.tool(call.name), text, request)
        replies += "".join(f"\n{call.result or ''}" for call in turn.calls)
        replies += "" if turn.role == "user" else f"\n{turn.text}"


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    else:
        yield name, value


def _judge_arguments(
    call: Call, tool: Tool | None, text: str, request: str
) -> Iterator[Problem | None]:
    for parameter, whole in call.arguments.items():
        schema = tool.properties.get(parameter, {}) if tool else {}
        if whole == schema.get("default") or "enum" in schema:
            continue
        for name, value in _leaves(whole, parameter):
            is_mail = isinstance(value, str) and "@" in value
            parts = ADDRESS.findall(value) if is_mail else [value]
            for part in parts:
                is_given = _gives(name, part, text, is_nested=isinstance(whole, dict))
                if is_given:
                    continue
                if is_given is False and (is_english(request) or _has_rival(part, request)):
                    cause = f"{call.name}({parameter}): the request does not give {clip(part)}."
                    yield _not_in_request(cause)
                else:
                    yield None


def _not_in_request(cause: str) -> Problem:
    return Problem("value-not-in-request", f"{cause} Mend the label or the request.")


def _has_rival(value: Any, request: str) -> bool:
    """Whether a request writes another address or phone number, which any language does alike."""
    if isinstance(value, str) and "@" in value:
        return "@" in request
    is_phone = isinstance(value, str) and _has_phone_length(value)
    return is_phone and any(map(_has_phone_length, _PHONE.findall(request)))


def _has_phone_length(text: str) -> bool:
    return len(re.sub(r"\D", "", text)) > 6


def _gives(name: str, value: Any, text: str, is_nested: bool) -> bool | None:
    """Whether an English text gives a value. One of a kind that we don't check counts as given."""
    if type(value) in (int, float):
        # Within an object, numbers often spell something that the request names, such as a colour.
        is_given = _gives_number(name, value, text)
        if not is_given and is_nested and not numbers_in(text):
            return None
        return is_given
    if not isinstance(value, str) or label_of(value) is not None:
        return True
    if _PHONE.fullmatch(value):
        return _gives_digits(value, text)
    return gives_address(value, text) if "@" in value and ADDRESS.fullmatch(value) else True


def _gives_digits(value: str, text: str) -> bool | None:
    digits, spoken = re.sub(r"\D", "", value), in_digits(text)
    if value in text or digits in re.sub(r"[\s().,/+\u2010-\u2015-]|dash|point|dot", "", spoken):
        return True
    # "Eight hundred five" is read as 805, and may mean 8005.
    heard = re.sub(r"[\D0]", "", spoken)
    has_large_words = re.search(r"hundred|thousand|ty\b", text)
    return None if has_large_words and digits.replace("0", "") in heard else False


def _gives_number(name: str, value: float, text: str) -> bool | None:
    if abs(value) in (0, 1) or abs(value) > 1e300:
        return True  # "off", "a" and "the first" say these
    sizes = [abs(value) * factor for factor in _UNIT_FACTORS]
    sizes += [abs(value) / factor for factor in _UNIT_FACTORS]
    numbers = numbers_in(text) + [float(part) for part in re.findall(r"\d{1,15}", text)]
    if any(math.isclose(size, number) for size in sizes for number in numbers):
        return True
    spoken = in_digits(text)
    lengths = [part for length in lengths_in(spoken) for part in (length.seconds, *length.parts)]
    if any(math.isclose(abs(value) * unit, part) for part in lengths for unit in _SECONDS_IN):
        return True
    if re.search("hour|minute", name, re.IGNORECASE):
        clocks = dates.clock_times(spoken, with_lone_numbers=True)
        if any(value in reading for clock in clocks for reading in clock.readings):
            return True
        reading = read_times([text])
        is_worked_out = reading.has_length or any(said.wait for said in reading.times)
        if is_worked_out or not reading.knows_clocks:
            return None
    return None if _UNREAD_AMOUNT.search(spoken) else False


def _judge_times(
    place: int, user_text: str, replies: str, conversation: Conversation
) -> Iterator[Problem | None]:
    """A verdict on each date and clock in the calls of `turns[place]`, unless it is given."""
    calls, earlier = conversation.turns[place].calls, conversation.turns[:place]
    values = [value for call in calls for _, value in _leaves(call.arguments, "")]
    labels = {value: label for value in values if (label := label_of(value)) is not None}
    if not labels:
        return
    turns, now = turns_about(calls, earlier), present_of(conversation)
    request = Request(turns, values, now)
    # A later line of the system text may list a time, as a calendar does, and so may an enum.
    listed = conversation.own_system.partition("\n")[2]
    tools = filter(None, (conversation.tool(call.name) for call in calls))
    schemas = [schema for tool in tools for schema in tool.properties.values()]
    listed += str([(schema.get("default"), schema.get("enum")) for schema in schemas])
    for value, label in labels.items():
        is_clock = isinstance(label, time)
        written = value[:5] if is_clock else value[:10]
        is_listed = written in listed and not (now and written == now.date().isoformat())
        is_copied = not is_clock and value.lower() in user_text.lower()
        if is_listed or is_copied or written in replies:
            continue
        verdict = _judge_time(label, request)
        if verdict is not True:
            has_all_turns = len(turns) == sum(turn.role == "user" for turn in earlier)
            yield verdict if has_all_turns and is_english(user_text) else None
