"""A drawn row is right, or its pattern gets an error."""

import re
from pathlib import Path

import pytest
from helpers import function, read, write

import droidcall
from droidcall.audit import audit
from droidcall.audit.doubts import DOUBTS

TEXT = {"type": "string"}
WHEN = TEXT | {"format": "date-time"}
TOOLS = [
    function("water", ["when"], when=WHEN),
    function("rent", ["begin", "end"], end=WHEN, begin=WHEN),
    function("set_alarm", ["when"], when=WHEN),
    function("heat", ["degrees"], degrees={"type": "integer"}),
    function("greet", ["person"], person=TEXT),
]


def drawn(patterns, rows=80, **options):
    Path("p.yaml").write_text(patterns, encoding="utf-8")
    tools, options = write("api.jsonl", TOOLS), {"decline_share": 0} | options
    droidcall.generate(tools, "rows.jsonl", patterns="p.yaml", rows=rows, **options)
    return read("rows.jsonl")


def labels(rows, turn=1):
    """The arguments, as said, of the replies at this place."""
    replies = [row["messages"][turn] for row in rows]
    return [call["arguments"] for reply in replies for call in reply.get("as_said", [])]


def doubts():
    return [problem for problem in audit("rows.jsonl")["problems"] if problem["code"] in DOUBTS]


def hour_of(form):
    hour = int(re.search(r"(\d+):", form)[1])
    return hour % 12 + 12 * form.endswith("pm") if form.endswith("m") else hour


@pytest.mark.parametrize(
    ("pattern", "day", "hours"),
    [
        ("'water the beds on Sunday [{when.clock}]'", "sunday", range(24)),
        ("'the day after tomorrow, water {when.clock}'", "+2d", range(24)),
        ("'water on the 14th {when.clock}'", "the 14", range(24)),
        ("'water tomorrow morning [{when.clock}]'", "tomorrow", range(12)),
        ("'this evening {when.clock}, water the lawn'", "today", range(17, 24)),
        ("'water the lawn tomorrow {when}'", "tomorrow", range(24)),
        ("'water the lawn {when.clock}'", "", range(24)),
        (
            "{sentences: 'water on market day {when.clock}', arguments: {when: 'monday ?'}}",
            "monday",
            range(24),
        ),
    ],
)
def test_a_time_agrees_with_the_words_around_its_slot(pattern, day, hours):
    rows = drawn(f"functions: {{water: [{pattern}]}}", rows=40)
    assert {label["when"].rpartition(" ")[0] for label in labels(rows)} == {day}
    last = [label["when"] for label in labels(rows, -1)]
    assert all(hour_of(form) in hours for form in last if ":" in form)
    assert doubts() == []


def test_a_time_without_a_day_is_the_next_such_time():
    rows = drawn("functions: {water: ['water {at:when.clock}']}\nvalues: {at: [7am]}")
    for row in rows:
        (call,) = row["messages"][1]["tool_calls"]
        when = call["function"]["arguments"]["when"]
        assert when > row["now"] and (when[:10] == row["now"][:10]) == (row["now"][11:] < "07")
    assert {label["when"] for label in labels(rows)} == {"7:00am"}


@pytest.mark.parametrize(
    "sentence",
    [
        "rent it {begin.day} from {begin.clock} to {end.clock}",
        "rent it from {begin.clock} to {end.clock} {end.day}",
        "rent it next Monday from {begin.clock} to {end.clock}",
    ],
)
def test_a_span_ends_after_it_starts_and_on_its_day(sentence):
    for label in labels(drawn(f"functions: {{rent: ['{sentence}']}}"), -1):
        (first_day, start), (last_day, end) = (
            label[key].rsplit(" ", 1) for key in ("begin", "end")
        )
        assert first_day == last_day and hour_of(start) <= hour_of(end)


@pytest.mark.parametrize(
    ("name", "sentence", "hours"),
    [
        ("set_alarm", "ring {when}", range(12)),
        ("water", "water after supper, {when}", range(17, 24)),
    ],
)
def test_a_bare_hour_is_in_the_half_of_the_day_that_other_words_suggest(name, sentence, hours):
    rows = drawn(f"functions: {{{name}: ['{sentence}']}}", rows=200, ask_share=0)
    for row in (row for row in rows if len(row["messages"]) == 2):
        form = labels([row])[0]["when"]
        is_of_24_hours = re.search(r"(0\d|1[3-9]|2\d):|teen|twenty", row["messages"][0]["content"])
        assert form.endswith("m") or is_of_24_hours or hour_of(form) in hours


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ("water: ['water this weekend [{when.clock}]']", "It is unclear which day its words mean"),
        ("water: ['water tomorrow {when.day} {when.clock}']", "Its words name a day, and a slot"),
        ("water: ['water {when.day} at noon']", "Its words name a clock, and the row would ask"),
        ("water: ['water it on Juneteenth {when.clock}']", "It is unclear which day its words"),
        ("water: ['water it next week {when.clock}']", "It is unclear which day its words"),
        ("water: ['water tonight {small:when.clock}']", "After midnight, a night is on the next"),
        ("water: ['water in ten minutes']", "Its words name a clock, and the row would ask"),
        ("water: ['water two hours after {when}']", "'water two hours after' moves the time"),
        ("water: ['water tonight {early:when.clock}']", "Its clock is not in the part of the day"),
        ("water: ['gieße bitte morgen die Blumen um {when.clock}']", "Nothing says on which day"),
        ("heat: [{sentences: set the heat to 18, arguments: {degrees: 23}}]", "`audit` doubts"),
        ("heat: ['set the heat to {slip:degrees}']", "`audit` doubts"),
        ("heat: ['set the heat to {halves:degrees}']", "It makes an invalid call"),
    ],
)
def test_a_pattern_without_a_right_row_is_named_with_its_line(functions, message):
    values = """
  early: [8am]
  small: [2am]
  slip: [{say: nine, value: 19}]
  halves: {from: 0.5, to: 3.5}"""
    with pytest.raises(droidcall.DroidCallError, match=f"p.yaml, line 2: {message}"):
        drawn(f"functions:\n  {functions}\nvalues: {values}")
    assert not Path("rows.jsonl").exists()


def test_a_doubted_draw_is_drawn_again():
    values = "[{say: nine, value: 19}, {say: twenty, value: 20}]"
    rows = drawn(
        f"functions: {{heat: ['set the heat to {{degrees}}']}}\nvalues: {{degrees: {values}}}"
    )
    assert "nine" not in str([row["messages"][0] for row in rows]) and doubts() == []


def test_the_file_may_define_words_that_say_no_value_themselves():
    rows = drawn(
        """\
functions:
  heat: [{sentences: make it cosy in here, arguments: {degrees: 22}}]
  water: [{sentences: water the lawn tomorrow morning, arguments: {when: "tomorrow 7:00am"}}]
most_joined: 1
"""
    )
    calls = [row["messages"][1].get("as_said") or row["messages"][1]["tool_calls"] for row in rows]
    arguments = {str(call.get("function", call)["arguments"]) for (call,) in calls}
    assert arguments == {"{'degrees': 22}", "{'when': 'tomorrow 7:00am'}"}


def test_values_that_differ_only_in_case_are_no_correction():
    rows = drawn("functions: {greet: ['wave to {person}']}\nvalues: {person: [Dad, DAD]}")
    assert {len(row["messages"]) for row in rows} == {2}


@pytest.mark.parametrize(
    ("third_line", "here", "there"),
    [
        ("decline: ['Warm [it] up!']", "is declined", "calls heat with {'degrees': 21}"),
        ("  greet: ['(wave|warm up)']", "calls greet", "calls heat with {'degrees': 21}"),
        (
            "    {sentences: warm up, arguments: {degrees: 25}}]",
            "calls heat with {'degrees': 25}",
            "calls heat with {'degrees': 21}",
        ),
    ],
)
def test_a_sentence_with_two_labels_is_an_error_that_names_both_lines(third_line, here, there):
    end = "," if third_line.endswith("}]") else "]"
    heat = f"  heat: [{{sentences: '[please] warm up', arguments: {{degrees: 21}}}}{end}"
    with pytest.raises(droidcall.DroidCallError) as error:
        drawn(f"functions:\n{heat}\n{third_line}")
    assert str(error.value).startswith("p.yaml, line 3: ")
    assert f"{here} here, and {there} at p.yaml, line 2." in str(error.value)


def test_two_patterns_clash_though_their_values_hardly_ever_repeat():
    with pytest.raises(droidcall.DroidCallError, match=r"line 2: .* calls greet at p.yaml, line 1"):
        drawn(
            "functions: {greet: ['[go] wave to {person}']}\ndecline: ['wave to {person} [now]']", 1
        )


@pytest.mark.parametrize(("rule", "part"), [("time", ""), ("date-time", ".clock")])
def test_a_span_without_a_day_passes_midnight_only_for_a_night(rule, part):
    time = TEXT | {"format": rule}
    tools = write("span.jsonl", [function("mute", ["start", "end"], start=time, end=time)])
    values = "{a: [3pm, 10pm], b: [7am, 5pm]}"
    sentence = f"mute it from {{a:start{part}}} to {{b:end{part}}}"
    Path("p.yaml").write_text(f"functions: {{mute: ['{sentence}']}}\nvalues: {values}")
    droidcall.generate(tools, "rows.jsonl", patterns="p.yaml", rows=60)
    spans = {(label["start"], label["end"]) for label in labels(read("rows.jsonl"))}
    assert spans == {("3:00pm", "5:00pm"), ("10:00pm", "7:00am")}
