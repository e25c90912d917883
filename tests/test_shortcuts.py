"""What is done only for speed decides nothing otherwise."""

import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from droidcall.audit import similarity
from droidcall.validators.schemas import is_plain

KEYS = ["type", "properties", "required", "items", "additionalProperties", "enum", "title", "a"]
schemas = st.recursive(
    st.sampled_from([True, None, 1, "string", "str", [], ["null"], ["null", "null"], {}]),
    lambda inner: st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)


@given(schemas)
@example({"type": []})
@example({"required": ["a", "a"]})
@example({"properties": {"a": {"type": "str"}}})
@example({"items": [{}]})
def test_a_plain_schema_is_a_valid_one(schema):
    assert not is_plain(schema) or Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(
        schema
    )


def test_an_everyday_schema_is_plain():
    assert is_plain(
        {"type": "object", "properties": {"a": {"type": ["string", "null"]}}, "required": ["a"]}
    )


@pytest.mark.parametrize("threshold", [0.5, 0.75, 0.9])
def test_signatures_change_no_similarity_decision(threshold, monkeypatch):
    rng = random.Random(0)
    bases = [rng.choices(range(600), k=rng.randint(1, 30)) for _ in range(150)]
    texts = [
        " ".join(f"w{n if rng.random() > 0.15 else rng.randrange(600)}" for n in rng.choice(bases))
        for _ in range(500)
    ]
    decisions = []
    for many in (1, 10**9):
        monkeypatch.setattr(similarity, "_MANY_PAIRS", many)
        found = similarity.Similarity(threshold)
        decisions.append((found.filter(texts), found.nearest(texts), found.groups(texts)))
    assert decisions[0] == decisions[1]
    assert 0 < decisions[0][0].count(None) < len(texts)
