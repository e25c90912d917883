"""What every patterns file gets without asking: dialogues, frames, times and fair draws."""

import json
import re
from collections import Counter

import pytest
from helpers import TEXT, WHEN, built, function
from test_patterns import generated, last_calls

from droidcall.audit import audit

TOOLS = [
    function("lamp", ["colour"], colour=TEXT),
    function("wake", ["when"], when=WHEN),
    function("brew"),
]
PATTERNS = """\
functions:
  lamp: ["[can you] tint the lamp [{colour}]", "I'd love a {colour} glow"]
  wake: ["wake me [{when}]"]
  brew: ["make coffee"]
decline: ["sing a song", "read the news"]
values: {colour: ["[pale ](red|green|blue)", teal]}
"""
OFF = "openings: []\ncourtesies: []\nclosings: []\nnegations: []\ncancels: []\n"


def turns_of(row):
    """Each of the user's turns, with the kind of its reply or the function that it calls."""
    messages = row["messages"]
    return [
        (user["content"].lower(), reply.get("kind") or reply["tool_calls"][0]["function"]["name"])
        for user, reply in zip(messages[::2], messages[1::2], strict=True)
    ]


def test_each_line_of_a_dialogue_is_drawn_and_app_holds_it():
    _, rows = generated(PATTERNS, TOOLS, rows=600)
    dialogues = [turns_of(row) for row in rows if len(row["messages"]) == 4]
    seen = {(first, second) for (_, first), (_, second) in dialogues}
    assert {("ask", "lamp"), ("lamp", "lamp"), ("ask", "decline")} <= seen
    assert any(first != "ask" and second == "decline" for first, second in seen)
    assert any(first not in ("ask", second) and second != "decline" for first, second in seen)
    after_questions = {text: kind for (_, first), (text, kind) in dialogues if first == "ask"}
    for words in ("never ?mind|forget|cancel", "sing a song|read the news"):
        kinds = {kind for text, kind in after_questions.items() if re.search(words, text)}
        assert "decline" in kinds
    assert len(built(rows, "app")) == 600
    assert not [p for p in audit("rows.jsonl")["problems"] if p["severity"] == "error"]


def test_only_commands_are_negated_and_a_negation_is_declined():
    turns = [turn for row in generated(PATTERNS, TOOLS, rows=600)[1] for turn in turns_of(row)]
    negated = [
        (text, kind) for text, kind in turns if re.search(r"(on'?t|not) (tint|wake|make co)", text)
    ]
    assert {kind for _, kind in negated} == {"decline"} and len(negated) > 3
    assert not any(re.search(r"(n't|not|never) (can you|i'd love)", text) for text, _ in turns)


def test_requests_get_other_words_around_them_unless_the_file_says_otherwise():
    def requests(patterns):
        rows = generated(patterns, TOOLS, rows=300)[1]
        turns = [turn for row in rows for turn in turns_of(row) if "+" not in row["pattern"]]
        return {text.rstrip(".") for text, _ in turns if "make coffee" in text}

    assert len(requests(PATTERNS)) > 15
    assert requests(PATTERNS + OFF) == {"make coffee"}
    own = OFF.replace("negations: []", "negations: ['{request}, not']")
    assert requests(PATTERNS + own) == {"make coffee", "make coffee, not", "make coffee not"}


def test_a_negation_that_the_file_serves_is_not_declined():
    patterns = 'functions: {brew: [make coffee], lamp: ["don\'t make coffee"]}\n'
    patterns += OFF.replace("negations: []", 'negations: ["don\'t {request}"]')
    turns = [turn for row in generated(patterns, TOOLS, rows=60)[1] for turn in turns_of(row)]
    assert "decline" not in {kind for _, kind in turns}


def test_the_whole_range_of_times_is_drawn():
    rows = generated("functions: {wake: ['wake me {when}']}\n" + OFF, TOOLS, rows=1500, ask_share=0)
    said = {
        row["messages"][0]["content"].lower(): reply["as_said"][0]["arguments"]["when"]
        for row in rows[1]
        if "as_said" in (reply := row["messages"][1])
    }
    assert said["wake me in half an hour"] == "+30m"
    assert {said[text][-5:] for text in said if text.endswith("at 7:30")} == {"07:30"}
    assert any(re.search(r"at (six|seven|eight) (fifteen|thirty)(?! [ap]| in)", t) for t in said)


def test_german_times_are_german():
    patterns = "language: de\nfunctions: {wake: ['weck mich um {when}']}"
    rows = generated(patterns, TOOLS, rows=300, ask_share=0)[1]
    said = {row["messages"][0]["content"].lower(): row["messages"][1]["as_said"] for row in rows}
    forms = {text: calls[0]["arguments"]["when"] for text, calls in said.items()}
    assert forms["weck mich in einer halben stunde"] == "+30m"
    for words, form in [("mich morgen um", "^tomorrow "), ("am freitag um", "^friday ")]:
        assert {bool(re.search(form, forms[text])) for text in forms if words in text} == {True}
    for text in (text for text in forms if "halb acht" in text):
        assert forms[text].endswith("7:30am" if "morgens" in text else "7:30pm")
    assert not any(re.search(r"\d{4}-|um (am|in|morgen) ", text) for text in forms)


def test_each_value_of_a_template_comes_about_as_often_as_a_plain_one():
    rows = generated(PATTERNS + OFF, TOOLS, rows=600)[1]
    calls = [call for row in rows for call in last_calls(row) if call["name"] == "lamp"]
    counts = Counter(call["arguments"]["colour"].lower().split()[-1] for call in calls)
    assert len(counts) == 4 and max(counts.values()) < 1.6 * min(counts.values())


def test_a_function_with_few_sentences_is_not_drowned():
    many = json.dumps([f"tint lamp {letter} red" for letter in "bcdefghijklmnopq"])
    patterns = f"functions:\n  lamp: [{{sentences: {many}, arguments: {{colour: red}}}}]\n"
    rows = generated(patterns + "  brew: [make coffee]\n" + OFF, TOOLS, rows=400)[1]
    counts = Counter(calls[0]["name"] for calls in map(last_calls, rows) if len(calls) == 1)
    assert counts["lamp"] < 3 * counts["brew"]


@pytest.mark.parametrize(("rows", "is_said"), [(1, True), (300, False)])
def test_what_never_came_is_said(rows, is_said, caplog):
    generated(PATTERNS, TOOLS, rows=rows)
    for what in ("functions: ", "sentences: ", "listed values: "):
        assert (f"no row has these {what}" in caplog.text) == is_said
