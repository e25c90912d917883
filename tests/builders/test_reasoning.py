"""The synthetic reasoning and confirmations."""

import json
import re
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from helpers import (
    api,
    built,
    call,
    calls_of,
    chat,
    contents,
    droid,
    function,
    several_turns,
    write,
)
from hypothesis import example, given
from hypothesis import strategies as st

import droidcall
from droidcall.builders.narration import templates
from droidcall.core.english import dates
from droidcall.core.english.actions import phrase_of
from droidcall.core.english.phone_phrases import PHRASES, phone_phrase
from droidcall.core.english.present import current_time, state_time
from droidcall.reading.catalogs.entries import read_catalog
from droidcall.validators import check_row

NOW = "Current date and time: 2025-07-24T09:30:21"


def said(row, role="reasoning"):
    return " ".join(contents(built([row], "rectified", reasoning="derived")[0], role))


def event(query, when, system=NOW):
    tools = [api("create_calendar_event", title="str", datetime="str")]
    return droid(
        call("create_calendar_event", title="Tea", datetime=when),
        query=query,
        tools=tools,
        system=system,
    )


def test_a_derived_date_and_time_are_shown():
    assert (
        "Today is Thursday 24 July, so next Tuesday is in 5 days, on 29 July. "
        "2:30 PM is 14:30 on the 24-hour clock. "
    ) in said(event("Tea next Tuesday at 2:30 pm", "2025-07-29T14:30:00"))
    assert "Today is Wednesday 31 December 2025, so tomorrow is 1 January 2026." in said(
        event("Tea tomorrow", "2026-01-01T00:00:00", "Today is December 31, 2025.")
    )


@pytest.mark.parametrize(
    "row",
    [
        event("Tea next Tuesday at 2 pm", "2025-07-30T15:00:00"),
        event("Tea tomorrow", "2025-07-25T10:00:00", system=""),
        event("Tea next Tuesday, July 29th", "2025-07-29T10:00:00"),
        event("Tea on Tuesday, July 29th", "2025-07-29T10:00:00"),
    ],
)
def test_nothing_is_derived_that_does_not_give_the_label(row):
    assert not re.search("Today is|24-hour", said(row))


@given(st.dates(date(2000, 1, 1), date(2099, 1, 1)), st.sampled_from(dates.DAYS))
def test_next_weekday_is_in_next_week_and_a_stated_time_reads_back(today, day):
    (mention,) = dates.relative_dates(f"next {day.lower()}", today)
    assert {each.strftime("%A") for each in mention.readings} == {day}
    assert mention.readings[0].isocalendar()[:2] == (today + timedelta(7)).isocalendar()[:2]
    now = datetime(today.year, today.month, today.day, 7, 5)
    assert current_time(state_time(now)) == now
    (written,) = dates.written_dates(dates.spoken_date(today).lower(), [1])
    assert written.readings == (today,)


def test_nine_in_ten_real_relative_dates_are_derived_and_none_wrongly(shared):
    relative = re.compile(r"\b(tomorrow|today|tonight|(next|this|coming) \w+day|next week)\b", re.I)
    shown = []
    for row in built(shared / "mobile_actions/dataset.jsonl.gz", "rectified", reasoning="derived"):
        labels = [
            datetime.fromisoformat(a["datetime"]) for _, a in calls_of(row) if "datetime" in a
        ]
        thoughts = " ".join(contents(row, "reasoning"))
        request = contents(row, "user")[0]
        is_written = any(f"{day:%B}" in request or f"{day:%m-%d}" in request for day in labels)
        if labels and relative.search(request) and not is_written:
            shown.append("Today is" in thoughts)
        for day in re.findall(
            r"Today is [^,.]*, so .*? is (?:in \d+ days, on )?(\d+ \w+)", thoughts
        ):
            assert day in [f"{each.day} {each:%B}" for each in labels]
    assert sum(shown) > 0.9 * len(shown) > 600


def test_what_a_call_takes_from_a_result_is_named():
    row = droid(call("photo"), call("dial", number="#0"))
    assert "I need the result of photo for the number." in said(row)
    row = several_turns()
    row["messages"][3:] = [
        {"role": "tool", "content": '{"near": "Bergen"}'},
        chat({"city": "Bergen"}, row["tools"][0])["messages"][1],
    ]
    assert "I need the result of weather for the city." in said(row)


@pytest.mark.parametrize(
    ("name", "description", "wanted"),
    [
        (
            "defaultroot",
            "Fetches the tide for a given harbour using the Sea API.",
            ("fetch the tide", "fetched the tide", True),
        ),
        ("x", "This function verifies a code.", ("verify a code", "verified a code", True)),
        (
            "x",
            "Set the oven's heat, in Celsius.",
            ("set the oven's heat", "set the oven's heat", False),
        ),
        ("home.turnOnLamp", "Lamp!", ("turn on the lamp", "turned on the lamp", False)),
        ("zap", "", ("call the zap tool", "called the zap tool", None)),
    ],
)
def test_an_unknown_tool_is_worded_from_its_description_or_name(name, description, wanted):
    assert phrase_of(name, description)[:3] == wanted


@pytest.mark.parametrize(
    ("description", "did"),
    [
        ("Plays or pauses the radio.", None),
        ("Starts, stops or resets the stopwatch.", None),
        ("Deletes all files with a given ending.", None),
        ("Turns the heating on or off.", None),
        ("Logs the user in.", None),
        ("Order details of a customer.", None),
        ("List of rivers.", None),
        ("Fetches detailed information for a given id.", None),
        ("Fetches the Walk, Bus and Bike scores.", None),
        ("Fetches replies relating to a post.", None),
        ("Retrieves media plan for a campaign.", "retrieved the media plan"),
        ("Fetches and returns the tide (high or low) table.", "fetched the tide table"),
        ("Order a taxi for the user.", "ordered a taxi"),
        ("Formats a date.", "formatted a date"),
    ],
)
def test_a_description_becomes_a_sentence_only_where_that_is_sure(description, did):
    assert phrase_of("x", description).did == (did or "called the x tool")


def test_our_phrases_belong_to_our_functions_and_not_to_their_names():
    shipped = [*read_catalog("android"), *read_catalog("mobile-actions")]
    assert sorted(map(phone_phrase, shipped)) == sorted(PHRASES)
    row = chat({"channel": 4}, function("dial", channel={"type": "integer"}))
    assert "I called the dial tool" in said(row, "answer")
    row = chat({"query": "Oslo"}, function("search_location", query={"type": "string"}))
    assert "on the map" not in said(row)


WEATHER = function("get_weather", city={"type": "string"})


@pytest.mark.parametrize("returns", [None, "string", "integer", "boolean", "object"])
@pytest.mark.parametrize("config", ["rectified", "rectified_chat"])
def test_a_look_up_with_nothing_to_report_ends_at_its_last_call(config, returns):
    tool = {"function": WEATHER["function"] | {"returns": returns and {"type": returns}}}
    if returns == "object":
        tool["function"]["returns"]["properties"] = {"sky": {"type": "string"}}
    row = chat({"city": "Oslo"}, tool)
    row["messages"][1]["tool_calls"].append(call("get_weather", city="Bergen"))
    (written,) = built([row], config)
    (again,) = built([written], "rectified")
    assert built([again], config) == [written]
    assert check_row(written) == []
    roles = [message["role"] for message in json.loads(again["messages"])]
    assert roles[2:] == ["reasoning", "tool_call", "tool_output", "reasoning", "tool_call"]
    assert contents(again, "tool_output") == [
        '<tool_response>{"status": "success"}</tool_response>'
    ]


def test_only_a_look_up_may_end_a_row():
    (row,) = built([chat({}, function("send_alarm"))], "rectified")
    cut_short = {"messages": json.loads(row["messages"])[:4]}
    assert [problem.code for problem in check_row(cut_short)] == ["role-order"]


def test_a_look_up_before_another_request_claims_nothing_and_does_not_apologise():
    row = chat({"city": "Oslo"}, WEATHER)
    row["messages"] += [{"role": "user", "content": "Bye"}, {"role": "assistant", "content": "Bye"}]
    assert said(row, "answer").startswith(
        "<answer>I made a call to get the weather, and it reported success.</answer>"
    )
    row["messages"][2:] = [{"role": "tool", "content": "-3 C"}]
    assert "to get the weather, and this came back: “-3 C”." in said(row, "answer")


def test_a_plausible_result_is_told():
    row = droid(call("get_contact_info", name="Ida", key="email"), tools=[])
    (row,) = droidcall.load("rectified", [row], "train", catalog="android")
    assert re.search(
        r"I looked up the email address for Ida and got “ida\d+@example.com”\.",
        contents(row, "answer")[0],
    )


def thoughts_of(**options):
    row = event("Torch on, and tea tomorrow at 3 pm.", "2025-07-25T15:00:00")
    row["answers"].insert(0, call("turn_on_flashlight", 5))
    row["tools"].append(api("turn_on_flashlight"))
    texts = contents(built([row], "rectified", **options)[0], "reasoning")
    return [re.sub("</?think>", "", text) for text in texts]


def test_a_thought_is_a_template_and_only_the_steps_that_do_work():
    plan = "My plan is to turn on the flashlight, and then add an event to the calendar. "
    steps = "Today is Thursday 24 July, so tomorrow is 25 July. "
    steps += "3:00 PM is 15:00 on the 24-hour clock. "
    first, second, last = thoughts_of(reasoning="derived")
    assert first.startswith(plan)
    note, _, rest = second.partition(steps)
    assert "turned on the flashlight" in note and 'add "Tea"' in rest
    bare = thoughts_of()
    assert bare == [first.removeprefix(plan), note + rest, last]
    blanks = {"steps": "", "do": "turn on the flashlight"}
    assert bare[0] in [template.format(**blanks) for template in templates.BEFORE_FIRST_CALL]


def test_a_wait_is_added_to_the_clock():
    row = event("Tea in an hour and a half", "2025-07-24T11:00:21")
    assert "It is 09:30 now, and 90 minutes later it is 11:00." in said(row)


def test_a_catalogue_gives_its_own_phrases():
    Path("app.py").write_text(
        'def dial(number: str) -> None:\n    """Dial.\n\n    Phrases:\n'
        '        do: buzz {number}\n        did: buzzed {number}\n    """\n'
    )
    droidcall.extract("app.py", "api.jsonl")
    rows = write("rows.jsonl", [droid(call("dial", number="{0.x}"))])
    assert "buzzed {0.x}" in str(droidcall.show(rows, catalog="api.jsonl"))


@pytest.mark.parametrize(
    ("reply", "thought"),
    [
        ("Which room?", "I will ask"),
        ("I can't do that.", "None of my tools"),
        ("It is in Paris.", "No tool call would help"),
        ("Je ne peux pas.", "I will make no call here"),
        ("I can't imagine a nicer day.", "I will make no call here"),
    ],
)
def test_the_thought_suits_a_reply_without_calls(reply, thought):
    row = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": reply}]}
    assert thought in said(row)


DATE_WORDS = "in a 177 fortnight 3 days weeks from now next this last upcoming week, on the day "
DATE_WORDS += "after tomorrow tonight evening wednesday yesterday cabin"


@given(st.lists(st.sampled_from(DATE_WORDS.split()), max_size=8).map(" ".join))
@example("the cabin in 177 fortnights")
def test_starting_near_a_cue_finds_what_a_whole_search_finds(text):
    found = [each.end for each in dates.relative_dates(text, date(2026, 3, 4))]
    assert found == [match.end for match in dates._RELATIVE.find(text)]
