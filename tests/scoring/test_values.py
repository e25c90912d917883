"""Values that look alike, or look like references."""

import pytest
from helpers import api, call

import droidcall


def is_right(given, labelled, kind, **options):
    row = {"response": [call("f", a=given)], "answers": [call("f", a=labelled)]}
    scores = droidcall.score([row | {"tools": [api("f", a=kind)]}], semantic="off", **options)
    return scores["accuracy"] == 1


def test_a_hash_is_text_where_the_labels_have_no_ids():
    assert (is_right("#1", "#1", "str"), is_right("#2", "#1", "str")) == (True, False)


@pytest.mark.parametrize("metric", ["matched", "exact", "paper"])
def test_an_object_needs_just_the_labelled_keys(metric):
    objects = [{"x": 1}, {"x": 1, "y": 2}, {}]
    assert [is_right(each, {"x": 1}, "dict", metric=metric) for each in objects] == [1, 0, 0]
