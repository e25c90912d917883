"""Voice assistants' corpora as sources."""

import json
from pathlib import Path

import pytest
from helpers import call, read, write
from hypothesis import given
from hypothesis import strategies as st

import droidcall
from droidcall.core.errors import RowError
from droidcall.reading.intents.rows import read_utterance

INTENTS = """\
credit: The Example Corpus
license: CC-BY-4.0
intents:
  plan_set:
    function: create_calendar_event
    slots: {what: title, who: title, day: datetime, time: datetime}
    ignore: [mood]
  GO:
    - {function: decline, only: '\\bjam\\b'}
    - {function: show_map, slots: {WHERE: query}, nested: [PLACE], trim: '^the\\s'}
  torch: turn_on_flashlight
  find: {function: show_map}
  seek: {function: show_map, only: '^seek\\s(?P<query>.+)'}
decline: [joke, JOKE]
"""


def exported(name, text):
    """Each row's reply in `app`, or the code under which it is set aside."""
    Path("intents.yaml").write_text(INTENTS)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    options = {"intents": "intents.yaml", "catalog": "mobile-actions"}
    droidcall.export(name, "app", "out.jsonl", **options)
    rejects = Path("out.rejected.jsonl")
    replies = [json.loads(row["messages"][1]["content"]) for row in read("out.jsonl")]
    return replies, [reject["code"] for reject in read(rejects)] if rejects.exists() else []


def event(title, when):
    return [call("create_calendar_event", title=title, datetime=when)]


@pytest.mark.parametrize(
    ("marked", "wanted"),
    [
        (
            "[what : tea] with [who : al] on [day : friday] at [time : five pm]",
            event("tea with al", "friday 5:00pm"),
        ),
        ("[mood : gladly] put [what : tea] in [day : tomorrow]", event("tea", "tomorrow ?")),
        ("add an event", event("?", "?")),
        ("[what : tea] on [day : friday] at [time : five]", "unread-slot"),
        ("[what : tea] on [day : friday] with [who : al]", "unread-slot"),
        ("[what : tea] [often : weekly]", "unread-slot"),
        ("[what : tea] at 5 pm", "unread-slot"),
        ("[what : tea] at [time : half past twelve] [day : tonight]", event("tea", "12:30am")),
        ("[what : tea] [day : friday night] at [time : two]", event("tea", "saturday 2:00am")),
        ("[what : tea] at [time : six pm]", event("tea", "6:00pm")),
        ("[what : tea] an hour before [time : six pm] [day : today]", "unread-slot"),
        ("[what : tea] [day : today] at [time : six pm] lisbon time", "unread-slot"),
        ("[what : tea] the day before my trip on [day : friday]", "unread-slot"),
        ("[what : tea", "unread-slot"),
    ],
)
def test_marked_slots_are_all_read_or_the_row_is_set_aside(marked, wanted):
    rows = [
        {"annot_utt": "hi", "intent": "joke"},
        {"sentence_annotation": marked, "intent": "plan_set"},
    ]
    replies, codes = exported("c.jsonl", "\n".join(map(json.dumps, rows)))
    assert [*replies, *codes] == [[], wanted]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_hwu64s_table(encoding):
    text = 'scenario;intent;answer_annotation\r\nplan;set;"[what : a; b]"\r\nplan;drop;x\r\n'
    assert exported("c.csv", text.encode(encoding)) == ([event("a; b", "?")], ["unnamed-intent"])


def test_topv2s_trees_keep_the_persons_own_spelling():
    lines = [
        "domain\tutterance\tsemantic_parse",
        'n\t"Go" the Jo\'s, Rye\t[IN:GO " Go " [SL:WHERE [IN:PLACE the [SL:N Jo \'s , Rye ] ] ] ]',
        "n\tto my party\t[IN:GO to [SL:WHERE [IN:EVENT my party ] ] ]",
        "n\tany jam\t[IN:GO any jam ]",
    ]
    replies = [[call("show_map", query="Jo's, Rye")], []]
    assert exported("c.tsv", "\n".join(lines)) == (replies, ["unread-slot"])


def test_bare_intents_call_only_what_needs_no_slot_and_keep_their_splits():
    train = [["light", "torch"], ["find tea", "find"], ["seek tea", "seek"], ["hm", "oos"]]
    text = json.dumps({"train": train, "oos_test": [["ha", "joke"]]}, indent=1)
    replies = [[call("turn_on_flashlight")], [call("show_map", query="tea")]]
    assert exported("c.json", text) == (replies, ["unread-slot", "unnamed-intent"])


def test_credit_and_licence_reach_the_card_and_the_file_is_in_the_caches_key(run):
    exported("c.jsonl", '{"text": "ha", "intent": "joke"}\n{"text": "on", "intent": "torch"}')
    words = ["c.jsonl", "--intents", "intents.yaml", "--catalog", "mobile-actions"]
    run("build", *words, "--config", "app", "--out", "out")
    card = Path("out/README.md").read_text()
    assert all(
        text in card for text in ("The Example Corpus", "cc-by-4.0", "--intents intents.yaml")
    )
    options = {"source": "c.jsonl", "intents": "intents.yaml", "catalog": "mobile-actions"}
    assert len(droidcall.load("app", **options)["train"]) == 2
    Path("intents.yaml").write_text("decline: joke")
    assert len(droidcall.load("app", **options)["train"]) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("intents:\n  a: fly", "line 2: There is no function `fly`"),
        ("intents:\n  a: {function: show_map, slots: {x: place}}", "line 2: There is no argument"),
        ("intents:\n  a: {function: decline, only: '('}", "line 2: This is no regular expression"),
        ("license: mine", "the Hub has no licence"),
    ],
)
def test_a_wrong_intents_file(run, text, message):
    Path("i.yaml").write_text(text)
    words = [write("c.jsonl", [{}]), "--intents", "i.yaml", "--catalog", "mobile-actions"]
    assert message in run("export", *words, "--config", "app", "--out", "-", status=2).err


@given(st.lists(st.sampled_from(["[IN:A", "[SL:B", "]", "x", "y", "[b : x]"])).map(" ".join))
def test_any_annotation_is_read_or_refused(annotation):
    for key in ("semantic_parse", "annot_utt"):
        try:
            read = read_utterance({key: annotation, "intent": "a"})
        except RowError:
            continue
        assert all(read.text[slot.start : slot.end].strip() for slot in read.slots)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "rows"), [("topv2", 5400), ("hwu64", 5394), ("clinc150", 15099)])
def test_the_shipped_files_account_for_every_row_of_the_samples(shared, name, rows):
    droidcall.export(shared / "people" / name, "app", "out.jsonl", intents=name)
    written, rejects = read("out.jsonl"), read("out.rejected.jsonl")
    assert len(written) + len(rejects) == rows and len(written) > rows / 2
    assert {reject["code"] for reject in rejects} == {"unnamed-intent", "unread-slot"}
    assert sum(row["messages"][1]["content"] != "[]" for row in written) > 20


@pytest.mark.parametrize("intent", [{"intent": "boil"}, {"intent": "kettle_boil"}, {}])
@pytest.mark.parametrize("name", ["devel.jsonl", "kitchen-Development.jsonl"])
def test_a_scenario_and_its_action_name_the_intent(name, intent):
    Path("kettle.yaml").write_text("intents:\n  kettle_boil: boil\ndecline: boil\n")
    Path("kettle.py").write_text('def boil() -> None: "Boil water."')
    write(name, [{"sentence": "heat the water", "scenario": "kettle", "action": "boil", **intent}])
    shown = droidcall.show(name, "app", catalog="kettle.py", intents="kettle.yaml")
    assert shown["split"] == "validation"
    assert shown["rows"][0]["messages"][1]["content"] == '[{"name":"boil","arguments":{}}]'


@pytest.mark.parametrize(
    ("intents", "intent", "marked", "query"),
    [
        ("hwu64", "recommendation_locations", "the nearest [business_type : vet]", "nearest vet"),
        ("hwu64", "recommendation_locations", "find [business_type : closest zoo]", "closest zoo"),
        ("hwu64", "recommendation_locations", "a [business_type : vet] nearby", "vet"),
        ("hwu64", "transport_query", "way to the closest [place_name : pier]", "closest pier"),
        ("topv2", "GET_DIRECTIONS", "way to [DESTINATION : the nearest pier]", "nearest pier"),
        ("clinc150", "directions", "where's the closest boat yard", "closest boat yard"),
        ("clinc150", "directions", "directions to the nearest vet", "nearest vet"),
    ],
)
def test_a_maps_query_keeps_nearest_as_the_shipped_patterns_do(intents, intent, marked, query):
    write("rows.jsonl", [{"intent": intent, "sentence_annotation": marked}])
    droidcall.export("rows.jsonl", "app", "out.jsonl", intents=intents)
    (row,) = read("out.jsonl")
    assert json.loads(row["messages"][1]["content"]) == [call("show_map", query=query)]


@pytest.mark.parametrize("row", [["light on", "torch"], {"text": "light on", "intent": "torch"}])
def test_a_row_has_the_split_of_the_list_that_holds_it(row):
    Path("intents.yaml").write_text(INTENTS)
    source = write("corpus.json", [{"test": [row]}])
    droidcall.export(source, "raw", "out.jsonl", intents="intents.yaml", catalog="mobile-actions")
    assert [written["split"] for written in read("out.jsonl")] == ["test"]


def test_a_map_beside_intents_is_refused_and_not_ignored():
    with pytest.raises(droidcall.DroidCallError, match="Drop --map"):
        droidcall.validate([{"said": "hi"}], intents="clinc150", map={"request": "said"})
