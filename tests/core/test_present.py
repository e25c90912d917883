"""Only a row's `now`, or a sentence that says so, gives the present."""

import json
from datetime import datetime

import pytest
from helpers import api, built, call, contents, conversation_of, droid, read, write

import droidcall.audit
from droidcall.core.english.present import current_time, with_blanks
from droidcall.models.inference.recipe import describe_app


@pytest.mark.parametrize(
    "system",
    [
        "Today is 10 March 2032.",
        "You help Ida, born 1 May 1990, and today's date is March 10th, 2032.",
        "Cutting Knowledge Date: 1 December 2029\nToday Date: 10 Mar 2032",
        "Renewal date: 2033-01-01; current date: 2032-03-10",
        '{"signed_up": "2030-01-01", "current_date": "2032-03-10"}',
        "Date: 2032-03-10\nBe brief.",
        "Current date:\n2032-03-10",
        "<today>2032-03-10</today>",
    ],
)
def test_a_statement_of_the_present(system):
    assert current_time(system) == datetime(2032, 3, 10)


@pytest.mark.parametrize(
    "system",
    [
        "Your current plan expires on 2032-03-10.",
        "The last time she called was 2032-03-10.",
        "Booking\nDate: 2032-03-10",
        "If today is 2032-03-10, then tomorrow is the 11th.",
        "Today's offer is valid until 10 March 2032.",
        "Today is 2032-03-10. Today is 2032-03-11.",
        "Today is 03/10/2032.",
        "Date de naissance : 1990-05-01",
    ],
)
def test_another_date_is_not_the_present(system):
    assert (current_time(system), "{{" in with_blanks(system)) == (None, False)


def test_only_the_present_becomes_a_blank():
    system = "Today is Monday, 8 March 2032, at 2:30 PM. We open on Monday at 14:30, since 8 March."
    assert with_blanks(system) == (
        "Today is {{weekday}}, {{date}}, at {{time}}. We open on Monday at 14:30, since 8 March."
    )
    system = "Current date and time: 2032-03-08T14:30:00\nDay of week is Monday\nBe brief.\n"
    wanted = "Current date and time: {{date}}T{{time}}\nDay of week is {{weekday}}\nBe brief.\n"
    assert with_blanks(system) == wanted


def event(**more):
    tools = [api("add_event", start="str")]
    return droid(
        call("add_event", start="2032-03-11T00:00:00"), query="Yoga tomorrow", tools=tools, **more
    )


@pytest.mark.parametrize(
    "now", ["2032-03-10", "2032-03-10T08:00:00+01:00", "10 March 2032", 1962518400]
)
def test_now_is_told_to_the_model_and_used(now):
    (row,) = built([event(now=now, system="Sois bref.")], "rectified", reasoning="derived")
    assert "Sois bref.\nThe current date" in contents(row, "system")[0]
    assert "Today is Wednesday 10 March, so tomorrow is 11 March." in contents(row, "reasoning")[0]


def test_cleaned_keeps_now_and_kind_and_the_row_id_stays():
    turns = [{"role": "user", "content": "Un taxi."}, {"role": "assistant", "content": "Non."}]
    row = {"messages": turns, "now": "2032-03-10", "kind": "Decline"}
    (cleaned,) = built([row], "cleaned")
    assert json.loads(cleaned["messages"]) == [
        turns[0] | {"now": "2032-03-10"},
        turns[1] | {"kind": "decline"},
    ]
    assert built([cleaned], "rectified") == built([row], "rectified")
    assert conversation_of(row).identity == conversation_of({"messages": turns}).identity


def test_now_counts_over_the_system_text_with_a_warning():
    rows = [event(now="2032-03-10", system="Today is 2030-01-01.")]
    assert [problem["code"] for problem in droidcall.validate(rows)["problems"]] == ["two-presents"]
    assert droidcall.audit.audit(rows)["problems"] == []


def test_a_now_that_is_no_date_sets_its_row_aside():
    droidcall.export(write("a.jsonl", [event(), event(now="soon")]), "chat", "out.jsonl")
    assert [problem["code"] for problem in read("out.rejected.jsonl")] == ["malformed-time"]


@pytest.mark.parametrize(
    ("systems", "shipped"),
    [
        (
            [
                "Today is 2032-03-10. You serve Ida. Be brief.",
                "Today is 2032-03-12. You serve Bo. Be brief.",
            ],
            "Today is {{date}}. Be brief.",
        ),
        (["Kundin: Ida.\nSei knapp.", "Kunde: Bo.\nSei knapp."], "Sei knapp."),
        (["用户是小林。请简短回答。", "用户是小王。请简短回答。"], "请简短回答。"),
        (["Ida lives at 1 Elm Row.", ""], ""),
        (["", "Today is 2032-03-10.\nIda is home."], "Today is {{date}}.\n"),
        (
            ["For Ida, today is 2032-03-10.", "For Bo, today is 2032-03-12."],
            "The current date and time is {{date}}T{{time}}, a {{weekday}}.",
        ),
    ],
)
def test_what_differs_between_rows_is_not_shipped(systems, shipped):
    rows = [conversation_of(event(system=system)) for system in systems]
    assert with_blanks(describe_app(rows, "compact")["system"]) == shipped
