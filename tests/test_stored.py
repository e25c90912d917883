"""What an earlier release stored opens whole. Never regenerate these files: add a new version."""

import shutil
from pathlib import Path

import pytest
from helpers import ROOT, read

from droidcall.evaluation.task import Task
from droidcall.inference.backend import Model
from droidcall.inference.exchange import Reply
from droidcall.support.journal import open_journal


@pytest.fixture(autouse=True)
def stored(_own_folder):
    shutil.copytree(ROOT / "tests/stored/v1", ".", dirs_exist_ok=True)


def test_a_built_folder_is_read_compared_and_replaced(run):
    run("build", "built", "--out", "again", "--config", "cleaned")
    (difference,) = run("diff", "built", "again", "--json").json()["differences"]
    assert (difference["unchanged"], difference["examples"]) == (1, [])
    run("build", "test.jsonl", "--out", "built")


def test_a_generation_goes_on(run, serve):
    server = serve(lambda _: 500)
    run("generate", "api.jsonl", "--out", "rows.jsonl", "--rows", "1", *server.words)
    assert ([row["query"] for row in read("rows.jsonl")], server.requests) == (["Ring 1."], [])


def test_a_run_is_shown_and_its_replies_are_read(run):
    assert "scripted  100.0% (20.7% to 100.0%)" in run("results", "run").out
    with open_journal(Path("run/replies.jsonl"), {"format_version": 1}) as journal:
        assert [Reply(**each["reply"]).text for each in journal.entries] == ['dial(number="1")']


def test_an_adapter_is_prompted_as_it_was_trained():
    config, options = Task("sample").prompting(Model("base", adapter="adapter"))
    assert (config, options.separators, options.num_tools) == ("code_short", ("$", "$"), 4)
