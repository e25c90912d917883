"""The real clients against a stand-in. Each call is a new process, as HF_ENDPOINT is read once."""

import gzip
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from helpers import ROOT, TOOLS, call, chat, droid, files_of, function, numbered_rows, write
from stand_in_hub import READ_ONLY_TOKEN, TOKEN, Hub, Repo

from droidcall import build, diff
from droidcall.reading.locations import PINNED

CLI = """
import json, os, sys
from droidcall.cli.main import main
from droidcall.dataset import push as remote
from droidcall.reading.locations import PINNED
remote.WAITS = (0, 0, 0)
pins = json.loads(os.environ.get("PINS", "{}"))
for pin in PINNED.values():
    pin.hashes.update({name: pins[name] for name in pins if name in pin.hashes})
sys.exit(main(sys.argv[1:]))
"""
LOAD = """
import datasets, json, sys
datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
found = {
    f"{tag} {streaming}": [
        json.loads(row["messages"])[3]["content"]
        for row in datasets.load_dataset(
            "you/repo", "rectified", revision=tag, split="train", streaming=streaming
        )
    ]
    for tag in ("v1", "v2") for streaming in (False, True)
}
assert not any(name.startswith("droidcall") for name in sys.modules)
print(json.dumps(found))
"""
CONFIGS = ["cleaned", "rectified"]


@pytest.fixture
def hub():
    hub = Hub()
    yield hub
    hub.close()


@pytest.fixture
def python(hub):
    def python(code, *words, status=0, executable=sys.executable, **settings):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        environment |= {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(Path("hf").resolve()),
            "HF_TOKEN": TOKEN,
        }
        environment |= {"HF_HUB_DISABLE_XET": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0", **settings}
        done = subprocess.run(
            [executable, "-c", code, *words], capture_output=True, text=True, env=environment
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        assert "_secret" not in done.stdout + done.stderr
        return done

    return python


@pytest.fixture
def push(python):
    rows = [*numbered_rows(3), droid(call("dial"))]
    build([write("rows.jsonl", rows)], "v1", configs=CONFIGS)
    rows[1]["answers"][0]["arguments"]["number"] = "112"
    build([write("rows.jsonl", rows)], "v2", configs=CONFIGS)
    return lambda tag, *words, folder=None, **settings: python(
        CLI, "push", folder or tag, "you/repo", "--tag", tag, *words, **settings
    )


def published(hub, revision="main"):
    return {k: v for k, v in hub.repos["you/repo"].files(revision).items() if k != ".gitattributes"}


def version(folder):
    """A folder's files as they are published: the card names the repository."""
    files = {name: data for name, data in files_of(folder).items() if name != "rejected.jsonl"}
    card = files["README.md"].replace(b"<this repo or folder>", b"you/repo")
    old, new = (hashlib.sha256(each).hexdigest().encode() for each in (files["README.md"], card))
    assert old != new
    return files | {"README.md": card, "manifest.json": files["manifest.json"].replace(old, new)}


def test_two_versions_load_by_tag_and_diff_names_the_row(hub, python, push):
    push("v1")
    repo = hub.repos["you/repo"]
    repo.commit({**repo.files(), "rectified/theirs.parquet": b"not ours"})
    push("v2")
    assert published(hub, "v1") == version("v1")
    assert published(hub, "v2") == version("v2") | {"rectified/theirs.parquet": b"not ours"}
    assert set(published(hub, "script")) == {"README.md", "repo.py"}

    def calls(*numbers):
        return [
            f'<tool_call>{{"name": "dial", "arguments": {{"number": "{n}"}}}}</tool_call>'
            for n in numbers
        ]

    old, new = calls(0, 1, 2), calls(0, 112, 2)
    assert json.loads(python(LOAD).stdout) == {
        "v1 False": old,
        "v1 True": old,
        "v2 False": new,
        "v2 True": new,
    }

    found = json.loads(python(CLI, "diff", "you/repo@v1", "you/repo@v2", "--json").stdout)[
        "differences"
    ]
    assert [(d["added"], d["removed"], d["changed"], d["unchanged"]) for d in found] == [
        (0, 0, 1, 2)
    ] * 2
    assert "no revision v9" in python(CLI, "diff", "you/repo@v9", "v2", status=2).stderr
    text = python(CLI, "diff", "you/repo@v1", "v2").stdout
    assert "changed: row 1 (train), in cleaned, rectified\n  Ring 1.\n" in text

    assert "3 rows, 0 with errors" in python(CLI, "validate", "you/repo@v1").stdout
    assert (
        "3 rows, 0 with errors" in python(CLI, "validate", "you/repo@v1", HF_HUB_OFFLINE="1").stdout
    )


@pytest.mark.slow
def test_the_published_script_runs_on_datasets_3_6(python, push):
    if not (old := os.environ.get("PYTHON_WITH_DATASETS_3_6")):
        pytest.skip("no environment with datasets 3.6 is named")
    push("v1")
    code = (
        "from datasets import load_dataset; print(load_dataset('you/repo', 'rectified', "
        "revision='script', trust_remote_code=True, source='sample').num_rows)"
    )
    assert python(code, executable=old).stdout == "{'train': 64, 'test': 16}\n"


def test_unchanged_content_makes_no_commit_and_a_tag_never_moves(hub, push):
    push("v1")
    repo = hub.repos["you/repo"]
    commits = list(repo.commits)
    assert "already has this content" in push("v1").stdout
    push("v1.1", folder="v1")
    assert "exists with other content" in push("v1", folder="v2", status=2).stderr
    assert (list(repo.commits), repo.tags["v1.1"]) == (commits, repo.tags["v1"])


def test_dry_run_and_private(hub, push):
    out = push("v1", "--dry-run", "--private", HF_TOKEN="").stdout
    assert "would create the private repo you/repo\n" in out
    assert "would upload manifest.json to main\nwould tag v1\n" in out
    assert hub.repos == {}
    push("v1", "--private")
    assert hub.repos["you/repo"].private
    hub.repos["you/repo"].private = False
    assert "is public" in push("v2", "--private", status=2).stderr


def test_the_card_of_the_last_release_is_replaced(hub, push):
    push("v0", folder=str(ROOT / "tests/stored/283b14e/built"))
    push("v1")
    assert published(hub) == version("v1")


def test_a_card_that_we_did_not_write_is_kept(hub, push):
    hub.repos["you/repo"] = Repo()
    hub.repos["you/repo"].commit({"README.md": b"Mine."})
    assert "--overwrite" in push("v1", status=2).stderr
    push("v1", "--overwrite")
    assert published(hub) == version("v1")


def test_a_folder_is_checked_before_anything_is_sent(hub, push):
    (shard,) = Path("v1/cleaned").iterdir()
    build([[droid(call("dial")), droid(call("photo"))]], "raw", configs=["raw"])
    shutil.copy(next(Path("raw/raw").iterdir()), shard)
    assert "differs from the manifest" in push("v1", status=2).stderr
    manifest = json.loads(Path("v1/manifest.json").read_text())
    manifest["files"][f"cleaned/{shard.name}"] = hashlib.sha256(shard.read_bytes()).hexdigest()
    Path("v1/manifest.json").write_text(json.dumps(manifest))
    assert "missing-argument" in push("v1", status=1).stderr
    assert hub.log == []


@pytest.mark.parametrize(
    ("token", "cause"),
    [("", "no Hub token"), ("hf_old_secret", "(401)"), (READ_ONLY_TOKEN, "(403)")],
)
def test_a_bad_token(hub, push, token, cause):
    push("v1")
    assert cause in push("v2", status=2, HF_TOKEN=token).stderr
    assert published(hub) == version("v1")


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        ("commit", 429),
        ("commit", 503),
        ("refs", 500),
        ("upload", "cut"),
        ("commit", "cut"),
        ("tag", 502),
    ],
)
def test_a_passing_fault_is_retried(hub, push, route, fault):
    hub.fail(route, fault)
    push("v1")
    assert (hub.faults, published(hub, "v1")) == ([], version("v1"))


def test_a_lasting_fault_leaves_a_whole_version_and_a_rerun_finishes(hub, push):
    push("v1")
    hub.fail("commit", *[500] * 4)
    assert "failed 4 times (HTTP 500)" in push("v2", status=2).stderr
    assert published(hub) == version("v1")
    hub.fail("tag", *["cut"] * 4)
    push("v2", status=2)
    repo = hub.repos["you/repo"]
    commits = len(repo.commits)
    assert (published(hub), "v2" in repo.tags) == (version("v2"), False)
    assert push("v2").stdout.startswith("tag v2\n")
    assert (len(repo.commits), published(hub, "v2")) == (commits, version("v2"))


def test_a_concurrent_commit_stands(hub, push):
    push("v1")
    repo = hub.repos["you/repo"]
    hub.fail("commit", lambda: repo.commit({**repo.files(), "notes.txt": b"Theirs."}))
    assert "Someone else changed" in push("v2", status=2).stderr
    assert published(hub) == version("v1") | {"notes.txt": b"Theirs."}


def test_an_error_of_the_real_xet_client_is_explained(hub, push):
    pytest.importorskip("hf_xet")
    assert "(403)" in push("v1", status=2, HF_HUB_DISABLE_XET="0").stderr
    assert ("xet" in hub.log, published(hub)) == (True, {})


@pytest.mark.parametrize("name", PINNED)
def test_a_pinned_source_is_downloaded_checked_and_cached(hub, python, name):
    # Small files stand in, under their own hashes.
    ring = droid(call("dial", number="1"), tools=[])
    rows = {
        "dataset.jsonl": [chat({}, function(), metadata=split) for split in ("train", "eval")],
        "DroidCall_train.jsonl": [ring],
        "DroidCall_test.jsonl": [ring],
        "annotated_api.jsonl": TOOLS,
    }
    small = {file: write("x", each).read_bytes() for file, each in rows.items()}
    pin = PINNED[name]
    hub.repos[pin.origin.repo] = Repo()
    hub.repos[pin.origin.repo].commit({n: small[n] for n in pin.hashes}, id=pin.origin.revision)
    words = [CLI, "build", name, "--out", "out", "--config", "code"]
    assert "not the pinned" in python(*words, status=2).stderr

    pins = json.dumps({n: hashlib.sha256(data).hexdigest() for n, data in small.items()})
    done = python(*words, PINS=pins)
    assert "0 set aside; rows: train 1, test 1" in done.stdout
    assert f"published {pin.expected['train: rows']:,}" in done.stderr
    assert pin.origin.revision in Path("out/README.md").read_text(encoding="utf-8")
    hub.log.clear()
    assert python(*words, PINS=pins, HF_HUB_OFFLINE="1").stdout == done.stdout
    assert hub.log == []


REAL = """
import collections, json, droidcall
found = {}
for split, rows in droidcall.load("rectified").items():
    said = [json.loads(text) for text in rows["messages"]]
    calls = [[m["content"].split('"')[3] for m in row if m["role"] == "tool_call"] for row in said]
    names = collections.Counter(name for each in calls for name in each)
    found[split] = [len(rows), collections.Counter(map(len, calls)), names]
print(json.dumps(found))
"""


def test_the_real_file_passes_its_pin_and_has_the_published_counts(hub, python, shared):
    origin = PINNED["mobile-actions"].origin
    data = gzip.decompress((shared / "mobile_actions/dataset.jsonl.gz").read_bytes())
    hub.repos[origin.repo] = Repo()
    hub.repos[origin.repo].commit({"dataset.jsonl": data}, id=origin.revision)
    done = python(REAL)
    found = json.loads(done.stdout)
    assert found["train"] == [
        8693,
        {"1": 5794, "2": 2888, "3": 11},
        {
            "create_calendar_event": 3179,
            "send_email": 2054,
            "create_contact": 1909,
            "show_map": 1810,
            "open_wifi_settings": 1117,
            "turn_on_flashlight": 818,
            "turn_off_flashlight": 716,
        },
    ]
    assert (found["test"][0], "differs" in done.stderr) == (961, False)


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.jsonl.gz", "copy.jsonl.zst"])
def test_a_local_copy_of_a_pinned_file_is_that_source(run, monkeypatch, name):
    data = write("x", numbered_rows(2)).read_bytes()
    hashes = PINNED["droidcall"].hashes
    monkeypatch.setitem(hashes, "DroidCall_test.jsonl", hashlib.sha256(data).hexdigest())
    with pa.output_stream(name) as file:
        file.write(data)
    done = run("build", name, "--out", "out", "--config", "raw")
    assert "rows: test 2" in done.out
    assert re.findall(r"\w+: rows: .*", done.err) == ["test: rows: read 2, published 200"]
    assert "| mllmTeam, DroidCall | apache-2.0 |" in Path("out/README.md").read_text("utf-8")
    with pa.output_stream(name) as file:
        file.write(data + data)
    run("build", name, "--out", "out", "--config", "raw")
    assert "| not stated | not stated |" in Path("out/README.md").read_text("utf-8")


def test_an_unreachable_hub_says_how_to_use_a_local_file(python):
    error = python(
        CLI, "build", "mobile-actions", "--out", "out", status=2, HF_HUB_OFFLINE="1"
    ).stderr
    assert "droidcall build dataset.jsonl" in error
    assert not Path("out").exists()


def test_diff_follows_rows_that_move_and_are_reworded():
    rows = numbered_rows(6)
    build([rows], "old", configs=["raw", "code"])
    rows[2]["query"] = "Please ring 2."
    build([[*rows[:0:-1], droid(call("dial", number="9"))]], "new", configs=["raw", "chat"])
    raw, code, chat = diff("old", "new")["differences"]
    assert (raw["added"], raw["removed"], raw["changed"], raw["unchanged"]) == (1, 1, 1, 4)
    assert (code["removed"], chat["added"]) == (6, 6)
    assert [(row["kind"], row["row"], row["request"]) for row in raw["examples"]] == [
        ("changed", 3, "Please ring 2."),
        ("added", 5, "Do it."),
        ("removed", 0, "Ring 0."),
    ]


@pytest.mark.slow
def test_the_workflows_pass_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    subprocess.run(["actionlint", *sorted((ROOT / ".github/workflows").iterdir())], check=True)


@pytest.mark.parametrize(("reset", "wait"), [(55, 56), (9999, 310)])
def test_a_push_waits_as_long_as_the_hub_says(hub, python, push, reset, wait):
    hub.reset = reset
    hub.fail("tag", 429)
    code = f"import time; time.sleep = lambda seconds: print('slept', seconds)\n{CLI}"
    assert f"slept {wait}" in python(code, "push", "v1", "you/repo", "--tag", "v1").stdout


def test_a_gated_source_says_to_ask_for_access(hub, python):
    hub.repos["them/rows"] = Repo(gated=True)
    hub.repos["them/rows"].commit({"rows.jsonl": b"{}"})
    assert "Ask for access at" in python(CLI, "validate", "them/rows", status=2).stderr


def test_the_page_on_releasing_goes_from_an_audit_to_version_2(python):
    page = (ROOT / "docs/releasing.md").read_text(encoding="utf-8")
    blocks = re.findall(
        r"<!-- file: (\S+) -->\n```\w+\n(.*?)```|```(sh|python)\n(.*?)```", page, re.DOTALL
    )
    printed = ""
    for name, content, language, code in blocks:
        if name:
            Path(name).write_text(content)
        elif language == "python":
            printed += python(code).stdout
        elif not re.search("build (mobile-actions|--plan)", code):  # these need the real sources
            for line in code.splitlines():
                printed += python(CLI, *shlex.split(line)[1:]).stdout
    assert "Corrections drafted in fixes.jsonl: 1" in printed
    assert "datetime: 2026-05-30 → 2026-05-29" in printed
    assert printed.rstrip().endswith('"datetime": "2026-05-29T20:30:00"}}</tool_call>')


@pytest.mark.parametrize("more", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("key", "value"),
    [("language", ["en", "pt-BR"]), ("license_name", "My Terms"), ("license_link", "our site")],
)
def test_a_card_that_the_hub_would_refuse_is_refused_first(hub, python, key, value, more):
    Path("card.yaml").write_text(json.dumps({"license": "mit", key: value}))
    build(
        [write("rows.jsonl", numbered_rows(1))],
        "out",
        configs=["cleaned"],
        card="card.yaml",
        license="mit",
    )
    done = python(CLI, "push", "out", "you/repo", "--tag", "v1", *more, status=2)
    assert f"refuses the card's {key}" in done.stderr and not hub.repos
