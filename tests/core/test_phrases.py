"""A time is read with all of its words, or not at all."""

import re
from datetime import datetime, time, timedelta
from random import Random

import pytest
from helpers import BOOK, chat, conversation_of

from droidcall.audit.doubts import find_doubts
from droidcall.core.english import phrases
from droidcall.core.english.dates import DAYS, MONTHS
from droidcall.core.english.said import Request, gap_for_time
from droidcall.core.times import next_time

NOW = datetime(2032, 3, 10, 10)  # a Wednesday
HOURS = "twelve one two three four five six seven eight nine ten eleven".split()
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
ERRORS = [sign * size for size in (HOUR, 12 * HOUR, DAY) for sign in (1, -1)]


def form(request, when, now=NOW, title="pottery"):
    value = when.isoformat()
    return Request(request.split("\n"), [title, value], now).form_of(value, "date-time")


def passing(request, now=NOW):
    """The form of each label that passes, among those meant and others around now."""
    start = datetime.combine(now.date() - DAY, time())
    said = Request(request.split("\n"), ["pottery"], now)
    near = {start + step * HOUR / 4 for step in range(0, 5 * 96, 7)}
    meant = {when for each in said.reading.times for when in said.meanings(each, datetime)}
    return sorted(filter(None, (form(request, when, now) for when in near | meant)))


def twelve_hour(rng, when):
    hour, following = HOURS[when.hour % 12], HOURS[(when.hour + 1) % 12]
    ways = {
        0: [hour, f"{hour} o'clock", str(when.hour % 12 or 12)],
        10: [f"ten past {hour}", f"10 minutes after {hour}", f"{hour} ten"],
        15: [f"quarter past {hour}", f"a quarter after {hour}"],
        30: [f"half past {hour}", f"{hour} thirty", f"half {hour}"],
        45: [f"quarter to {following}", f"{hour} forty-five"],
        50: [f"ten to {following}", f"ten minutes before {following}"],
    }
    return rng.choice([*ways[when.minute], f"{when.hour % 12 or 12}:{when.minute:02}"])


def day_words(rng, day, today):
    ahead = (day - today).days
    ways = [f"on {MONTHS[day.month - 1]} {day.day}", f"on {day}"]
    ways += {0: ["today"], 1: ["tomorrow", "tmrw"], 2: ["the day after tomorrow"]}.get(ahead, [])
    ways += [f"on {DAYS[day.weekday()]}", f"in {ahead} days"] * (1 < ahead < 7)
    return rng.choice(ways + [f"a week from {DAYS[day.weekday()]}"] * (7 < ahead < 14))


def draw_wait(rng, now):
    hours = rng.randint(2, 5)
    words, minutes = rng.choice(
        [
            (rng.choice(["half an hour", "1/2 an hour", "a half hour", "½ hour"]), 30),
            (rng.choice(["three quarters of an hour", "3/4 of an hour"]), 45),
            (rng.choice(["an hour and a quarter", "1 hr 15 min", "1.25 hours"]), 75),
            (f"{HOURS[hours]} and a half hours", 60 * hours + 30),
            (f"{hours} 1/2 hours", 60 * hours + 30),
            (f"{hours} hours and ten minutes", 60 * hours + 10),
            (f"{hours} hours 20", 60 * hours + 20),
        ]
    )
    return rng.choice([f"in {words}", f"{words} from now"]), now + timedelta(minutes=minutes)


def draw_time(rng, now):
    """Words for a time, and the time that they mean."""
    if rng.random() < 0.15:
        return draw_wait(rng, now)
    day = now.date() + rng.choice([0, 0, 1, 1, 2, 3, 5, 9]) * DAY
    when = datetime.combine(day, time(rng.randrange(24), rng.choice([0, 0, 10, 15, 30, 45, 50])))
    exact = rng.choice([f"{when:%H:%M}", f"{when.hour % 12 or 12}:{when:%M %p}"])
    if len(exact) == 5 and when.hour in (10, 11, 12):
        exact += " am" if when.hour < 12 else " pm"
    part = ["night", "morning", "afternoon", "evening", "night"][(when.hour + 2) // 6]
    part = "morning" if 4 <= when.hour < 12 else "afternoon" if 12 <= when.hour < 17 else part
    named, roll = day_words(rng, day, now.date()), rng.random()
    if roll < 0.1:
        return f"at {exact}", next_time(when.time(), now)
    if roll < 0.35 and part == "night":
        night = "tonight" if named == "today" else f"{named} night"
        clock = rng.choice([exact, twelve_hour(rng, when)])
        when += DAY * (when.hour < 4)
        if night == "tonight" and when.date() > day:
            when = next_time(when.time(), now)
        return rng.choice([f"{night} at {clock}", f"at {clock} {night}"]), when
    if roll < 0.6 and part != "night":
        clock = twelve_hour(rng, when)
        ways = [f"{named} at {clock} in the {part}", f"{named}, in the {part}, at {clock}"]
        return rng.choice([*ways, f"at {clock} {named} in the {part}"]), when
    other = f"{when + HOUR:%I:%M %p}"
    ways = [f"{named} at {exact}", f"at {exact} {named}", f"{named} at {exact} for an hour"] * 2
    if when.hour < 23:
        ways += [f"{named} from {exact} until {other}", f"{named} an hour before {other}"]
        ways += [f"{named} at {other}, no, {exact}", f"{named} at {exact}, not {other}"]
        ways += [f"{named} at {other}\nMake it {exact}"]
    return rng.choice(ways), when


def test_a_label_that_is_an_hour_half_a_day_or_a_day_off_never_passes():
    rng, read = Random(0), 0
    for _ in range(600):
        now = NOW + timedelta(days=rng.randrange(400), minutes=rng.randrange(1440))
        words, when = draw_time(rng, now)
        request = f"{rng.choice(['Add pottery', 'Please put pottery in my calendar'])} {words}"
        read += form(request, when, now) is not None
        assert not [error for error in ERRORS if form(request, when + error, now)], (request, now)
        if "\n" not in request:
            arguments = {"when": when.isoformat(), "title": "pottery"}
            row = conversation_of(chat(arguments, BOOK, request, now=now.isoformat()))
            assert not list(find_doubts(row)), (request, now)
    assert read > 400


@pytest.mark.parametrize(
    ("words", "forms"),
    [
        ("for midnight tonight", ["12:00am"]),
        ("tonight at quarter to twelve", ["today 11:45pm"]),
        ("tomorrow night, 2:30", ["+2d 2:30am"]),
        ("last night at one", ["today 1:00am"]),
        ("tomorrow at 12 am", ["tomorrow 12:00am"]),
        ("tomorrow at three", ["tomorrow 15:00"]),
        ("tomorrow at seven", ["tomorrow 07:00", "tomorrow 19:00"]),
        ("and dinner tomorrow at seven", ["tomorrow 19:00"]),
        ("tomorrow at 15 to 3", ["tomorrow 14:45"]),
        ("on Thurs 11-1pm", ["thursday 11:00am"]),
        ("in room 4 for 3 people tomorrow at 2pm", ["tomorrow 2:00pm"]),
        ("on Friday at 7 in the evening\nmake it 8", ["friday 8:00pm"]),
        ("on Friday at 3 pm\nno, Saturday", ["saturday 3:00pm"]),
    ],
)
def test_only_what_the_words_mean_passes(words, forms):
    assert passing(f"Add pottery {words}") == forms


@pytest.mark.parametrize(
    "words",
    [
        "on Friday at midnight",
        "tomorrow ten to four",
        "tomorrow just after 5pm",
        "tomorrow at 7 or 8",
        "tomorrow at 7am, I mean pm",
        "on Friday at 5pm, no wait, the one after",
        "tomorrow at 5pm Lisbon time",
        "tomorrow at 5pm AEST",
        "the night before Friday at 9",
        "at 5pm on my birthday",
        "on March 20 at 5pm in 2034",
        "in an hour and a bit",
        "in 20 minutes or 30",
        "tomorrow arvo at 5",
        "next next Friday at 4pm",
        "on Friday at 3 pm\nan hour later",
    ],
)
def test_nothing_passes_where_some_words_were_not_read(words):
    assert passing(f"Add pottery {words}") == []


@pytest.mark.parametrize("words", ["pottery übermorgen um 14:00", "pottery demain 14:00"])
def test_nothing_passes_in_another_language(words):
    assert passing(words) == []
    assert Request([words], ["14:00:00"], NOW).form_of("14:00:00", "time") is None


def test_before_dawn_tonight_has_begun():
    now = datetime(2032, 3, 10, 1)
    assert form("Add pottery tonight at 2", now + HOUR, now) == "2:00am"
    assert form("Add pottery tonight at 2", now + HOUR + DAY, now) is None


def test_a_title_does_not_hide_the_day_of_the_clock_after_it():
    request, title = "Remind me to ring Ola tomorrow at 5pm", "ring Ola tomorrow"
    assert form(request, NOW + 7 * HOUR, title=title) is None
    assert form(request, NOW + 7 * HOUR + DAY, title=title) == "tomorrow 5:00pm"


def test_two_labels_take_two_times_in_their_order():
    def forms(words, *values):
        request = Request([words], values, NOW)
        return [request.form_of(value, "date-time") for value in values]

    start, end = "2032-03-12T22:00:00", "2032-03-13T02:00:00"
    assert forms("Block Friday from 10pm to 2", start, end) == ["friday 10:00pm", "saturday 2:00am"]
    assert forms("Block Friday from 10pm to 2", end, start) == [None, None]
    assert forms("Block Friday from 10pm to 2", end) == [None]


def test_a_question_keeps_a_day_only_if_it_was_read_whole():
    assert gap_for_time("Add pottery on Friday", ["pottery"]) == "friday ?"
    assert gap_for_time("Add pottery the day before my flight on Friday", ["pottery"]) == "?"


def test_the_patterns_use_no_syntax_that_python_3_10_lacks(capsys):
    for pattern in vars(phrases).values():
        if isinstance(pattern, re.Pattern):
            re.compile(pattern.pattern, pattern.flags | re.DEBUG)
    assert not re.search("POSSESSIVE_REPEAT|ATOMIC_GROUP", capsys.readouterr().out)


def test_a_huge_request_is_not_read_unless_it_is_mostly_a_dictated_text():
    body = "We met at 3 pm on Friday. " * 1000
    request = f"At 5 pm tomorrow, send this: {body}"
    assert phrases.read_times([request])[:3] == ([], False, False)
    assert [said.minutes for said in phrases.read_times([request], [body]).times] == [(17 * 60,)]
