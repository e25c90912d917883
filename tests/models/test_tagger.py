"""The tagger: its targets and its decoding, and with torch its training."""

import json
from datetime import datetime
from pathlib import Path
from random import Random

import numpy as np
import pytest
from helpers import TEXT, WHEN, call, function, read, write
from hypothesis import given
from hypothesis import strategies as st

import droidcall
from droidcall.core.conversation import Call
from droidcall.core.english.wordings import in_words
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.times import resolve
from droidcall.models.tagger.decode import Decoder
from droidcall.models.tagger.examples import drawn_times, example_of, lay_out
from droidcall.models.tagger.heads import Tokens, Weights, load_heads, save_heads
from droidcall.models.tagger.words import NUMBER_WORDS, number_in, words_in
from droidcall.reading.catalogs.tools import read_tools

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DAYS = {"type": "array", "items": {"enum": ["mon", "tue", "wed"]}}
FUNCTIONS = [
    function("remind", ["what", "when"], what=TEXT, when=WHEN, days=DAYS),
    function("lamp", ["on"], on={"type": "boolean"}, room=TEXT, level={"type": "number"}),
    function("timer", ["seconds"], seconds={"type": "integer"}),
    function("buy", ["items"], items={"type": "array", "items": TEXT}),
    function("invite", guest={"type": "object", "properties": {"name": TEXT}}),
]
TOOLS = {tool.name: tool for tool in read_tools(FUNCTIONS, set())}
TOKENS = Tokens(1, 2, 3, 64)


def decoded(turns, example, heads, columns):
    """The calls that a model gives whose outputs are just the example's targets."""
    outputs = np.zeros((len(example.words), heads.columns), np.float32)
    outputs[:, 0] = 30
    # Two calls are parted at the word "then".
    texts = [word.text for word in example.words]
    border = texts.index("then") if example.calls > 1 else len(texts)
    places = [slice(0, border), slice(border, None)]
    for owner, place in enumerate(places):
        outputs[place, heads.owners + owner] = 30
    for start, end, _, tag, opening in example.spans:
        outputs[start, columns[tag] + opening] = outputs[start + 1 : end, columns[tag] + 1] = 60
    for name, label, owner, _ in example.targets:
        place = slice(None) if name == "count" else places[owner]
        if head := heads.heads.get(name):
            outputs[place, head.start + head.labels.index(label)] = 30
    decoder = Decoder(turns, words_in(turns), outputs, heads)
    return decoder.calls(), decoder.confidence


def round_trip(turns, calls):
    example = example_of(turns, calls, TOOLS)
    return decoded(turns, example, *lay_out(list(TOOLS.values()), [example], [], TOKENS, 4))


@pytest.mark.parametrize(
    ("turns", "calls"),
    [
        (["Sing to me"], []),
        (["Lamp off in the guest room"], [Call("lamp", {"on": False, "room": "guest room"})]),
        (["Lamp on at 19,5"], [Call("lamp", {"on": True, "level": 19.5})]),
        (["Buy 'Gold' tea, which is loose"], [Call("buy", {"items": ["Gold tea, loose"]})]),
        (
            ["Shed lamp off, then remind me of it"],
            [
                Call("lamp", {"on": False, "room": "Shed"}),
                Call("remind", {"what": "Shed", "when": "?"}),
            ],
        ),
        (
            ["Remind jo2 at example dot org"],
            [Call("remind", {"what": "jo2@example.org", "when": "?"})],
        ),
        (["Lamp off in forty seven"], [Call("lamp", {"on": False, "room": "47"})]),
        (["Buy plus four oh four"], [Call("buy", {"items": ["+404"]})]),
        (["Do the lamp"], [Call("lamp", {"on": "?"})]),
        (["A timer of twenty-five minutes"], [Call("timer", {"seconds": 1500})]),
        (["A timer of half an hour"], [Call("timer", {"seconds": 1800})]),
        (["A timer of a minute"], [Call("timer", {"seconds": 60})]),
        (
            ["Buy oat milk, 米 and Jo's tea"],
            [Call("buy", {"items": ["oat milk", "米", "Jo's tea"]})],
        ),
        (["Remind me on Friday"], [Call("remind", {"what": "?", "when": "friday ?"})]),
        (
            ["Remind me of bins, Mondays and Wednesdays", "from 2031-05-09 at 7pm"],
            [Call("remind", {"what": "bins", "when": "2031-05-09 7:00pm", "days": ["mon", "wed"]})],
        ),
        (["Hall lamp on", "no, the den"], [Call("lamp", {"on": True, "room": "den"})]),
        (
            ["Hall lamp on, then den lamp off"],
            [
                Call("lamp", {"on": True, "room": "Hall"}),
                Call("lamp", {"on": False, "room": "den"}),
            ],
        ),
    ],
)
def test_the_targets_of_a_reply_decode_to_that_reply(turns, calls):
    calls_again, confidence = round_trip(turns, calls)
    assert (calls_again, confidence) == (calls, pytest.approx(1, abs=1e-3))


def heads_and_outputs(words):
    """A model that is sure of one call of `remind`, and takes no word for a value."""
    example = example_of([" ".join(words)], [Call("remind", {})], TOOLS)
    both = function("remind", what=TEXT, where=TEXT)
    heads, columns = lay_out(read_tools([both], set()), [example], [], TOKENS, 4)
    outputs = np.zeros((len(words), heads.columns), np.float32)
    outputs[:, 0] = outputs[:, heads.heads["function"].start + 1] = 30
    return heads, columns, outputs


def test_a_sure_value_does_not_swallow_its_neighbour():
    heads, columns, outputs = heads_and_outputs(["bins", "yard"])
    what, where = columns["text what"], columns["text where"]
    outputs[:, 0] = 0
    outputs[0, what], outputs[1, what + 1], outputs[1, where] = 30, 15, 20
    decoder = Decoder(["bins yard"], words_in(["bins yard"]), outputs, heads)
    assert decoder.calls() == [Call("remind", {"what": "bins", "where": "yard"})]


@pytest.mark.parametrize(("least", "calls"), [(0.4, 1), (0.6, 0)])
def test_a_doubtful_function_gives_way_to_a_refusal_and_a_doubtful_value_does_not(least, calls):
    heads, columns, outputs = heads_and_outputs(["bins", "yard"])
    outputs[0, columns["text what"]] = outputs[1, columns["text where"]] = 30  # even odds, twice
    outputs[:, heads.heads["function"].start] = 29.9999  # and against a refusal
    heads.least_confidence = least
    decoder = Decoder(["bins yard"], words_in(["bins yard"]), outputs, heads)
    assert (len(decoder.calls()), decoder.confidence) == (calls, pytest.approx(0.125, rel=1e-3))


@pytest.mark.parametrize(
    ("when", "is_kept"), [("?", True), ("friday ?", True), ("friday 7:00am", False)]
)
def test_only_a_gap_lets_a_doubtful_call_pass_as_a_question(when, is_kept):
    turns, calls = ["Remind me: who won?"], [Call("remind", {"what": "who won?", "when": when})]
    example = example_of(turns, calls, TOOLS)
    heads, columns = lay_out(list(TOOLS.values()), [example], [], TOKENS, 4)
    heads.least_confidence = 2  # no call is sure enough
    assert decoded(turns, example, heads, columns)[0] == calls * is_kept


def test_a_gap_in_a_call_that_is_dropped_as_a_repeat_is_no_question():
    turns = ["The lamp, then the den lamp on"]
    calls = [Call("lamp", {"on": "?", "room": "The"}), Call("lamp", {"on": True, "room": "den"})]
    example = example_of(turns, calls, TOOLS)
    example.spans = [span for span in example.spans if span.call == 1]
    heads, columns = lay_out(list(TOOLS.values()), [example], [], TOKENS, 4)
    assert decoded(turns, example, heads, columns)[0] == calls[1:]
    heads.least_confidence = 2
    assert decoded(turns, example, heads, columns)[0] == []


def test_every_drawn_time_decodes_to_a_time_that_resolves():
    for example in drawn_times(200, [TOOLS["remind"]], Random(0)):
        turns = [" ".join(word.text for word in example.words)]
        example.targets += example_of(["x"], [Call("remind", {})], TOOLS).targets[:2]
        (made,), _ = decoded(turns, example, *lay_out([TOOLS["remind"]], [example], [], TOKENS, 4))
        said = made.arguments["when"].replace(" ?", " 9:00am")  # some are days without a clock
        assert resolve(said, datetime(2031, 5, 5)), turns


def test_a_clock_of_24_hours_is_learned_as_the_same_time():
    calls, _ = round_trip(["Tea at 15:30"], [Call("remind", {"what": "Tea", "when": "15:30"})])
    assert calls[0].arguments["when"] == "3:30pm"


@pytest.mark.parametrize(
    ("request_", "calls", "cause"),
    [
        ("Lamp on in the lounge", [Call("lamp", {"room": "living room"})], "only copies"),
        ("Lamp on in the denmark", [Call("lamp", {"room": "den"})], "only copies"),
        ("Green is what I like when I buy tea", [Call("buy", {"items": ["Green tea"]})], "copies"),
        ("Buy tea", [Call("buy", {"items": ["tea", "tea"]})], "only copies"),
        ("A timer of some minutes", [Call("timer", {"seconds": 180})], "only copies"),
        ("Lamp on, lamp on", [Call("lamp", {"on": True})] * 2, "repeats another's values"),
        ("Invite Jo", [Call("invite", {"guest": {"name": "Jo"}})], "fills no object"),
        ("Lamps", [Call("lamp", {"on": True})] * 4, "at most 3 calls"),
    ],
)
def test_a_row_that_a_tagger_cannot_learn_is_refused(request_, calls, cause):
    with pytest.raises(RowError, match=cause):
        example_of([request_], calls, TOOLS)


@given(st.integers(0, 999_999))
def test_a_number_reads_back_from_words_and_digits(number):
    for text in (in_words(number), str(number), f"{number:,}"):
        assert number_in(text, NUMBER_WORDS) == number


@pytest.mark.parametrize("text", ["six two", "and", "five and", "twenty thirty", "1,2,3", "a few"])
def test_other_words_are_no_number(text):
    assert number_in(text, NUMBER_WORDS) is None


@given(st.lists(st.text(max_size=20), min_size=1, max_size=3))
def test_each_word_is_a_piece_of_its_turn(turns):
    for word in words_in(turns):
        assert word.text == turns[word.turn][word.start : word.end]


def test_the_heads_read_back_and_a_damaged_or_later_file_is_refused():
    examples = drawn_times(20, [TOOLS["remind"]], Random(0))
    heads, _ = lay_out(list(TOOLS.values()), examples, ["pm"], TOKENS, 4)
    shapes = [(heads.columns, 4), (heads.columns,), (1, heads.columns)]
    arrays = [np.random.default_rng(0).random(shape, np.float32) for shape in shapes]
    save_heads(Path(), heads, Weights(*arrays))
    heads_again, weights = load_heads(Path())
    assert heads_again == heads
    assert all(map(np.array_equal, arrays, [weights.matrix, weights.bias, weights.features]))
    Path("heads.bin").write_bytes(Path("heads.bin").read_bytes()[:-4])
    with pytest.raises(DroidCallError, match="damaged"):
        load_heads(Path())
    Path("heads.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(DroidCallError, match="format version 2"):
        load_heads(Path())


def labelled(request, *calls):
    return {"request": request, "kind": "call" if calls else "decline", "calls": list(calls)}


def house_rows():
    rows = []
    for room in "hall den attic kitchen porch garage study cellar".split():
        for state in ("on", "off"):
            for verb in ("turn", "switch"):
                request = f"{verb} {state} the {room} light"
                rows.append(labelled(request, call("lamp", on=state == "on", room=room)))
    for item in "tea rice soap eggs jam bread oranges batteries".split():
        for words in ("buy {}", "we need {}", "put {} on the shopping list"):
            rows.append(labelled(words.format(item), call("buy", items=[item])))
    for topic in "Rome whales chess tides Mozart volcanoes Peru comets".split():
        for words in ("tell me about {}", "what is the news on {}", "play a song about {}"):
            rows.append(labelled(words.format(topic)))
    return rows


def train(rows, out, **settings):
    write("api.jsonl", FUNCTIONS)
    source = write("rows.jsonl", rows)
    return droidcall.train(source, "app", ENCODER, out, catalog="api.jsonl", **settings)


@pytest.mark.slow
def test_a_real_tagger_is_right_on_unseen_sentences():
    unfit = labelled("light the lounge", call("lamp", on=True, room="living room"))
    recipe = train([*house_rows(), unfit], "tagger", epochs=16)
    assert recipe["rows"] == {"set_aside": 1, "train": 80}
    assert [row["request"] for row in read("tagger/set-aside.jsonl")] == ["light the lounge"]
    unseen = [
        labelled("please switch off the bedroom light", call("lamp", on=False, room="bedroom")),
        labelled("turn on the nursery lamp", call("lamp", on=True, room="nursery")),
        labelled("add carrots to the shopping list", call("buy", items=["carrots"])),
        labelled("who painted the Mona Lisa"),
    ]
    test_rows = write("test.jsonl", unseen)
    scores = droidcall.evaluate(test_rows, model="tagger", catalog="api.jsonl", semantic="off")
    assert scores["accuracy"] == 1
    reply = droidcall.predict("tagger", "buy cheese")
    assert reply["calls"] == [call("buy", items=["cheese"])] and 0.5 < reply["confidence"] <= 1
    too_long = droidcall.predict("tagger", "buy " + "cheese and " * 300)
    assert (too_long["kind"], "the encoder reads 512" in too_long["text"]) == ("invalid", True)


@pytest.mark.slow
def test_a_training_that_is_cut_short_ends_in_the_same_bytes(monkeypatch):
    from droidcall.models.tagger.fit import Network

    settings = {"max_steps": 7, "save_steps": 3}
    train(house_rows(), "whole", **settings)
    loss, steps = Network.loss, iter(range(4))

    def interrupted(network, batch):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return loss(network, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Network, "loss", interrupted)
        train(house_rows(), "resumed", **settings)
    train(house_rows(), "resumed", **settings)
    for name in ("heads.bin", "heads.json", "model.safetensors"):
        assert Path("whole", name).read_bytes() == Path("resumed", name).read_bytes()


@pytest.mark.slow
def test_what_a_tagger_cannot_do_is_said_before_it_starts():
    nested = labelled("invite Jo", call("invite", guest={"name": "Jo"}))
    with pytest.raises(DroidCallError, match=r"no row of invite.*train a language model"):
        train([*house_rows(), nested], "tagger")
    with pytest.raises(DroidCallError, match="--rank is for a language model"):
        train(house_rows(), "tagger", rank=4)
    with pytest.raises(DroidCallError, match="learns only --config app"):
        droidcall.train("sample", "chat", ENCODER, "tagger")
    assert not Path("tagger").exists()
