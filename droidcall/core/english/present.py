"""The sentence of a system text that says what the date is now."""

import re
from collections.abc import Iterator
from datetime import datetime, time
from functools import lru_cache
from typing import NamedTuple

from droidcall.core.conversation import Conversation
from droidcall.core.english.dates import DAY_NAME, DAYS, written_dates
from droidcall.core.times import parse_time

_WEEKDAY = re.compile(rf"(?i)\b(?:{DAY_NAME})\b")
# The words that a statement of the present is made of. Any other may make it another date.
_WORDS = (
    r"today|current(?:ly)?|now|right|the|an?|and|at|on|in|of|is|it|s|local|date|time|datetime|stamp"
    r"|timestamp|day|week|weekday|phone|device|user|system|clock|reads|says|given|format|iso|8601"
    rf"|yyyy|mm|dd|ddthh|hh|ss|utc|{DAY_NAME}"
)
_GAP = r"""[ \t:=,'’"()_*>/-]"""
# "14:30:00", "2:30 pm"
_CLOCK = (
    r"(?<!\d)(?P<hour>[0-2]?\d):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?"
    r"(?: ?(?P<half>[ap])m\b)?"
)
_FIRST_CLOCK = re.compile(rf"(?=\d){_CLOCK}")
# One of `_WORDS`, a clock, or a character of `_GAP`.
_PLAIN = rf"(?:(?:{_WORDS})(?![a-z])|\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?|{_GAP})"
# The plain words before a date: "the current date is "
_LEAD = re.compile(rf"(?<![a-z]){_PLAIN}*$")
# The plain words after a date: "t14:30:00z", ", a monday"
_TRAIL = re.compile(rf"(?:t(?=\d)|\.\d+|z\b|[+-]\d\d:\d\d|{_PLAIN})*")
# A lead that means the present: "today is", "current_date:", "it is now", "the clock reads"
_SAYS_NOW = re.compile(
    r"today(?:'s|’s)?[ _]?(?:date|is|\W*$|[:=,])|(?:date|time) (?:today|now)|clock (?:reads|says)"
    r"|current[ _]?(?:local |user |system )?(?:da|time)|it(?: is|'s|’s) (?:now|currently|today)"
    r"|now,? it|^\W*now\W*(?:is )?$"
)
# A lead that only names a date: "date:", "it is"
_ONLY_A_DATE = re.compile(r"\W*(?:the )?(?:local )?(?:date|time|it is|it's)")
_SUPPOSED = re.compile(r"\b(?:if|when|suppos\w+|example|e\.g|not|was|were)\b")
# A sentence or a line, with the white space after it. "e.g." ends none.
_SENTENCE = re.compile(r"[^\n]*?(?:[.!?](?<!\be\.g\.)[ \t]+|[。！？]|\n+|$)")
_BLANK = re.compile(r"\{\{(?:date|time|weekday)\}\}")


class Statement(NamedTuple):
    """Words that state the present, and where they stand in their text."""

    now: datetime
    start: int
    date_start: int
    date_end: int
    end: int


def sentences_of(text: str) -> list[str]:
    """The sentences and lines of a text, each with the white space after it."""
    return [sentence for sentence in _SENTENCE.findall(text) if sentence]


def _statements(system: str) -> Iterator[Statement]:
    text = system.replace("İ", "I").lower()  # so that each character keeps its place
    for mention in written_dates(text, [0], with_forms=False):
        nearby = max(mention.start - 200, text.rfind("\n\n", 0, mention.start), 0)
        lead = _lead_to_the_present(text[nearby : mention.start], mention.start)
        if lead is not None and len(mention.readings) == 1:
            trail = _TRAIL.match(text, mention.end)
            start, end = mention.start - len(lead), trail.end() if trail else mention.end
            now = datetime.combine(mention.readings[0], _time_in(text[start:end]))
            yield Statement(now, start, mention.start, mention.end, end)


@lru_cache(maxsize=256)  # the dates of a source's rows differ, and the words before them do not
def _lead_to_the_present(nearby: str, position: int) -> str | None:
    """The last words before a date, if they say that it is the present."""
    before = "".join(sentences_of(nearby.removesuffix("\n"))[-1:])
    match = _LEAD.search(before)
    lead = match[0] if match else ""
    # "Date: …" alone says no more than that, unless the text opens with it.
    opens = len(lead) >= position - 1 and _ONLY_A_DATE.match(lead)
    is_present = (_SAYS_NOW.search(lead) or opens) and not _SUPPOSED.search(before)
    return lead if is_present else None


def _time_in(words: str) -> time:
    if not (clock := _FIRST_CLOCK.search(words)):
        return time()
    hour = int(clock["hour"]) % (12 if clock["half"] else 24)
    hour += 12 if clock["half"] == "p" else 0
    return time(hour, int(clock["minute"]), int(clock["second"] or 0))


@lru_cache(maxsize=256)
def current_time(system: str) -> datetime | None:
    """The present that a system text states. None where it states none, or two days.

    >>> current_time("Born on 1 May 1990. Today is Saturday, 3 May 2031."), current_time("Hi.")
    (datetime.datetime(2031, 5, 3, 0, 0), None)
    """
    stated = [statement.now for statement in _statements(system)]
    return max(stated) if len({statement.date() for statement in stated}) == 1 else None


def present_of(conversation: Conversation) -> datetime | None:
    """A row's `now`, or else the present that its system text states."""
    return parse_time(conversation.now) if conversation.now else current_time(conversation.system)


def with_blanks(system: str) -> str:
    """A system text with {{date}}, {{time}} and {{weekday}} where it states the present.

    >>> with_blanks("Today is Saturday, 3 May 2031. We shut on Saturday.")
    'Today is {{weekday}}, {{date}}. We shut on Saturday.'
    """
    if not current_time(system):
        return system
    for _, start, date_start, date_end, end in reversed(list(_statements(system))):
        stated = system[start:date_start] + "{{date}}" + system[date_end:end]
        system = system[:start] + _blanked(stated) + system[end:]
    return "".join(
        _blanked(sentence) if is_only_present(sentence) else sentence
        for sentence in sentences_of(system)
    )


def _blanked(words: str) -> str:
    words = re.sub(f"(?i)(?<![+-]){_CLOCK}", "{{time}}", words, count=1)
    return _WEEKDAY.sub("{{weekday}}", words, count=1)


def is_only_present(sentence: str) -> bool:
    """Whether a sentence says nothing but what day or time it is: "Day of week is Monday"."""
    words = _BLANK.sub(" ", sentence).lower().strip().rstrip(".")
    is_named = re.search(r"\b(?:today|current|now|day|weekday|time|date|it)", words)
    trail = _TRAIL.match(words.replace(" t ", " "))
    return bool(is_named and trail and trail.end() == trail.endpos)


def state_time(now: datetime, has_clock: bool = True) -> str:
    """A system text that states the present, in a form that `current_time` reads."""
    if not has_clock:
        return f"The current date is {now.date()}, a {DAYS[now.weekday()]}."
    return (
        f"The current date and time is {now.isoformat(timespec='seconds')}, a "
        f"{DAYS[now.weekday()]}."
    )
