import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest
from datasets import load_dataset
from helpers import call, droid, files_of, numbered_rows, read, write
from huggingface_hub import DatasetCard

from droidcall import build
from droidcall.builders.configs import CONFIGS
from droidcall.cli.commands import COMMANDS
from droidcall.cli.main import command_parser, main
from droidcall.dataset import manifest as shards

COMMAND = [sys.executable, "-m", "droidcall.cli.main"]
SPAWNING = "import multiprocessing as m, sys; m.set_start_method('spawn'); "
SPAWNING += "from droidcall.cli.main import main; sys.exit(main())"
STARTS = {"usual": COMMAND, "spawn": [sys.executable, "-c", SPAWNING]}
MIXED = [droid(call("dial", number="1")), droid(call("dial")), droid(call("photo"), split="test")]


def manifest(folder="out"):
    return json.loads(Path(folder, "manifest.json").read_text())


def test_every_row_is_accounted_for(run):
    with write("rows.jsonl", MIXED).open("a") as file:
        file.write("{oops\n")
    out = run("build", "rows.jsonl", "--out", "out", "--config", "raw", "--config", "rectified").out
    assert "raw: 4 read, 3 written, 1 set aside (invalid-json 1)" in out
    assert "rectified: 4 read, 2 written, 2 set aside (invalid-json 1, missing-argument 1)" in out
    counts = manifest()["configs"]["rectified"]
    assert (counts["rows_read"], counts["rows_written"], counts["rows_set_aside"]) == (4, 2, 2)
    assert [
        (r["file"], r["line"], r["code"], r["configs"], r["text"])
        for r in read("out/rejected.jsonl")
    ] == [
        ("rows.jsonl", 2, "missing-argument", ["rectified"], json.dumps(MIXED[1])),
        ("rows.jsonl", 4, "invalid-json", ["raw", "rectified"], "{oops"),
    ]


def test_strict_fails_and_so_does_a_source_without_a_good_row(run):
    assert (
        "rows.jsonl:2: row 1"
        in run("build", write("rows.jsonl", MIXED), "--out", "out", "--strict", status=1).err
    )
    assert (
        "no good row" in run("build", write("bad.jsonl", MIXED[1:2]), "--out", "out", status=2).err
    )
    assert not Path("out").exists()


def test_splits_and_further_sources(run):
    write("my rows.jsonl", MIXED)
    run(
        "build",
        "sample",
        "my rows.jsonl",
        "--out",
        "out",
        "--config",
        "rectified",
        "--split",
        "train",
    )
    assert load_dataset("out").num_rows == {"train": 64}
    assert load_dataset("out", "my-rows-rectified").num_rows == {"train": 1}
    assert [source["rows_in_other_splits"] for source in manifest()["sources"]] == [16, 1]


def test_a_rebuilt_folder_is_never_stale(run):
    for count in (2, 3):
        run("build", write("rows.jsonl", numbered_rows(count)), "--out", "out")
        assert load_dataset("out", "rectified").num_rows == {"train": count}
    (shard,) = Path("out/rectified").iterdir()
    assert pq.ParquetFile(shard).metadata.row_group(0).column(0).compression == "ZSTD"


def test_the_card_and_the_manifest(run, tmp_path):
    name = "<b>|x.jsonl"
    run("build", "sample", write(tmp_path / name, MIXED), "--out", "out", "--seed", "3")
    card = DatasetCard.load("out/README.md")
    assert [each["config_name"] for each in card.data["configs"] if each.get("default")] == [
        "rectified"
    ]
    assert card.data.license is None  # one source is the user's own
    assert "| sample | train 64, test 16 |" in card.text
    assert "- **&#60;b&#62;&#124;x.jsonl**: " in card.text
    assert "For a later source's rows, put its prefix first: `b-x-`." in card.text
    assert re.findall(r"(?m)^\| (b-x-\w+) \|", card.text) == ["b-x-rectified"] * 2
    assert f"droidcall build sample '{name}' --out out --seed 3" in card.text
    assert (manifest()["format_version"], manifest()["seed"]) == (1, 3)
    assert not any(str(tmp_path).encode() in data for data in files_of("out").values())
    run("build", "sample", name, "--out", "out", "--license", "mit")
    assert DatasetCard.load("out/README.md").data.license == ["apache-2.0", "mit"]


def test_a_build_from_a_built_folder_keeps_the_credit(run):
    run("build", "sample", "--out", "first", "--config", "cleaned")
    run("build", "first", "--out", "out", "--config", "code")
    (before,), (after,) = manifest("first")["sources"], manifest()["sources"]
    assert (after["credit"], after["license"]) == (before["credit"], "apache-2.0")


def test_files_that_we_did_not_write_are_safe(run):
    run("build", "sample", "--out", "out", "--config", "raw")
    assert "holds the input" in run("build", "out", "--out", "out", status=2).err
    Path("out/raw/notes.txt").write_text("mine")
    before = files_of("out")
    assert "raw/notes.txt" in run("build", "sample", "--out", "out", status=2).err
    assert files_of("out") == before
    Path("out/raw/notes.txt").unlink()
    Path("out/README.md").write_text("my card")
    assert "was edited" in run("build", "sample", "--out", "out", status=2).err


def test_a_later_format_is_refused(run):
    run("build", "sample", "--out", "out", "--config", "raw")
    Path("out/manifest.json").write_text(json.dumps(manifest() | {"format_version": 2}))
    assert "Upgrade" in run("build", "sample", "--out", "out", status=2).err


def test_a_full_disk_leaves_the_previous_folder(run):
    resource = pytest.importorskip("resource")
    run("build", "sample", "--out", "out", "--config", "raw")
    before = files_of("out")
    done = subprocess.run(
        [*COMMAND, "build", "sample", "--out", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert (files_of("out"), os.listdir()) == (before, ["out"])


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("victim", ["parent", "worker"])
def test_a_kill_leaves_the_previous_folder_and_no_process(run, victim, start):
    run("build", "sample", "--out", "out", "--config", "raw")
    before = files_of("out")
    write("rows.jsonl", numbered_rows(30_000))
    parent = psutil.Popen(
        [*STARTS[start], "build", "rows.jsonl", "--out", "out", "--jobs", "2"],
        stderr=subprocess.PIPE,
    )
    while len(parent.children()) < 2 or not list(Path().glob(".out*/new/*/*.part")):
        assert parent.poll() is None
        time.sleep(0.02)
    workers = [each for each in parent.children() if "resource_tracker" not in str(each.cmdline())]
    (parent if victim == "parent" else workers[0]).send_signal(signal.SIGKILL)
    _, error = parent.communicate(timeout=60)  # the pipe closes only when the workers are gone too
    if victim == "worker":
        assert (parent.returncode, b"worker process died" in error) == (2, True)
    assert files_of("out") == before
    run("build", "sample", "--out", "out", "--config", "raw")
    assert sorted(os.listdir()) == ["out", "rows.jsonl"]


def test_ctrl_c_ends_every_worker():
    write("rows.jsonl", numbered_rows(30_000))
    parent = psutil.Popen(
        [*COMMAND, "build", "rows.jsonl", "--out", "out", "--jobs", "2"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    )
    while not list(Path().glob(".out*/new/*/*.part")):
        assert parent.poll() is None
        time.sleep(0.02)
    children = parent.children()
    os.killpg(parent.pid, signal.SIGINT)  # as a terminal does
    _, error = parent.communicate(timeout=60)
    assert (parent.returncode, b"Traceback" in error) == (130, False)
    assert [child.is_running() for child in children] == [False, False]
    assert os.listdir() == ["rows.jsonl"]


DIES_WHILE_SENDING = """
import multiprocessing, os, signal, sys
from multiprocessing.connection import Connection
from droidcall.cli.main import main

def send_half_and_die(pipe, data):
    if multiprocessing.parent_process() and len(data) > 10_000:
        send(pipe, data[:5000])
        os.kill(os.getpid(), signal.SIGKILL)
    send(pipe, data)

send, Connection._send = Connection._send, send_half_and_die
sys.exit(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only a forked worker inherits the fault")
def test_a_worker_that_dies_halfway_through_sending_hangs_nothing(many_rows):
    words = ["build", many_rows, "--out", "out", "--config", "raw", "--jobs", "2"]
    done = subprocess.run(
        [sys.executable, "-c", DIES_WHILE_SENDING, *words], capture_output=True, timeout=60
    )
    assert (done.returncode, b"worker process died" in done.stderr) == (2, True)
    assert not Path("out").exists()


@pytest.fixture
def many_rows():
    rows = numbered_rows(5000)
    rows[1234], rows[4321] = droid(call("dial")), droid(call("dial", number="1"), tools=[])
    return write("rows.jsonl", rows)


def test_any_number_of_jobs_writes_the_same_bytes(run, many_rows):
    for jobs in "123":
        run(
            "build",
            many_rows,
            "--out",
            jobs,
            "--jobs",
            jobs,
            "--config",
            "rectified",
            "--config",
            "code",
        )
    words = ["build", many_rows, "--out", "spawned", "--jobs", "2"]
    subprocess.run(
        [*STARTS["spawn"], *words, "--config", "rectified", "--config", "code"], check=True
    )
    assert files_of("1") == files_of("2") == files_of("3") == files_of("spawned")


@pytest.mark.slow
def test_ray_writes_the_same_bytes(run, many_rows):
    words = ["build", str(many_rows), "--config", "rectified", "--config", "chat", "--jobs", "2"]
    run(*words, "--out", "local")
    environment = {k: v for k, v in os.environ.items() if k != "RAY_ADDRESS"}
    subprocess.run(
        [*COMMAND, *words, "--out", "ray_out", "--engine", "ray"],
        check=True,
        env=environment,
        timeout=300,
    )
    assert files_of("ray_out") == files_of("local")
    assert len(read("ray_out/rejected.jsonl")) == 1


def test_shards_are_bounded_and_keep_the_order(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 10**6)
    written = build([write("rows.jsonl", numbered_rows(4500))], "out", configs=["raw"])
    assert [shard["rows"] for shard in written["configs"]["raw"]["splits"]["train"]] == [
        2000,
        2000,
        500,
    ]
    assert [json.loads(row["record"]) for row in load_dataset("out")["train"]] == numbered_rows(
        4500
    )


def test_export_says_which_split_it_wrote(run):
    assert (
        "the train split"
        in run("export", write("rows.jsonl", MIXED), "--config", "chat", "--out", "a.jsonl").out
    )
    assert (len(read("a.jsonl")), read("a.rejected.jsonl")[0]["row"]) == (1, 1)
    assert (
        "the test split"
        in run("export", write("t.jsonl", MIXED[2:]), "--config", "chat", "--out", "a.jsonl").out
    )
    assert not Path("a.rejected.jsonl").exists()


def test_exported_test_rows_stay_held_out_under_any_name(run):
    Path("rows").mkdir()
    words = ["export", "sample", "--config", "chat", "--out", "rows/held.jsonl", "--split"]
    for split, count in [("test", 16), ("train", 64)]:
        run(*words, split)
        for source in ("rows", "rows/held.jsonl"):
            built = build(source, "out", configs="chat")
            assert built["configs"]["chat"]["output_rows"] == {split: count}


@pytest.mark.parametrize(
    "words",
    [
        "export sample --out a.jsonl --config chat --split train --split test",
        "export sample --out a.jsonl --config chat --config code",
        "show sample --config chat --config code",
        "evaluate sample --model m --split train --split test",
        "evaluate sample --model m --config chat --config code",
        "train sample --model m --out a --config chat --config code",
    ],
)
def test_only_build_takes_several_configs_or_splits(run, capsys, words):
    with pytest.raises(SystemExit, match="2"):
        run(*words.split())
    assert f"takes one {words.split()[-2]}" in capsys.readouterr().err


def test_export_overwrites_only_its_own(run):
    words = ["export", write("rows.jsonl", MIXED[:1]), "--config", "sharegpt", "--out"]
    Path("mine.jsonl").write_text("mine")
    Path("dataset_info.json").write_text('{"theirs": {}}')
    assert "--overwrite" in run(*words, "mine.jsonl", status=2).err
    assert "also an input" in run(*words, "rows.jsonl", "--overwrite", status=2).err
    run(*words, "mine.jsonl", "--overwrite")
    entries = json.loads(Path("dataset_info.json").read_text())
    assert (entries["theirs"], entries["mine"]["file_name"]) == ({}, "mine.jsonl")


@pytest.mark.parametrize("config", CONFIGS)
def test_show(run, config):
    write("rows.jsonl", [MIXED[0], droid(call("photo"), query="Snap \x1b[2J")])
    out = run("show", "rows.jsonl", "--row", "1", "--config", config).out
    assert "Snap" in out
    assert "\x1b" not in out
    assert "has 2 rows" in run("show", "rows.jsonl", "--row", "2", status=2).err


@pytest.mark.parametrize(
    "words", [["--help"], ["validate", "sample"], ["build", "sample", "--out", "out"]]
)
def test_light_commands_import_nothing_heavy(words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *words],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"datasets", "torch", "pandas", "transformers"}


def test_each_commands_example_parses():
    assert len(COMMANDS) == 22
    for name, command in COMMANDS.items():
        command_parser(name).parse_args(shlex.split(command.example))


def test_the_help_groups_the_commands(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    groups = re.findall(r"^(.+):\n  (\w+) ", capsys.readouterr().out, re.MULTILINE)
    assert groups[:3] == [("data", "build"), ("rows for your app", "extract"), ("models", "train")]


def test_a_missing_extra_prints_its_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert 'pip install ".[check]"' in run("check", "sample", "--tokenizer", "x", status=2).err
