"""Whether a row's labelled addresses, numbers, dates and clock times follow from its request.

A value is doubted only where every such value of the request was read, and none fits.
"""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from droidcall.conversation import references
from droidcall.conversation.model import Call, Conversation, Tool
from droidcall.conversation.problems import Problem, clip
from droidcall.conversation.times import parse_time
from droidcall.english.addresses import ADDRESS, gives_address
from droidcall.english.clocks import clock_times, gives_clock
from droidcall.english.dates import undictated, without, written_dates
from droidcall.english.days import judge_day
from droidcall.english.language import is_english
from droidcall.english.numbers import durations_in, in_digits, numbers_in
from droidcall.english.present import present_of

_PHONE = re.compile(r"\+?[\d(][\d ().-]{1,24}\d")
_HOURS_AND_MINUTES = re.compile(r"([01]\d|2[0-3]):([0-5]\d)(?::00)?")
_WHOLE_DAY = ((0, 0), (23, 59))
_UNIT_FACTORS = (1, 60, 3600, 1440, 24, 7, 12, 100, 1000, 1024, 86400)
# Amounts that are named, or worked out, in ways that we don't follow.
_UNREAD_AMOUNT = re.compile(
    r"\b(?:max\w*|min(?:imum)?|full\w*|all the way|\w{3,}(?<!requ)(?<!w)est|few|several|bit|little"
    r"|usual|normal|default|medium|middle|halfway|double|triple|plus|minus|times|more than"
    r"|less than|score|decade|century|\d\w\ws)\b"
)


def judge_values(conversation: Conversation) -> Iterator[Problem | None]:
    """A problem for each value that nothing before its call gives, and None for each unchecked."""
    said, known = "", ""
    for turn in conversation.turns:
        if turn.role == "user":
            said += f"\n{turn.text}"
        if turn.calls and turn.weight != 0:
            yield from _times(turn.calls, said, known, conversation)
            # Markdown escapes an underscore.
            text = f"{said}\n{conversation.system}\n{known}".lower().replace("\\_", "_")
            for call in turn.calls:
                yield from _values(call, conversation.tool(call.name), text, said)
        known += "".join(f"\n{call.result or ''}" for call in turn.calls)
        known += "" if turn.role == "user" else f"\n{turn.text}"


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    else:
        yield name, value


def _values(call: Call, tool: Tool | None, text: str, said: str) -> Iterator[Problem | None]:
    for parameter, whole in call.arguments.items():
        schema = tool.properties.get(parameter, {}) if tool else {}
        if whole == schema.get("default") or "enum" in schema:
            continue
        for name, value in _leaves(whole, parameter):
            is_mail = isinstance(value, str) and "@" in value
            for part in ADDRESS.findall(value) if is_mail else [value]:
                is_given = _gives(name, part, text, is_nested=isinstance(whole, dict))
                if is_given is None or not (is_given or is_english(said) or _rivals(part, said)):
                    yield None
                elif not is_given:
                    message = f"{call.name}({parameter}): the request does not give {clip(part)}."
                    yield Problem(
                        "value-not-in-request", f"{message} Mend the label or the request."
                    )


def _rivals(value: Any, said: str) -> bool:
    """Whether a request writes another address or phone number, which any language does alike."""
    if isinstance(value, str) and "@" in value:
        return "@" in said
    is_phone = isinstance(value, str) and len(re.sub(r"\D", "", value)) > 6
    return is_phone and any(len(re.sub(r"\D", "", each)) > 6 for each in _PHONE.findall(said))


def _gives(name: str, value: Any, text: str, is_nested: bool) -> bool | None:
    """Whether an English text gives a value. One of a kind that we don't check counts as given."""
    if type(value) in (int, float):
        # Within an object, numbers often spell something that the request names, such as a colour.
        is_given = _gives_number(name, value, text)
        return is_given or (None if is_nested and not numbers_in(text) else is_given)
    if not isinstance(value, str) or parse_time(value):
        return True
    if clock := _HOURS_AND_MINUTES.fullmatch(value):
        return gives_clock(int(clock[1]), int(clock[2]), in_digits(text))
    if _PHONE.fullmatch(value):
        return _gives_digits(value, text)
    return gives_address(value, text) if "@" in value and ADDRESS.fullmatch(value) else True


def _gives_digits(value: str, text: str) -> bool | None:
    digits, spoken = re.sub(r"\D", "", value), in_digits(text)
    if value in text or digits in re.sub(r"[\s().,/+\u2010-\u2015-]|dash|point|dot", "", spoken):
        return True
    # "Eight hundred five" is read as 805, and may mean 8005.
    heard = re.sub(r"[\D0]", "", spoken)
    return (
        None
        if re.search("hundred|thousand|ty\\b", text) and digits.replace("0", "") in heard
        else False
    )


def _gives_number(name: str, value: float, text: str) -> bool | None:
    if abs(value) in (0, 1) or abs(value) > 1e300:
        return True  # "off", "a" and "the first" say these
    sizes = [abs(value) * f for f in _UNIT_FACTORS] + [abs(value) / f for f in _UNIT_FACTORS]
    given = numbers_in(text) + [float(part) for part in re.findall(r"\d{1,15}", text)]
    if any(math.isclose(size, number) for size in sizes for number in given):
        return True
    lengths = [seconds / unit for seconds in durations_in(text) for unit in (0.001, 1, 60, 3600)]
    if any(math.isclose(abs(value), length) for length in lengths):
        return True
    spoken = in_digits(text)
    if re.search("hour|minute", name, re.IGNORECASE):
        if any(value in reading for clock in clock_times(spoken) for reading in clock.readings):
            return True
        if gives_clock(int(value), 0, spoken) is None:
            return None
    return None if _UNREAD_AMOUNT.search(spoken) else False


def _gives_time(when: datetime, said: str, values: list[str]) -> bool | None:
    if gives_clock(when.hour, when.minute, in_digits(said)):
        return True
    # A subject's "half" or a date's "3" is no sign of a time that was not read.
    text = undictated(said, values)
    return gives_clock(when.hour, when.minute, without(written_dates(text, [when.year]), text))


def _times(
    calls: list[Call], said: str, known: str, conversation: Conversation
) -> Iterator[Problem | None]:
    values = [text for call in calls for text in references.strings_in(call.arguments)]
    for value, when in ((value, when) for value in values if (when := parse_time(value))):
        if value.lower() in said.lower() or value[:10] in known:
            continue
        # A later line of the system text may list a date, as a calendar does.
        later_lines = conversation.own_system.partition("\n")[2]
        now = present_of(conversation)
        if value[:10] in later_lines and not (now and now.date() == when.date()):
            continue
        on_day = judge_day(when.date(), said, values, now and now.date())
        is_on_time = (when.hour, when.minute) in _WHOLE_DAY or _gives_time(when, said, values)
        if on_day is True and is_on_time:
            continue
        if not is_english(said):
            yield None
        elif isinstance(on_day, Problem):
            yield on_day
        elif is_on_time is False:
            fix = "Mend the label or the request."
            yield Problem(
                "value-not-in-request", f"The request does not give the time {when:%H:%M}. {fix}"
            )
        else:
            yield None
