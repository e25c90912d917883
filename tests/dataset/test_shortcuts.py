"""What is done only for speed decides nothing otherwise."""

import random
from copy import deepcopy

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist
from scipy.sparse.csgraph import connected_components

import droidcall
from droidcall.audit.similarity import Similarity
from droidcall.builders.configs import CONFIGS
from droidcall.core.jsontext import encode
from droidcall.core.syntax.tags import PROTOCOL
from droidcall.dataset import columns
from droidcall.reading.files.records import split_of_row
from droidcall.reading.files.usual import read_usual
from droidcall.reading.shapes import read_shape
from droidcall.validators.plain import is_plain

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


TEXTS = ["", "Hi.", "a {b}", "<tool_response>1</tool_response>", "[]", "<functions>\n</functions>"]
TEXTS += [PROTOCOL, 'Tools: [{"name": "g", "parameters": {}}]', "7", "train", "user", "developer"]
ODD_KEYS = "content name id type weight now split tools metadata arguments parameters role".split()
ODD_VALUES = [
    *TEXTS,
    None,
    0,
    2**70,
    1.0,
    1e-12,
    True,
    [],
    {},
    {"a": None},
    "system",
    "assistant",
    [[]],
]


def usual_row():
    body = {"name": "f", "arguments": {"a": "b"}}
    return {
        "metadata": "eval",
        "tools": [{"function": {"name": "f", "parameters": {"type": "OBJECT"}, "strict": True}}],
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": "Go."},
            {"role": "assistant", "tool_calls": [{"function": body}]},
        ],
    }


def containers_in(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers_in(item)


def changed(row, rng):
    """The row with one value set or removed, at any depth."""
    container = rng.choice(list(containers_in(row)))
    places = list(container) if isinstance(container, dict) else range(len(container))
    if places and rng.random() < 0.2:
        del container[rng.choice(places)]
    elif isinstance(container, dict):
        container[rng.choice([*places, rng.choice(ODD_KEYS)])] = deepcopy(rng.choice(ODD_VALUES))
    else:
        container.append(deepcopy(rng.choice([*container, *ODD_VALUES])))
    return row


def test_the_quick_reader_gives_what_the_table_of_shapes_gives():
    rng, quickly_read = random.Random(0), 0
    for _ in range(5000):
        row = changed(changed(usual_row(), rng), rng) if rng.random() < 0.9 else usual_row()
        if quick := read_usual(encode(row)):
            quickly_read += 1
            general = read_shape(deepcopy(row))
            general.split = split_of_row(row, "")
            assert quick == general, row
    assert 700 < quickly_read < 4000


def test_a_config_is_the_same_alone_as_beside_the_others():
    options = {"negatives": 0.3, "clarifications": 0.3, "failures": 0.3}
    together = droidcall.build("sample", "all", **options)["configs"]
    for name in CONFIGS:
        assert droidcall.build("sample", name, configs=name, **options)["configs"] == {
            name: together[name]
        }


def test_an_everyday_schema_is_plain():
    assert is_plain(
        {"type": "object", "properties": {"a": {"type": ["string", "null"]}}, "required": ["a"]}
    )


@pytest.mark.parametrize("threshold", [0, 0.3, 0.5, 0.75, 0.9, 1])
@pytest.mark.parametrize(("vocabulary", "longest"), [(600, 30), (4, 8), (3000, 300)])
def test_the_index_decides_as_comparing_every_pair_does(threshold, vocabulary, longest):
    rng = random.Random(0)
    bases = [rng.choices(range(vocabulary), k=rng.randint(1, longest)) for _ in range(40)]
    tokens = [
        [n if rng.random() > 0.1 else rng.randrange(vocabulary) for n in base[rng.randrange(3) :]]
        or base
        for base in rng.choices(bases, k=160)
    ]
    texts = [" ".join(map(str, each)) for each in tokens]
    scores = cdist(tokens, tokens, scorer=Indel.normalized_similarity, dtype=float)
    scores[scores <= threshold + 1e-9] = 0

    def best(row, kept):
        score = max(row[kept], default=0)
        return (list(row[kept]).index(score), round(float(score), 4)) if score else None

    kept, wanted = [], []
    for place, row in enumerate(scores):
        wanted.append(best(row, kept))
        kept += [place] * (wanted[-1] is None)
    found = Similarity(threshold)
    assert found.filter(texts[:7]) + found.filter(texts[7:]) == wanted
    assert found.nearest(texts) == [best(row, kept) for row in scores]
    labels = list(connected_components(scores)[1])
    assert found.groups(texts) == [labels.index(label) for label in labels]


def test_a_very_long_request_is_like_only_its_copy(caplog):
    long = "a b " * 10_001
    assert Similarity().filter([long, long + "c", long.upper()]) == [None, None, (0, 1.0)]
    assert "past the limit of 20,000" in caplog.text


@pytest.mark.parametrize("config", ["chat", "openai", "sharegpt", "rectified", "app"])
def test_lengths_in_arrow_are_those_of_the_texts(config):
    kinds = CONFIGS[config].columns
    rows = [
        {name: cell(kind, texts) for name, kind in kinds.items()}
        for texts in ([], ["", "é😀打"], ["plain"], ['"\n'] * 3)
    ]
    expected = [sum(map(len, columns.texts_of(row, kinds))) for row in rows]
    assert columns.lengths_of(columns.to_batch(config, rows), kinds) == expected


def cell(kind, texts):
    if isinstance(kind, tuple):
        return [dict.fromkeys(kind, text) for text in texts]
    return "".join(texts) if kind == "text" else [{"a": text} for text in texts]
