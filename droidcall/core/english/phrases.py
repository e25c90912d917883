"""The times that a request names, such as "Friday night at half past one".

`read_times` finds days, parts of the day, clocks and waits, and joins those that belong together.
If a word of time is left over, as in "an hour before", it marks its reading as incomplete.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from droidcall.core.english import dates
from droidcall.core.english.dates import COUNTED, DAY_NAME, MONTHS, Clock, Mention
from droidcall.core.english.language import is_english
from droidcall.core.english.numbers import in_digits, lengths_in
from droidcall.core.times import WEEKDAYS, parse_time

DAY = 24 * 60  # minutes
DAWN = 6 * 60  # until then, it is the night of the day before
_LONGEST_TEXT = 20_000  # characters; the work grows with the square of the times in a text
_A_LEAP_DAY = date(2028, 2, 29)  # stands in for an unknown present, which no form depends on
_PARTS = "morning|afternoon|evening|night|tonight"

_SHORT_DAYS = {name[:3]: name for name in WEEKDAYS}
_SHORT_DAY = re.compile(r"\b(?<!the )(?<!\bi )(mon|tues?|weds?|thur?s?|fri|sat|sun)\b(?![-'@])\.?")
# Other spellings: a cue that is quick to find, a pattern, and its replacement.
# In turn: "tomorow", "tmrw", "2morrow", "tonite", "mornings", "at 3p", "7;15", "in 1h30"
_RESPELLED = [
    ("tom", re.compile(r"\btom+or+ow?\b"), "tomorrow"),
    ("tm", re.compile(r"\b(?:tmrw?|tmw)\b"), "tomorrow"),
    ("2m", re.compile(r"\b2morrow\b"), "tomorrow"),
    ("nite", re.compile(r"\b(to)?nite\b"), r"\1night"),
    ("nings", re.compile(r"\b(morning|evening)s\b"), r"\1"),
    ("noons", re.compile(r"\bafternoons\b"), "afternoon"),
    ("at ", re.compile(r"at \d\d?(?::\d\d)?[ap]\b(?!\.m)"), r"\g<0>m"),
    (";", re.compile(r";(?<=\d;)(?=\d\d)"), ":"),
    ("in ", re.compile(r"(in \d+) ?h ?(\d\d)m?\b"), r"\1 hours \2 minutes"),
]
# The end of a dictated text, where it belongs to the clock after it: "call Mo tomorrow" at 5
_LAST_WORDS = re.compile(rf"(?:\b(?:next|this|today|tomorrow|{DAY_NAME}|{_PARTS}) ?)+$")
_CLOCK_FOLLOWS = re.compile(r" (?:(?:at|by|around|from) |\d)")
# Numbers that are no clock: "room 4", "a new 1", "at 215 Elm Street"
_NO_CLOCK = re.compile(
    r"\b(?:room|gate|floor|number|terminal|platform|suite|level|zone) \d+\b"
    r"|\b(?:the|an?|this|another|which|any|need|want) (?:[a-z]+ )?(?<!at )(?<!for )1\b"
    r"(?![:.]\d| ?[ap]\.?m)|(?<![\d:])\d+(?= (?:(?![ap]\.?m\b|(?:at|on|in|to)\b)[\w']+ ){0,2}"
    r"(?:street|st|road|rd|avenue|ave|drive|lane|boulevard|blvd|broadway|rue)\b)"
)
_PART = re.compile(rf"\b(?<!good )(?:{_PARTS})\b")

# Around a length of time: "in about " 20 minutes, 20 minutes " from now", 20 minutes " before"
_IN = re.compile(r"\b(?:in|after) (?:about |around |exactly |another )?$")
_FROM_NOW = re.compile(r" from (?:right )?now\b|'? time\b")
_MOVES = re.compile(r" (?:before|after|earl|late|prior|ahead|ago|from|in advance|past|to \d)")
_FOR = re.compile(r"\b(?:for|lasting|lasts) (?:about |around )?$")
_LONG = re.compile(r" (?:[a-z]{4,} )?(?:long|meeting|call|slot|session|appointment|event)\b")

# What may stand between the words of one time: "Friday, at around 3 in the afternoon"
GLUE = re.compile(r"(?:[ ,.()@]|\b(?:on|at|for|by|in|the|of|around|about|sharp|starting)\b|t$)*")
# What leads from a start to its end: "-", " until ", " and it ends at "
_TO = re.compile(
    r",? ?(?:[-–—]|(?:to|through|thru) )|.*\b(?:until|till?|end(?:s|ing)? (?:at|on)|goes to) "
)
_IS_THE_PRESENT = re.compile(r"current date(?: is|:) $")
_IS_RELATIVE = re.compile(r"(?:day|week|night|tomorrow|morning|noon|evening|now)s?$")
_CHANGES = re.compile(r"\b(?:mov|chang|resched|push|shift|postpon|delay|bring|switch|bump)")

# Words that change the time after them: "just before ", "not "
_BEFORE = re.compile(
    r"(?:\b(?:before|after|past|next|not|never|except|than|instead of|prior to|ahead of|since)|\d) "
    r"(?:(?:on|at|the|my|our) )*$"
)
# Words that change the day before them: " after Easter", the "-5" of "March 3-5"
_AFTER_A_DAY = re.compile(
    rf"(?: (?:{_PARTS}))? (?:before|after|following|prior)\b|(?:-| (?:to|or|and) )\d\d?\b"
)
# Words that change the clock before them: " Lisbon time", " ET", " 45"
_AFTER_A_CLOCK = re.compile(
    r",? ?\(?(?:(?:[a-z]+ ){1,3}(?<!same )time|[ecmp]t|eastern|pacific|central|mountain|z"
    r"|\+?\d+|(?![jm]ust|[lp]ast|[tbr]est|list|post|host|first)[a-z]{1,3}[sd]t"
    r"|[a-z][ekg]t(?<![glsmv]et)|or so|plus|minus|less|and (?:a bit|a few|change|then some))\b"
)
# Words of time that may be left when all else was read
_UNITS = r"hours?|hrs?|minutes?|mins?|half|quarters?|[¼½¾]"
_UNREAD_CLOCK = re.compile(
    rf"\b(?:{_UNITS}|o'? ?clock|all.day|usual|end of|(?<!at the )same time|earlier|sooner"
    r"|later(?! +(?:\0|on\b))|overnight|(?:eastern|pacific)(?! [a-z])"
    r"|utc|gmt|[ecmp][sd]t|cet|bst|msk|zulu|time ?zone|p\.?m|(?<!\bi )a\.?m(?! i\b))\b"
    r"|\d(?:ish|h|[ap]\.?m)\b|\d:\d\d|\b(?:in (?:[a-z]+ ){1,2}|local |their )time\b"
    rf"|(?<![\w.,$£€#+-])\d\d\b(?![.,-]\d|{COUNTED})"
)
# Words that take back a time of the same turn: "at 5 on Friday, no wait, the one after"
_CORRECTED = re.compile(
    r"(?m)^[^\0\n]*\0.*\b(?:no(?=[,.!]| wait| the)|actually|sorry|i meant?|scratch that|rather)\b"
)
_UNREAD_DAY = re.compile(
    rf"\b(?:{_UNITS}|days?|\w+days|(?:week|work)day|weeks?|weekends?|fortnight|months?|years?|eve"
    r"|20[2-9]\d"
    rf"|overmorrow|(?:in|of|mid|next|this|last|early|late)[ -](?:{'|'.join(MONTHS).lower()}))\b"
)
# "the next morning", "the night before", "the following 1"
_ANOTHER_DAY = re.compile(
    rf"\b(?:next|previous|following|that|same|other) (?:{_PARTS}|1\b)"
    rf"|(?:{_PARTS}) (?:after|before)\b"
)
# One word amid those that were read. Unless we know it, it belongs to them: "tomorrow arvo at 5"
_AMID = re.compile(r"\0,? ([^\W\d]{3,}),? (?=\0)")
_JOINING = "between through till exactly specifically appointment reminder".split()
# Where no day was read, these may name one: "my birthday", "on Diwali", "on 7th"
_ANOTHER_NAME = re.compile(
    r"\b(?:(?:birth|holi|pay)day|christmas|xmas|easter|halloween|thanksgiving|anniversary)\b"
    r"|(?<!turn )(?<!switch )\b(?:on|during|before|after|next|last|when) "
    r"(?!(?:the |my )?(?:calendar|schedule|phone|me\b|at\b|in\b|…|\0))|\d(?:st|nd|rd|th)\b|\d/\d"
)


class SaidTime(NamedTuple):
    """One time that a request names: a day, a clock, both, or a wait."""

    days: frozenset[date] | None = None  # those that it can mean; None where no day is named
    day_forms: tuple[str, ...] = ()  # such as "next friday"
    minutes: tuple[int, ...] = ()  # from the start of that day; a night goes on beyond its end
    names_a_half: bool = False
    wait: float | None = None  # seconds from now
    since_start: int | None = None  # at the end of a span: its minutes, or 0 with a day of its own


class Reading(NamedTuple):
    """The times of a request, and whether all of its words for days and for clocks were read."""

    times: list[SaidTime]
    knows_days: bool
    knows_clocks: bool
    has_length: bool  # such as "for an hour"
    rest: str  # the text, with "\0" in place of each character that was read


class _Piece(NamedTuple):
    start: int
    end: int
    kind: str  # "day", "part", "clock" or "wait"
    value: Mention | Clock | str | float


@dataclass
class _Phrase:
    """Pieces that stand together."""

    start: int
    end: int
    days: list[Mention] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    clock: Clock | None = None
    wait: float | None = None
    until: "_Phrase | None" = None


def read_times(
    turns: Sequence[str],
    values: Sequence[object] = (),
    now: datetime | None = None,
    is_one_time: bool = True,
) -> Reading:
    """Read what the user said, apart from the `values` that it dictates for other arguments.

    Where the turns speak of one time, a later day or clock replaces an earlier one.
    """
    texts = [value for value in values if isinstance(value, str)]
    labels = [when for text in texts if (when := parse_time(text))]
    text = "\n".join(_plain(turn) for turn in turns)
    text = _undictated(text, texts)
    if len(text) > _LONGEST_TEXT:
        return Reading([], knows_days=False, knows_clocks=False, has_length=False, rest=text)
    years = [now.year, now.year + 1] if now else [when.year for when in labels]
    today = now.date() if now else _A_LEAP_DAY
    pieces, has_length, rest = _pieces(text, values, today, years or [today.year])
    phrases = _phrases(_latest(pieces, text) if is_one_time else pieces, text)
    times = list(_times(phrases, text, now))

    days = [piece for piece in pieces if piece.kind == "day"]
    clocks = [piece for piece in pieces if piece.kind in ("clock", "wait")]
    is_whole = _is_english(turns, texts, text, rest) and None not in times
    strangers = [word for word in _AMID.findall(rest) if not _is_known(word)]
    is_whole = is_whole and not (strangers or _CORRECTED.search(rest))
    knows_days = not (
        _UNREAD_DAY.search(rest)
        or _ANOTHER_DAY.search(text)
        or any(_is_changed(day, rest) or _AFTER_A_DAY.match(text, day.end) for day in days)
        or (not days and _ANOTHER_NAME.search(rest))
    )
    knows_clocks = not (
        _UNREAD_CLOCK.search(rest)
        or any(_is_changed(c, rest) or _AFTER_A_CLOCK.match(rest, c.end) for c in clocks)
        or any(_AFTER_A_CLOCK.match(text, c.end) for c in clocks if c.kind == "wait")
        or (not clocks and re.search(r"\bnow\b", rest))
    )
    said = [time for time in times if time is not None]
    return Reading(said, is_whole and knows_days, is_whole and knows_clocks, has_length, rest)


def _plain(words: str) -> str:
    text = " ".join(in_digits(words).split())
    text = _SHORT_DAY.sub(lambda short: _SHORT_DAYS[short[1][:3]], text)
    for cue, pattern, spelling in _RESPELLED:
        if cue in text and pattern.search(text):
            text = pattern.sub(spelling, text)
    return text


def _undictated(text: str, values: list[str]) -> str:
    """The text with "…" for each value, whose "Friday" is no date."""
    for value in sorted(values, key=len, reverse=True):
        is_a_time = parse_time(value) or re.fullmatch(r"[\d:]{,8}", value)
        words = "" if is_a_time else _plain(value).strip(" .")
        if " " not in words and (len(words) < 3 or _LAST_WORDS.match(words)):
            continue
        first, *others = text.split(words)
        for after in others:
            last = _CLOCK_FOLLOWS.match(after) and _LAST_WORDS.search(words)
            is_in_a_word = first[-1:].isalnum() or after[:1].isalnum()
            first += words if is_in_a_word else f"… {last[0]}" if last else "…"
            first += after
        text = first
    return text


def _is_known(word: str) -> bool:
    return bool(is_english(word) or GLUE.fullmatch(word) or word in _JOINING)


def _is_english(turns: Sequence[str], values: list[str], text: str, rest: str) -> bool:
    """Whether the request is English, apart from the texts that it dictates.

    One that is too short to tell must be only a time, or a time in English and one other word.
    """
    request = "\n".join(turns)
    for value in values:
        request = request.replace(value, " ") if " " in value else request
    if (verdict := is_english(request)) is not None:
        return verdict
    words = "".join(c if mark == "\0" else " " for c, mark in zip(text, rest, strict=True))
    other_words = re.findall(r"[^\W\d]{3,}|[^\x00-\x7f…]", rest)
    return not other_words or (len(other_words) == 1 and bool(re.search("[a-z]{3}|at ", words)))


def _blanked(text: str, start: int, end: int) -> str:
    return text[:start] + "\0" * (end - start) + text[end:]


def _pieces(
    text: str, values: Sequence[object], today: date, years: list[int]
) -> tuple[list[_Piece], bool, str]:
    """The pieces in their order, whether there is a length such as "for an hour", and the rest."""
    pieces, lengths, rest = [], [], text
    for seconds, start, end, _ in lengths_in(text):
        lead, trail = _IN.search(text, max(start - 20, 0), start), _FROM_NOW.match(text, end)
        if (lead or trail) and text[start:end].endswith(("day", "days")):
            continue  # "in 3 days" names a day
        if trail or (lead and not _MOVES.match(text, end)):
            start, end = lead.start() if lead else start, trail.end() if trail else end
            pieces.append(_Piece(start, end, "wait", seconds))
        elif _is_how_long(text, start, end):
            lengths.append(_Piece(start, end, "wait", seconds))
        else:
            continue
        rest = _blanked(rest, start, end)

    mentions = [*dates.written_dates(rest, years)]
    mentions += dates.relative_dates(rest, today)
    mentions += _next_weeks(rest, mentions, today)
    for mention in mentions:
        pieces.append(_Piece(mention.start, mention.end, "day", mention))
        if not mention.words.replace(" ", "").isalpha():  # so that its digits make no clock
            rest = _blanked(rest, mention.start, mention.end)
    pieces += [_Piece(*part.span(), "part", part[0]) for part in _PART.finditer(rest)]

    rest = _without_other_numbers(rest, values)
    clocks = dates.clock_times(rest, with_lone_numbers=True)
    pieces += [_Piece(clock.start, clock.end, "clock", clock) for clock in clocks]
    for piece in pieces:
        rest = _blanked(rest, piece.start, piece.end)
    # With no other time, "mute it for an hour" gives an end.
    return sorted(pieces or lengths, key=lambda piece: piece[:2]), bool(pieces and lengths), rest


def _next_weeks(text: str, days: list[Mention], today: date) -> list[Mention]:
    """Each "next week" that stands apart from a day, with the days of that week."""
    spans = [match.span() for match in re.finditer(r"next week(?<!\w.{9})\b", text)]
    apart = [span for span in spans if not any(day.start <= span[0] < day.end for day in days)]
    if not apart or today.year == date.max.year:
        return []
    week = tuple(today + timedelta(7 - today.weekday() + ahead) for ahead in range(7))
    return [Mention("next week", week, *span) for span in apart]


def _is_how_long(text: str, start: int, end: int) -> bool:
    """Whether a length moves no time: "for an hour", "a 30 minute call", or a turn of its own."""
    after = text[end:].partition("\n")[0]
    is_alone = text[start - 1 : start] in ("", "\n") and not after.strip(".")
    is_led = _FOR.search(text, max(start - 20, 0), start) or _LONG.match(text, end)
    return bool(is_alone or (is_led and not _MOVES.match(text, end)))


def _without_other_numbers(text: str, values: Sequence[object]) -> str:
    """The text without numbers that are arguments, as in "a table for 2", or that name a place."""
    for value in values:
        if re.fullmatch(r"\d{1,3}(?:\.\d+)?", number := str(value).removesuffix(".0")):
            alone = rf"(?<![\w:.])(?<!\bat ){re.escape(number)}\b(?![:.]\d| ?[ap]\.?m\b| o'?clock)"
            unit = r"(?: (?:min(?:ute)?|hour|day|week)s?\b)?"
            text = re.sub(alone + unit, lambda match: "…" * len(match[0]), text, count=1)
    return _NO_CLOCK.sub(lambda match: re.sub(r"\d", "…", match[0]), text)


def _is_changed(piece: _Piece, rest: str) -> bool:
    return bool(_BEFORE.search(rest, max(piece.start - 30, 0), piece.start))


def _latest(pieces: list[_Piece], text: str) -> list[_Piece]:
    """The pieces that no later turn replaces."""

    def replaces(later: _Piece, earlier: _Piece) -> bool:
        is_sure = isinstance(later.value, Clock) and len(later.value.readings) == 1
        is_alike = later.kind == earlier.kind or "wait" in (later.kind, earlier.kind)
        is_night = earlier.value in ("night", "tonight")  # which may tell the day of "1 am"
        is_overruled = is_sure and earlier.kind == "part" and not is_night
        return (is_alike or is_overruled) and text.find("\n", earlier.end, later.start) >= 0

    if "\n" not in text:
        return pieces
    return [piece for piece in pieces if not any(replaces(later, piece) for later in pieces)]


def _phrases(pieces: list[_Piece], text: str) -> list[_Phrase]:
    """The phrases of a text. One that ends a span is the `until` of its start."""
    days = [piece for piece in pieces if piece.kind == "day"]
    owners = [day for day in days if text.startswith("'s", day.end)]  # "move Friday's call to …"
    phrases: list[_Phrase] = []
    last_kind = ""
    for piece in pieces:
        if piece in owners and len(owners) < len(days):
            continue
        last = phrases[-1] if phrases else None
        if not (last and _goes_on(last, last_kind, piece, text)):
            phrases.append(last := _Phrase(piece.start, piece.end))
        last.end, last_kind = max(last.end, piece.end), piece.kind
        if isinstance(piece.value, Mention):
            last.days.append(piece.value)
        elif isinstance(piece.value, Clock):
            last.clock = piece.value
        elif isinstance(piece.value, str):
            last.parts.append(piece.value)
        else:
            last.wait = piece.value
    starts: list[_Phrase] = []
    for phrase in phrases:
        if starts and not starts[-1].until and _is_span(starts[-1], phrase, text):
            starts[-1].until = phrase
        else:
            starts.append(phrase)
    return starts


def _goes_on(phrase: _Phrase, last_kind: str, piece: _Piece, text: str) -> bool:
    if piece.kind in ("clock", "wait") and (phrase.clock or phrase.wait is not None):
        return False
    if piece.kind == "day" and phrase.days and last_kind != "day":
        return False
    return bool(GLUE.fullmatch(text[phrase.end : piece.start]))


def _is_span(start: _Phrase, end: _Phrase, text: str) -> bool:
    is_between = text.endswith("between ", 0, start.clock.start if start.clock else start.start)
    is_joined = bool(_TO.match(text, start.end, end.start + len("until ")))
    is_joined = is_joined or (is_between and text[start.end : end.start] == " and ")
    is_alike = end.clock if start.clock else start.days and end.days
    return bool(is_joined and is_alike and not _CHANGES.search(text))


def _times(phrases: list[_Phrase], text: str, now: datetime | None) -> Iterator[SaidTime | None]:
    """The time of each phrase, or None where its words disagree or may mean two days."""
    timed = [phrase for phrase in phrases if phrase.clock or phrase.wait is not None]
    loose = [phrase for phrase in phrases if phrase not in timed and not phrase.until]
    # "On Friday put dinner at 7": a clock takes the day and the part of it that stand apart.
    loose_days = [day for phrase in loose for day in phrase.days]
    loose_parts = [part for phrase in loose for part in phrase.parts]
    dayless = [p for p in timed if not (p.days or (p.until and p.until.days))]
    for place, phrase in enumerate(phrases):
        if phrase.wait is not None:
            is_alone = not (phrase.days or phrase.parts or loose_days)
            yield SaidTime(wait=phrase.wait) if is_alone else None
        elif phrase in dayless and not loose_days and any(other.days for other in timed):
            # It shares the day of "Friday at 3 and at 5", and else may have one of its own.
            earlier = phrases[place - 1]
            shares = place and text[earlier.end : phrase.start] in (" and ", ", and ", ", ")
            phrase.days = earlier.days
            yield from _span(phrase, text, now) if shares and phrase.days else [None]
        elif phrase.clock or phrase.until:
            days = loose_days if phrase in dayless else phrase.days
            yield from _span(
                replace(phrase, days=days, parts=phrase.parts or loose_parts), text, now
            )
        elif phrase.days and not dayless and not _IS_THE_PRESENT.search(text, 0, phrase.start):
            yield _time(phrase, text, now)


def _span(phrase: _Phrase, text: str, now: datetime | None) -> list[SaidTime | None]:
    """A phrase's time, and its end if it has one. Each may lend the other a day or a "pm"."""
    until = phrase.until
    if not (until and until.clock and phrase.clock):
        start, end = _time(phrase, text, now), _time(until, text, now) if until else None
        return [start, end and end._replace(since_start=0)] if until else [start]
    end = _time(until if phrase.days else replace(until, days=[]), text, now)
    start = _time(replace(phrase, days=phrase.days or until.days), text, now)
    if not (start and end):
        return [None]
    spans = [((last - first) % DAY, first) for first in start.minutes for last in end.minutes]
    length = min(spans)[0]
    firsts = tuple(first for span, first in spans if span == length)
    names_a_half = start.names_a_half or end.names_a_half
    start = start._replace(minutes=firsts, names_a_half=names_a_half)
    if phrase.days and until.days:
        return [start, end._replace(since_start=0)]
    if until.days and min(firsts) + length >= DAY and not until.parts:
        return [None]  # "from 10 pm to 2 am tomorrow"
    lasts = tuple(first + length for first in firsts)
    return [start, start._replace(minutes=lasts, since_start=length)]


def _time(phrase: _Phrase, text: str, now: datetime | None) -> SaidTime | None:
    time = SaidTime()
    if phrase.days:
        days = _days(phrase.days, now)
        if days is None:
            return None
        time = SaidTime(days, tuple(form for day in phrase.days for form in day.forms))
    if not (clock := phrase.clock):
        return time
    readings = clock.readings
    for part in phrase.parts:
        readings = dates.within(readings, part)
    minutes = [60 * hour + minute for hour, minute in readings]
    is_midnight = re.search(r"midnight|24[:.h ]?00", clock.words)
    is_night = {"night", "tonight", "evening"} & set(phrase.parts)
    if phrase.days and minutes and minutes[0] < DAWN and (is_night or is_midnight):
        # "Friday night at 1" is on Saturday. "Friday at midnight" may be either end of Friday.
        words = " ".join(text[day.start : day.end + len(" evening")] for day in phrase.days)
        is_its_night = re.search(r"(?<!at )(?<!mid)night|evening", words)
        if not (is_its_night or (is_midnight and time.day_forms == ("today",))):
            return None
        minutes[0] += DAY
    has_half = re.search(r"[ap][. ]?m\b|noon|mid", clock.words)
    names_a_half = bool(has_half or (phrase.parts and not clock.is_of_24))
    return time._replace(minutes=tuple(minutes), names_a_half=names_a_half) if minutes else None


def _days(mentions: list[Mention], now: datetime | None) -> frozenset[date] | None:
    """The days that all of these words can mean, or None if they disagree or were not read."""
    if not all(mention.readings for mention in mentions):
        return None
    written = [mention for mention in mentions if not _IS_RELATIVE.search(mention.words)]
    if not (now or written):
        return frozenset()
    if not now:
        mentions = written
    elif written:  # A date is copied whatever its weekday. `find_wrong_weekday` compares the two.
        mentions = [mention for mention in mentions if not re.search(DAY_NAME, mention.words, re.I)]
    return frozenset.intersection(*(frozenset(mention.readings) for mention in mentions)) or None
