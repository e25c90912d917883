"""The steps from a request to a call's values: a date, a clock time, or an earlier result.

A step is shown only where working it out again gives the label.
"""

import re
from collections.abc import Iterator
from datetime import date, datetime

from droidcall.builders.actions import spoken
from droidcall.builders.descriptions import words_of
from droidcall.conversation import dates, references
from droidcall.conversation.model import Call
from droidcall.conversation.resolve import Step
from droidcall.conversation.times import parse_time

_MOST_SOURCES = 20  # the latest results, so that a long row takes time in step with its length


def derive_times(call: Call, request: str, system: str, dictated: list[Call]) -> Iterator[str]:
    """Sentences such as "Today is Thursday 24 July, so next Tuesday is 29 July." """
    times = [when for text in references.strings_in(call.arguments) if (when := parse_time(text))]
    hour, minute = call.arguments.get("EXTRA_HOUR"), call.arguments.get("EXTRA_MINUTES", 0)
    clocks = [(when.hour, when.minute) for when in times]
    clocks += [(hour, minute)] if type(hour) is int and type(minute) is int else []
    if not clocks:
        return
    values = [text for each in dictated for text in references.strings_in(each.arguments)]
    texts = (dates.undictated(request, values), request.lower())
    if times and (now := dates.current_time(system)):
        for day in dict.fromkeys(when.date() for when in times):
            yield from _day(day, now, texts)
    for clock in dict.fromkeys(clocks):
        said = (each for each in dates.clock_times(texts[1]) if each.readings == (clock,))
        if clock[0] > 12 and any("m" in each.words for each in said):
            yield f"{dates.spoken_clock(*clock)} is {clock[0]}:{clock[1]:02} on the 24-hour clock."


def _day(day: date, now: datetime, texts: tuple[str, ...]) -> Iterator[str]:
    today = now.date()
    mentions = (each for text in texts for each in dates.relative_dates(text, today))
    mention = next((each for each in mentions if day in each.readings), None)
    if mention is None or _is_only_a_label(mention, texts[1], day):
        return
    with_year = day.year != today.year
    present = f"Today is {dates.DAYS[today.weekday()]} {dates.spoken_date(today, with_year)}"
    if mention.words == "today":
        yield f"{present}."
    else:
        yield f"{present}, so {mention.words} is {dates.spoken_date(day, with_year)}."


def _is_only_a_label(mention: dates.Mention, text: str, day: date) -> bool:
    """In "Tuesday, July 29th" the date is given, and nothing is worked out."""
    written = dates.written_dates(text, [day.year])
    return mention.words in dates.DAYS and any(day in each.readings for each in written)


def derive_from_results(step: Step, earlier: list[Step], request: str) -> Iterator[str]:
    """A sentence for each argument whose value an earlier result gave, and the request did not."""
    # A synthetic success gives nothing.
    sources = [s for s in earlier[-_MOST_SOURCES:] if s.value is not None or s.call.result]
    for name, value in step.call.arguments.items() if sources else ():
        for item in value if isinstance(value, list) else [value]:
            text = "" if isinstance(item, bool | dict | list | None) else str(item)
            if len(text) < 3 or text.lower() in request.lower():
                continue
            if source := next((s for s in reversed(sources) if _gives(s, text)), None):
                said = spoken(name, item) if text in source.output else "a value"
                label = " ".join(words_of(name.removeprefix("EXTRA_")))
                yield (
                    f"The result of {source.call.name} gave me {said or 'a value'}, which I need "
                    f"for the {label}."
                )


def _gives(source: Step, text: str) -> bool:
    if source.value is not None:  # it may stand inside a longer text
        return any(each in text for each in references.strings_in(source.value)) or text == str(
            source.value
        )
    return bool(re.search(rf"(?<![\w.]){re.escape(text)}(?!\w)", source.output))
