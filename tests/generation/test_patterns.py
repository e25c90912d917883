"""Rows from sentence patterns."""

import gzip
import re
from collections import Counter
from datetime import date
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest
from helpers import built, function, read, write
from hypothesis import given
from hypothesis import strategies as st

import droidcall
from droidcall.audit import audit
from droidcall.audit.similarity import words
from droidcall.builders.configs import CONFIGS
from droidcall.core.english import wordings
from droidcall.core.english.said import read_form
from droidcall.core.english.wordings import as_speech

TEXT = {"type": "string"}
ROOM = {"enum": ["kitchen", "hall", "living_room"]}
GUEST = {
    "type": "object",
    "properties": {"first_name": TEXT, "pin": TEXT | {"pattern": r"^\d{4}$"}},
    "required": ["first_name", "pin"],
}
TOOLS = [
    function("light", ["room", "state"], room=ROOM, state={"enum": ["on", "off"]}),
    function(
        "clean",
        ["when"],
        when=TEXT | {"format": "date-time"},
        rooms={"type": "array", "items": ROOM},
    ),
    function("admit", ["guest"], guest=GUEST, days={"type": "integer", "minimum": 2, "maximum": 9}),
    function("timer", ["duration_minutes"], duration_minutes={"type": "integer"}, label=TEXT),
]
PATTERNS = """\
functions:
  light:
    - "[<please>] (turn|switch) {state} the {room} light[s]"
    - sentences: ["(kill|cut) the lights in the {room}"]
      arguments: {state: off}
    - "flip {state} the lamp"
  clean:
    - "vacuum [the {room:rooms} [and the {room:rooms}]] at {when}"
  admit:
    - "admit {guest.first_name} [with {guest.pin}] [for {days} days]"
  timer:
    - "count down {duration_minutes} [for the {label}]"
    - "ring in {duration_minutes} minutes"
decline:
  - "(open|close) the {room} (door|window)"
  - "is the {state} switch broken"
values:
  room: [kitchen, hall, {say: "(lounge|living room)", value: living_room}]
  label: [Eggs, "{first_name}'s Tea"]
rules:
  please: "(please|could you)"
"""


def generated(patterns=PATTERNS, tools=TOOLS, **options):
    Path("patterns.yaml").write_text(patterns, encoding="utf-8")
    options = {"patterns": "patterns.yaml", "rows": 400} | options
    report = droidcall.generate(write("api.jsonl", tools), "rows.jsonl", **options)
    return report, read("rows.jsonl")


def user_text(row):
    return " ".join(message["content"] for message in row["messages"][::2]).lower()


def last_calls(row):
    return [call["function"] for call in row["messages"][-1].get("tool_calls", [])]


def test_rows_of_every_kind_are_valid_and_the_same_for_a_seed():
    report, rows = generated()
    assert len(rows) == 400 and all(report["kinds"].values()) and len(report["kinds"]) == 11
    assert droidcall.validate("rows.jsonl")["rows_with_errors"] == 0
    assert generated()[1] == rows != generated(seed=1)[1]


@pytest.mark.parametrize("config", CONFIGS)
def test_every_config_holds_them(config):
    assert len(built(generated(rows=80)[1], config)) >= 80


def test_each_label_is_what_its_words_say():
    seen = Counter()
    for row in (row for row in generated(rows=800)[1] if len(row["messages"]) == 2):
        for call in last_calls(row) if "+" not in row["pattern"] else ():
            text, arguments = user_text(row), call["arguments"]
            seen[call["name"]] += 1
            if call["name"] == "light":
                assert (arguments["state"] == "on") == (" on " in text)
                assert (arguments["room"] == "living_room") == bool(
                    re.search("lounge|living", text)
                )
            if call["name"] == "admit":
                assert arguments["guest"]["first_name"].lower() in text
                assert ("days" in arguments) == ("days" in text)
            if call["name"] == "clean":
                assert len(arguments.get("rooms", [])) == len(
                    re.findall("kitchen|hall|lounge|living", text)
                )
                assert arguments["when"] > row["now"] and not re.search(
                    r"\bat (at|on|in|next) ", text
                )
            if call["name"] == "timer":
                assert len(re.findall("minute|hour", text)) == 1
    assert min(seen.values()) > 20 and len(seen) == 4
    problems = audit("rows.jsonl")["problems"]
    assert not [
        problem
        for problem in problems
        if "mismatch" in problem["code"] or "value" in problem["code"]
    ]


def test_a_share_comes_as_speech():
    requests = [
        row["messages"][0]["content"] for row in generated()[1] if "admit" in user_text(row)
    ]
    spoken = [
        request for request in requests if re.search("with (zero|one|two|three|four|five)", request)
    ]
    assert spoken and all(re.fullmatch(r"[^A-Z\d.,?]+", request) for request in spoken)


def test_a_question_keeps_what_was_given():
    questions = [row["messages"][1] for row in generated()[1] if "asks" in row["messages"][1]]
    assert {tuple(question["asks"]) for question in questions} == {
        ("room",),
        ("when",),
        ("guest.pin",),
    }
    drafts = [question["as_said"][0]["arguments"] for question in questions]
    assert {"room": "?", "state": "on"} in drafts
    assert any(draft.get("when") == "tomorrow ?" for draft in drafts)


def test_split_keeps_the_rows_of_a_pattern_together():
    generated()
    droidcall.split("rows.jsonl", "data", num_test=150)
    train, test = (
        {id for row in read(f"data/{side}.jsonl") for id in row["pattern"].split("+")}
        for side in ("train", "test")
    )
    assert train and test and not train & test


@pytest.mark.parametrize("config", ["app", "chat", "cleaned", "raw"])
@pytest.mark.parametrize("command", ["export", "build"])
def test_a_rows_pattern_survives_its_conversion(command, config):
    _, rows = generated()
    rows = rows[:60]
    if command == "export":
        droidcall.export(rows, config, out := "converted.jsonl")
    else:
        droidcall.build(rows, out := "converted", configs=config)
    droidcall.split(out, "data", num_test=15)
    sides = [read(f"data/{side}.jsonl") for side in ("train", "test")]
    patterns = sorted(row["pattern"] for side in sides for row in side)
    assert patterns == sorted(row["pattern"] for row in rows)
    train, test = ({id for row in side for id in row["pattern"].split("+")} for side in sides)
    assert train and test and not train & test


@pytest.mark.parametrize("form", ["memory", "jsonl", "gz", "parquet"])
def test_a_build_keeps_the_patterns_of_rows_that_follow_others(form):
    ids = [None, None, "3fa85f64", "0c1d2e3f+9a8b7c6d"]
    rows = [
        {
            "messages": [
                {"role": "user", "content": f"Hello {number}."},
                {"role": "assistant", "content": "Hello."},
            ],
            **({"pattern": id} if id else {}),
        }
        for number, id in enumerate(ids)
    ]
    source = rows if form == "memory" else write("mixed.jsonl", rows)
    if form == "gz":
        Path("mixed.jsonl.gz").write_bytes(gzip.compress(source.read_bytes()))
        source = "mixed.jsonl.gz"
    elif form == "parquet":
        droidcall.build(source, source := "earlier", configs="cleaned")
    assert droidcall.build(source, "out", configs="cleaned")["columns"] == ["pattern"]
    (shard,) = Path("out/cleaned").iterdir()
    assert pq.read_table(shard)["pattern"].to_pylist() == ids


def test_another_language_gets_no_english():
    _, rows = generated(
        """\
functions:
  light: ["(schalte|mach) das Licht [{room}] {state}"]
  clean: ["sauge bitte {tag:when.day} [um {uhr:when.clock}]"]
decline: [wie ist das Wetter]
questions: {room: "Wo denn?", when: "Wann?"}
refusals: [Das geht nicht.]
values:
  room: [{say: in der Küche, value: kitchen}, {in: im Flur, out: hall}]
  state: [{say: an, value: on}, {say: aus, value: off}]
  tag: [{say: morgen, value: tomorrow}]
  uhr: [{say: halb vier, value: 15:30}]
"""
    )
    words = {
        w
        for row in rows
        for m in row["messages"]
        for w in re.findall(r"\w+", m.get("content", "").lower())
    }
    assert words == set(
        "schalte mach das licht in der küche im flur an aus sauge bitte morgen um halb vier wie "
        "ist wetter wo denn wann geht nicht".split()
    )
    assert any('"tomorrow 15:30"' in row["messages"][-1]["content"] for row in built(rows, "app"))


def test_shipped_declines_leave_out_the_apps_own_topics():
    def declined(patterns):
        return " ".join(
            user_text(row) for row in generated(patterns, rows=800, decline_share=1, ask_share=0)[1]
        )

    own = 'functions: {timer: ["count down {duration_minutes}"]}\n'
    assert "weather" in declined(own + "unserved: all")
    assert "weather" not in declined(own + "unserved: {without: [weather]}")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  clean:", "  clan:", "line 7: There is no function `clan`. Did you mean `clean`?"),
        ("flip {state}", "flip {stat}", "line 6: There is no argument of light named `stat`"),
        ("flip {state}", "flip {city}", "line 6: light has no argument `city`"),
        ("flip {state}", "flip {state} {state}", "line 6: `state` is filled twice"),
        ("flip {state}", "(flip {state}", "line 6: The `(` of"),
        ("flip {state}", "flip] {state}", "line 6: The `]` of"),
        ("[<please>]", "<pleas>", "line 3: There is no rule `pleas`"),
        ("could you)", "<please>)", "line 21: The rule `please` leads back"),
        ("{state: off}", "{state: dim}", "line 5: 'dim' is not among the parameter's values"),
        ("{state: off}", "{hue: red}", "line 5: There is no argument of light named `hue`"),
        ("kitchen, hall", "kitchen, attic", "line 18: 'attic' is not among"),
        ("  label: [", "  days: [30]\n  label: [", "line 19: 30 breaks its schema"),
        ("  label: [", "  when: [soon]\n  label: [", "line 19: 'soon' can't be read as a time"),
        ("  label: [", "  other: [", "line 12: Nothing says what `label` may be"),
        ("  label: [", "  days: {wildcard: true}\n  label: [", "line 19: The wildcard `days`"),
        ("[Eggs,", '["{label}",', "line 19: The list `label` leads back"),
        ('"flip {state} the lamp"', "[please] flip", "line 6: this is not YAML"),
        ("decline:", "declines:", "line 14: There is no key `declines`"),
        ("  admit:", "  light:", "line 9: `light` stands twice"),
        ("rules:", "unserved: {without: [hom]}\nrules:", "line 20: There is no topic `hom`"),
        ("rules:", "questions: {room: []}\nrules:", "line 20: There is no question for `room`"),
        ("  label: [", "  days: {from: 2, to: 9, step: 1e-99}\n  label: [", "line 19: The range"),
        ("for {days}", "for {2.." + "9" * 400 + ":days}", "line 10: The range can't be drawn"),
        ("rules:", "most_joined: 2.0\nrules:", "line 20: `most_joined` must be a whole number"),
    ],
)
def test_a_wrong_pattern_is_named_with_its_line(old, new, message):
    with pytest.raises(droidcall.DroidCallError, match=re.escape(f"patterns.yaml, {message}")):
        generated(PATTERNS.replace(old, new, 1))
    assert not Path("rows.jsonl").exists()


@given(st.text("ab (|)[];{}<>:\\.1", max_size=12))
def test_any_pattern_gives_rows_or_our_error(text):
    try:
        assert len(generated(f"functions:\n  light: ['{text}']\n", rows=2)[1]) == 2
    except droidcall.DroidCallError as error:
        assert re.match("patterns.yaml, line|The patterns give no row", str(error))


def test_a_models_options_are_refused():
    with pytest.raises(droidcall.DroidCallError, match="--model is for a model"):
        generated(model="m")


def test_the_shipped_patterns_call_all_seven_and_carry_their_credit(run):
    run(
        "generate",
        "mobile-actions",
        "--patterns",
        "mobile-actions",
        "--rows",
        600,
        "--out",
        "r.jsonl",
    )
    assert len({call["name"] for row in read("r.jsonl") for call in last_calls(row)}) == 7
    assert "600 written" in run("build", "r.jsonl", "--config", "app", "--out", "out").out
    assert "model-written sentence patterns" in Path("out/README.md").read_text()


def test_the_shipped_patterns_ask_for_every_required_value_and_keep_what_was_given():
    options = {"rows": 400, "ask_share": 1, "decline_share": 0}
    droidcall.generate("mobile-actions", "r.jsonl", patterns="mobile-actions", **options)
    questions = [row["messages"][1] for row in read("r.jsonl")]
    asked = {name for question in questions for name in question["asks"]}
    assert asked == {"title", "datetime", "to", "subject", "first_name", "last_name", "query"}
    drafts = [question["as_said"][0]["arguments"] for question in questions]
    assert sum(draft.get("last_name") == "?" and "phone_number" in draft for draft in drafts) > 10


@given(st.integers(), st.dates(date(2024, 1, 1), date(2033, 1, 1)))
def test_a_drawn_time_is_never_read_as_another(seed, today):
    time = wordings.draw_day_and_clock(Random(seed), today, is_spoken=False)
    assert read_form(f"{time.preposition} {time.words}") in (time.value, None)


@pytest.mark.parametrize(
    ("text", "language", "speech"),
    [
        (
            "Ring +1 555-0101, O'Neil!",
            "en",
            "ring plus one five five five zero one zero one o'neil",
        ),
        ("19.5% at 15:00 on d-17", "en", "nineteen point five percent at fifteen o'clock on d-17"),
        ("-3 at 7pm in 2026", "en", "minus three at seven pm in twenty twenty six"),
        ("from 2:00-3pm", "en", "from two to three pm"),
        ("from 11:30 a.m.-1 p.m.", "en", "from eleven thirty am to one pm"),
        (
            "Send 12,040.5, or -0.5",
            "en",
            "send twelve thousand forty point five or minus zero point five",
        ),
        ("3/4 cup, 2 1/3 cups, .5 l", "en", "3/4 cup 2 1/3 cups .5 l"),
        ("$8 at 20° in 16:9, 1,23 on 2031-05-03", "en", "$8 at 20° in 16:9 1,23 on 2031-05-03"),
        ("Am 3. Mai 1 Kiste, 007, 2 500 und 1,5.", "de", "am 3 mai 1 kiste 007 2 500 und 1,5"),
        ("Auf 21 Grad, bitte.", "de", "auf einundzwanzig grad bitte"),
        ("Auf 21 Grad, bitte.", None, "auf 21 grad bitte"),
    ],
)
def test_speech(text, language, speech):
    assert as_speech(text, language) == speech


def test_a_joined_row_never_switches_one_room_twice():
    patterns = PATTERNS.partition('    - "flip')[0] + "rules: {please: please}"
    joined = [last_calls(row) for row in generated(patterns)[1] if len(last_calls(row)) > 1]
    assert joined
    assert all(a["arguments"]["room"] != b["arguments"]["room"] for a, b in joined)


@pytest.mark.parametrize(
    ("key", "reference", "last"),
    [("rules", "<n{}>", "ring"), ("rules", "<n{}>", "[ ]"), ("values", "{{n{}:_}}", "ring")],
)
def test_rules_and_lists_that_double_are_refused(key, reference, last):
    lines = [f'  n{depth}: "{reference.format(depth + 1) * 2}"' for depth in range(40)]
    head = f'functions: {{timer: ["{reference.format(0)} {{duration_minutes}}"]}}\n{key}:\n'
    with pytest.raises(droidcall.DroidCallError, match=r"line \d+: Rules or lists multiply"):
        generated(head + "\n".join([*lines, f'  n40: "{last}"']))


def test_rules_that_only_branch_give_rows():
    lines = [f'  n{depth}: "(<n{depth + 1}>|<n{depth + 1}>)"' for depth in range(40)]
    head = 'functions: {timer: ["<n0> {duration_minutes}"]}\nrules:\n'
    _, rows = generated(head + "\n".join([*lines, "  n40: count"]), rows=5)
    assert ["count " in user_text(row) for row in rows] == [True] * 5


def drawn_values(rows, name):
    calls = [call for row in rows for call in last_calls(row)]
    return {call["arguments"][name] for call in calls if name in call["arguments"]}


@pytest.mark.parametrize("slot", ["{2..4:floor}", "{listed:floor}", "{ranged:floor}"])
@pytest.mark.parametrize(
    ("schema", "values"),
    [
        ({"type": ["string", "integer"]}, {2, 3, 4}),
        ({"oneOf": [TEXT | {"enum": ["roof"]}, {"type": "number"}]}, {2, 3, 4}),
        (TEXT | {"pattern": "^[0-9]+$"}, {"2", "3", "4"}),
    ],
)
def test_a_number_is_text_only_where_it_must_be(slot, schema, values):
    patterns = f"functions: {{lift: ['go to floor {slot}']}}\n"
    patterns += "values: {listed: [2, 3, 4], ranged: {from: 2, to: 4}}"
    _, rows = generated(patterns, [function("lift", ["floor"], floor=schema)], rows=30)
    assert drawn_values(rows, "floor") == values


def test_an_answer_and_a_correction_draw_from_the_list_of_their_sentence():
    number = {"type": "integer"}
    tools = [function("bake", ["level"], level=number), function("fan", ["level"], level=number)]
    _, rows = generated(
        """\
functions:
  bake: ["heat the oven [to {heat:level}]", "grill [on {mark:level}]", "start baking"]
  fan: ["run the fan at {level}"]
values: {heat: [180, 220], mark: [7, 8], level: [2, 3]}
""",
        tools,
        rows=800,
        decline_share=0,
    )
    followed = [row for row in rows if len(row["messages"]) == 4 and "+" not in row["pattern"]]
    levels = {
        word: drawn_values([row for row in followed if word in user_text(row)], "level")
        for word in ("oven", "grill", "baking", "fan")
    }
    assert levels == {
        "oven": {180, 220},
        "grill": {7, 8},
        "baking": {180, 220, 7, 8},
        "fan": {2, 3},
    }


def test_an_answer_says_the_unit_that_its_sentence_would_have():
    patterns = 'functions: {timer: ["count down [{long:duration_minutes} hours]"]}\n'
    patterns += 'values: {long: [{say: "3", value: 180}]}\nanswers: ["{value}"]'
    _, rows = generated(patterns, rows=40, ask_share=1, decline_share=0)
    answers = {row["messages"][2]["content"] for row in rows if len(row["messages"]) == 4}
    assert answers == {"3 hours", "three hours"}


@pytest.mark.parametrize(
    ("language", "values", "requests"),
    [
        ("fr", "[2.125]", {"dose 2,125"}),
        ("de", "{from: 2.125, to: 2.125}", {"dose 2,125"}),
        ("ja", "[2.125]", {"dose 2.125"}),
        ("en", "[4821]", {"dose 4821", "dose four thousand eight hundred twenty one"}),
    ],
)
def test_an_amount_is_written_and_spoken_in_its_languages_way(language, values, requests):
    patterns = (
        f"language: {language}\nfunctions: {{dose: ['dose {{ml}}']}}\nvalues: {{ml: {values}}}"
    )
    tools = [function("dose", ["ml"], ml={"type": "number"})]
    patterns += "\nopenings: []\nclosings: []"
    _, rows = generated(patterns, tools, rows=30, decline_share=0)
    assert {user_text(row).rstrip(".") for row in rows} == requests


@pytest.mark.parametrize(
    ("questions", "with_day", "without"),
    [
        ("{}", "What should the start time be?", "What should the start date be?"),
        (
            "{start_date: 'Which day and hour?'}",
            "What should the start time be?",
            "Which day and hour?",
        ),
        ("{start_date: 'When?', start_date.clock: 'How late?'}", "How late?", "When?"),
    ],
)
def test_a_question_does_not_ask_for_the_day_that_was_given(questions, with_day, without):
    tools = [function("wash", ["start_date"], start_date=TEXT | {"format": "date-time"})]
    patterns = f"functions: {{wash: ['wash it [{{start_date.day}}]']}}\nquestions: {questions}"
    asked = {
        (reply["as_said"][0]["arguments"]["start_date"] != "?", reply["content"])
        for reply in (row["messages"][1] for row in generated(patterns, tools, rows=30)[1])
    }
    assert asked == {(True, with_day), (False, without)}


def test_real_test_rows_are_the_test_and_train_loses_only_their_copies(run):
    _, rows = generated()
    single = next(row for row in rows if len(row["messages"]) == 2 and last_calls(row))
    request = single["messages"][0]["content"]
    real = [
        {"request": text, "kind": "decline", "calls": []}
        for text in (request.upper(), "Sing to me")
    ]
    printed = run(
        "split", "rows.jsonl", write("test.jsonl", real), "--catalog", "api.jsonl", "--out", "data"
    )
    assert [row["request"] for row in read("data/test.jsonl")] == [request.upper(), "Sing to me"]
    copies = [
        row for row in rows if words(request) in (words(m["content"]) for m in row["messages"][::2])
    ]
    assert [row["code"] for row in read("data/rejected.jsonl")] == ["leak"] * len(copies)
    assert (len(read("data/train.jsonl")), "ship" in printed.out) == (400 - len(copies), False)
    assert "ship on all rows" in run("split", "rows.jsonl", "--out", "drawn").out
