"""Dialogues, labels and system texts in columns of their own."""

import json

import pytest
from helpers import TEXT, call, conversation_of, function

from droidcall.core.errors import RowError

TOOLS = [function("feed", pet=TEXT), function("walk", pet=TEXT)]
FEED, WALK = call("feed", pet="Rex"), call("walk", pet="Rex")
ASKED = [{"role": "user", "content": "Feed Rex."}]
CALLED = [*ASKED, {"role": "assistant", "tool_calls": [FEED]}]
FED = [*CALLED, {"role": "tool", "content": "ok"}]
AGAIN = [*FED, {"role": "assistant", "content": "Fed."}, {"role": "user", "content": "Walk him."}]
SHARED = [{"from": "human", "value": "Feed Rex."}]


def turns(**row):
    read = conversation_of({"tools": TOOLS, **row})
    return [turn.text or [made.name for made in turn.calls] for turn in read.turns]


@pytest.mark.parametrize(
    "store", [list, json.dumps, repr, lambda all: json.dumps({"messages": all})]
)
@pytest.mark.parametrize(
    ("key", "label"),
    [
        ("question", {"answer": json.dumps(WALK)}),
        ("query", {"answers": [WALK]}),
        ("input", {"output": [WALK]}),
        ("prompt", {"completion": json.dumps([{"role": "assistant", "tool_calls": [WALK]}])}),
        ("request", {"kind": "call", "calls": [WALK]}),
        ("text", {"tool_name": "walk", "arguments": "{}"}),
    ],
)
def test_a_dialogue_stored_as_text_has_its_turns(store, key, label):
    expected = ["Feed Rex.", ["feed"], "Fed.", "Walk him.", ["walk"]]
    assert turns(**{key: store(AGAIN)}, **label) == expected


def test_other_json_in_a_request_stays_text():
    assert turns(query='{"role": "vet"}', answers=[FEED]) == ['{"role": "vet"}', ["feed"]]


@pytest.mark.parametrize(
    ("row", "last"),
    [
        ({"messages": FED, "gold_reply": {"type": "message", "content": "Fed."}}, "Fed."),
        ({"messages": FED, "response": "Fed."}, "Fed."),
        ({"messages": FED, "next_turn": {"role": "assistant", "content": "Fed."}}, "Fed."),
        ({"input": FED, "expected_action": {"type": "function_call", **WALK}}, ["walk"]),
        ({"messages": ASKED, "ground_truth": json.dumps([FEED])}, ["feed"]),
        ({"conversations": SHARED, "tool_calls": [FEED]}, ["feed"]),
        ({"messages": CALLED, "expected": [FEED], "predicted": [WALK]}, ["feed"]),
        ({"messages": CALLED, "output": f"<tool_call>{json.dumps(FEED)}</tool_call>"}, ["feed"]),
        ({"messages": AGAIN[:-1], "answers": ["Rex"], "calls": 1}, "Fed."),
        ({"messages": FED, "owner": {"name": "Ida"}, "label": "pets"}, ["feed"]),
    ],
)
def test_a_label_beside_a_dialogue_is_its_last_turn(row, last):
    assert turns(**row)[-1] == last


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"messages": FED, "expected_output": "Fed."}, "--map reply=expected_output"),
        ({"messages": FED, "y": [WALK]}, "--map calls=y"),
        ({"messages": FED, "y": {"role": "assistant", "content": "Fed."}}, "--map reply=y"),
        ({"messages": FED, "tool_calls": [FEED]}, "a copy or the next reply"),
        ({"messages": CALLED, "expected_calls": [WALK]}, "differs from the last reply"),
        ({"query": json.dumps(AGAIN)[:-9], "answers": [WALK]}, "is no JSON"),
        ({"query": "User: Hi\nAssistant: Yes?\nUser: Walk.", "answers": [WALK]}, "whole dialogue"),
        ({"prompt": "<|im_start|>user\nWalk.<|im_end|>", "calls": [WALK]}, "whole dialogue"),
        ({"messages": CALLED, "system": "A.", "instructions": "B."}, "--map system="),
        ({"messages": CALLED, "chat_history": ASKED}, "could be a call"),
        ({"messages": CALLED, "sample_weight": "0"}, "could be a call"),
    ],
)
def test_what_may_matter_and_is_not_read_sets_the_row_aside(row, cause):
    with pytest.raises(RowError, match=cause):
        turns(**row)


@pytest.mark.parametrize("key", ["instructions", "system_prompt", "system_message"])
@pytest.mark.parametrize(
    "row",
    [
        {"messages": CALLED},
        {"messages": [{"role": "system", "content": "Be kind."}, *CALLED]},
        {"query": "Feed Rex.", "answers": [FEED]},
        {"input": "Feed Rex.", "tool_calls": [FEED]},
        {"input": CALLED},
    ],
)
def test_a_system_text_is_read_under_any_usual_name(key, row):
    assert conversation_of({"tools": TOOLS, key: "Be kind.", **row}).system == "Be kind."


@pytest.mark.parametrize("key", ["sample_id", "sample", "sample_index", "loss_type", "face_mask"])
def test_a_column_that_weighs_nothing_is_left_out(key):
    assert conversation_of({"messages": CALLED, "tools": TOOLS, key: "b7"}).left_out == {key}


@pytest.mark.parametrize("name", ["tool_name", "function", "tool", "name"])
@pytest.mark.parametrize("arguments", ["tool_args", "tool_input", "params", "arguments"])
def test_a_call_may_have_other_keys(name, arguments):
    row = {"query": "Feed Rex.", "gold": [{name: "feed", arguments: {"pet": "Rex"}}]}
    assert [made.to_json() for made in conversation_of(row).calls] == [FEED]


def test_a_column_whose_speaker_is_null_is_left_out():
    row = {"messages": FED, "tools": TOOLS, "memo": [{"from": None, "value": "Hi"}]}
    assert conversation_of(row).left_out == {"memo"}
