"""Times as they are said in German. The value of each is its form as said."""

import re
from datetime import date, timedelta
from random import Random

from droidcall.core.english.wordings import Wording, in_words
from droidcall.core.times import WEEKDAYS, write_clock

_DAYS = "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag".split()
_MONTHS = (
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember".split()
)
# A last word that the time's own preposition replaces, or one after which it needs none.
_LAST_PREPOSITION = re.compile(r"(?i)\b(?:(um|am|in)|für|auf|bis|ab|von|vom|gegen|zum) +$")


def added_to(sentence: str, wording: Wording) -> str:
    """The sentence with these words after it, and the preposition that fits them.

    >>> added_to("weck mich um ", Wording("zehn Minuten", "+10m", "in"))
    'weck mich in zehn Minuten'
    """
    preposition, last = wording.preposition, _LAST_PREPOSITION.search(sentence)
    if preposition is None:
        return sentence + wording.words
    if last and last[1]:
        sentence = sentence.removesuffix(last[0])
    elif last and preposition != "in":
        preposition = "den" if wording.words[0].isdigit() and preposition == "am" else ""
    return f"{sentence}{preposition} {wording.words}" if preposition else sentence + wording.words


def draw_day(rng: Random, today: date) -> Wording:
    """A day to come, such as "morgen", "nächste Woche Freitag" or "3. Mai"."""
    weekday, count = (today.weekday() + rng.randint(1, 6)) % 7, rng.randint(3, 10)
    name, form = _DAYS[weekday], WEEKDAYS[weekday]
    day = today + timedelta(rng.randint(1, 300))
    days = {
        Wording("heute", "today", ""): 2,
        Wording("morgen", "tomorrow", ""): 4,
        Wording("übermorgen", "+2d", ""): 1,
        Wording(name, form, "am"): 5,
        # "Nächsten Freitag" alone may mean either week.
        Wording(f"nächste Woche {name}", f"next {form}", ""): 2,
        Wording(f"{_number(count, rng)} Tagen", f"+{count}d", "in"): 1,
        Wording(f"{day.day}. {_MONTHS[day.month - 1]}", f"{day:%m-%d}", "am"): 4,
    }
    return rng.choices(list(days), list(days.values()))[0]


def draw_clock(rng: Random) -> Wording:
    """A time of day, such as "15:30 Uhr" or "halb acht abends"."""
    hour, minute = rng.randint(5, 22), rng.choice((0, 0, 0, 0, 30, 30, 15, 45, 10, 20))
    if rng.random() < 0.5 or hour == 12:
        words = f"{hour}:{minute:02} Uhr" if minute else f"{hour} Uhr"
        return Wording(words, write_clock(hour, minute, False), "um")
    this_hour, next_hour = (in_words(number % 12 or 12, "de") for number in (hour, hour + 1))
    words = {
        0: f"{this_hour.replace('eins', 'ein')} Uhr",
        15: f"Viertel nach {this_hour}",
        30: f"halb {next_hour}",
        45: f"Viertel vor {next_hour}",
    }.get(minute, f"{in_words(minute, 'de')} nach {this_hour}")
    parts = {10: "morgens", 12: "vormittags", 18: "nachmittags", 24: "abends"}
    part = next(name for end, name in parts.items() if hour < end)
    return Wording(f"{words} {part}", write_clock(hour, minute, True), "um")


def draw_wait(rng: Random) -> Wording:
    """A time from now, such as "in einer halben Stunde"."""
    minutes, hours = rng.randrange(5, 60, 5), rng.randint(2, 6)
    waits = {"einer halben Stunde": 30, "einer Stunde": 60, "einer Viertelstunde": 15}
    waits[f"{_number(minutes, rng)} Minuten"] = minutes
    waits[f"{_number(hours, rng)} Stunden"] = 60 * hours
    words = rng.choice(list(waits))
    return Wording(words, f"+{waits[words]}m", "in")


def _number(number: int, rng: Random) -> str:
    return in_words(number, "de") if rng.random() < 0.4 else str(number)
