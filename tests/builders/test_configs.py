import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from helpers import (
    TOOLS,
    WITH_TOOLS,
    api,
    arguments,
    built,
    call,
    calls_of,
    chat,
    contents,
    conversation_of,
    convert_all,
    droid,
    function,
    read,
    same,
    several_turns,
    texts,
)
from hypothesis import assume, given

import droidcall
from droidcall.builders.configs import CONFIGS
from droidcall.builders.narration import templates
from droidcall.core.english.language import could_stand_in
from droidcall.core.syntax import code
from droidcall.core.syntax.gemma import CONTROL_TOKEN
from droidcall.core.syntax.listing import read_prompt
from droidcall.reading.catalogs.entries import read_catalog
from droidcall.validators import assert_valid, check_row

POOLS = (
    templates.BEFORE_FIRST_CALL,
    templates.BETWEEN_CALLS,
    templates.AFTER_LAST_RESULT,
    templates.CONFIRMATION,
)

DEPENDENT = droid(
    call("pick"), call("photo"), call("mail", body="See #1, Room #12", files=["#0", "x"])
)
TURN_BY_TURN = ["cleaned", "rectified", "chat", "openai", "sharegpt", "functiongemma"]


@pytest.fixture(scope="module")
def mobile(shared):
    return built(shared / "mobile_actions/eval_reassembled.jsonl", "rectified")


def test_mobile_actions_keeps_its_rows_and_calls(mobile):
    assert Counter(row["split"] for row in mobile) == {"test": 961}
    assert Counter(len(calls_of(row)) for row in mobile) == {1: 640, 2: 320, 3: 1}
    assert Counter(name for row in mobile for name, _ in calls_of(row)) == {
        "create_calendar_event": 365,
        "send_email": 222,
        "create_contact": 202,
        "show_map": 201,
        "open_wifi_settings": 112,
        "turn_off_flashlight": 92,
        "turn_on_flashlight": 89,
    }


def test_all_48_templates_occur(mobile):
    said = "\n".join(
        text for row in mobile for role in ("reasoning", "answer") for text in contents(row, role)
    )
    pool = {template for each in POOLS for template in each}
    assert len(pool) == 48
    for template in pool:
        pattern = re.sub(r"\\\{\w+\\\}", ".+", re.escape(template.replace("{steps}", "")))
        assert re.search(f">{pattern}<", said), template


@pytest.mark.parametrize("config", CONFIGS)
def test_the_date_appears_in_every_config(shared, config):
    rows, _ = convert_all(shared / "mobile_actions/rows.jsonl", config)
    assert "2025-06-04T15:29:23" in json.dumps(rows[0])


@pytest.mark.parametrize("config", WITH_TOOLS)
def test_all_droidcall_rows_convert(shared, config):
    rows = built(shared / "droidcall/DroidCall_test.jsonl", config)
    assert len(rows) == (223 if config == "functiongemma" else 200)
    assert_valid(rows)
    if config in TURN_BY_TURN[1:]:
        assert not any(re.search(r"#\d", str(calls_of(row))) for row in rows)


def test_code_replies_equal_upstreams(shared):
    rows = built(shared / "droidcall/DroidCall_test.jsonl", "code")
    for row, known in zip(rows, read(shared / "droidcall/code_completions.jsonl"), strict=True):
        assert row["messages"][2]["content"] == known["text"]
        labels = [
            {key: each[key] for key in ("id", "name", "arguments")} for each in known["answers"]
        ]
        assert [each.to_json() for each in code.parse_calls(known["text"].strip("$"))] == labels


def test_functiongemma_equals_the_models_own_template(shared):
    for known in read(shared / "mobile_actions/functiongemma_renderings.jsonl"):
        wanted = {
            "prompt": known["prompt"].removeprefix("<bos>"),
            "completion": known["completion"],
        }
        assert built([known["row"]], "functiongemma") == [wanted]


def test_a_rectified_row():
    tool = function("note", text={"type": "string"})
    tool["function"]["description"] = "Saves a note."
    messages = json.loads(built([chat({"text": "a<b"}, tool)], "rectified")[0]["messages"])
    assert [(each["role"], each["content"]) for each in messages[1:]] == [
        ("user", "Do it."),
        ("reasoning", "<think>I can do this with a tool. I will save a note.</think>"),
        (
            "tool_call",
            '<tool_call>{"name": "note", "arguments": {"text": "a\\u003cb"}}</tool_call>',
        ),
        ("tool_output", '<tool_response>{"status": "success"}</tool_response>'),
        ("reasoning", "<think>I saved a note. Now I can confirm that to the user.</think>"),
        ("answer", "<answer>I saved a note. Let me know if you need anything more.</answer>"),
    ]


def test_templates_depend_on_content_and_seed_alone():
    def said(rows, **options):
        return contents(built(rows, "rectified", **options)[-1], "reasoning")

    row = droid(call("dial", number="1", loud=True))
    reordered = droid(call("dial", loud=True, number="1"), tools=TOOLS[::-1])
    assert said([row]) == said([DEPENDENT, reordered])
    assert len({str(said([row], seed=seed)) for seed in range(5)}) > 1


@pytest.mark.parametrize("config", TURN_BY_TURN[1:])
def test_references_become_the_results_of_earlier_turns(config):
    turns = [turn for turn in conversation_of(built([DEPENDENT], config)[-1]).turns if turn.calls]
    pick, photo = [json.loads(c.result)["result"] for turn in turns[:-1] for c in turn.calls]
    assert re.fullmatch(r"content://com\.example\.provider/\w+/\d+", photo)
    assert [c.arguments for c in turns[-1].calls] == [
        {"body": f"See {photo}, Room #12", "files": [*pick, "x"]}
    ]


def test_a_list_result_gives_one_string_where_one_is_wanted():
    row = conversation_of(
        built([droid(call("pick"), call("mail", body="#0", files="#0"))], "rectified")[0]
    )
    (item,) = json.loads(row.calls[0].result)["result"]
    assert row.calls[1].arguments == {"body": item, "files": [item]}


def test_a_used_result_takes_the_type_that_its_user_wants():
    row = droid(call("count"), call("wait", n="#0"), tools=[api("count"), api("wait", n="int")])
    assert type(calls_of(built([row], "rectified")[0])[1][1]["n"]) is int


@pytest.mark.parametrize("config", TURN_BY_TURN)
def test_real_turns_results_and_replies_survive(config):
    found = conversation_of(built([several_turns()], config)[-1])
    assert found.system == "Today is Monday."
    assert found.request == "Is it cold in Oslo?\nThanks!"
    assert [(c.arguments, c.result) for c in found.calls] == [({"city": "Oslo"}, '{"celsius": -3}')]
    assert [found.turns[2].text, found.turns[4].text] == ["Yes, three below.", "Any time."]
    assert "Look." in found.turns[1].reasoning + found.turns[1].text


def test_a_failed_result_is_not_confirmed():
    row = several_turns()
    row["messages"][3:] = [{"role": "tool", "content": '{"error": "offline"}'}]
    answers = contents(built([row], "rectified")[0], "answer")
    assert answers == ["<answer>I tried to call the weather tool, but got an error.</answer>"]


@pytest.mark.parametrize("config", WITH_TOOLS)
@given(query=texts.filter(str.strip), given=arguments, system=texts)
def test_text_and_calls_read_back_exactly(config, query, given, system):
    row = chat(given, function(**{name: {} for name in given}), query, system=system)
    # FunctionGemma's syntax can't escape its control tokens, so such a row is set aside.
    assume(config != "functiongemma" or not CONTROL_TOKEN.search(str(row)))
    found = conversation_of(built([row], config)[-1])
    assert found.request == (query.strip() if config == "functiongemma" else query)
    assert found.system == (system.strip() if config == "functiongemma" else system)
    assert same([each.arguments for each in found.calls], [given])
    assert found.tools[0].properties.keys() == given.keys()


@given(texts.map(str.strip).filter(bool))
def test_no_reply_can_open_or_end_a_tag(reply):
    row = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": reply}]}
    assume(not check_row(row))  # one that starts a call and breaks it is set aside
    written = built([row], "rectified")[0]
    assert re.findall(r"</?(?:think|answer|tool_call)>", contents(written, "answer")[0]) == [
        "<answer>",
        "</answer>",
    ]
    assert conversation_of(written).turns[1].text == reply


@pytest.mark.parametrize("config", ["rectified", "code", "json", "chat", "functiongemma"])
def test_cleaned_holds_all_that_other_configs_need(config):
    rows = [DEPENDENT, droid(call("dial", number="1"))]
    assert (
        built(built(rows, "cleaned"), config)
        == built(built(rows, "raw"), config)
        == built(rows, config)
    )


def test_rows_are_filled_with_distractors_and_shuffled():
    rows = [
        conversation_of(row) for row in built("sample", "json_short") if "clock" not in str(row)
    ]
    assert {len(row.tools) for row in rows} == {4}
    assert len({[tool.name for tool in row.tools].index(row.calls[0].name) for row in rows}) == 4
    assert not any(row.tool("show_map") for row in rows)  # of the sample's other shape


def test_separators_and_wording_can_be_replaced():
    Path("prompt.toml").write_text(
        'system = "Between {start} and {end}."\nuser = "{query}\\n{functions}"'
    )
    options = {"separators": ("<a>", "</a>"), "prompt": read_prompt(Path("prompt.toml"))}
    (row,) = built([droid(call("photo"), tools=TOOLS[1:2], query="{functions}")], "code", **options)
    assert [each["content"] for each in row["messages"]] == [
        "Between <a> and </a>.",
        "{functions}\n<functions>\nphoto:\n    Does photo.\n"
        "    Returns:\n        str: A URI.\n</functions>",
        "<a>result0 = photo()</a>",
    ]
    assert_valid([row])


def test_the_four_refuse_what_they_would_change():
    literal = {"query": "Q", "answers": [call("dial", number="#0")], "tools": TOOLS}
    rows, rejects = convert_all([literal, several_turns()], "json")
    assert (rows, [each.code for each in rejects]) == ([], ["not-representable"] * 2)


def test_openai_has_ids_and_strings():
    messages = built([DEPENDENT], "openai")[0]["messages"]
    assert [each["role"] for each in messages] == ["user", "assistant", "tool", "tool", "assistant"]
    assert messages[1]["tool_calls"][1] == {
        "id": "call00001",
        "type": "function",
        "function": {"name": "photo", "arguments": "{}"},
    }
    assert [each["tool_call_id"] for each in messages[2:4]] == ["call00000", "call00001"]


def test_sharegpt_alternates_with_one_observation_for_parallel_calls():
    said = built([DEPENDENT], "sharegpt")[0]["conversations"]
    assert [each["from"] for each in said] == [
        "human",
        "function_call",
        "observation",
        "function_call",
    ]
    assert [len(json.loads(each["value"])) for each in said[1:3]] == [2, 2]


@pytest.mark.parametrize("config", ["code", "json_short", "functiongemma"])
def test_local_refs_are_written_out_where_a_config_has_no_defs(config):
    person = {"$ref": "#/$defs/Person"}
    tool = function(who=person)
    properties = {"age": {"type": "integer"}, "parent": person}
    tool["function"]["parameters"]["$defs"] = {
        "Person": {"type": "object", "properties": properties}
    }
    rows = built([chat({"who": {"age": 3}}, tool)], config)
    assert_valid(rows)
    assert conversation_of(rows[0]).tools[0].properties["who"]["properties"] == properties | {
        "parent": {}
    }


def test_openai_keeps_weights_and_text_parts_stay_apart():
    parts = [{"type": "text", "text": text} for text in ("one", "two")]
    reply = {"role": "assistant", "content": "Bad.", "weight": 0}
    (row,) = built([{"messages": [{"role": "user", "content": parts}, reply]}], "openai")
    assert row["messages"] == [{"role": "user", "content": "one\ntwo"}, reply]


def test_one_call_a_turn():
    messages = built([DEPENDENT], "chat", one_call_per_turn=True)[0]["messages"]
    assert [len(each["tool_calls"]) for each in messages if each["role"] == "assistant"] == [
        1,
        1,
        1,
    ]
    assert not any(None in each.values() for each in messages)


@pytest.mark.parametrize("config", ["cleaned", "rectified", "code_short", "chat"])
def test_negatives_withhold_the_tool_and_decline(config):
    rows = [conversation_of(row) for row in built("sample", config, negatives=1)]
    pairs = [(before, row) for before, row in pairwise(rows) if not row.calls]
    assert (len(rows), len(pairs)) == (80 + 64, 64)
    for positive, negative in pairs:
        assert negative.request == positive.request
        assert negative.turns[-1].text in templates.DECLINES
        assert len(negative.tools) >= 3
        assert not any(negative.tool(each.name) for each in positive.calls)


def test_negatives_are_a_seeded_share():
    first, again, other = (built("sample", "chat", negatives=0.5, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert 80 + 20 < len(first) < 80 + 44


@pytest.mark.parametrize(
    ("tool", "needed", "wanted"),
    [
        ("INTENT_ACTION_STILL_IMAGE_CAMERA", "ACTION_IMAGE_CAPTURE", True),
        ("ACTION_OPEN_DOCUMENT", "ACTION_GET_CONTENT", True),
        ("ACTION_SET_ALARM", "ACTION_SET_TIMER", True),
        ("web_search", "search_location", True),
        ("send_message", "send_email", True),
        ("open_settings", "dial", False),
    ],
)
def test_stand_ins(tool, needed, wanted):
    tools = {each.name: each for each in read_catalog("android")}
    assert could_stand_in(tools[tool], tools[needed]) is wanted


def test_every_template_can_be_drawn():
    tools = [api("send_note", to="str")]
    calls = [[call("send_note", to="1"), call("send_note", to=str(n))] for n in range(150)]
    rows = [droid(*pair, tools=tools) for pair in calls]
    said = str(built(rows, "rectified"))
    for template in (template for pool in POOLS for template in pool):
        words = max(re.split(r"\{\w+\}|'", template), key=len)
        assert words in said, template


@pytest.mark.parametrize("config", WITH_TOOLS)
def test_the_sample_is_valid_in_every_config(config):
    rows = built("sample", config)
    assert_valid(rows)
    assert "2026-03-04T" in json.dumps(rows[0])  # the system text's date


def test_a_code_reply():
    assert built([DEPENDENT], "code")[0]["messages"][2]["content"] == (
        "$result0 = pick()\nresult1 = photo()\n"
        'result2 = mail(body="See #1, Room #12", files=["#0", "x"])$'
    )


def test_a_functiongemma_row():
    tool = function(
        "f",
        ["b"],
        b={"type": "STRING", "description": "B."},
        a={"type": "integer", "description": "A."},
    )
    (row,) = built([chat({"b": "x", "a": 1}, tool, system=" Now. ")], "functiongemma")
    assert {key: text.replace("<escape>", "'") for key, text in row.items()} == {
        "prompt": "<start_of_turn>developer\nNow.<start_function_declaration>declaration:f{"
        "description:'F.',parameters:{properties:{a:{description:'A.',type:'INTEGER'},"
        "b:{description:'B.',type:'STRING'}},required:['b'],type:'OBJECT'}}"
        "<end_function_declaration><end_of_turn>\n"
        "<start_of_turn>user\nDo it.<end_of_turn>\n<start_of_turn>model\n",
        "completion": "<start_function_call>call:f{a:1,b:'x'}<end_function_call>"
        "<start_function_response>",
    }


@pytest.mark.parametrize(
    ("schema", "declared", "is_lossy"),
    [
        ({"type": "object"}, "description:'',properties:{},type:'OBJECT'", False),
        ({"type": ["array", "null"], "items": {}}, "description:'',type:'['ARRAY', 'NULL']'", True),
        ({"type": "integer", "enum": [1]}, "description:'',type:'INTEGER'", True),
        (
            {"type": "array", "items": {"type": "integer", "minimum": 1}},
            "description:'',items:{minimum:1,type:'INTEGER'},type:'ARRAY'",
            False,
        ),
        (
            {"type": "object", "properties": {"type": {}, "b c": {"type": "string"}}},
            "description:'',properties:{b c:{description:'',type:'STRING'}},type:'OBJECT'",
            True,
        ),
    ],
)
def test_functiongemma_declares_as_its_template_does(schema, declared, is_lossy):
    done = droidcall.export([chat({}, function(a=schema))], "functiongemma", "a.jsonl")
    assert f"{{a:{{{declared}}}}}" in read("a.jsonl")[0]["prompt"].replace("<escape>", "'")
    assert done["warnings"] == ({"template-loss": 1} if is_lossy else {})
    assert_valid("a.jsonl")


def test_functiongemma_trims_and_prints_values_as_jinja_does():
    (row,) = built([chat({"type": [1e-5, None]}, function(type={}), " Hi\n")], "functiongemma")
    assert ("user\nHi<end" in row["prompt"], "{type:[1e-05,None]}" in row["completion"]) == (
        True,
        True,
    )
    assert_valid([row])
