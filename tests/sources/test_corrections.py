"""Which reply a correction of calls replaces."""

import pytest
from helpers import call, calls_of, conversation_of, droid, read, write

import droidcall

RIGHT = [call("dial", number="2")]


def corrected(row):
    line = {"row_id": conversation_of(row).identity, "reason": "Misheard.", "calls": RIGHT}
    droidcall.export([row], "cleaned", "out.jsonl", corrections=write("fixes.jsonl", [line]))
    return read("out.jsonl")[0]


def test_a_row_without_calls_can_be_given_some():
    assert calls_of(corrected(droid(reply="I can't."))) == [("dial", {"number": "2"})]


def test_calls_that_a_later_reply_rests_on_are_not_replaced():
    messages = [
        {"role": "user", "content": "Ring 2."},
        {"role": "assistant", "tool_calls": [call("dial", number="1")]},
        {"role": "tool", "content": "Busy."},
        {"role": "assistant", "content": "1 is busy."},
    ]
    with pytest.raises(droidcall.DroidCallError, match="rest on the old calls"):
        corrected({"messages": messages, "tools": droid()["tools"]})
