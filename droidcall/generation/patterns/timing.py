"""Makes the drawn times of a request agree with the rest of its words, and with each other."""

import re
from collections.abc import Container, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from droidcall.core import drafts
from droidcall.core.conversation import Call, Tool, strings_in
from droidcall.core.english import dates
from droidcall.core.english.actions import words_of
from droidcall.core.english.numbers import in_digits
from droidcall.core.english.phrases import read_times
from droidcall.core.english.wordings import Wording
from droidcall.core.errors import clip
from droidcall.core.jsontext import Object
from droidcall.core.times import NOT_GIVEN, parse_time, resolve
from droidcall.generation.patterns.book import Pattern
from droidcall.generation.patterns.sentences import OWN, UNUSED, Sentence, WrongDraw
from droidcall.generation.patterns.slots import time_parts

_MORNING, _AFTERNOON, _EVENING = range(12), range(12, 18), range(17, 24)
_DAWN, _DAY = 5, range(7, 19)
_NIGHT = (*range(18, 24), *range(_DAWN))
# The hours that a word allows.
_PARTS_OF_DAY = {
    "morning": _MORNING,
    "afternoon": _AFTERNOON,
    "evening": _EVENING,
    "night": _NIGHT,
    "tonight": _NIGHT,
}
# Beside these, "at two" or "at nine" can't be taken to mean the daytime.
_USUAL_HOURS = {
    **_PARTS_OF_DAY,
    **dict.fromkeys("wake awake waken rouse alarm breakfast sunrise".split(), _MORNING),
    **dict.fromkeys("dinner supper drinks party concert bed bedtime sleep".split(), _EVENING),
}
_GREETING = re.compile(r"\bgood \w+")
_GETTING_UP = re.compile(r"\b(?:get|be) (?:me |us )?up\b")
_POSSESSIVE = re.compile(r"\w+'s\b")  # "Friday's call" says which call, and not when
# "5 pm", "7:30", "noon", "in 10 minutes"
_A_CLOCK = re.compile(
    r"\d ?[ap]\.?m\b|\d:\d\d|\b(?:noon|midday|midnight|o'clock|in (?:\d+|an?|half an) (?:min|hour))"
)
# "an hour before ", "the day after ", at the end of the words that lead to a time
_SHIFT = re.compile(
    r"\b(?:an?|the|\d+) (?:minute|hour|day|night|week|month)s? (?:before|after|ahead of|prior to) $"
)
_STARTS = frozenset("start starts begin begins from since in departure pickup".split())
_ENDS = frozenset("end ends finish stop to until till out return dropoff".split())
_LONGEST_NIGHT = timedelta(hours=14)


def with_implied_times(pattern: Pattern, sentence: Sentence) -> dict[str, Any]:
    """The sentence's values, and the parts of its times that no slot gave.

    A day comes from the pattern's `arguments`, from the call's other time, or from the pattern's
    own words, as in "tomorrow {when.clock}". A clock that has none of these stands alone.
    """
    assert pattern.slots
    slots = pattern.slots
    if not slots.time_rules:
        return sentence.values
    values = _fixed_times(pattern) | sentence.values
    days = {values[slot] for slot in slots.day_slots.values() if slot in values}
    for name, day_slot in slots.day_slots.items():
        has_clock = f"{name}.clock" in values
        is_needed = has_clock or name in slots.tool.required
        if name in values or day_slot in values or not is_needed:
            continue
        if days and has_clock:
            if len(days) > 1 or name in sentence.slots:
                raise WrongDraw(f"It is unclear on which day `{name}` is. Add {{{day_slot}}}.")
            (values[day_slot],) = days
        elif not days and (day := _day_in_words(pattern, sentence, name, has_clock)):
            values[day_slot] = day
    return values


def _fixed_times(pattern: Pattern) -> dict[str, Any]:
    """The times among a pattern's `arguments`, in parts, so that a slot can give the other."""
    assert pattern.slots
    values: dict[str, Any] = {}
    for name, rule in pattern.slots.time_rules.items():
        if isinstance(form := _value_at(name, pattern.fixed), str):
            values |= time_parts(name, form, rule)
    return values


def _value_at(name: str, arguments: Object) -> Any:
    value: Any = arguments
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _day_in_words(pattern: Pattern, sentence: Sentence, name: str, has_clock: bool) -> str | None:
    """The one day that the words around the slots name, or None if they name none."""
    fix = f'Add {{{name}.day}}, or the day to `arguments`, such as {{{name}: "tomorrow ?"}}.'
    if sentence.language != "en":
        if f"{name}.clock" in sentence.slots and f"{name}.day" not in pattern.used:
            next_such = f"For the next such time, let a list of clocks fill `{name}` itself."
            raise WrongDraw(f"Nothing says on which day `{name}` is. {fix} {next_such}")
        return None
    days = _days_in(_undictated(sentence.words_of(OWN, UNUSED), pattern))
    if has_clock and (days is None or len(days) > 1):
        raise WrongDraw(f"It is unclear which day its words mean. {fix}")
    return days[0] if days and len(days) == 1 else None


def _undictated(words: str, pattern: Pattern) -> str:
    return dates.undictated(words, strings_in(pattern.fixed))


@lru_cache(maxsize=4096)
def _days_in(words: str) -> tuple[str, ...] | None:
    """The forms of the days that some words name. None if unsure, as with "this weekend"."""
    for clock in ("9 am", "3 pm", "9 pm"):  # one of these fits any part of the day
        reading = read_times([f"{words} at {clock}"])
        has_forms = all(time.day_forms or time.days is None for time in reading.times)
        if reading.knows_days and has_forms:
            return tuple(dict.fromkeys(day for time in reading.times for day in time.day_forms))
    return None


def check_times(pattern: Pattern, sentence: Sentence, values: dict[str, Any]) -> None:
    """Raise WrongDraw if English words beside the slots say something else than the times do."""
    assert pattern.slots
    slots = pattern.slots
    if not slots.time_rules or sentence.language != "en":
        return
    own_words = _undictated(sentence.words_of(OWN), pattern)
    drawn = [name for name, day in slots.day_slots.items() if {name, day} & sentence.values.keys()]
    given = [name for name, day in slots.day_slots.items() if {name, day} & values.keys()]
    if drawn and drawn == given and _days_in(_POSSESSIVE.sub("", own_words)):
        fix = "Use only its `.clock`, or write {day:_} for a day that is not the argument's."
        raise WrongDraw(f"Its words name a day, and a slot draws another for `{drawn[0]}`. {fix}")
    if not pattern.fixed.keys() - slots.time_rules.keys():  # no argument can hold a shift
        _check_shifts(sentence, slots.time_rules)
    clocks = {
        name: values.get(f"{name}.clock", values.get(name, NOT_GIVEN))
        for name, rule in slots.time_rules.items()
        if rule != "date"
    }
    asked = [name for name in clocks if name in slots.tool.required and clocks[name] == NOT_GIVEN]
    if asked and len(asked) == len(clocks) and _A_CLOCK.search(own_words):
        fix = 'Give it in `arguments`, or as {say: …, value: "3:30pm"} in a list.'
        raise WrongDraw(f"Its words name a clock, and the row would ask for it. {fix}")
    hours = [hour for clock in clocks.values() if (hour := _hour_of(clock)) is not None]
    day_slots = set(slots.day_slots.values())
    words = sentence.words_of(OWN, *(day_slots - clocks.keys()))
    # The clock that answers "tonight" is in the evening too.
    asking = [part.words for _, part in sentence.parts if str(part.value).endswith(f" {NOT_GIVEN}")]
    _check_parts_of_day(hours, " ".join([words, *asking]))
    has_said_day = day_slots & (values.keys() - _fixed_times(pattern).keys())
    if has_said_day and "night" in words.lower() and min(hours, default=_DAWN) < _DAWN:
        raise WrongDraw("After midnight, a night is on the next day. Give that in `arguments`.")
    _check_bare_hours(sentence, slots.tool)


def _check_shifts(sentence: Sentence, times: Container[str]) -> None:
    lead = ""
    for slot, wording in sentence.parts:
        is_time = slot in times or slot.rpartition(".")[0] in times
        if is_time and _SHIFT.search(in_digits(lead)):
            raise WrongDraw(f"{clip(lead.strip())} moves the time that follows it. Reword it.")
        lead = lead + wording.words if slot == OWN else ""


def _hour_of(form: Any) -> int | None:
    clock = str(form).rpartition(" ")[2]
    resolved = resolve(clock, None, "time")
    return int(resolved[:2]) if resolved else None


def _parts_in(text: str, hours_by_word: dict[str, Any]) -> Iterator[Any]:
    words = re.findall("[a-z]+", _GREETING.sub("", text.lower()))
    return (hours_by_word[word] for word in words if word in hours_by_word)


def _check_parts_of_day(hours: list[int], words: str) -> None:
    parts = list(_parts_in(words, _PARTS_OF_DAY))
    if not (parts and hours):
        return
    is_each_in_a_part = all(any(hour in part for part in parts) for hour in hours)
    met_parts = {part for part in parts if any(hour in part for hour in hours)}
    if not is_each_in_a_part or len(met_parts) < min(len(set(parts)), len(hours)):
        raise WrongDraw("Its clock is not in the part of the day that it names. Mend one.")


def _check_bare_hours(sentence: Sentence, tool: Tool) -> None:
    """An hour without "am" or "pm" is in the half that other words suggest, or else by day."""
    wordings: list[Wording] = [wording for _, wording in sentence.parts]
    bare_hours = [_hour_of(wording.value) or 0 for wording in wordings if wording.is_bare_hour]
    if not bare_hours:
        return
    words = " ".join([*words_of(tool.name), *(wording.words for wording in wordings)])
    parts = list(_parts_in(_GETTING_UP.sub("wake", words.lower()), _USUAL_HOURS))
    # After "8 pm", "make it nine" is in the evening.
    hours = [hour for wording in wordings if (hour := _hour_of(wording.value))]
    if not parts and len(hours) <= len(bare_hours):
        parts.append(_DAY)
    parts += [range(hour - 5, hour + 6) for hour in hours]
    if not all(hour in part for hour in bare_hours for part in parts):
        raise WrongDraw("An hour could be in either half of the day. List the clocks to draw.")


def check_span(as_said: Call, pattern: Pattern, now: datetime) -> None:
    """Raise WrongDraw if a call has a start and an end, and these make no span."""
    assert pattern.slots
    rules = pattern.slots.time_rules
    forms = {name: _value_at(name, as_said.arguments) for name in rules}
    has_two_clocks = list(rules.values()).count("time") == 2  # perhaps beside their date
    times = {
        name: time
        for name, form in forms.items()
        if (rules[name] == "time") == has_two_clocks
        and (time := parse_time(resolve(str(form), now, "iso") or ""))
    }
    if len(times) != 2:
        return
    starts = [name for name in times if _STARTS & set(words_of(name))]
    ends = [name for name in times if _ENDS & set(words_of(name))]
    start, end = dict.fromkeys([*starts, *(name for name in times if name not in ends), *ends])
    if not (starts or ends or times[start].date() == times[end].date()):
        return
    length = times[end] - times[start]
    if has_two_clocks:
        length %= timedelta(days=1)
    is_right = length > timedelta() or (not length and ":" not in forms[end])
    is_overnight = " " not in forms[end] and times[end].time() < times[start].time()
    if not is_right or (is_overnight and ":" in forms[end] and length > _LONGEST_NIGHT):
        raise WrongDraw(f"`{end}` is {clip(forms[end])}, which is not after `{start}`. Mend one.")


def check_joined_days(calls: list[Call], tools: drafts.Tools) -> None:
    """After a request for Friday, the "at five" of the next might be on Friday too."""
    stands_alone = set()

    def note(form: str, rule: str) -> str:
        if rule != "time":
            stands_alone.add(":" in form and " " not in form)
        return form

    drafts.with_times(calls, tools, note)
    if len(stands_alone) > 1:
        raise WrongDraw("A clock without a day is joined to a request that has one.")
