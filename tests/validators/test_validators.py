import json
import socket
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
from helpers import (
    ROOT,
    TOOLS,
    WITH_TOOLS,
    api,
    built,
    call,
    chat,
    convert_all,
    droid,
    function,
    read,
    several_turns,
    texts,
    values,
    write,
)
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from droidcall.builders.configs import CONFIGS
from droidcall.core.conversation import Call, Tool
from droidcall.core.errors import CODES, ERRORS
from droidcall.dataset.batch import Job, convert_chunk
from droidcall.reading.locations import open_source
from droidcall.validators import assert_valid, check_row
from droidcall.validators.arguments import check_call
from droidcall.validators.plain import is_surely_valid

GOOD = droid(call("dial", number="1"))
TIME = {"type": "string", "format": "date-time"}
CONTENT = {
    "system": f"<tools>{json.dumps(function())}</tools>",
    "user": "Do it.",
    "reasoning": "<think>Hm.</think>",
    "tool_call": '<tool_call>\n{"name": "f", "parameters": {}}\n</tool_call>',
    "tool_output": "<tool_response> {} </tool_response>",
    "answer": "<answer>Done.</answer>",
}
WHOLE = ["system", "user", "reasoning", "tool_call", "tool_output", "reasoning", "answer"]
ALLOWED = {
    (None, "system"),
    ("system", "user"),
    ("user", "reasoning"),
    ("reasoning", "tool_call"),
    ("reasoning", "answer"),
    ("tool_call", "tool_output"),
    ("tool_output", "reasoning"),
    ("answer", "user"),
}


def rectified(roles=WHOLE, **content):
    return {"messages": [{"role": role, "content": (CONTENT | content)[role]} for role in roles]}


def codes(row, **options):
    return [problem.code for problem in check_row(row, **options)]


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize(("first", "second"), list(product([None, *CONTENT], CONTENT)))
def test_each_of_the_42_transitions(first, second):
    # Everything up to `first` is right, and so is everything from `second` on.
    before = WHOLE[: WHOLE.index(first) + 1] if first else []
    reported = codes(rectified(before + WHOLE[WHOLE.index(second) :]))
    assert reported == [] if (first, second) in ALLOWED else "role-order" in reported


@pytest.mark.parametrize("length", range(1, len(WHOLE)))
def test_a_row_must_end_with_its_answer(length):
    assert "role-order" in codes(rectified(WHOLE[:length]))


USER = {"role": "user", "content": "Hi"}
TRIGGERS = {
    "invalid-json": {"messages": "[{"},
    "too-deep": {"messages": nested(150)},
    "unknown-shape": {"question": "Hi"},
    "malformed-row": droid({"arguments": {}}),
    "unknown-split": GOOD | {"split": "secret"},
    "unknown-key": {"messages": [USER, {"role": "assistant", "content": "Hi", "steps": [1]}]},
    "no-answer": {"question": "Hi", "function": [function()]},
    "preference-row": GOOD | {"label": False},
    "ambiguous-call": {
        "tools": TOOLS,
        "messages": [USER, {"role": "assistant", "content": "<dial|1>"}],
    },
    "unsupported-content": {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
    "role-order": {"messages": [USER]},
    "bad-tag": rectified(tool_call=CONTENT["tool_call"] + "Hm."),
    "empty-message": GOOD | {"query": " "},
    "unmatched-result": {"messages": [USER, {"role": "tool", "content": "1"}]},
    "invalid-schema": chat({}, function(a={"type": "strnig"})),
    "unknown-function": droid(call("Please call the number for me")),
    "missing-argument": droid(call("dial")),
    "unknown-argument": droid(call("dial", number="1", **{" loud": True})),
    "wrong-type": droid(call("dial", number="1", loud=1)),
    "invalid-value": chat({"a": "z"}, function(a={"enum": ["x"]})),
    "malformed-time": chat({"a": "2025-02-30T10:00:00"}, function(a=TIME)),
    "duplicate-call-id": droid(call("photo", 0), call("photo", 0)),
    "dangling-reference": droid(call("mail", body="", files="#7")),
    "forward-reference": droid(call("dial", number="#1"), call("photo")),
    "self-reference": droid(call("dial", number="#0")),
    "leftover-null": rectified(
        tool_call='<tool_call>{"name": "f", "arguments": {"a": null}}</tool_call>'
    ),
    "duplicate-tool": GOOD | {"tools": TOOLS * 2},
    "doubtful-time": chat(
        {"a": "this Friday"}, function(a={"type": "string", "description": "ISO 8601"})
    ),
    "embedded-reference": droid(call("photo"), call("mail", body="See #0 in Room #12.")),
    "missing-result": {
        "tools": [function()],
        "messages": [
            USER,
            {"role": "assistant", "tool_calls": [call("f")] * 2},
            {"role": "tool", "content": "1"},
        ],
    },
    "invented-result": {
        "tools": [function()],
        "messages": [
            USER,
            {"role": "assistant", "tool_calls": [call("f")]},
            {"role": "assistant", "content": "It failed."},
        ],
    },
    "zero-weight": {"messages": [USER, {"role": "assistant", "content": "Bad.", "weight": 0}]},
    "stray-key": GOOD | {"tool": "dial"},
    "null-padding": droid(call("dial", number="1", body=None)),
    "damaged-time": chat({"a": 1749218400000}, function(a=TIME), metadata="train"),
}
BUILD_TRIGGERS = {
    "not-representable": ("code", droid(call("a-b"), tools=[api("a-b")])),
    "masked-turn": ("chat", TRIGGERS["zero-weight"]),
    "template-loss": ("functiongemma", chat({"type": "x"}, function(type={"type": "string"}))),
    "control-token": ("functiongemma", GOOD | {"query": "<escape>"}),
    "calls-only": ("code", rectified()),
    "float-drift": ("chat", chat({"a": 0.3}, function(a={}))),
}


@pytest.mark.parametrize("code", TRIGGERS)
def test_a_row_triggers_its_code_and_no_other(code):
    problems = check_row(TRIGGERS[code])
    assert [(p.code, p.severity) for p in problems] == [
        (code, "error" if code in ERRORS else "warning")
    ]


@pytest.mark.parametrize("code", BUILD_TRIGGERS)
def test_a_config_triggers_its_code(code):
    config, row = BUILD_TRIGGERS[code]
    batch = convert_chunk(next(open_source([row]).chunks()), Job((config,), as_arrow=True))
    assert ([reject.code for reject in batch.rejects] or list(batch.tally.warnings)) == [code]


def test_a_build_of_every_kind_of_fault_finishes_and_accounts_for_it(run):
    run("build", write("rows.jsonl", TRIGGERS.values()), "--out", "out", "--config", "openai")
    # A build repairs left-over nulls.
    wanted = [code for code in TRIGGERS if code in ERRORS and code != "leftover-null"]
    assert [problem["code"] for problem in read("out/rejected.jsonl")] == wanted
    counts = json.loads(Path("out/manifest.json").read_text())["configs"]["openai"]
    assert counts["rows_written"] == len(TRIGGERS) - len(wanted)


def test_the_catalogue_supplies_a_forgotten_function():
    assert codes(GOOD | {"tools": []}, catalog=write("api.jsonl", TOOLS)) == ["unlisted-function"]


def test_every_code_is_triggered_and_documented():
    elsewhere = {"unlisted-function", "dropped", "plugin-failed", "two-presents"}
    elsewhere |= {"unnamed-intent", "unread-slot", "tools-cut"}
    assert {*TRIGGERS, *BUILD_TRIGGERS, *elsewhere} == set(CODES)
    page = (ROOT / "docs/validation.md").read_text(encoding="utf-8")
    assert [code for code in CODES if f"| `{code}` |" not in page] == []


def test_types_are_checked_after_references_are_resolved():
    assert codes(droid(call("pick"), call("mail", body="#0", files="#0"))) == []
    assert codes(droid(call("photo"), call("dial", number="1", loud="#0"))) == ["wrong-type"]


def test_a_hash_is_text_without_whole_number_ids():
    assert codes({**GOOD, "answers": json.dumps([call("dial", number="#1")])}) == []
    assert codes(droid(call("dial", number="#008000"))) == []


def test_ids_saved_as_text_still_make_references():
    assert codes(droid(call("dial", "0", number="#0"))) == ["self-reference"]


def test_metadata_that_names_no_split_is_reported():
    assert codes(chat({}, function(), metadata="evl")) == ["stray-key"]


BY_NAME = {"additionalProperties": False, "patternProperties": {r"^\p{L}+$": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("value", "schema", "wanted"),
    [
        (19.99, {"multipleOf": 0.01}, []),
        (19.995, {"multipleOf": 0.01}, ["invalid-value"]),
        (10**400, {"multipleOf": 0.5}, []),
        ("Zoë", {"pattern": r"^\p{L}+$"}, []),
        ("Zo3", {"pattern": r"^\p{L}+$"}, ["invalid-value"]),
        ("a" * 40 + "!", {"pattern": "^(a|aa|a?)+$"}, ["invalid-schema"]),
        ("a", {"pattern": "("}, ["invalid-schema"]),
        ({"a" * 40 + "!": 1}, {"patternProperties": {"^(a|aa|a?)+$": {}}}, ["invalid-schema"]),
        ({"Zoë": 1}, BY_NAME, []),
        ({"Zoë": "1"}, BY_NAME, ["wrong-type"]),
        ({"Zo3": 1}, BY_NAME, ["unknown-argument"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_multiples_and_patterns(value, schema, wanted):
    assert codes(chat({"a": value}, function(a=schema))) == wanted


JSON_TYPES = st.sampled_from(["string", "integer", "number", "boolean", "array", "object", "null"])
SCALARS = st.sampled_from(["a", 1, 1.0, 1.5, True, None])


@given(JSON_TYPES, JSON_TYPES, SCALARS | st.lists(SCALARS | st.just([]) | st.just({}), max_size=2))
def test_the_quick_check_of_types_agrees_with_jsonschema(kind, item, value):
    schema = {"type": [kind, "array"][: 1 + (kind != "array")], "items": {"type": item}}
    tool = Tool("f", "", {"type": "object", "properties": {"a": schema}})
    is_valid = Draft202012Validator(schema).is_valid(value)
    assert (check_call(Call("f", {"a": value}), tool) == []) == is_valid


def test_nan_is_named():
    Path("rows.jsonl").write_text(json.dumps(chat({"a": float("nan")}, function(a={}))))
    assert "JSON has no NaN" in convert_all("rows.jsonl", "chat")[1][0].message


def test_a_ref_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        assert codes(chat({"a": 1}, function(a={"$ref": url}))) == ["invalid-schema"]
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_local_ref_is_followed():
    tool = function(a={"$ref": "#/$defs/count"})
    tool["function"]["parameters"]["$defs"] = {"count": {"type": "INTEGER"}}
    assert (codes(chat({"a": 1}, tool)), codes(chat({"a": "1"}, tool))) == ([], ["wrong-type"])


@pytest.mark.parametrize("config", WITH_TOOLS)
def test_the_rows_of_every_config_are_read_and_judged(config):
    assert_valid(built("sample", config))
    good = droid(call("dial", whom="1"), tools=[api("dial", whom="str")])
    row = json.dumps(built([good], config)[-1])
    # Misspell the argument in the call, which these configs write before the tools.
    calls_first = config in ("raw", "cleaned", "chat", "chat_text", "openai", "sharegpt")
    place = row.index("whom") if calls_first else row.rindex("whom")
    broken = json.loads(f"{row[:place]}x{row[place:]}")
    assert sorted(codes(broken)) == ["missing-argument", "unknown-argument"]


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key], (*path, key))


@given(
    st.data(),
    st.sampled_from(["cleaned", "chat", "openai", "sharegpt", "code", "functiongemma", None]),
)
def test_a_damaged_row_is_accounted_for_and_never_crashes(data, config):
    rows = [several_turns(), droid(call("pick"), call("mail", body="x", files=["#0"]))]
    original = data.draw(st.sampled_from(convert_all(rows, config)[0] if config else rows))
    for path in list(_places(original))[1:]:
        row = parent = json.loads(json.dumps(original))
        for key in path[:-1]:
            parent = parent[key]
        parent[path[-1]] = (
            data.draw(values | texts) if len(path) % 2 else [[], {}, 1, None][len(str(path)) % 4]
        )
        tally = convert_chunk(
            next(open_source([row]).chunks()), Job(tuple(CONFIGS), on_error="keep")
        ).tally
        assert {
            tally.counts(c)["rows_written"] + tally.counts(c)["rows_set_aside"] for c in CONFIGS
        } == {1}


def test_assert_valid_names_rows_and_causes():
    with pytest.raises(
        AssertionError, match=r"(?s)1 of 2 rows.*row 1: error missing-argument.*number"
    ):
        assert_valid([GOOD, TRIGGERS["missing-argument"]])
    with pytest.raises(AssertionError, match="no rows"):
        assert_valid([])


def test_validate_prints_json_and_sets_the_status(run):
    write("rows.jsonl", [GOOD, TRIGGERS["wrong-type"], TRIGGERS["stray-key"]])
    report = run("validate", "rows.jsonl", "--json", status=1).json()
    assert [(problem["row"], problem["code"]) for problem in report["problems"]] == [
        (1, "wrong-type"),
        (2, "stray-key"),
    ]
    assert run("validate", "sample", "--json").json()["problems"] == []


def test_the_pytest_plugin():
    write("good.jsonl", [GOOD])
    write("bad.jsonl", [TRIGGERS["wrong-type"]])
    Path("test_mine.py").write_text(
        "import sys\n"
        "def test_good(assert_valid_rows):\n"
        "    assert_valid_rows('good.jsonl')\n"
        "    assert not {'datasets', 'torch'} & set(sys.modules)\n"
        "def test_bad(assert_valid_rows):\n"
        "    assert_valid_rows('bad.jsonl')\n"
    )
    out = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in out
    assert "bad.jsonl:1: row 0: error wrong-type" in out


def test_xlam_rows_that_break_their_own_tools_are_set_aside(shared):
    rows, rejects = convert_all(shared / "xlam/xlam_sample.json", "rectified")
    assert [reject.row for reject in rejects] == [1, 34, 59, 161, 170, 185, 239, 241]
    assert len(rows) == 242


def test_droidcalls_quirks_are_warnings(shared, run):
    path = shared / "droidcall/DroidCall_test.jsonl"
    reported = {
        (problem["row"], problem["code"])
        for problem in run("validate", path, "--json").json()["problems"]
    }
    stray = {(number, "stray-key") for number, row in enumerate(read(path)) if "tool" in row}
    assert reported - stray == {
        (147, "unlisted-function"),
        (150, "doubtful-time"),
        (182, "stray-key"),
    }


@given(
    values | st.fixed_dictionaries({"n": st.integers(0, 9), "k": st.lists(st.sampled_from("abc"))})
)
def test_the_quick_check_passes_nothing_that_jsonschema_fails(value):
    inner = {
        "n": {"type": "integer", "minimum": 2, "maximum": 7},
        "k": {"items": {"enum": ["a", "b"]}},
    }
    schema = {"type": ["object", "number"], "properties": inner, "required": ["n"], "maximum": 1}
    assert not is_surely_valid(value, schema) or Draft202012Validator(schema).is_valid(value)


@pytest.mark.parametrize("blank", ["<{0}></{0}>", "<{0}> \n</{0}>", ""])
@pytest.mark.parametrize("tag", ["think", "tool_response", "answer"])
def test_an_empty_thought_result_or_answer_is_an_error(tag, blank):
    steps = [
        ("system", "Be brief."),
        ("user", "Wave."),
        ("reasoning", "<think>I wave.</think>"),
        ("tool_call", '<tool_call>{"name": "wave", "arguments": {}}</tool_call>'),
        ("tool_output", "<tool_response>{}</tool_response>"),
        ("reasoning", "<think>That worked.</think>"),
        ("answer", "<answer>I waved.</answer>"),
    ]
    messages = [{"role": role, "content": content} for role, content in steps]
    row = {"messages": messages, "tools": [function("wave")]}
    assert check_row(row) == []
    message = next(message for message in messages if message["content"].startswith(f"<{tag}>"))
    message["content"] = blank.format(tag)
    assert [problem.code for problem in check_row(row)] == ["empty-message"]


def test_a_stock_templates_empty_thought_is_no_error():
    reply = {"role": "assistant", "content": "<think>\n\n</think>\n\nHello."}
    assert check_row({"messages": [{"role": "user", "content": "Hi"}, reply]}) == []
