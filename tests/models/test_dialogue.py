"""`predict` and `evaluate` on the table of dialogues, and test rows with `before`."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from dialogues import CASES, FUNCTIONS, TEA, mark_of, reply_to
from helpers import built, call, convert_all, read, write

import droidcall
from droidcall.builders.options import RowSettings
from droidcall.models.inference.exchange import Reply
from droidcall.models.shipping.app import App
from droidcall.models.shipping.predict import Chat
from droidcall.reading.catalogs.tools import read_tools

NOW = datetime(2030, 1, 15, 9, 30)
APP = App("app", RowSettings(), read_tools(FUNCTIONS, set()), "")


class Scripted:
    def complete(self, requests):
        yield 0, Reply(reply_to(requests[0].messages))


@pytest.mark.parametrize(("turns", "calls", "mark"), CASES.values(), ids=CASES)
def test_predict_carries_the_table(turns, calls, mark):
    chat, at = Chat(APP, Scripted(), False, 512, NOW), NOW
    for turn in turns:
        if isinstance(turn, int):
            at += timedelta(seconds=turn)
        else:
            reply = chat.say(turn, at)
    assert json.loads(reply["reply"]) == calls
    assert mark_of(reply["kind"], reply["is_correction"], reply["drops_question"]) == mark


def declined(*turns):
    *before, request = turns
    return {"before": before, "request": request, "kind": "decline", "calls": []}


def evaluate(rows, server, config):
    options = {"catalog": write("api.jsonl", FUNCTIONS), "config": config, "semantic": "off"}
    return droidcall.evaluate(write("test.jsonl", rows), model="m", base_url=server.url, **options)


def test_evaluate_scores_the_reply_that_predict_gives(serve):
    cases = [case for case in CASES.values() if not any(type(turn) is int for turn in case[0])]
    server = serve(lambda request: reply_to(request["messages"]))
    result = evaluate([declined(*turns) for turns, _, _ in cases], server, "app")
    rows = read(Path(result["folder"], "predictions.jsonl"))
    for row, (turns, calls, mark) in zip(rows, cases, strict=True):
        if mark != "invalid":  # `evaluate` leaves a value's bounds to its judge
            assert [json.loads(reply) for reply in row["replies"]] == [calls], turns


def test_a_model_that_asks_in_words_hears_the_answer_after_its_own_question(serve):
    def model(request):
        texts = [message["content"] for message in request["messages"][-3:]]
        return json.dumps([TEA]) if texts == ["Buy two", "What of?", "tea"] else "What of?"

    row = declined("Buy two", "tea") | {"kind": "call", "calls": [TEA]}
    assert evaluate([row], serve(model), "compact")["accuracy"] == 1


def test_cleaned_keeps_the_earlier_turns_and_no_model_learns_without_them():
    row = declined("Buy two", "tea") | {"kind": "call", "calls": [TEA], "tools": FUNCTIONS}
    (cleaned,) = built([row], "cleaned")
    assert json.loads(cleaned["messages"])[0]["before"] == ["Buy two"]
    assert built([cleaned], "cleaned") == [cleaned]
    for config in ("app", "rectified", "openai"):
        assert [reject.code for reject in convert_all([row], config)[1]] == ["not-representable"]
    _, (reject,) = convert_all([row | {"before": [3]}], "cleaned")
    assert "`before` is [3]" in reject.message


def test_app_sets_aside_a_required_text_that_is_empty():
    row = {"request": "Buy", "kind": "call", "calls": [call("buy", item="")], "tools": FUNCTIONS}
    assert convert_all([row], "app")[0] == []
