import csv
import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psutil
import pytest
from helpers import (
    SMOL,
    built,
    call,
    conversation_of,
    droid,
    files_of,
    numbered_rows,
    read,
    several_turns,
    write,
)
from scripted_server import NO_CHOICES

from droidcall.builders.configs import CONFIGS
from droidcall.builders.configs.rectified import to_stock_roles
from droidcall.models.evaluation.recorder import record
from droidcall.models.inference.template import TRAINABLE


def replaying(source, config):
    """A model that has learned the config's rows by heart, and knows no other prompt."""
    rows = built(source, config if CONFIGS[config].syntax else "openai")
    if config == "functiongemma":
        replies = {row["prompt"]: row["completion"] for row in rows}
        return lambda request: replies.get(request["prompt"], "Done.")
    replies = {}
    for row in rows:
        messages = (
            to_stock_roles(json.loads(row["messages"]))
            if config == "rectified"
            else row["messages"]
        )
        for index, message in enumerate(messages):
            if message["role"] == "assistant":
                replies[json.dumps(messages[:index], sort_keys=True)] = (
                    message.get("tool_calls") or message["content"]
                )
    return lambda request: replies.get(json.dumps(request["messages"], sort_keys=True), "Done.")


@pytest.mark.slow
@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize(
    "name", ["droidcall/DroidCall_test.jsonl", "mobile_actions/eval_reassembled.jsonl"]
)
def test_a_model_that_replies_with_the_labels_scores_100(shared, run, serve, config, name):
    rows = read(shared / name)
    rows = rows if "droidcall" in name else rows[:60]
    if config in ("raw", "cleaned", "openai", "sharegpt"):  # prompted as chat is
        rows = rows[:48]
    if config == "app" and "droidcall" in name:
        # No words of the first four give their times, and the last has an empty required text.
        rows = [row for number, row in enumerate(rows) if number not in (20, 33, 150, 151, 182)]
    source = write("test.jsonl", rows)
    server = serve(replaying(source, config))
    result = run("evaluate", source, *server.words, "--config", config, "--json").json()
    assert (result["rows"], result["accuracy"], result["endings"]) == (
        len(rows),
        1,
        {"answer": len(rows)},
    )


@pytest.mark.parametrize("config", TRAINABLE)
def test_the_samples_labels_score_100(run, serve, config):
    server = serve(replaying("sample", config))
    result = run("evaluate", "sample", *server.words, "--config", config, "--json").json()
    assert (result["accuracy"], result["endings"]) == (1, {"answer": 16})


def dialling(request):
    number = re.findall(r"Ring (\d+)", request["messages"][-1]["content"])[-1]
    return f'dial(number="{number}")'


@pytest.fixture
def rows():
    return write("test.jsonl", numbered_rows(4))


def test_failures_are_reported_apart_and_a_rerun_asks_only_those(run, serve, rows, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    attempts, is_broken = count(), True

    def script(request):
        reply = dialling(request)
        if is_broken and '"0"' in reply and next(attempts) < 1:
            return 429
        if is_broken and '"1"' in reply:
            time.sleep(2.5)
        return {'"2"': NO_CHOICES, '"3"': 500}.get(reply[-4:-1], reply) if is_broken else reply

    server = serve(script)
    words = ["evaluate", rows, *server.words, "--timeout", "2", "--retries", "1", "--json"]
    done = run(*words)
    result = done.json()
    assert (result["rows"], result["accuracy"], result["failed_requests"]) == (4, 0.25, 3)
    assert result["accuracy_range"] == [0.25, 1]
    assert "up to 100.0% with 3 failed" in run("results").out
    errors = [row.get("error", "") for row in read(f"{result['folder']}/predictions.jsonl")]
    assert [error.partition(":")[0] for error in errors] == [
        "",
        "APITimeoutError",
        "The server's answer had no choices.",
        "InternalServerError",
    ]
    assert set(server.keys) == {"Bearer sk-secret"}
    assert "sk-secret" not in done.out + done.err + str(files_of("runs"))

    is_broken = False
    server.requests.clear()
    with Path(result["folder"], "replies.jsonl").open("a") as file:
        file.write('{"request": "cut by a ki')
    assert (run(*words).json()["rows"], len(server.requests)) == (4, 3)


def test_errors_that_every_request_would_meet_stop_the_run(run, serve, rows):
    assert "refused the API key" in run("evaluate", rows, *serve(lambda _: 401).words, status=2).err
    assert (
        "All 4 requests failed" in run("evaluate", rows, *serve(lambda _: 400).words, status=2).err
    )
    assert (
        "DEEPSEEK_API_KEY"
        in run("evaluate", rows, "--model", "m", "--backend", "deepseek", status=2).err
    )


def dialling_in_tags(number):
    return f"<tool_call>{json.dumps(call('dial', number=number))}</tool_call>"


def test_a_model_that_never_stops(run, serve, rows):
    numbers = count()
    endless = serve(lambda _: dialling_in_tags(f"x{next(numbers)}"))
    words = ["evaluate", rows, "--config", "rectified", "--max-turns", "3", "--json"]
    result = run(*words, *endless.words).json()
    assert (result["endings"], result["accuracy"], len(endless.requests)) == (
        {"step-limit": 4},
        0,
        12,
    )
    result = run(*words, *serve(lambda _: dialling_in_tags("0")).words).json()
    assert (result["endings"], result["accuracy"]) == ({"repeat": 4}, 0.25)


def test_real_results_are_fed_back(run, serve):
    row = several_turns()
    del row["messages"][5:]
    server = serve(
        lambda request: (
            row["messages"][2]["tool_calls"] if len(request["messages"]) == 2 else "Cold."
        )
    )
    assert (
        run(
            "evaluate", write("test.jsonl", [row]), *server.words, "--config", "chat", "--json"
        ).json()["accuracy"]
        == 1
    )
    assert server.requests[1]["messages"][-1] == row["messages"][3]


@pytest.mark.parametrize("config", ["code_short", "rectified", "chat", "functiongemma"])
def test_examples_never_come_from_the_test_split(run, serve, config):
    rows = [row | {"split": "test" if n < 3 else "train"} for n, row in enumerate(numbered_rows(6))]
    rows.append(rows[1] | {"split": "train"})
    server = serve(lambda _: "No.")
    words = ["evaluate", write("rows.jsonl", rows), *server.words, "--config", config]
    run(*words, "--shots", "3", "--limit", "1")
    *shown, asked = re.findall(r"Ring (\d)", json.dumps(server.requests[0]))
    assert (sorted(shown), asked) == (["3", "4", "5"], "0")
    assert "--examples" in run(*words, "--shots", "4", status=2).err


@pytest.mark.parametrize(
    ("mode", "sizes"),
    [
        ("row", {4, 7}),
        ("labelled", {4}),
        ("all", {7, 24}),
        pytest.param("retrieved", {4}, marks=pytest.mark.slow),
    ],
)
def test_the_functions_offered(run, serve, mode, sizes):
    server = serve(lambda _: "No.")
    result = run(
        "evaluate", "sample", *server.words, "--config", "chat", "--tools", mode, "--json"
    ).json()
    assert {len(request["tools"]) for request in server.requests} == sizes
    if mode == "retrieved":
        offered = {
            r["messages"][-1]["content"]: {t["function"]["name"] for t in r["tools"]}
            for r in server.requests
        }
        rows = [
            conversation_of(row) for row in built("sample", "cleaned") if row["split"] == "test"
        ]
        hits = [
            name in offered[row.request] for row in rows for name in {c.name for c in row.calls}
        ]
        assert result["retrieval_recall"] == sum(hits) / len(hits) > 0.6


@pytest.mark.slow
def test_a_real_local_model_answers_alike_in_any_batch(run):
    source = write(
        "test.jsonl",
        [
            droid(call("photo"), query=query, tools=[])
            for query in ("Hi", "Take a nice photo, please.")
        ],
    )
    catalog = write("api.jsonl", droid()["tools"][1:2])
    replies = []
    for size in "12":
        words = [
            "--catalog",
            catalog,
            "--config",
            "code_short",
            "--max-tokens",
            "4",
            "--concurrency",
            size,
            "--out",
            size,
        ]
        result = run("evaluate", source, "--model", SMOL, *words, "--json").json()
        replies.append([row["replies"] for row in read(f"{result['folder']}/predictions.jsonl")])
    assert replies[0] == replies[1]
    assert all(reply[0].strip() for reply in replies[0])


@pytest.fixture
def two_runs(run, serve, rows):
    good, bad = serve(dialling), serve(lambda _: 'dial(number="0")')
    Path("plan.toml").write_text(
        f'[[models]]\nname = "good"\nbase_url = "{good.url}"\n'
        f'[[models]]\nname = "=bad<b>"\nbase_url = "{bad.url}"\n'
        '[[tasks]]\nname = "four"\nsource = "test.jsonl"\nseed = 2\n'
    )
    return run("evaluate", "--plan", "plan.toml", "--json").json()


def test_a_plan_the_table_and_the_comparison(run, two_runs):
    assert [(run["accuracy"], run["options"]["seed"]) for run in two_runs] == [(1, 2), (0.25, 2)]
    assert run("results", "--csv", "results.csv").out.splitlines() == [
        "model    four (matched)",
        "=bad<b>  25.0% (4.6% to 69.9%), soft 25.0%",
        "good     100.0% (51.0% to 100.0%), soft 100.0%",
    ]
    lines = list(csv.DictReader(Path("results.csv").read_text("utf-8-sig").splitlines()))
    assert [(line["model"], line["accuracy"]) for line in lines] == [
        ("'=bad<b>", "0.25"),
        ("good", "1.0"),
    ]
    paired = run("results", "--compare", two_runs[1]["folder"], "good", "--json").json()
    assert (
        paired["only_first"],
        paired["only_second"],
        paired["difference"],
        paired["p_value"],
    ) == (0, 3, 0.75, 0.25)
    rescored = run("score", f"{two_runs[1]['folder']}/predictions.jsonl", "--json").json()
    assert rescored["accuracy"] == 0.25


def test_the_flags_beside_a_plan_override_it(run, serve):
    server = serve(lambda _: "No.")
    models = "".join(f'[[models]]\nname = "{name}"\nbase_url = "{server.url}"\n' for name in "ab")
    task = '[[tasks]]\nsource = "sample"\nlimit = 3\nseed = 5\nmetric = "exact"\nmax_tokens = 9\n'
    Path("plan.toml").write_text(models + task)

    def runs(*words):
        results = run("evaluate", "--plan", "plan.toml", "--json", *words).json()
        return [(r["model"], r["rows"], r["options"]["seed"], r["metric"]) for r in results]

    assert runs() == [("a", 3, 5, "exact"), ("b", 3, 5, "exact")]
    flags = ["--limit", "1", "--seed", "0", "--metric", "matched", "--model", "c"]
    assert runs(*flags, "--request-field", "top_k=1") == [("c", 1, 0, "matched")]
    assert (server.requests[-1]["top_k"], server.requests[-1]["max_tokens"]) == (1, 9)


def test_a_plans_mistake_is_named(run):
    Path("plan.toml").write_text('[[models]]\nname = "m"\n[[tasks]]\nsource = "x"\nlimit = 0\n')
    assert "task 1: limit is 0" in run("evaluate", "--plan", "plan.toml", status=2).err
    Path("plan.toml").write_text('[[models]]\nname = "m"\n[[tasks]]\nsource = "sample"\nshot = 1\n')
    assert "task 1: `shot` is unknown" in run("evaluate", "--plan", "plan.toml", status=2).err


@contextmanager
def recorder():
    words = [sys.executable, "-m", "droidcall.cli.main", "results", "serve", "kept", "--port", "0"]
    with psutil.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert {socket.laddr.ip for socket in process.net_connections()} == {"127.0.0.1"}
            yield url
        finally:
            process.kill()


def test_the_recorder_keeps_concurrent_posts_across_a_restart(run, two_runs):
    with recorder() as url:
        run("evaluate", "--plan", "plan.toml", "--record", url)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: record(two_runs[0] | {"model": f"m{n % 20}"}, url), range(40)))
        json_type = {"Content-Type": "application/json"}
        for headers, status in [
            (json_type, 422),
            ({}, 415),
            (json_type | {"Host": "example.com"}, 400),
        ]:
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                urllib.request.urlopen(
                    urllib.request.Request(f"{url}/results", b'{"format_version": 1}', headers)
                )
    with recorder() as url:
        page = urllib.request.urlopen(url).read().decode()
    assert page.count("<tr>") == 1 + 2 + 20
    assert "=bad&lt;b&gt;" in page
