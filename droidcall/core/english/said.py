"""Labelled times against the words of their request: "five pm on Friday" is "friday 5:00pm".

`phrases` reads the words. `core.times` defines the forms, and resolves them to ISO 8601.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any

from droidcall.core.conversation import Call, Turn
from droidcall.core.english import dates
from droidcall.core.english.phrases import DAY, GLUE, Reading, SaidTime, read_times
from droidcall.core.times import (
    NEAR_DAYS,
    NOT_GIVEN,
    PATTERNS,
    WEEKDAYS,
    next_time,
    parse_time,
    resolve,
    write_clock,
    write_days_ahead,
)

Label = datetime | date | time
# Words that tell the half of the day of a bare hour, even from within a title or an earlier turn.
_EARLY = re.compile(
    r"(?i)\b(?:wake|get (?:me )?up|breakfast|(?<!good )morning|early|dawn|sunrise|before work"
    r"|[5-9](?::\d\d)? ?am)\b"
)
_LATE = re.compile(
    r"(?i)\b(?:dinner|supper|(?<!good )(?:evening|night)s?|late|dusk|sunset|bed(?:time)?"
    r"|(?:after|from) (?:work|school)|[5-9](?::\d\d)? ?pm)\b"
)
_CLOCK = re.compile(r"([01]\d|2[0-3]):([0-5]\d)(?::\d\d)?")


def label_of(value: Any) -> Label | None:
    """The date, the clock or both that a value holds, to the minute."""
    if not isinstance(value, str):
        return None
    if clock := _CLOCK.fullmatch(value):
        return time(int(clock[1]), int(clock[2]))
    when = parse_time(value)
    return when and (when.replace(second=0) if ":" in value else when.date())


def turns_about(calls: Sequence[Call], earlier: Sequence[Turn]) -> list[str]:
    """What the user said for these calls: the turns since a request that other functions served."""
    names = {call.name for call in calls}
    texts: list[str] = []
    is_served = False
    for turn in earlier:
        if turn.role == "user":
            texts = [turn.text] if is_served else [*texts, turn.text]
            is_served = False
        elif turn.calls:
            is_served = not names & {call.name for call in turn.calls}
    return texts


class Request:
    """What the user said, beside all the `values` of the calls that answer it, in their order."""

    def __init__(self, turns: Sequence[str], values: Sequence[Any], now: datetime | None) -> None:
        self._turns, self._values, self.now = turns, values, now
        labels = map(label_of, values)
        self.labels = list(dict.fromkeys(label for label in labels if label is not None))

    @cached_property
    def reading(self) -> Reading:
        """The times of the request, apart from those within a title or a message."""
        is_one_time = len(set(map(type, self.labels))) == len(self.labels)
        return read_times(self._turns, self._values, self.now, is_one_time)

    @cached_property
    def with_dictated(self) -> Reading:
        """The times of the request, with those within a title or a message."""
        labels = [value for value in self._values if label_of(value) is not None]
        return read_times(self._turns, labels, self.now, is_one_time=False)

    def source_of(self, label: Label) -> SaidTime | None:
        """The time of the request that a label comes from, or None if that is not sure.

        All words of time must have been read, and the times must match the labels one by one, in
        order. So "at 7, no, at 8" is the source of neither 7:00 nor 8:00.
        """
        kind = type(label)
        reading = self.reading
        if not any(_has(said, kind) for said in reading.times):
            reading = self.with_dictated if kind is not date else reading
        knows_days = reading.knows_days or kind is time
        if not (knows_days and (reading.knows_clocks or kind is date)):
            return None
        times = [said for said in reading.times if kind is datetime or _has(said, kind)]
        if kind is date and not times and self.now:
            times = reading.times or [SaidTime(frozenset([self.now.date()]), ("today",))]
        waiting = [other for other in self.labels if type(other) is kind]
        sources: dict[Label, SaidTime] = {}
        for said in times:
            if waiting and waiting[0] in self.meanings(said, kind):
                sources[waiting.pop(0)] = said
            elif not (self.meanings(said, kind) & sources.keys() or self._needs_no_label(said)):
                return None
        return sources.get(label)

    def _needs_no_label(self, said: SaidTime) -> bool:
        """Whether words only end a span, or name the day of a labelled time once more."""
        days = {label.date() for label in self.labels if isinstance(label, datetime)}
        is_their_day = not said.minutes and not days.isdisjoint(said.days or ())
        return is_their_day or said.since_start is not None

    def meanings(self, said: SaidTime, kind: type) -> set[Any]:
        """Each date, time or datetime that some words can mean."""
        if kind is time and said.minutes:
            return {_clock(minutes) for minutes in said.minutes}
        if kind is date and said.days is not None and not said.minutes:
            return set(said.days)
        instants: set[datetime] = set()
        with suppress(OverflowError):
            instants.update(self._instants(said))
        if kind is datetime:
            return instants
        return {when.date() if kind is date else when.time() for when in instants}

    def _instants(self, said: SaidTime) -> Iterator[datetime]:
        now = self.now
        if now and said.wait is not None:
            yield (now + timedelta(seconds=said.wait)).replace(second=0, microsecond=0)
        for minutes in said.minutes:
            if now and (said.days is None or (_is_tonight(said) and now.time() != time())):
                length = said.since_start or 0
                yield next_time(_clock(minutes - length), now) + timedelta(minutes=length)
            else:
                for day in said.days or ():
                    yield datetime.combine(day, time()) + timedelta(minutes=minutes)

    def form_of(self, value: str, rule: str) -> str | None:
        """The form that the request uses for a labelled time, if it resolves to just that label.

        >>> value = "2025-07-25T15:00:00"
        >>> Request(["Friday at 3 pm"], [value], datetime(2025, 7, 24)).form_of(value, "date-time")
        'friday 3:00pm'
        """
        label = label_of(value)
        if label is None or (said := self.source_of(label)) is None:
            return None
        if len(said.minutes) > 1 and type(label) is not date:
            said = said._replace(minutes=_likely(said.minutes, " ".join(self._turns)))
        forms = _forms(said, "date" if type(label) is date else rule)
        return next((form for form in forms if resolve(form, self.now, rule) == value), None)

    def says(self, form: str, rule: str) -> bool:
        """Whether all words of time were read, and one of the times has this form."""
        reading = self.reading
        is_read = reading.knows_clocks and (reading.knows_days or rule == "time")
        return is_read and any(form in _forms(said, rule) for said in reading.times)


def _has(said: SaidTime, kind: type) -> bool:
    return said.wait is not None or (said.days is not None if kind is date else bool(said.minutes))


def _clock(minutes: int) -> time:
    return time(*divmod(minutes % DAY, 60))


def _is_tonight(said: SaidTime) -> bool:
    """Whether it is "tonight at 1" or the like: the next such time, even if said at 00:30."""
    return said.day_forms == ("today",) and said.minutes[0] >= DAY and said.since_start is None


def _likely(minutes: tuple[int, ...], request: str) -> tuple[int, ...]:
    """What a bare hour means: 9 to 4 the daytime, and 5 to 8 either, unless other words tell."""
    is_early, is_late = _EARLY.search(request), _LATE.search(request)
    if is_early and is_late:
        return ()
    hours = range(1, 13) if is_early else range(12, 24) if is_late else range(5, 21)
    return tuple(minute for minute in minutes if _clock(minute).hour in hours)


def _forms(said: SaidTime, rule: str) -> list[str]:
    """The forms of a time for a parameter of this `time_rule`, the most exact one first."""
    days = sorted(said.day_forms, key=lambda form: -form.count("-") + form.startswith("the "))
    forms = [] if said.wait is None else [f"+{said.wait / 60:g}m"]
    if not said.minutes:
        forms += [f"{day} {NOT_GIVEN}" for day in days] + days
    for minutes in said.minutes:
        clock = write_clock(*divmod(minutes % DAY, 60), said.names_a_half)
        if rule == "time" or said.days is None or _is_tonight(said):
            forms.append(clock)
        for day in filter(None, map(_day_after, days)) if minutes >= DAY else days:
            forms.append(day if rule == "date" else f"{day} {clock}")
    if rule == "date" and said.days is None:
        forms.append("today")
    return [form for form in forms if re.fullmatch(PATTERNS[rule], form)]


def _day_after(form: str) -> str | None:
    """The form of the following day, where that does not depend on the present."""
    if form in NEAR_DAYS or form.startswith("+"):
        return write_days_ahead((NEAR_DAYS[form] if form in NEAR_DAYS else int(form[1:-1])) + 1)
    if (weekday := form.removeprefix("next ")) in WEEKDAYS and form != "next sunday":
        return form.replace(weekday, WEEKDAYS[(WEEKDAYS.index(weekday) + 1) % 7])
    return None


def gap_for_time(request: str, dictated: list[str]) -> str:
    """What to write for a time that is missing: "friday ?" if the request names just one day."""
    reading = read_times(request.split("\n"), dictated)
    days = [form for said in reading.times for form in said.day_forms]
    return f"{days[0]} {NOT_GIVEN}" if len(days) == 1 and reading.knows_days else NOT_GIVEN


def read_form(words: str, rule: str = "date-time") -> str | None:
    """The form of words that are nothing but one time, for this `time_rule`. None if unsure.

    >>> [read_form(words) for words in ("five pm on friday", "tomorrow", "friday at five")]
    ['friday 5:00pm', 'tomorrow ?', None]
    """
    times, knows_days, knows_clocks, _, rest = read_times([words])
    if not (len(times) == 1 and knows_days and knows_clocks):
        return None
    (said,) = times
    is_all_read = GLUE.fullmatch(rest.replace("\0", " ").rstrip("!?"))
    has_too_much = said.days is not None if rule == "time" else rule == "date" and said.minutes
    if not is_all_read or has_too_much or len(said.minutes) > 1 or len(said.day_forms) > 1:
        return None
    return next(iter(_forms(said, rule)), None)


def names_a_time(text: str) -> bool:
    """Whether a text, as `in_digits` makes it, has a day or a clock."""
    has_day = dates.has_relative_date(text) or any(dates.written_dates(text, [2028]))
    return has_day or any(dates.clock_times(text))


def are_one_phrase(between: str) -> bool:
    """Whether two values with these words between them are one, as in "lunch with Ana"."""
    return bool(re.fullmatch(r"(?i)\W*(?:(?:with|and|in|at|on|near|of)(?: my| the)? )?", between))
