"""Configs and shapes of a package that is really installed: the one in docs/extending.md."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import ROOT, files_of, numbered_rows, read, write

PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
MODULE, PROJECT, COMMANDS = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
UNRULY = """
from droidcall.extend import Config, Shape

def build(conversation, context):
    conversation.turns[0].text, number = "Changed.", conversation.calls[0].arguments["number"]
    return {"0": [{"text": "ok"}], "1": [{"text": 1}], "2": [{"other": ""}], "3": []}[number]

CONFIG = Config({"text": "text"}, build)
ENDLESS = Shape(("again",), lambda row, _: row)
FAILING = Shape(("fails",), lambda row, _: 1 / 0)
"""
OTHERS = {
    "configs": 'unruly = "unruly:CONFIG"\nlost = "nowhere:CONFIG"\nchat = "mine:CONFIG"\n',
    "shapes": 'endless = "unruly:ENDLESS"\nfailing = "unruly:FAILING"\nodd = "mine:CONFIG"\n',
}
LOGGED = {"heard": "Lights, please", "ran": "turn_on_flashlight"}
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    project = re.sub(r'droidcall.(\w+)"\]\n', lambda head: head[0] + OTHERS[head[1]], PROJECT)
    project += '[tool.setuptools]\npy-modules = ["mine", "unruly"]\n'
    for name, text in [("mine.py", MODULE), ("unruly.py", UNRULY), ("pyproject.toml", project)]:
        (source / name).write_text(text)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--target", site, source]
    subprocess.run(pip, check=True)
    return site


@pytest.fixture
def shell(site):
    shutil.copytree(site, "site", ignore=shutil.ignore_patterns("__pycache__"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": "site", "PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}

    def shell(command):
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return shell


def test_the_pages_example_runs_beside_broken_plug_ins(shell):
    done = shell(COMMANDS)
    assert json.loads(done.stdout) == {"text": "Lights, please", "functions": [LOGGED["ran"]]}
    assert re.findall(r"plug-in `(\w+)` .* left out: (\w+)", done.stderr) == [
        ("chat", "ValueError"),
        ("lost", "ModuleNotFoundError"),
        ("odd", "TypeError"),
    ]
    shell("droidcall build sample --out out")
    assert "requests" not in os.listdir("out")


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_several_jobs_give_the_same_folder(shell, start):
    write("log.jsonl", [LOGGED | {"heard": f"{n} {'la ' * 400}"} for n in range(4000)])
    Path("run.py").write_text(
        f"import droidcall, multiprocessing\nmultiprocessing.set_start_method({start!r})\n"
        "for jobs in 1, 2: droidcall.build("
        "'log.jsonl', str(jobs), configs='requests', catalog='mobile-actions', jobs=jobs)"
    )
    shell("python run.py")
    assert (pq.read_table("2/requests").num_rows, files_of("1")) == (4000, files_of("2"))


def test_an_edit_reaches_the_cache_key(shell):
    write("log.jsonl", [LOGGED])
    rows = "droidcall.load('requests', 'log.jsonl', catalog='mobile-actions', split='train')"
    command = f'python -c "import droidcall; print({rows}[0])"'
    assert "Lights, please" in shell(command).stdout
    Path("site/mine.py").write_text(MODULE.replace('row["heard"]', 'row["heard"].upper()'))
    assert "LIGHTS, PLEASE" in shell(command).stdout


def test_a_failure_sets_the_row_aside_and_changes_no_other_config(shell):
    write("rows.jsonl", [*numbered_rows(5), {"again": 1}, {"fails": 1}])
    shell("droidcall build rows.jsonl --config unruly --config cleaned --out out")
    assert [(each["row"], each["code"]) for each in read("out/rejected.jsonl")] == [
        (1, "plugin-failed"),
        (2, "plugin-failed"),
        (3, "not-representable"),
        (4, "plugin-failed"),
        (5, "unknown-shape"),
        (6, "plugin-failed"),
    ]
    assert "Changed" not in str(pq.read_table("out/cleaned").to_pylist())
