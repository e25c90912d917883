import json
import os
import random
import re
import shlex
import subprocess
import sys
import threading
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from helpers import ROOT, SMOL, TOOLS, built, call, droid, numbered_rows, read, write

from droidcall.audit import audit
from droidcall.cli.commands import COMMANDS
from droidcall.core.english.replies import kind_of
from droidcall.core.schemas import schema_of
from droidcall.dataset.rows import read_valid
from droidcall.generation.targets import find_links
from droidcall.reading.catalogs.entries import SHIPPED, read_catalog

TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
GARDEN, LOADING = re.findall(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)
CALLS = {
    "find_plant": call("find_plant", 0, name="fern"),
    "water": call("water", 0, plant_id="p1"),
    "add_note": call("add_note", 0, text="Rain."),
}


def good_rows(request, how_many=10):
    chance = random.Random(request["seed"])
    names = re.findall(r'^\{"name": "(\w+)"', request["messages"][-1]["content"], re.MULTILINE)
    answers = (
        [CALLS[names[0]]]
        if len(names) == 1
        else [CALLS["find_plant"], call("water", 1, plant_id="#0")]
    )
    row, task = {"answers": answers}, request["messages"][-1]["content"]
    if "None of them calls" in task:
        row = {"reply": "I can't do that."}
    elif '"user_reply" is' in task:
        row |= {"asks": list(answers[0]["arguments"]), "reply": "Which?", "user_reply": "That."}
    return [
        {"query": " ".join(f"w{chance.randrange(999)}" for _ in range(6)), **row}
        for _ in range(how_many)
    ]


def diligent(request):
    return json.dumps({"rows": good_rows(request)})


def marking(request):
    kinds = {
        name: "semantic" if name == "text" else "strict"
        for name in request["response_format"]["json_schema"]["schema"]["required"]
    }
    return json.dumps(
        {name: {"reason": "Because.", "match_type": kind} for name, kind in kinds.items()}
    )


@pytest.fixture
def garden():
    Path("garden.py").write_text(GARDEN)
    return "garden.py"


def test_the_tutorial_against_an_unruly_server(run, serve, garden, capsys):
    turns = count()

    def script(request):
        if "reference calls" in request["messages"][0]["content"]:
            return marking(request)
        rows = good_rows(request, 6)
        invented = {"query": "Fly away", "answers": [call("fly", 0)]}
        return [
            429,
            json.dumps({"rows": rows})[:-30],
            "I would be delighted to help!",
            f"Here:\n```json\n{json.dumps([invented, rows[0], *rows])}\n```",
            diligent(request),
        ][next(turns) % 5]

    server = serve(script)
    Path("requests.csv").write_text(re.search(r"```csv\n(.*?)```", TUTORIAL, re.DOTALL)[1])
    Path("garden.yaml").write_text(re.search(r"```yaml\n(.*?)```", TUTORIAL, re.DOTALL)[1])
    for line in re.findall(r"^droidcall (.*)", TUTORIAL, re.MULTILINE):
        if "tagger" in line:  # it needs torch, and test_docs.py runs it
            continue
        run(*shlex.split(line.replace("$MODEL", "scripted").replace("$BASE_URL", server.url)))
    subprocess_out = subprocess.check_output([sys.executable, "-c", LOADING], text=True)
    assert subprocess_out.startswith("[{'role': 'user', 'content': ")
    assert len(read_valid("data").rows) == 2104 and len(read("data/test.jsonl")) == 4
    assert read("out/rejected.jsonl") == []
    taught = read_valid("rows.jsonl").rows
    assert Counter(kind_of(row.turns[1]) for _, row in taught) == {
        "call": 70,
        "ask": 15,
        "decline": 15,
    }
    rows = [row for row in read("rows.jsonl") if "reply" not in row]
    assert Counter("+".join(c["name"] for c in row["answers"]) for row in rows) == {
        **dict.fromkeys(CALLS, 20),
        "find_plant+water": 10,
    }
    assert {row["model"] for row in rows} == {"scripted"}
    assert {reject["code"] for reject in read("rows.rejected.jsonl")} >= {
        "broken-json",
        "no-rows",
        "unknown-function",
        "similar",
    }
    assert read_catalog("api.jsonl")[2].match_types == {"text": "semantic", "pinned": "strict"}


def test_extract_gives_upstreams_catalogue(shared, run):
    def facts(path):
        return {
            entry["name"]: (
                [
                    (
                        k,
                        schema_of(a["type"]),
                        a["required"],
                        a.get("default", ...),
                        a.get("match_type", "strict"),
                    )
                    for k, a in entry["arguments"].items()
                ],
                schema_of(entry.get("returns", {}).get("type", "None")),
            )
            for entry in read(path)
        }

    assert run("extract", SHIPPED["android"], "--out", "api.jsonl").err == ""
    assert facts("api.jsonl") == facts(shared / "droidcall/annotated_api.jsonl")


def test_extract_reads_without_running_and_reports(run):
    Path("app.py").write_text(
        "import enum, missing\nraise SystemExit\nLOUD = 3\n"
        'class Mode(enum.Enum):\n    ON = "on"\n    OFF = "off"\n'
        "def _private(): ...\n"
        'async def switch(mode: Mode = Mode.OFF, *, level: "int | None" = LOUD):\n'
        '    """Switch it.\n\n    Args:\n        mode: Which way.\n        levl: Typo.\n\n'
        '    Example:\n        switch()\n    """\n',
        encoding="utf-8-sig",
    )
    error = run("extract", "app.py", "--out", "api.jsonl").err
    assert "line 8, switch: the docstring describes `levl`" in error
    assert "`level` is undocumented" in error
    mode = {"description": "Which way.", "type": 'Literal["on", "off"]', "enum": ["on", "off"]}
    level = {"description": "", "type": "Optional[int]", "required": False, "default": 3}
    arguments = {"mode": {**mode, "required": False, "default": "off"}, "level": level}
    assert read("api.jsonl") == [
        {
            "name": "switch",
            "description": "Switch it.",
            "arguments": arguments,
            "examples": ["switch()"],
        }
    ]


def test_extract_and_annotate_again_keep_what_is_there(run, serve, garden):
    server = serve(marking)
    run("extract", garden, "--out", "api.jsonl")
    entries = read("api.jsonl")
    entries[2]["arguments"]["text"]["match_type"] = "ignore"
    write("api.jsonl", [TOOLS[1], *entries])
    assert "Marked 4 arguments, and kept 1" in run("annotate", "api.jsonl", *server.words).out
    marked = read("api.jsonl")
    run("extract", garden, "--out", "api.jsonl")
    run("annotate", "api.jsonl", *server.words)
    assert (read("api.jsonl"), len(marked), len(server.requests)) == (marked, 4, 3)
    assert marked[3]["arguments"]["text"]["match_type"] == "ignore"
    assert (
        "needs a `name`"
        in run("extract", garden, "--out", write("rows.jsonl", numbered_rows(1)), status=2).err
    )


def test_annotate_says_what_it_could_not_mark(run, serve, garden):
    error = run(
        "annotate", garden, "--out", "api.jsonl", *serve(lambda _: "Hm.").words, status=2
    ).err
    assert "find_plant.name, water.plant_id" in error


def test_a_seed_round_then_rounds_shown_eight_accepted_rows(run, serve, garden):
    server = serve(diligent)
    run(
        "generate",
        garden,
        "--out",
        "rows.jsonl",
        *server.words,
        "--function",
        "water",
        "--rows",
        "20",
    )
    seed, later = (
        re.findall(r'^\{"query": "(.*?)", "answers"', request["messages"][1]["content"], re.M)
        for request in server.requests
    )
    assert (len(seed), len(later)) == (3, 8)
    assert all(
        query in str(built("sample", "raw")).replace("\\\\", "\\").replace("\\'", "'")
        for query in seed
    )
    assert set(later) < {row["query"] for row in read("rows.jsonl")[:10]}


def test_a_server_without_structured_output(run, serve, garden):
    server = serve(lambda request: 400 if "response_format" in request else diligent(request))
    run(
        "generate",
        garden,
        "--out",
        "rows.jsonl",
        *server.words,
        "--rows",
        "30",
        "--concurrency",
        "1",
    )
    assert len(read("rows.jsonl")) == 120
    assert sum("response_format" in request for request in server.requests) == 1


def test_budgets_and_patience_bound_a_run(run, serve, garden):
    for out, bound in [
        ("a.jsonl", ["--request-budget", "3"]),
        ("b.jsonl", ["--token-budget", "300"]),
    ]:
        server = serve(diligent)
        assert "budget spent" in run("generate", garden, "--out", out, *server.words, *bound).out
        assert len(server.requests) == 3
    server = serve(lambda _: "No.")
    assert (
        "nothing new"
        in run("generate", garden, "--out", "c.jsonl", *server.words, "--patience", "2").out
    )
    assert len(server.requests) == 4 * 2
    assert (
        "Every request fails"
        in run(
            "generate",
            garden,
            "--out",
            "d.jsonl",
            *serve(lambda _: 500).words,
            "--retries",
            "0",
            status=2,
        ).err
    )


def test_dry_run_asks_nothing_and_writes_nothing(run, garden, tmp_path):
    out = run("generate", garden, "--dry-run", "--combine", "find_plant,add_note").out
    assert re.findall(r"\[(.*): user\]", out) == [*CALLS, "find_plant+add_note"]
    assert [path.name for path in tmp_path.iterdir()] == [garden]
    assert (
        "can't be chained"
        in run("generate", garden, "--dry-run", "--combine", "water,add_note", status=2).err
    )


def test_after_a_kill_no_row_is_lost_or_doubled(run, serve, garden):
    words = ["generate", garden, "--rows", "30", "--concurrency", "1", "--out"]
    run(*words, "whole.jsonl", *serve(diligent).words)
    turns, reached = count(), threading.Event()

    def script(request):
        if next(turns) == 5:
            reached.set()
            process.kill()
        return diligent(request)

    server = serve(script)
    process = subprocess.Popen(
        [sys.executable, "-m", "droidcall.cli.main", *words, "rows.jsonl", *server.words]
    )
    assert (process.wait(120), reached.is_set()) == (-9, True)
    with open("rows.jsonl.state", "a") as state:
        state.write('{"target": "wat')
    run(*words, "rows.jsonl", *server.words)
    assert read("rows.jsonl") == read("whole.jsonl")
    assert len(server.requests) == 12 + 1
    write("rows.jsonl", numbered_rows(1))
    assert "did not write" in run(*words, "rows.jsonl", *server.words, status=2).err


def test_links_need_a_result_that_fits():
    links = {
        (producer.name, consumer.name) for producer, consumer in find_links(read_catalog("android"))
    }
    assert links >= {
        ("get_contact_info", "dial"),
        ("ACTION_IMAGE_CAPTURE", "send_email"),
        ("ACTION_GET_RINGTONE", "ACTION_SET_ALARM"),
    }
    assert not links & {("ACTION_IMAGE_CAPTURE", "dial"), ("dial", "send_email")}


def test_dedupe_keeps_the_first_and_accounts_for_the_rest(run):
    rows = [droid(call("dial"), query=query) for query in ("a b c d e", "x y", "A b c d f!")]
    out = run("dedupe", write("test.jsonl", [*rows, {}]), "--out", "kept.jsonl").out
    assert out.startswith("4 read, 2 kept, 1 similar, 1 unreadable")
    assert read("kept.jsonl") == [row | {"split": "test"} for row in rows[:2]]  # still held out
    assert [(reject["row"], reject["code"]) for reject in read("kept.rejected.jsonl")] == [
        (2, "similar"),
        (3, "unknown-shape"),
    ]
    assert "2 kept" in run("dedupe", "test.jsonl", "--out", "kept.jsonl", "--threshold", "0.7").out


@pytest.mark.slow
def test_dedupe_can_compare_a_tokenizers_tokens(run):
    write("test.jsonl", [droid(query=query) for query in ("a b c d e", "x y", "A b c d f!")])
    assert "3 kept" in run("dedupe", "test.jsonl", "--out", "kept.jsonl", "--tokenizer", SMOL).out


def test_split_covers_the_functions_and_parts_no_near_duplicates(run):
    twins = [
        droid(call("dial", number="1"), query=f"a{n // 2} b{n // 2} c{n // 2} d{n // 2} e{n}")
        for n in range(60)
    ]
    rare = [droid(call("photo"), query=query, split="train") for query in ("snap", "click")]
    sources = [
        write("a.jsonl", twins),
        write("b.jsonl", rare),
        write("held_test.jsonl", [twins[0] | {"query": "a0 b0 c0 d0"}]),
    ]
    for out, seed in [("one", 0), ("again", 0), ("other", 1)]:
        run("split", *sources, "--out", out, "--num-test", "10", "--seed", seed)
    train, test = read("one/train.jsonl"), read("one/test.jsonl")
    assert (
        len(train),
        len(test),
        test == read("again/test.jsonl"),
        test == read("other/test.jsonl"),
    ) == (53, 10, True, False)
    assert [{row["answers"][0]["name"] for row in rows} for rows in (train, test)] == [
        {"dial", "photo"}
    ] * 2
    assert test[:2] == twins[:2]
    assert "twice" in run("split", "one", "--out", "one/more", status=2).err
    report = audit("one")
    assert (report["splits"], "leak" in report["rows_by_code"]) == (
        {"train": 53, "test": 10},
        False,
    )


def test_split_leaves_each_function_a_train_row(run):
    dials = [droid(call("dial", number="1"), query=query) for query in ("ring", "phone", "call")]
    rows = [droid(call("photo"), query="snap"), *dials]
    error = run("split", write("rows.jsonl", rows), "--out", "data", "--num-test", "3").err
    train, test = (
        [row["answers"][0]["name"] for row in read(f"data/{split}.jsonl")]
        for split in ("train", "test")
    )
    assert (train, test) == (["photo", "dial"], ["dial", "dial"])
    assert "test lacks photo" in error and "test has 2 rows, not 3" in error


def run_without(modules, *command_lines):
    """Run commands in a process that can't import these modules, until one fails."""
    script = f"""
import sys
sys.modules.update(dict.fromkeys({modules!r}))
from droidcall.cli.main import main
for line in {command_lines!r}:
    try:
        status = main(line.split())
    except SystemExit as stop:  # as --help ends
        status = stop.code
    if status:
        sys.exit(status)
"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize("module", ["faker", "hassil", "unicode_rbnf"])
def test_patterns_without_their_extra_print_the_install_command(module):
    process = run_without(
        [module], "generate mobile-actions --patterns mobile-actions --out r.jsonl"
    )
    assert (process.returncode, process.stderr.count("\n"), os.listdir()) == (2, 1, [])
    assert f"'{module}'" in process.stderr and 'pip install ".[generate]"' in process.stderr


def test_all_but_patterns_work_without_the_extra_or_scipy():
    write(
        "drawn.jsonl", [row | {"pattern": f"p{n // 2}"} for n, row in enumerate(numbered_rows(6))]
    )
    process = run_without(
        ["faker", "hassil", "unicode_rbnf", "scipy"],
        *(f"{name} --help" for name in COMMANDS),
        "generate mobile-actions --dry-run",
        "dedupe drawn.jsonl --out distinct.jsonl",
        "split distinct.jsonl --out data --num-test 2",
        "audit data --html audit.html",
    )
    assert process.returncode == 0, process.stderr
    assert (len(read("data/train.jsonl")), len(read("data/test.jsonl"))) == (4, 2)
