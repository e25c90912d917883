"""The server of `play`: its dialogue, the rows that it saves, and its guards."""

import json
import re
import shlex
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from helpers import built, call, read
from openpyxl import Workbook
from playing import Scripted, model_folder, playing, poster
from small_tagger import ENCODER

import droidcall
from droidcall.core.errors import DroidCallError
from droidcall.models.playground.backlog import read_requests

NOW = "2031-05-05T09:00:00"  # a Monday


def save(server, request, *calls, **more):
    exchanges = [{"request": request, "calls": calls, "as_said": more.pop("as_said", [])}]
    return server.post("/save", {"exchanges": exchanges, "now": NOW, **more})


def state(server, **choice):
    return server.post("/state", choice)[1]


def taught(row):
    (in_app,) = built([row], "app")
    return [json.loads(message["content"]) for message in in_app["messages"][1::2]]


def test_an_answered_question_is_saved_as_a_row_that_app_holds_whole():
    with playing() as server:
        _, question = server.post("/say", {"request": "Buy two", "dialogue": "a"})
        _, other_tab = server.post("/say", {"request": "Tea", "dialogue": "b"})
        _, answer = server.post("/say", {"request": "Tea", "dialogue": "a"})
        assert [reply["kind"] for reply in (question, other_tab, answer)] == [
            "ask",
            "decline",
            "call",
        ]
        form = {"exchanges": [*answer["earlier"], answer], "now": answer["now"]}
        assert server.post("/save", form)[1]["warning"] is None
        (shown,) = state(server)["rows"]
    (row,) = read("real.jsonl")
    assert (row["before"], row["request"], row["kind"]) == (["Buy two"], "Tea", "call")
    assert taught(row) == [[call("buy", item="?", count=2)], [call("buy", item="tea", count=2)]]
    assert shown["earlier"][0]["calls"] == [call("buy", item="?", count=2)]
    assert droidcall.validate("real.jsonl").ok


@pytest.mark.parametrize(
    ("words", "mended", "as_said", "learned"),
    [
        ("weck mich Freitag um 7", "2031-05-09T07:00:00", "friday 7:00am", "friday 7:00am"),
        ("wake me Friday at 6 am", "2031-05-09T06:00:00", "friday 7:00am", "friday 6:00am"),
        ("wake me Friday", "?", "friday 7:00am", "friday ?"),
        ("weck mich Freitag", "?", "friday ?", "friday ?"),
    ],
)
def test_a_time_is_learned_as_it_was_said(words, mended, as_said, learned):
    with playing() as server:
        save(server, words, call("wake", when=mended), as_said=[call("wake", when=as_said)])
    assert taught(*read("real.jsonl")) == [[call("wake", when=learned)]]


@pytest.mark.parametrize(
    ("mended", "name", "cause"),
    [
        (call("buy", item="tea", count=10), "count", "10 is greater than the maximum of 9"),
        (call("buy", item="tea", count="ten"), "count", "is not of type 'integer'"),
        (call("buy", item=" "), "item", "This is required"),
        (call("buy", item="tea", count="?"), "count", "Only a required value"),
        (call("wake", when="2031-05-09"), "when", "is no time"),
        (call("lamp", state="DIM"), "state", "is not one of"),
        (call("invite", guest={"name": "Ida"}), "guest", "'pin' is a required property"),
    ],
)
def test_a_wrong_value_is_explained_for_its_field_and_not_saved(mended, name, cause):
    with playing() as server:
        status, answer = save(server, "anything", call("brew"), mended)
    ((place, field, message),) = [entry.values() for entry in answer["fields"]]
    assert (status, place, field) == (422, 1, name) and cause in message
    assert not Path("real.jsonl").exists()


@pytest.mark.parametrize(
    ("mended", "cause"),
    [
        (call("buy", item="Dr. Tea"), r"A tagger only copies, .* 'Dr\. Tea'"),
        (call("wake", when=NOW), "The model writes a time as it was said, .* for sure"),
    ],
)
def test_a_row_that_training_would_set_aside_says_so(mended, cause):
    with playing() as server:
        _, answer = save(server, "the usual, please", mended)
    assert re.search(rf"set it aside\. {cause}\.$", answer["warning"])
    assert len(read("real.jsonl")) == 1


def test_a_saved_question_keeps_the_value_that_another_call_has():
    calls = [call("invite", guest={"name": n, "pin": pin}) for n, pin in ("a1", "b?")]
    with playing() as server:
        save(server, "a with 1, and b", *calls)
        assert state(server)["rows"][0]["calls"] == calls


def test_rows_are_changed_removed_and_found_again_after_a_restart():
    with playing() as server:
        first, second, _ = (save(server, words)[1]["id"] for words in "abc")
        assert save(server, "a")[1]["id"] == first
        assert "already saved" in save(server, "a", call("brew"))[1]["error"]
        save(server, "a", call("invite", guest={"name": "a", "pin": "?"}), replaces=first)
        assert "another tab" in save(server, "a", call("brew"), replaces=first)[1]["error"]
        state(server, remove=second)
        before = state(server)["rows"]
    with playing() as server:
        assert state(server)["rows"] == before
    assert [(row["request"], row.get("missing")) for row in read("real.jsonl")] == [
        ("a", ["guest.pin"]),
        ("c", None),
    ]
    assert before[1]["calls"] == [call("invite", guest={"name": "a", "pin": "?"})]


def test_no_row_is_lost_to_other_tabs_an_editor_or_a_full_disk():
    with playing() as server:
        with ThreadPoolExecutor(8) as tabs:
            list(tabs.map(lambda number: save(server, f"words {number}"), range(40)))
        path = Path("real.jsonl")
        path.write_text(path.read_text().replace("words 7", "edited"), "utf-16", newline="\r\n")
        with mock.patch("os.fsync", side_effect=OSError(28, "No space left on device")):
            status, answer = save(server, "too much")
        assert status == 507 and "No space left" in answer["error"]
        save(server, "one more")
    requests = {row["request"] for row in read("real.jsonl")}
    assert len(requests) == 41 and {"edited", "one more"} < requests


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("mine.jsonl", '{"request": "a", "kind": "decline", "calls": []}\n', "Line 1 of"),
        ("notes.txt", "\nmy notes", "Line 2 of"),
        ("sheet.csv", "", "plain JSONL"),
    ],
)
def test_a_file_that_we_did_not_write_is_left_alone(run, name, content, cause):
    Path(name).write_text(content)
    assert cause in run("play", model_folder(), "--out", name, status=2).err
    assert Path(name).read_text() == content


def test_a_second_play_on_one_file_or_port_is_refused(run):
    with playing() as server:
        assert "Another `play`" in run("play", "model", "--out", "real.jsonl", status=2).err
        words = ["play", "model", "--out", "other.jsonl", "--port", server.address[1]]
        assert "another --port" in run(*words, status=2).err


def test_other_sites_and_large_or_broken_requests_are_refused():
    with playing() as server:
        assert server.address[0] == "127.0.0.1"
        for body, headers, status in [
            ({}, {"Origin": server.url}, 200),
            ({}, {"Host": "localhost.example.com"}, 400),
            ({}, {"Origin": "http://example.com"}, 403),
            ({}, {"Origin": "null"}, 403),
            ({}, {"Content-Type": "text/plain"}, 415),
            ({}, {"Content-Length": "262145"}, 413),
            (b"{", {}, 422),
            (b'{"skip": "\xff"}', {}, 422),
            ({"rows": "all"}, {}, 422),
        ]:
            assert server.post("/state", body, **headers)[0] == status
        assert save(server, "a", call("unknown"))[0] == save(server, " ")[0] == 422


def scored(server, count):
    for _ in range(400):
        if (backlog := state(server)["backlog"])["scored"] >= count:
            return backlog
        time.sleep(0.02)
    raise AssertionError(backlog)


def test_the_least_certain_of_those_scored_so_far_is_offered():
    Path("said.txt").write_text("\n".join(["medium", "tiny", "longer one", *map(str, range(9997))]))
    backend = Scripted()
    backend.gate = type(backend.gate)(3)
    with playing(backend, requests="said.txt") as server:
        backlog = scored(server, 3)
        assert (backlog["total"], backlog["scored"], backlog["done"]) == (10_000, 3, 0)
        assert backlog["next"]["request"] == "tiny"
        save(server, "tiny")
        assert state(server, skip="medium")["backlog"]["next"]["request"] == "longer one"
        backend.gate.release(10**4)
    with playing(requests="said.txt") as server:
        assert state(server)["backlog"]["done"] == 1


def test_a_labelled_request_is_scored_only_once_its_row_is_removed():
    Path("said.txt").write_text("tiny\nmedium")
    with playing() as server:
        id = save(server, "tiny")[1]["id"]
    with playing(requests="said.txt") as server:
        scored(server, 1)
        time.sleep(0.1)
        backlog = state(server)["backlog"]
        assert (backlog["scored"], backlog["to_score"]) == (1, 0)
        state(server, remove=id)
        assert scored(server, 2)["next"]["request"] == "tiny"


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        ("a.txt", "Lights, please\r\n\r\n Grüß dich \r\nLights, please", None),
        ("a.csv", "Request\nLights, please\nGrüß dich\n", None),
        ("a.csv", 'Export\n\nid,Utterance\n1,"Lights, please"\n2,\n3,Grüß dich', None),
        ("a.csv", "id;Gesagt;text\n1;Lights, please;x\n2;Grüß dich;y", "gesagt"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_requests_come_from_lines_or_a_column(name, text, column, encoding):
    Path(name).write_bytes(text.encode(encoding))
    assert read_requests(Path(name), column) == ["Lights, please", "Grüß dich"]


def test_a_workbook_is_read_and_an_unknown_column_is_named():
    book = Workbook()
    for line in [("when", "query"), (1, "Lights"), (2, 42)]:
        book.active.append(line)
    book.save("a.xlsx")
    assert read_requests(Path("a.xlsx"), None) == ["Lights", "42"]
    with pytest.raises(DroidCallError, match="nothing under a header 'said'"):
        read_requests(Path("a.xlsx"), "said")


@pytest.mark.slow
def test_a_real_tagger_learns_from_drawn_and_saved_rows_by_the_command_shown(run):
    droidcall.generate("mobile-actions", "drawn.jsonl", patterns="mobile-actions", rows=60)
    droidcall.train("drawn.jsonl", "app", ENCODER, "tagger", max_steps=2)
    words = [sys.executable, "-m", "droidcall.cli.main", "play", "tagger", "--out", "real.jsonl"]
    with subprocess.Popen([*words, "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "Open " in line).split()[-1]
            page = urllib.request.urlopen(url).read().decode()
            server = SimpleNamespace(post=poster(url))
            assert server.post("/say", {"request": "Torch", "dialogue": "a"})[1]["confidence"] > 0
            save(server, "Torch", call("turn_on_flashlight"))
        finally:
            process.kill()
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    drawn = {row["messages"][0]["content"] for row in read("drawn.jsonl")}
    assert len(data["suggestions"]) == 4 and set(data["suggestions"]) < drawn
    done = run(*shlex.split(data["command"])[1:], "--max-steps", 2)
    assert "real.jsonl counts 6 times" in done.err and "tagger-2" in done.out
    assert droidcall.evaluate("real.jsonl", model="tagger", semantic="off")["rows"] == 1
