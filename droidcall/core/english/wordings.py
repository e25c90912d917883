"""Times in the many ways in which people say them, and text as speech recognition gives it.

The value of a drawn time is its form as said, such as "next friday 3:00pm". A choice that is
listed several times is drawn that much more often.
"""

import re
from collections.abc import Container
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

import regex
from unicode_rbnf import FormatPurpose, RbnfEngine

from droidcall.core.english.dates import DAYS, MONTHS
from droidcall.core.english.parameters import ADDRESS
from droidcall.core.times import NOT_GIVEN, write_clock

# Punctuation at the edge of a word, as in "(hi!)". That of "o'neil", "-3", ".5" and "50%" stays.
_PUNCTUATION = regex.compile(r"(?<!\w)(?![-+.]\d)[\p{P}--[%&]]|[\p{P}--[%&]]+(?!\w)", regex.V1)
# Only a number that is a whole word is spoken. Those of d-17, 1/2, $5 and 20° are left alone.
_START, _END = r"""(?<![^\s("'“„«])""", r"""[.,;:!?)"'”“»]*(?:\s|$)"""
_NUMBER = re.compile(
    rf"""
    {_START}
    (?: (?P<date>\d{{4}}-\d\d-\d\d)                    # 2031-05-03
      | (?P<grouped>-?\d{{1,3}}(?:,\d{{3}}){{1,4}}(?:\.\d+)?)  # 1,250.5
      | (?P<decimal>-?\d+\.\d+)                        # -19.5
      | (?P<phone>\+?\(?\d(?:[ ().-]{{0,2}}\d){{6,}})  # +1 (555) 010-0199
      | (?P<hour>\d\d?):(?P<minute>\d\d)               # 3:05
      | (?P<ordinal>\d{{1,9}})(?:st|nd|rd|th)          # 21st
      | (?P<whole>-?\d+)(?!\ \d+/\d)                   # 42, but not that of 1 1/2
    )
    (?=[ap]m\b|%|{_END})
    """,
    re.VERBOSE,
)
# Elsewhere "3." may be an ordinal, "1 250" is one number, and a 1 takes the gender of its noun.
_FOREIGN_NUMBER = re.compile(rf"{_START}(?<!\d )(?!1\b)(?:0|[1-9]\d{{0,5}})(?! \d|\. )(?={_END})")
# The languages that write 1.5, and not 1,5.
_WITH_DECIMAL_POINT = frozenset(
    "am ar bn cy en fil ga gu he hi ja kn ko ml mr ms mt my ne pa si sw ta te th tl ur zh".split()
)
_CLOCK = r"\d\d?(?::\d\d)?"
# The start of a span of time, with its dash: the "11:30 am-" of "11:30 am-1 pm".
_SPAN = re.compile(rf"(?<![\w.@-])({_CLOCK}(?: ?[ap]m)?)\.?-(?={_CLOCK} ?[ap]m\b)")
_YEAR = re.compile(r"(?:19|20)[1-9]\d")  # 2026, which is said "twenty twenty six"
# Numbers that are said whole, such as 42 or 1500. Others, such as 007 or 4821, go digit by digit.
_QUANTITY = re.compile(r"-?(?:0|[1-9]\d{0,2}|[1-9]\d{1,5}00)")
_QUESTION_START = re.compile(r"(?i)(?:can|could|would|will|wh\w+|how|is|are|do you|does)\b")
# A last word after which a time needs no preposition of its own: "move it to ", "book it for ".
_LAST_PREPOSITION = re.compile(
    r"(?i)\b(?:(?P<at_or_on>at|on)|(?P<for>for)|by|to|from|until|about|it|is|it's|an?|out|off) +$"
)
_SHORT_DAYS = ("Mon", "Tues", "Wed", "Thurs", "Fri", "Sat", "Sun")
_MINUTES = (0,) * 12 + (30,) * 6 + (15, 15, 45, 45, 5, 10, 20, 25, 40, 50, 55)
_AM_PM_FORMATS = ("{}m", " {}m", " {}m", " {}.m.")
# Without "am" or "pm", these surely mean the daytime. The others depend on the request's words.
DAYTIME_HOURS = range(9, 17)
_SIGNS = str.maketrans(
    {"@": " at ", ".": " dot ", "_": " underscore ", "-": " dash ", "+": " plus "}
)


def bare(text: str) -> str:
    """A text in lower case, without its punctuation."""
    return " ".join(_PUNCTUATION.sub(" ", text.lower()).split())


def written(number: float, language: str | None) -> str:
    """A number as a language writes it.

    >>> written(1.625, "en"), written(1.625, "de"), written(1.625, None)
    ('1.625', '1,625', '1.6250')
    """
    digits = f"{Decimal(str(number)):f}"
    if language is None:  # three decimals might be taken for thousands
        return f"{digits}0" if digits[-4:-3] == "." else digits
    return digits if language in _WITH_DECIMAL_POINT else digits.replace(".", ",")


def as_speech(text: str, language: str | None, amounts: Container[float] = ()) -> str:
    """A text as speech recognition gives it. In an unknown language, numbers stay digits.

    A long number goes digit by digit, like a code, unless it is one of the `amounts`.

    >>> as_speech("Mail a.lee@x.org on the 21st, at 3:05 p.m.!", "en")
    'mail a dot lee at x dot org on the twenty first at three oh five pm'
    """
    text = text.lower()
    if language != "en":
        return bare(_FOREIGN_NUMBER.sub(lambda number: in_words(int(number[0]), language), text))
    if "@" in text:
        text = ADDRESS.sub(lambda address: address[0].translate(_SIGNS), text)
    text = re.sub(r"(?<![a-z])([ap])\.m\b", r"\1m", text)  # p.m. becomes pm.
    text = _SPAN.sub(r"\1 to ", text)
    text = _NUMBER.sub(lambda number: _spoken_number(number, amounts), text)
    return bare(text.replace("%", " percent").replace("&", " and "))


def _spoken_number(match: re.Match[str], amounts: Container[float]) -> str:
    if match["date"]:
        return match[0]
    if match["hour"]:
        return f"{_spoken_clock(match['hour'], int(match['minute']))} "
    if match["ordinal"]:
        return in_words(int(match["ordinal"]), is_ordinal=True)
    digits = match[0].replace(",", "")
    whole, _, fraction = digits.partition(".")
    is_amount = match.lastgroup in ("grouped", "decimal") or (
        re.fullmatch(r"-?[1-9]\d*", digits) and float(digits) in amounts
    )
    if _YEAR.fullmatch(digits):
        words = f"{in_words(int(whole[:2]))} {in_words(int(whole[2:]))}"
    elif (is_amount and len(whole) < 16) or _QUANTITY.fullmatch(digits):
        words = ("minus " if whole[0] == "-" else "") + in_words(abs(int(whole)))
    else:
        return f"{_one_by_one(digits)} " if match["phone"] or not fraction else digits
    return f"{words} point {_one_by_one(fraction)} " if fraction else f"{words} "


def _spoken_clock(hour: str, minute: int) -> str:
    words = in_words(int(hour))
    if minute >= 10:
        return f"{words} {in_words(minute)}"
    if minute:
        return f"{words} oh {in_words(minute)}"
    is_24_hour = int(hour) > 12 or hour.startswith("0")
    return f"{words} o'clock" if is_24_hour else words


def _one_by_one(digits: str) -> str:
    sign = {"+": "plus", "-": "minus"}.get(digits[0], "")
    return " ".join([sign, *(in_words(int(digit)) for digit in digits if digit.isdigit())])


@lru_cache(maxsize=4096)
def in_words(number: int, language: str | None = "en", is_ordinal: bool = False) -> str:
    """A whole number in words, or in digits where the language is not known."""
    if not (engine := language and _engine(language)):
        return str(number)
    purpose = FormatPurpose.ORDINAL if is_ordinal else FormatPurpose.CARDINAL
    return str(engine.format_number(number, purpose).text).replace("-", " ").replace("\xad", "")


@lru_cache(maxsize=8)
def _engine(language: str) -> RbnfEngine | None:
    try:
        return RbnfEngine.for_language(language)
    except ValueError:
        return None


def punctuated(sentence: str) -> str:
    """An English sentence with the mark that ends it."""
    if not sentence[-1:].isalnum():
        return sentence
    return sentence + ("?" if _QUESTION_START.match(sentence) else ".")


class Wording(NamedTuple):
    """A value, and the words that say it."""

    words: str
    value: Any
    preposition: str | None = None  # the one that a time takes, or "". None if it is no time.
    is_bare_hour: bool = False  # it has no "am" or "pm", so other words may contradict its value
    is_stated: bool = False  # the patterns file gives these words this value


def added_to(sentence: str, wording: Wording, rng: Random) -> str:
    """The sentence with these words after it, and the article or preposition that fits them.

    >>> added_to("wake me at ", Wording("ten minutes", "+10m", "in"), Random(0))
    'wake me in ten minutes'
    """
    words, preposition = wording.words, wording.preposition
    if preposition is None:
        needs_an = sentence.endswith(" a ") and re.match("(?i)[aeio](?!ne)", words)  # not "a one"
        return f"{sentence[:-1]}n {words}" if needs_an else sentence + words
    last = _LAST_PREPOSITION.search(sentence[-10:])
    if last and (last["at_or_on"] or (last["for"] and preposition == "in")):
        sentence = sentence.removesuffix(last[0])  # the time's own preposition replaces it
    elif preposition != "in":
        is_optional = preposition == "on" or not sentence.strip()  # "call her Monday"
        if last or (is_optional and rng.random() < 0.4):
            preposition = ""
    return f"{sentence}{preposition} {words}" if preposition else sentence + words


def draw_number(number: int, rng: Random) -> str:
    """Mostly digits, and now and then words."""
    return in_words(number) if abs(number) < 100 and rng.random() < 0.2 else str(number)


def draw_day(rng: Random, today: date, is_spoken: bool) -> Wording:
    """A day to come, such as "tomorrow", "next Friday" or "the 3rd of May"."""
    kind = rng.choices(("near", "weekday", "next", "count", "date"), (22, 28, 14, 6, 30))[0]
    if kind == "near":
        word = rng.choice(("today", "tomorrow", "tomorrow"))
        return Wording(word, word, "")
    if kind == "count":
        return _draw_days_ahead(rng)
    if kind == "date":
        days_ahead = rng.randint(1, rng.choice((27, 300)))
        return _draw_date(rng, today + timedelta(days_ahead), today, is_spoken)
    weekday = (today.weekday() + rng.randint(1, 6)) % 7
    form = DAYS[weekday].lower()
    name = _SHORT_DAYS[weekday] if not is_spoken and rng.random() < 0.1 else DAYS[weekday]
    if rng.random() < 0.2:
        name = name.lower()
    if kind == "next":
        words = rng.choice(("next {}",) * 6 + ("{} next week", "next week on {}"))
        return Wording(words.format(name), f"next {form}", "")
    if rng.random() < 0.25:
        is_this_week = weekday > today.weekday() and rng.random() < 0.8
        return Wording(f"this {name}" if is_this_week else f"this coming {name}", form, "")
    return Wording(name, form, "on")


def _draw_days_ahead(rng: Random) -> Wording:
    days = rng.randint(2, 10)
    weeks = days // 3 + 2
    days_in_words, weeks_in_words = draw_number(days, rng), draw_number(weeks, rng)
    return rng.choice(
        [
            Wording(f"{days_in_words} days", f"+{days}d", "in"),
            Wording(f"{days_in_words} days from now", f"+{days}d", ""),
            Wording("the day after tomorrow", "+2d", ""),
            Wording("a week from today", "+7d", ""),
            Wording("a week from tomorrow", "+8d", ""),
            Wording(f"{weeks_in_words} weeks", f"+{7 * weeks}d", "in"),
        ]
    )


def _draw_date(rng: Random, day: date, today: date, is_spoken: bool) -> Wording:
    number = day.day
    suffix = "th" if 10 < number < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    nth = in_words(number, is_ordinal=True) if rng.random() < 0.15 else f"{number}{suffix}"
    if (day - today).days < 28 and rng.random() < 0.4:
        weekday = f"{DAYS[day.weekday()]} " if rng.random() < 0.2 else ""
        return Wording(f"{weekday}the {nth}", f"the {number}", "on")
    month = MONTHS[day.month - 1]
    ways = [f"{month} {nth}"] * 4 + [f"{month} {number}", f"the {nth} of {month}", f"{nth} {month}"]
    if not is_spoken:
        ways += [f"{month[:3]} {number}", f"{month[:3]} {nth}", f"{number} {month}"]
    words = rng.choice(ways)
    if rng.random() < 0.15:
        words = f"{DAYS[day.weekday()]}{rng.choice((', ', ' '))}{words}"
    if rng.random() < 0.12:
        return Wording(f"{words}, {day.year}", day.isoformat(), "on")
    if number > 12 and not is_spoken and rng.random() < 0.1:  # 3/4 would be two days
        words = f"{day.month}/{number}"
    return Wording(words, f"{day:%m-%d}", "on")


def _draw_hour_and_minute(rng: Random) -> tuple[int, int]:
    hour = rng.randint(5, 23) if rng.random() < 0.3 else rng.randint(7, 20)
    return hour, rng.choice(_MINUTES)


def _digits(hour: int, minute: int, rng: Random) -> str:
    hour = hour % 12 or 12
    return f"{hour}:{minute:02}" if minute or rng.random() < 0.25 else str(hour)


def _am_pm(hour: int, rng: Random) -> str:
    suffix = rng.choice(_AM_PM_FORMATS).format("a" if hour < 12 else "p")
    return suffix.upper() if rng.random() < 0.3 else suffix


def _twelve_hour(hour: int, minute: int, rng: Random) -> str:
    """A time without am or pm, such as "3:30", "half past three" or "three thirty"."""
    this_hour, next_hour = in_words(hour % 12 or 12), in_words((hour + 1) % 12 or 12)
    ways = [_digits(hour, minute, rng)] * 2
    if not minute:
        ways += [this_hour, f"{this_hour} o'clock", f"{hour % 12 or 12} o'clock"]
    elif minute < 30:
        ways.append(f"{'quarter' if minute == 15 else in_words(minute)} past {this_hour}")
    elif minute == 30:
        ways.append(f"half past {this_hour}")
    elif hour % 12 != 11:
        ways.append(f"{'quarter' if minute == 45 else in_words(60 - minute)} to {next_hour}")
    if minute > 9:
        ways.append(f"{this_hour} {in_words(minute)}")
    return rng.choice(ways)


def _part_of_day(hour: int) -> str:
    if hour < 12:
        return "morning"
    return "afternoon" if hour < 18 else "evening"


def draw_clock(rng: Random, is_spoken: bool) -> Wording:
    """A time of day, such as "noon", "15:30", "half past three" or "3:30 p.m."."""
    hour, minute = _draw_hour_and_minute(rng)
    roll = rng.random()
    if (hour, minute) == (12, 0) or roll < 0.03:
        return Wording(rng.choice(("noon", "noon", "midday", "12 noon", "12pm")), "12:00pm", "at")
    of_24_hours = write_clock(hour, minute, False)
    if roll < 0.1 and (hour >= DAYTIME_HOURS[0] or not is_spoken):  # speech loses the 0 of 06:30
        return Wording(of_24_hours, of_24_hours, "at", is_bare_hour=hour in DAYTIME_HOURS[:4])
    if roll < 0.33:
        return Wording(_twelve_hour(hour, minute, rng), of_24_hours, "at", is_bare_hour=True)
    if roll > 0.87:
        words = f"{_twelve_hour(hour, minute, rng)} in the {_part_of_day(hour)}"
    else:
        words = _digits(hour, minute, rng) + _am_pm(hour, rng)
    return Wording(words, write_clock(hour, minute, True), "at")


def draw_span(rng: Random) -> Wording:
    """Words such as "from 3 to 5pm", whose value is the start."""
    hour, minute = rng.randint(7, 19), rng.choice((0, 0, 0, 30))
    end = hour + rng.randint(1, 3)
    shares_am_pm = (hour < 12) == (end < 12) and rng.random() < 0.6
    first = _digits(hour, minute, rng) + ("" if shares_am_pm else _am_pm(hour, rng))
    last = _digits(end, rng.choice((0, minute)), rng) + _am_pm(end, rng)
    way = rng.choice(
        ("from {} to {}",) * 3 + ("from {} until {}", "between {} and {}", "from {}-{}")
    )
    return Wording(way.format(first, last), write_clock(hour, minute, True), "")


def _is_named(day: Wording) -> bool:
    return bool(re.fullmatch(r"(?:next )?[a-z]+", day.value)) and "week" not in day.words


def _with_part(day: Wording, part: str) -> Wording:
    words = f"{day.words} {part}".replace("today night", "tonight").replace("today", "this")
    return day._replace(words=words)


def draw_day_without_clock(rng: Random, today: date, is_spoken: bool) -> Wording:
    """A date and time that lacks its clock, such as "on Friday" or "tonight"."""
    day = draw_day(rng, today, is_spoken)
    if _is_named(day) and rng.random() < 0.35:
        day = _with_part(day, rng.choice(("morning", "morning", "afternoon", "evening", "night")))
    return day._replace(value=f"{day.value} {NOT_GIVEN}")


def draw_day_and_clock(rng: Random, today: date, is_spoken: bool) -> Wording:
    """A date and time to come, such as "Friday at 3pm", "tonight at eight" or "in an hour"."""
    day, clock, roll = draw_day(rng, today, is_spoken), draw_clock(rng, is_spoken), rng.random()
    if roll < 0.07:
        return draw_wait(rng)
    if roll < 0.2:
        return clock
    if roll < 0.36 and _is_named(day):  # "Friday morning at nine"
        hour, minute = _draw_hour_and_minute(rng)
        part = "night" if hour > 18 and rng.random() < 0.7 else _part_of_day(hour)
        day = _with_part(day, part)
        if rng.random() < 0.7:
            said = _twelve_hour(hour, minute, rng)
        else:
            said = _digits(hour, minute, rng) + _am_pm(hour, rng)
        clock = Wording(said, write_clock(hour, minute, True), "at")
    value = f"{day.value} {clock.value}"
    if rng.random() < 0.3:
        return clock._replace(words=added_to(f"{clock.words} ", day, rng), value=value)
    is_terse = clock.value.endswith("m") and day.words[-1].isalpha() and rng.random() < 0.2
    words = f"{day.words} {'' if is_terse else 'at '}{clock.words}"
    return clock._replace(words=words, value=value, preposition=day.preposition)


def draw_wait(rng: Random) -> Wording:
    """A time from now, such as "in half an hour" or "two hours from now"."""
    length = Wording("half an hour", 30) if rng.random() < 0.12 else draw_length(rng, "minutes")
    if rng.random() < 0.25:
        return Wording(f"{length.words} from now", f"+{length.value}m", "")
    return Wording(length.words, f"+{length.value}m", "in")


def draw_length(rng: Random, unit: str) -> Wording:
    """A length of time, with its size in seconds, minutes or hours."""
    count = rng.choice((rng.randint(2, 12), rng.randrange(5, 60, 5), rng.randint(2, 90)))
    hours = rng.randint(2, 6)
    ways = [(f"{draw_number(hours, rng)} hours", 3600 * hours), ("an hour", 3600), ("1 hour", 3600)]
    if unit != "hours":
        ways += [(f"{draw_number(count, rng)} minutes", 60 * count)] * 8
        ways += [("half an hour", 1800), ("an hour and a half", 5400)]
    if unit == "seconds":
        ways += [(f"{draw_number(count, rng)} seconds", count)] * 3
    words, seconds = rng.choice(ways)
    return Wording(words, seconds // {"seconds": 1, "minutes": 60, "hours": 3600}[unit])
