"""Every value of a row is used, counted as left out, or the reason why the row is set aside."""

import json
from collections import Counter
from pathlib import Path

import pytest
from helpers import (
    WITH_TOOLS,
    built,
    call,
    chat,
    conversation_of,
    convert_all,
    droid,
    function,
    read,
    write,
)
from hypothesis import given
from hypothesis import strategies as st
from shape_rows import ASK, REPLY, TOOL, rows, said

import droidcall
from droidcall.builders.configs import CONFIGS
from droidcall.dataset.batch import Job, convert_chunk
from droidcall.reading.catalogs.entries import read_catalog
from droidcall.reading.locations import open_source
from droidcall.reading.shapes import read_shape
from droidcall.validators import assert_valid, check_row

SHAPES = list(rows())
RING = {"name": "ring", "arguments": {"who": "Ida"}}
TAGGED = f"<tool_call>{json.dumps(RING)}</tool_call>"
MARKER = "zq7marker"


def dialogue(*messages, tools=(TOOL,), **more):
    return {"tools": list(tools), "messages": [said("user", ASK), *messages], **more}


def codes(row):
    return [problem.code for problem in check_row(row)]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_dialogue(shape):
    conversation = conversation_of(built([rows()[shape]], "cleaned")[0])
    assert (conversation.system, [tool.declaration() for tool in conversation.tools]) == (
        "",
        [TOOL],
    )
    assert [
        (t.role, t.text, [(c.name, c.arguments, c.result) for c in t.calls])
        for t in conversation.turns
    ] == [
        ("user", ASK, []),
        ("assistant", "", [("ring", {"who": "Ida"}, '{"error": "busy"}')]),
        ("assistant", REPLY, []),
    ]


def containers(value, plant):
    """Copies of `value`, each with `plant` applied to one object or list, in JSON text too."""
    if isinstance(value, str) and value.startswith(('{"', "[{")):
        yield from map(json.dumps, containers(json.loads(value), plant))
    elif isinstance(value, dict):
        yield plant(value)
        for key, item in value.items():
            yield from ({**value, key: copy} for copy in containers(item, plant))
    elif isinstance(value, list):
        yield plant(value)
        for index, item in enumerate(value):
            yield from (
                [*value[:index], copy, *value[index + 1 :]] for copy in containers(item, plant)
            )


def is_accounted_for(row):
    batch = convert_chunk(next(open_source([row]).chunks()), Job(("cleaned",)))
    kept = [output.rows for output in batch.outputs.values()]
    left_out = [
        name for name in batch.tally.left_out if MARKER in name or name == "further choices"
    ]
    return bool(batch.rejects or MARKER in str(kept) or left_out)


PLANTED = [
    MARKER,
    7,
    False,
    [MARKER],
    {"name": MARKER, "arguments": {}},
    {"type": "text", "text": MARKER},
    {"type": MARKER, "text": MARKER},
    json.dumps({"error": MARKER}),
]


@pytest.mark.parametrize("shape", [*SHAPES, *CONFIGS, "droidcall", "xlam"])
@given(st.data(), st.sampled_from(PLANTED))
def test_a_marker_is_kept_or_counted_or_sets_the_row_aside(shape, data, value):
    simple = droid(call("dial", number="1"))
    own = {
        "droidcall": simple,
        "xlam": {k: v if k == "query" else json.dumps(v) for k, v in simple.items()},
    }
    row = (rows() | own).get(shape) or built([simple], shape)[0]

    def plant(container):
        if isinstance(container, dict):
            return {**container, MARKER: value}
        return [*container, value if MARKER in str(value) else MARKER]

    for planted in data.draw(
        st.lists(st.sampled_from(list(containers(row, plant))), min_size=3, max_size=3)
    ):
        assert is_accounted_for(planted), planted


@pytest.mark.parametrize("shape", SHAPES)
@given(st.sampled_from(PLANTED))
def test_an_argument_and_a_results_field_are_kept(shape, value):
    row = rows({"who": "Ida", MARKER: value}, {"text": "x", MARKER: value})[shape]
    (kept,) = conversation_of(built([row], "cleaned")[0]).calls
    assert (kept.arguments[MARKER], json.loads(kept.result)[MARKER]) == (value, value)


def test_a_reader_that_ignored_the_marker_would_be_caught():
    assert not is_accounted_for(rows()["openai"])


@pytest.mark.parametrize(
    "reply",
    [
        TAGGED,
        f"<TOOLCALL>{json.dumps([RING])}</TOOLCALL>",
        f"<tool_call>\n{RING}\n</tool_call>",
        '<tool_call>{"name": "ring", "args": {"who": "Ida"}}</tool_call>',
        "<tool_call>ring\n<arg_key>who</arg_key>\n<arg_value>Ida</arg_value>\n</tool_call>",
        "<tool_call>\n<function=ring>\n<parameter=who>\nIda\n</parameter>\n</function>\n</tool_call>",
        "<start_function_call>call:ring{who:<escape>Ida<escape>}<end_function_call>",
        "<|tool_call_start|>[ring(who='Ida')]<|tool_call_end|>",
        '[TOOL_CALLS]ring[ARGS]{"who": "Ida"}',
        'Action: ring\nAction Input: {"who": "Ida"}',
        f"<tool_call>\\n{RING}\\n</tool_call>",
        '✿FUNCTION✿: ring\n✿ARGS✿: {"who": "Ida"}',
        json.dumps(RING),
        f"```json\n{json.dumps(RING, indent=2)}\n```",
        'ring(who="Ida")',
        '[ring("Ida")]',
        '[ring("Ida")]<|eot_id|>',
        f"```\n{TAGGED}\n```",
        '$result0 = ring(who="Ida")$',
    ],
)
def test_a_call_in_a_replys_text(reply):
    turn = conversation_of(dialogue(said("assistant", reply))).turns[1]
    assert (turn.text, [(c.name, c.arguments) for c in turn.calls]) == (
        "",
        [("ring", {"who": "Ida"})],
    )


def test_prose_and_a_thought_beside_a_call_are_kept_and_names_may_be_anything():
    tool = TOOL | {"name": "Ring (v2) Up.now"}
    calls = '[Ring (v2) Up.now(from="a, b)", x-y=[1, None])]'
    reply = f"<think>Or {TAGGED}?</think>On it.\n<tool_call>{calls}</tool_call>"
    turn = conversation_of(dialogue(said("assistant", reply), tools=[tool])).turns[1]
    assert turn.text == f"<think>Or {TAGGED}?</think>On it."
    assert [c.arguments for c in turn.calls] == [{"from": "a, b)", "x-y": [1, None]}]


@pytest.mark.parametrize(
    "text",
    [
        'I could call ring(who="Ida"), but it is late.',
        "ring() is the function that I would use.",
        "Calls go between <tool_call> and </tool_call> tags.",
        "Wrap it in <tool_call></tool_call>.",
        f"You would write {TAGGED} for that.",
        f"For example:\n```\n{TAGGED}\n```\nThat is all.",
        'Like this:\n```python\nring(who="Ida")\n```',
        'Write `[ring(who="Ida")]` there.',
        '```python\nprint(end="")\n```',
        '{"name": "Ida", "age": 30}',
        "[Ida (work)](https://example.com) has it.",
        "[1, 2, 3]",
    ],
)
def test_talk_about_calls_is_text(text):
    conversation = conversation_of(
        dialogue(said("assistant", text), said("user", text), said("assistant", "Yes."))
    )
    assert ([turn.text for turn in conversation.turns[1:3]], conversation.calls) == (
        [text, text],
        [],
    )


def test_a_call_in_a_request_is_text():
    assert conversation_of(chat({}, function(), query=TAGGED)).request == TAGGED


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (TAGGED.replace("}}", "}"), "invalid-json"),
        (TAGGED[:30], "invalid-json"),
        (json.dumps(RING)[:-3], "invalid-json"),
        ('[ring(who="Ida"', "malformed-row"),
        ("Sure.\n<tool_call>", "malformed-row"),
        (TAGGED.replace("ring", "rnig"), "unknown-function"),
        ('[rnig(who="Ida")]', "unknown-function"),
        ('<invoke name="ring"><who>Ida</who></invoke>', "bad-tag"),
        (f"{TAGGED}<tool_response>busy</tool_response>", "bad-tag"),
        ("{ring:<'who'--\"Ida\">}", "ambiguous-call"),
        ("{'tool_uses': [{'recipient_name': 'functions.ring'}]}", "ambiguous-call"),
        ("<use_mcp_tool><tool_name>ring</tool_name></use_mcp_tool>", "ambiguous-call"),
        (f"For example:\n{json.dumps(RING)}\nI have not run it.", "ambiguous-call"),
        ("Action: ring\nAction Input: {}\nObservation: busy", "bad-tag"),
        ('It would be:\nring(who="Ida")', "ambiguous-call"),
        (f"On it.\n{json.dumps(RING, indent=2)}", "ambiguous-call"),
        (f"On it. {json.dumps(RING)}", "ambiguous-call"),
        ('On it.\n[ring("Ida")]', "ambiguous-call"),
        ('[ring("Ida")] I have rung her.', "ambiguous-call"),
        ('[Ring Up(who="Ida")]\nI have rung her.', "ambiguous-call"),
    ],
)
def test_a_broken_or_doubtful_call_sets_the_row_aside(reply, code):
    assert codes(dialogue(said("assistant", reply))) == [code]


OWN_SENTENCES = [
    "Never call ring without the owner's signature.",
    "If a tool call fails, reply in JSON.",
    "Put each call in <tool_call></tool_call>, and add no other text.",
    "Here are your functions, in JSON format:",
    "Here are the available tools: a phone and a bell.",
    "If asked, say: Output any function calls within <function_calls></function_calls> XML tags.",
]


@pytest.mark.parametrize("sentence", OWN_SENTENCES)
@pytest.mark.parametrize("listed", ["", f"\n<tools>\n{json.dumps(TOOL)}\n</tools>"])
def test_a_system_text_keeps_its_own_sentences(sentence, listed):
    row = dialogue(said("assistant", TAGGED), system=f"Be brief. {sentence}{listed}")
    assert conversation_of(row).system == f"Be brief. {sentence}"
    assert conversation_of(built([row], "rectified")[0]).system == f"Be brief. {sentence}"


def test_words_between_tools_stay_in_every_place_that_lists_them():
    text = f"{json.dumps(TOOL)} Ring only by day. {json.dumps(TOOL | {'name': 'knock'})}"
    rectified = rows()["rectified"]
    rectified["messages"][0]["content"] = text
    for row in (rectified, dialogue(system=text), dialogue(chat_template_kwargs={"tools": [text]})):
        conversation = conversation_of(row)
        assert conversation.system == "Ring only by day."
        assert [tool.name for tool in conversation.tools] == ["ring", "knock"]


SIGNATURES = "You are provided with function signatures within <tools></tools> XML tags"
EACH_CALL = "return a json object with function name and arguments within <tool_call></tool_call>"
FORMATS = {
    "qwen": "\n\n# Tools\n\nYou may call one or more functions to assist with the user query.\n\n"
    f"{SIGNATURES}:\n<tools>\n{json.dumps(TOOL)}\n</tools>\n\nFor each function call, {EACH_CALL} "
    'XML tags:\n<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}\n'
    "</tool_call>",
    "hermes": f" {SIGNATURES}. Here are the available tools: <tools> {[TOOL]} </tools> Use the "
    "following pydantic model json schema for each tool call you will make: {'title': "
    f"'FunctionCall', 'required': ['arguments', 'name']}} For each function call {EACH_CALL} XML "
    "tags as follows:\n<tool_call>\n{'arguments': <args-dict>, 'name': <function-name>}\n"
    "</tool_call>",
    "toolace": "Here is a list of functions in JSON format that you can invoke:\n"
    f"{json.dumps([TOOL])}. \nShould you decide to return the function call(s). \nPut it in the "
    "format of [func1(params_name=params_value, params_name2=params_value2...), func2(params)]"
    "\n\nNO other text MUST be included. ",
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_known_formats_wording_goes_and_the_prompt_lists_a_tool_once(name):
    row = dialogue(said("assistant", TAGGED), system=f"It is 2031-05-03.{FORMATS[name]}\nBe brief.")
    assert conversation_of(row).system == "It is 2031-05-03.\nBe brief."
    for config in CONFIGS.keys() - {"raw", "compact", "app"}:
        assert str(built([row], config)[0]).count("Ring someone.") == 1


def test_a_known_order_goes_beside_native_calls_too():
    system = "Output any function calls within <function_calls></function_calls> XML tags. Be kind."
    conversation = conversation_of(chat({}, function(), system=system))
    assert conversation.system == "Be kind."
    assert conversation.left_out == {"system text on how to call"}


def test_an_empty_list_of_calls_declines():
    turn = conversation_of(dialogue(said("assistant", "<tool_call>[]</tool_call>"))).turns[1]
    assert (turn.text, turn.calls) == ("I can't do that with the functions that I have.", [])


def test_a_result_that_names_its_call_is_not_shared():
    calls = {"role": "assistant", "tool_calls": [RING, {"name": "wave"}]}
    row = dialogue(calls, said("observation", '[{"name": "wave", "results": 1}]'))
    assert [c.result for c in conversation_of(row).calls] == [None, "1"]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": dialogue()["messages"], "metadata": json.dumps({"tools": [TOOL]})},
        {
            "messages": dialogue()["messages"],
            "chat_template_kwargs": {"xml_tools": [f"Use:\n<tools>\n{TOOL}\n</tools>"]},
        },
        {"contents": [], "config": {"tools": [{"function_declarations": [TOOL]}]}},
        {"input": [said("user", ASK)], "output": TAGGED, "system_prompt": json.dumps([TOOL])},
    ],
)
def test_tools_in_other_places(row):
    assert [tool.declaration() for tool in conversation_of(row).tools] == [TOOL]


def test_other_json_in_a_system_text_stays():
    system = f'Lamps: [{{"name": "a", "description": "Hall"}}]. A call: {json.dumps(RING)}'
    assert conversation_of(chat({}, function(), system=system)).system == system


TWO = {"role": "assistant", "tool_calls": [RING, RING]}


@pytest.mark.parametrize(
    "messages",
    [
        [TWO, said("tool", [{"name": "ring", "response": n} for n in (1, 2)])],
        [TWO, said("tool", [{"type": "text", "text": n} for n in "12"])],
        [TWO, said("tool", "[1, 2]")],
        [TWO, said("environment", "1\n2")],
        [TWO, said("user", "<TOOL_RESPONSE>[1, 2]</TOOL_RESPONSE>")],
        [TWO, said("observation", "1\n</tool_response>\n<tool_response>\n2")],
        [TWO, said("user", "<tool_response>1</tool_response>\n<tool_response>2</tool_response>")],
        [
            *[said("assistant", "", function_call=RING)] * 2,
            said("function", "1"),
            said("function", "2"),
        ],
        [
            *[said("tool_call", json.dumps(RING))] * 2,
            said("tool_response", "1"),
            said("tool_response", "2"),
        ],
    ],
)
def test_each_parallel_call_gets_its_own_result(messages):
    assert [c.result for c in conversation_of(dialogue(*messages)).turns[1].calls] == ["1", "2"]


def test_a_flagged_error_and_a_list_of_records_are_kept_whole():
    one, records = said("assistant", TAGGED), [{"id": 1, "text": "a"}, {"id": 2, "text": "b"}]
    failed = said("user", [{"type": "tool_result", "content": "busy", "is_error": True}])
    assert conversation_of(dialogue(one, failed)).calls[0].result == '{"error": "busy"}'
    assert (
        json.loads(conversation_of(dialogue(one, said("tool", records))).calls[0].result) == records
    )
    assert codes(dialogue(one, said("user", '{"error": "busy"}'), said("assistant", "Oh."))) == [
        "unmatched-result"
    ]


@pytest.mark.parametrize(
    "mark",
    [
        {"weight": 0},
        {"loss": False},
        {"train_on_turn": False},
        {"loss_weight": 0.0},
        {"masked": True},
    ],
)
def test_a_masked_turn_is_marked_or_the_row_is_set_aside(mark):
    row = dialogue(
        said("assistant", TAGGED, **mark), said("user", "No!"), said("assistant", "Sorry.")
    )
    manifest = droidcall.build([row], "out")
    held = [name for name, about in manifest["configs"].items() if about["rows_written"]]
    assert (held, read("out/rejected.jsonl")[0]["code"]) == (
        ["raw", "cleaned", "openai"],
        "masked-turn",
    )
    replies = [
        m
        for m in built(built([row], "cleaned"), "openai")[0]["messages"]
        if m["role"] == "assistant"
    ]
    assert [reply.get("weight") for reply in replies] == [
        0,
        0,
        None,
    ]  # the made-up confirmation too


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (dialogue(said("assistant", "Hi", steps=[RING])), "unknown-key"),
        (dialogue(said("assistant", "Hi", skip=True)), "unknown-key"),
        (
            dialogue(
                said("assistant", "", tool_calls=[{"name": "ring", "kwargs": {"who": "Ida"}}])
            ),
            "unknown-key",
        ),
        (
            dialogue(said("assistant", "", tool_calls=[RING | {"args": {"who": "Bo"}}])),
            "unknown-key",
        ),
        (
            dialogue(said("assistant", "Hi"), tools=[{"name": "f", "args_schema": {"a": 1}}]),
            "unknown-key",
        ),
        (dialogue(said("assistant", "Hi"), loss_mask=[0]), "unknown-key"),
        (dialogue(said("assistant", "Hi"), images=["a.png"]), "unsupported-content"),
        (
            dialogue(said("assistant", [{"type": "text", "text": "", "image": "a.png"}])),
            "unsupported-content",
        ),
        (dialogue(said("assistant", "H", status="incomplete")), "no-answer"),
        (dialogue(chosen="Yes.", rejected="No."), "preference-row"),
        (
            {
                "request": dialogue(),
                "response": {
                    "choices": [{"message": said("assistant", "H"), "finish_reason": "length"}]
                },
            },
            "no-answer",
        ),
    ],
)
def test_what_could_change_the_lesson_sets_the_row_aside(row, code):
    assert codes(row) == [code]


def test_what_is_left_out_is_counted_in_the_output_the_manifest_and_the_card(run):
    row = dialogue(
        said("assistant", "", tool_calls=[RING | {"index": 0}]),
        temperature=1,
        metadata={"by": "me"},
    )
    out = run("build", write("rows.jsonl", [row, row]), "--out", "out", "--config", "chat").out
    assert "left out: call.index 2, metadata 2, temperature 2." in out
    (source,) = json.loads(Path("out/manifest.json").read_text())["sources"]
    assert source["left_out"] == {"call.index": 2, "metadata": 2, "temperature": 2}
    assert "left out: call.index 2, metadata 2," in Path("out/README.md").read_text("utf-8")


def test_a_greeting_is_written_where_a_config_can_hold_it():
    row = dialogue(said("assistant", TAGGED))
    row["messages"].insert(0, said("assistant", "Hello!"))
    written = {config: convert_all([row], config)[0] for config in CONFIGS}
    assert [c for c in CONFIGS if written[c]] == [
        "raw",
        "cleaned",
        "chat",
        "functiongemma",
        "openai",
        "chat_text",
    ]
    for output in filter(None, written.values()):
        assert_valid(output)
        assert conversation_of(output[0]).turns[0].text == "Hello!"


@pytest.mark.parametrize(
    "wrap", [list, lambda t: {"tools": t}, lambda t: {"jsonrpc": "2.0", "result": {"tools": t}}]
)
def test_mcp_tools_are_a_catalogue(wrap):
    tool = {"name": "ring", "description": "Ring someone.", "inputSchema": TOOL["parameters"]}
    Path("tools.json").write_text(json.dumps(wrap([tool]), indent=2))
    assert [entry.declaration() for entry in read_catalog("tools.json")] == [TOOL]


@pytest.mark.parametrize(
    ("name", "written", "calls", "results", "set_aside"),
    [
        ("toolace.jsonl", 39, 35, 7, {"ambiguous-call": 1}),
        ("llamafactory_glaive.json", 205, 104, 142, {}),
        ("llamafactory_v1.jsonl", 49, 30, 47, {"unknown-argument": 1}),
        ("ms_swift.jsonl", 1, 1, 2, {"unsupported-content": 1}),
        ("responses_rollouts.jsonl", 5, 5, 8, {}),
        ("home_llm.jsonl", 37, 21, 29, {"unknown-function": 1, "missing-argument": 1}),
        ("kto_conversations.jsonl", 6, 0, 0, {"preference-row": 50, "unknown-function": 44}),
        ("legacy_functions.jsonl", 96, 41, 0, {}),
        ("bfcl_questions.jsonl", 0, 0, 0, {"no-answer": 20}),
    ],
)
def test_real_files(shared, name, written, calls, results, set_aside):
    kept, rejects = convert_all(shared / "field" / name, "cleaned")
    calls_by_row = [conversation_of(row).calls for row in kept]
    assert (len(calls_by_row), sum(map(bool, calls_by_row))) == (written, calls)
    assert sum(c.result is not None for row in calls_by_row for c in row) == results
    assert Counter(reject.code for reject in rejects) == set_aside
    for config in set(WITH_TOOLS) - {"raw"}:
        if rows_of_config := convert_all(shared / "field" / name, config)[0]:
            assert_valid(rows_of_config)


def test_a_missing_member_of_one_call_does_not_replace_another_calls_value():
    guest = {"type": "object", "properties": {"pin": {"type": "string"}}, "required": ["pin"]}
    tool = {"name": "invite", "parameters": {"type": "object", "properties": {"guest": guest}}}
    calls = [{"name": "invite", "arguments": {"guest": guest}} for guest in ({"pin": "12"}, {})]
    row = {"request": "Invite both.", "kind": "ask", "missing": ["guest.pin"], "calls": calls}
    draft = read_shape(row | {"tools": [tool]}).turns[-1].as_said
    assert [call.arguments for call in draft] == [{"guest": {"pin": "12"}}, {"guest": {"pin": "?"}}]
