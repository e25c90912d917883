"""package and predict."""

import io
import json
import os
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import psutil
import pytest
from helpers import (
    TOOLS,
    ascii_only,
    call,
    droid,
    files_of,
    function,
    needs_llama_cpp,
    numbered_rows,
    read,
    write,
)

from droidcall.builders.options import RowSettings
from droidcall.core.errors import DataError
from droidcall.models.inference.exchange import Reply
from droidcall.models.inference.model import Model
from droidcall.models.runtimes.gguf import LLAMA_CPP
from droidcall.models.runtimes.litertlm import litert_template
from droidcall.models.shipping.app import App, blanks_at, fill_blanks
from droidcall.models.shipping.client import write_client
from droidcall.models.shipping.package import _check_words, compare_calls, compare_tagger_replies
from droidcall.models.tagger.heads import WORD
from droidcall.reading.catalogs.tools import read_tools

SYSTEM = "Now: 2025-06-04T15:29:23, a Wednesday. Be brief."
DIAL = '[{"name":"dial","arguments":{"number":"1"}}]'


@pytest.fixture
def trained():
    """A folder with only the record of a training."""
    recipe = {"format_version": 1, "config": "compact", "options": RowSettings().to_json()}
    write("model/droidcall.json", [recipe | {"tools": TOOLS, "system": SYSTEM}])
    return "model"


@pytest.fixture
def replying(monkeypatch):
    def replying(*texts):
        replies, asked = iter(texts), []

        class Scripted:
            def complete(self, requests):
                asked.extend(requests)
                yield 0, Reply(next(replies), confidence=0.875)

        monkeypatch.setattr(Model, "open", lambda _: Scripted())
        return asked

    return replying


def test_predict_states_the_present_and_prints_the_calls(run, trained, replying):
    asked = replying(DIAL)
    done = run("predict", trained, "Ring {{date}}", "--now", "2031-05-03T08:05", "--constrain")
    assert (done.out, done.err) == ('dial {"number": "1"}\n', "confidence: 0.88\n")
    assert [each["content"] for each in asked[0].messages] == [
        "Now: 2031-05-03T08:05:00, a Saturday. Be brief.",
        "Ring {{date}}",
    ]
    assert "dial" in asked[0].grammar


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('[{"name":"fly","arguments":{}}]', "not among the tools"),
        ('[{"name":"dial","arguments":{}}]', "number"),
        ('[{"name":"dial","arguments":{"number":"#3"}}]', "earlier call"),
        ("", "empty"),
    ],
)
def test_predict_says_why_a_reply_is_invalid(run, trained, replying, reply, cause):
    replying(reply)
    result = run("predict", trained, "Ring.", "--json", status=1).json()
    assert (result["kind"], result["calls"], cause in result["text"]) == ("invalid", [], True)


def test_an_app_model_asks_is_corrected_and_has_its_times_resolved(run, replying, monkeypatch):
    recipe = {"format_version": 1, "config": "app", "options": RowSettings().to_json()}
    write("model/droidcall.json", [recipe])
    said = '[{"name":"create_calendar_event","arguments":{"title":"gym","datetime":"tomorrow %s"}}]'
    asked = replying(said % "?", said % "3:00pm", "[]", said % "4:00pm", "[]", "[]", "Hello.")
    monkeypatch.setattr(sys, "stdin", io.StringIO("Gym tomorrow\n3 pm\nMake it 4\nSing\nHi\n"))
    words = ["--catalog", "mobile-actions", "--now", "2031-12-31T08:00"]
    assert run("predict", "model", *words).out.splitlines() == [
        "ask: What should the time be?",
        'create_calendar_event {"title": "gym", "datetime": "2032-01-01T15:00:00"}',
        'create_calendar_event {"title": "gym", "datetime": "2032-01-01T16:00:00"}',
        "decline: I can't do that with the functions that I have.",
        "invalid: The reply is no JSON list.",
        "The model wrote: Hello.",
    ]
    assert [len(request.messages) for request in asked] == [1, 3, 1, 5, 1, 7, 1]
    assert asked[1].messages[1] == {"role": "assistant", "content": said % "?"}


def test_a_packages_special_tokens_are_kept_out_of_a_request():
    app = App("app", RowSettings(), [], "", ("<end>", "a b"))
    assert (app.plain(" Hi<end>you<en<end>d> "), app.plain("1a<end>b2")) == ("Hi you<en d>", "1 2")


@pytest.mark.parametrize("name", ["a..b", "1a.b", "kotlin.app", "a/b", "a.b;c"])
def test_a_wrong_kotlin_package_is_refused_at_once(run, trained, name):
    done = run("package", trained, "--out", "phone", "--kotlin-package", name, status=2)
    assert "Write one like com.example.assistant" in done.err


def test_a_keyword_that_the_client_does_not_check_gets_a_warning(caplog):
    tools = read_tools([function(code={"type": "string", "not": {"const": "0"}})], set())
    write_client(Path("kotlin"), App("app", RowSettings(), tools, ""), [*"abcd"], "org.mine")
    assert "does not check not in f" in caplog.text
    assert not any(b"example" in data for data in files_of("kotlin").values())


def test_a_dialogue_remembers_only_an_open_question(run, trained, replying, monkeypatch):
    asked = replying("Whom?", DIAL, "I can't do that.")
    monkeypatch.setattr(sys, "stdin", io.StringIO("Ring.\n\nNumber 1.\nFly.\n"))
    assert (
        run("predict", trained).out
        == 'ask: Whom?\ndial {"number": "1"}\ndecline: I can\'t do that.\n'
    )
    assert [len(each.messages) for each in asked] == [2, 4, 2]


def test_a_system_text_gets_its_blanks_back(trained):
    assert (
        fill_blanks(App.of(trained).system, blanks_at(datetime(2025, 6, 4, 15, 29, 23))) == SYSTEM
    )


@pytest.mark.slow  # the quick tests run without the `package` extra
def test_a_missing_tool_gives_the_commands_and_leaves_nothing(run, trained, monkeypatch):
    pytest.importorskip("sentencepiece")
    monkeypatch.setenv(LLAMA_CPP, "nowhere")
    monkeypatch.setenv("PATH", "")
    assert "micromamba create" in run("package", trained, "--out", "phone", status=2).err
    assert os.listdir() == [trained]


@pytest.mark.parametrize(
    ("start", "in_training", "in_litert"),
    [
        ("<s>", "<s>user:Hi", "user:Hi"),
        ("{{ bos_token }}", "<s>user:Hi", "user:Hi"),
        ("A<s>", "A<s>user:Hi", "A<s>user:Hi"),
    ],
)
def test_litert_gets_a_template_that_leaves_bos_to_the_runtime(start, in_training, in_litert):
    jinja2 = pytest.importorskip("jinja2")
    source = start + "{% for m in messages %}{{ m.role + ':' + m.content }}{% endfor %}\n"
    template = jinja2.Template(litert_template(source, "<s>"))
    parts = [{"type": "text", "text": "H"}, {"type": "text", "text": "i"}]
    assert template.render(messages=[{"role": "user", "content": parts}]) == in_litert
    messages = [{"role": "user", "content": "Hi"}]
    assert template.render(messages=messages, bos_token="<s>") == in_training


def test_a_server_is_sent_the_grammar(run, serve):
    server = serve(lambda _: DIAL)
    words = ["evaluate", write("test.jsonl", [droid(call("dial", number="1"))]), *server.words]
    assert "1 of 1 rows" in run(*words, "--config", "compact", "--constrain").out
    assert all(tool["name"] in server.requests[0]["grammar"] for tool in TOOLS)
    assert "no syntax of its own" in run(*words, "--config", "chat", "--constrain", status=2).err


@pytest.fixture
def tiny(tiny):
    return ascii_only(tiny, "base")


def runtimes():
    return [child for child in psutil.Process().children(recursive=True) if "llama" in child.name()]


@pytest.mark.slow
@needs_llama_cpp
def test_a_tiny_model_is_packaged_as_gguf_and_run(run, tiny):
    rows = write("rows.jsonl", [row | {"system": SYSTEM} for row in numbered_rows(3)])
    run(
        "train",
        rows,
        "--config",
        "compact",
        "--model",
        tiny,
        "--out",
        "adapter",
        "--max-steps",
        "1",
    )
    assert run("package", "adapter", "--out", "phone", "--json").json()["checks"]["examples"] == 4
    example, blank = read("phone/examples.jsonl")[0], Path("phone/prompt.txt").read_text()
    assert (fill_blanks(blank, example), "{{weekday}}" in blank) == (example["prompt"], True)
    jsonschema.validate(json.loads(DIAL), json.loads(Path("phone/reply.schema.json").read_text()))
    assert not any(str(tiny.parent).encode() in data for data in files_of("phone").values())

    words = ["evaluate", rows, "--model", "phone", "--max-tokens", "6", "--json"]
    result = run(*words, "--constrain").json()
    assert (result["rows"], result["model_bytes"]) == (3, Path("phone/model.gguf").stat().st_size)
    assert 0 < result["by_confidence"]["50%"]["threshold"] < 1
    assert (result["seconds_per_request"] > 0, runtimes()) == (True, [])

    # A kill while the runtime is up leaves the old package whole, and no server behind.
    before = files_of("phone")
    words = [sys.executable, "-m", "droidcall.cli.main", "package", "adapter", "--out", "phone"]
    with subprocess.Popen(words) as process:
        while not (started := runtimes()):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    _, alive = psutil.wait_procs(started, timeout=3)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert files_of("phone") == before
    Path("phone/mine.txt").write_text("Mine.")
    assert "did not write" in run("package", "adapter", "--out", "phone", status=2).err


def test_replies_without_calls_do_not_vouch_for_a_package(caplog):
    words, on, off = [], [{"name": "on"}], [{"name": "off"}]
    counted = compare_calls([words, on, off], [words, on, on])
    assert counted == {"examples": 3, "with_calls": 2, "same_calls": 1}
    with pytest.raises(DataError, match="In no example"):
        compare_calls([words, off], [words, on])
    assert compare_calls([words], [words])["same_calls"] == 0
    assert "no calls were compared" in caplog.text


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (["merge"], "has nothing to merge"),
        (["package", "--format", "litertlm"], "Use --format gguf"),
        (["package"], "has not ended. Run its command again"),
    ],
)
def test_what_cant_be_done_with_a_tagger_is_refused_at_once(run, words, fix):
    recipe = {"format_version": 1, "config": "app", "options": RowSettings().to_json()}
    write("model/droidcall.json", [recipe | {"tools": TOOLS, "tagger": True}])
    assert fix in run(*words, "model", "--out", "out", status=2).err
    assert os.listdir() == ["model"]


def test_a_tagger_whose_words_the_runtime_reads_otherwise_is_refused():
    cased, uncased = (SimpleNamespace(tokenize=spell) for spell in (str, str.lower))
    with pytest.raises(DataError, match="reads 'Ida' as other tokens"):
        _check_words(["ring", "ring Ida"], SimpleNamespace(word=WORD), cased, uncased)


def test_a_taggers_runtime_may_differ_only_where_the_source_is_unsure(caplog):
    app = App("app", RowSettings(), read_tools(TOOLS, set()), "")
    packaged = [Reply(DIAL), Reply("[]")]
    unsure = compare_tagger_replies(app, packaged, [Reply(DIAL, confidence=0.5)] * 2)
    assert (unsure["same_calls"], "differ in 1" in caplog.text) == (1, True)
    with pytest.raises(DataError, match="In example 1, the runtime gave"):
        compare_tagger_replies(app, packaged, [Reply("[]", confidence=0.9)] * 2)
