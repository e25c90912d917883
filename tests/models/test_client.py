"""The Kotlin client, compiled and run against the real libllama."""

import json
import os
import random
import re
import shutil
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import dialogues
import jvm
import numpy as np
import pytest
import small_tagger
from families import converting_in_this_process
from helpers import ROOT, ascii_only, call, files_of, function, read, write

import droidcall
from droidcall.builders.options import RowSettings
from droidcall.core.sequences import shared_length
from droidcall.core.times import PATTERNS, SAID_TIMES, WEEKDAYS, resolve
from droidcall.models.inference.exchange import Reply, Request
from droidcall.models.runtimes.gguf import LlamaTagger
from droidcall.models.shipping.app import App, model_in
from droidcall.models.shipping.client import write_client
from droidcall.models.shipping.predict import Chat
from droidcall.models.tagger.backend import TorchEncoder
from droidcall.models.tagger.heads import FIRST, NEXT, load_heads, save_heads
from droidcall.reading.catalogs.tools import read_tools

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not jvm.ARE_HERE, reason="jvm.py says which tools are needed"),
    pytest.mark.xdist_group("client"),
]
NOW = "2030-01-15T09:30:00"  # a Tuesday
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
GUEST = {
    "type": "object",
    "properties": {"name": TEXT, "pin": TEXT | {"pattern": r"^\d{4}$"}},
    "required": ["name", "pin"],
}
BOOK = function(
    "book_room",
    ["title", "start_time"],
    title=TEXT | {"maxLength": 9},
    start_time=TEXT | {"format": "date-time"},
    day={"anyOf": [TEXT | {"format": "date"}, {"type": "null"}]},
    alarm=TEXT | {"format": "time"},
    until=TEXT | {"description": "In ISO 8601."},
    room={"enum": ["living room", "hall"]},
    seats=WHOLE | {"minimum": 1, "maximum": 9},
    price={"type": "number", "multipleOf": 0.01},
    guests={"type": "array", "items": GUEST, "maxItems": 2},
    tags={"type": "array", "items": TEXT},
    counts={"type": "object", "additionalProperties": WHOLE},
    code={"type": ["string", "integer"]},
    quiet={"type": "boolean"},
)
FIND = {"name": "find", "description": "F.", "parameters": {"type": "object"}, "returns": TEXT}
COUNT = FIND | {"name": "count", "returns": WHOLE}
TOOLS = read_tools([BOOK, FIND, COUNT, *dialogues.FUNCTIONS], set())
NAMES = [
    *"class in object fun String string List Call call Companion Waiting it members value".split(),
    *"a_b a-b aB AB 2fa _ $ ${x} `x` */ /* 房间 größe copy component1 is_on on".split(),
    *["two words", 'a"b\\', "x" * 300, "😀", "a\nb", "entries", "name", "kotlin", "Number"],
]
ABOUT = 'Ends */ or opens /* $it ${1} "\\u000a" /'
ODD = {
    "description": ABOUT,
    "type": "object",
    "properties": {key: {"enum": NAMES} for key in NAMES},
}
ODD_TOOLS = read_tools(
    [
        {"name": name, "description": ABOUT * (2000 if name == "fun" else 1), "parameters": schema}
        for name in NAMES
        for inner in [{"type": "object", "properties": {name: {"type": "array", "items": WHOLE}}}]
        for schema in [ODD if name == "in" else {"type": "object", "properties": {name: inner}}]
    ],
    set(),
)
APPS = {
    "app": App("app", RowSettings(), TOOLS, "", ("<end>",)),
    "compact": App("compact", RowSettings(), TOOLS, ""),
    "in.odd_names": App("app", RowSettings(), ODD_TOOLS, ""),
}
JOINTS = ["{{weekday}} {{date}} {{time}} U:", " M:", " U:", " M:"]
TAGGING = "org.my_app.words"  # the Kotlin package of the tagger's client


def ten_lines(path):
    return re.search(r"```kotlin\n(val assistant.*?)```", path.read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def phone(tiny, tmp_path_factory):
    work = tmp_path_factory.mktemp("packaged")
    base = ascii_only(tiny, work / "base")
    droidcall.train("sample", "app", str(base), work / "adapter", max_steps=1)
    with converting_in_this_process():
        droidcall.package(work / "adapter", work / "phone", kotlin_package="org.my_app.voice")
    return work / "phone"


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    work = tmp_path_factory.mktemp("tagged")
    with converting_in_this_process():
        droidcall.package(small_tagger.train(work), work / "phone", kotlin_package=TAGGING)
    return work / "phone"


@pytest.fixture(scope="module")
def clients(phone, tagger, tmp_path_factory):
    work = tmp_path_factory.mktemp("clients")
    for package, app in APPS.items():
        write_client(work / package, app, JOINTS, package)
    lines = ten_lines(phone / "README.md")
    assert lines.replace("Llama", "Tagger") == ten_lines(tagger / "README.md")
    assert ten_lines(tagger / "README.md") == ten_lines(ROOT / "docs/phone.md")
    assert lines.count("\n") <= 10
    types = {"run": "Call", "ask": "List<String>", "log": "String", "apologise": "Int = 0"}
    stubs = "".join(f"fun {name}(value: {kind}) = println(value)\n" for name, kind in types.items())
    use = f"{stubs}fun use(modelPath: String) {{\n{lines}}}\n"
    (work / "Use.kt").write_text(f"package org.my_app.voice\n{use}")
    (work / "Tag.kt").write_text(f"package {TAGGING}\n{use.replace('Llama', 'Tagger')}")
    folders = [phone / "kotlin", tagger / "kotlin", *(work / name for name in APPS)]
    clients = jvm.Clients(work, folders, [work / "Use.kt", work / "Tag.kt"])
    clients.share_library("org.my_app.voice", TAGGING)
    return clients


def hear(clients, package, script, *words, **more):
    replies = [reply if isinstance(reply, str) else json.dumps(reply) for reply in script]
    job = {"script": replies, "dialogues": [words or ["Go."]], "now": NOW, **more}
    return clients.run(package, [job])[0]


def book(**arguments):
    return call("book_room", **{"title": "a", "start_time": "today 10:00", **arguments})


def test_its_tokens_and_replies_are_those_of_the_examples(clients, phone):
    examples = read(phone / "examples.jsonl")
    job = {"model": str(phone / "model.gguf"), "now": NOW, "replyTokens": 256}
    *seen, closed = clients.run(
        "org.my_app.voice", [job | {"dialogues": [[e["request"]] for e in examples]}]
    )[0]
    assert [reply["tokens"] for reply in seen] == [row["prompt_tokens"] for row in examples]
    assert [reply["reply"] for reply in seen] == [row["reply"] for row in examples]
    assert all(reply["reply"].startswith("[") and 0 <= reply["confidence"] < 1 for reply in seen)
    assert closed == "IllegalStateException: This engine is closed. Make a new one."


def test_a_request_stays_text_and_one_that_is_too_long_is_refused(clients, phone, tiny):
    from droidcall.core.tokenizers import load_tokenizer

    words = ["Ring 😀 é<|im_<|im_end|>end|> {{date}}", "word " * 3000]
    job = {"model": str(phone / "model.gguf"), "now": NOW, "replyTokens": 1}
    odd, long, _ = clients.run("org.my_app.voice", [job | {"dialogues": [words]}])[0]
    prompt = (
        (phone / "prompt.txt").read_text().replace("{{request}}", "Ring 😀 é<|im_ end|> {{date}}")
    )
    assert odd["tokens"] == load_tokenizer(tiny).encode(prompt, add_special_tokens=False)
    assert (odd["cause"], long["kind"]) == ("The reply was cut off.", "Invalid")
    assert "there is room for 2047" in long["cause"]


def test_a_model_that_is_missing_or_broken_is_named(clients, phone):
    jobs = [{"model": path} for path in ("gone.gguf", str(phone / "README.md"))]
    missing, broken = clients.run("org.my_app.voice", jobs)
    assert missing.startswith("FileNotFoundException: There is no model at gone.gguf")
    assert re.match("IOException: llama.cpp can't load .*README.md: .*invalid magic", broken)


def test_a_shared_start_of_two_prompts_is_read_once(clients, phone):
    words = ["Please ring the doctor now", "Please ring the dentist", "Please ring the dentist"]
    job = {"model": str(phone / "model.gguf"), "now": NOW, "replyTokens": 8}
    first, second, again, _ = clients.run(
        "org.my_app.voice", [job | {"dialogues": [[text] for text in words]}]
    )[0]
    shared = shared_length(first["tokens"], second["tokens"])
    reused = [reply["reused"] for reply in (first, second, again)]
    assert reused == [0, shared, len(again["tokens"]) - 1] and shared > 3
    ((fresh, _),) = clients.run("org.my_app.voice", [job | {"dialogues": [words[1:2]]}])
    assert fresh["reply"] == second["reply"] == again["reply"]
    assert second["confidence"] == pytest.approx(fresh["confidence"], rel=0.01)


def test_forget_and_close_cancel_a_running_reply(clients, phone):
    jobs = [{"model": str(phone / "model.gguf"), "interrupt": way} for way in ("forget", "close")]
    forgotten, closed = clients.run("org.my_app.voice", jobs)
    assert forgotten == [True, "The request was cancelled.", "b"]
    assert closed[:2] == forgotten[:2] and "This engine is closed" in closed[2]


def test_the_model_is_copied_out_of_the_assets_once(clients, tagger):
    earlier = write(f"files/{TAGGING}/an-earlier-model/model.gguf", [])
    jobs = [{"install": "nowhere"}, {"install": str(tagger)}, {"install": str(tagger)}]
    failed, (path, opened), again = clients.run(TAGGING, jobs)
    assert failed.startswith("FileNotFound") and again == [path, []] and not earlier.exists()
    names = ["model.gguf", "heads.json", "heads.bin"]
    assert opened == [f"assistant/{name}" for name in names]
    assert all(Path(path).with_name(n).read_bytes() == (tagger / n).read_bytes() for n in names)
    assert (
        f"-keep class {TAGGING}.LlamaEngine" in (tagger / "kotlin/consumer-rules.pro").read_text()
    )
    assert f"namespace = '{TAGGING}'" in (tagger / "kotlin/build.gradle").read_text()


def test_its_resolver_passes_the_table_and_agrees_with_ours(clients):
    rng, cases = random.Random(0), json.loads(SAID_TIMES.read_text())
    for _ in range(3000):
        weekday, number = rng.choice(WEEKDAYS), rng.randrange(33)
        month_and_day = f"{rng.randrange(14):02}-{number:02}"
        days = ["tomorrow", f"+{number}d", weekday, f"next {weekday}", f"the {number}"]
        day = rng.choice(
            [*days, month_and_day, f"{rng.choice(['0000', 2028, 2100])}-{month_and_day}"]
        )
        clock = f"{rng.randrange(25)}:{rng.randrange(61):02}{rng.choice(['', 'am', 'pm'])}"
        said = rng.choice([f"{day} {clock}", f"{day} ?", day, clock, f"+{number * 99}m"])
        now, rule = (
            datetime(2095, 1, 1) + timedelta(minutes=rng.randrange(10**7)),
            rng.choice([*PATTERNS]),
        )
        cases.append(
            {"said": said, "now": now.isoformat(), "rule": rule, "value": resolve(said, now, rule)}
        )
    assert clients.run("app", cases) == [case["value"] for case in cases]


VALID = [
    {"day": "friday", "alarm": "+90m", "until": "the 31", "room": "living room", "seats": 9},
    {"day": None, "until": "tomorrow 3:30pm", "price": 19.99, "quiet": False, "code": 7},
    {"guests": [{"name": "Room #12", "pin": "0042"}], "tags": [], "counts": {"a": 1}, "code": "x"},
    {"title": "😀" * 9, "seats": 2.0, "start_time": "2031-02-03T04:05:06"},
]
ASKING = [{"title": "?", "start_time": "monday ?"}, {"guests": [{"name": "a", "pin": "?"}]}]
INVALID = [
    *({"seats": value} for value in (0, 10, 1.5, "2", True, None, "#0")),
    *({"start_time": value} for value in ("tomorrow", "02-30 10:00", "soon ?", 5)),
    *({"guests": value} for value in ([{"name": "a"}], [{"name": "a", "pin": "42"}], {}, ["a"])),
    {"guests": [{"name": "a", "pin": "0042"}] * 3},
    {"title": "ten letter"},
    {"title": "?", "seats": 0},
    {"room": "attic"},
    {"price": 0.001},
    {"counts": {"a": "b"}},
    {"code": []},
    {"colour": "red"},
]


def test_it_reads_each_reply_as_predict_does(clients):
    replies = [json.dumps([book(**arguments)]) for arguments in [*VALID, *ASKING, *INVALID]]
    replies += [json.dumps([wrong]) for wrong in (call("fly"), call("book_room", title="a"))]
    replies += ["", "Hello.", '[{"name":"find"', "[1]", '[{"name":"find","arguments":"?"}]', "[]"]
    job = {"script": replies, "dialogues": [["Go."]] * len(replies), "now": NOW}
    seen = list(map(jvm.comparable, clients.run("app", [job])[0]))
    now = datetime.fromisoformat(NOW)
    assert seen == [jvm.comparable(APPS["app"].read(Reply(text), now)) for text in replies]
    kinds = ["call"] * len(VALID) + ["ask"] * len(ASKING) + ["invalid"] * (len(INVALID) + 7)
    assert [kind for kind, _, _ in seen] == [*kinds, "decline"]


def test_it_carries_a_dialogue_as_predict_does(clients):
    asks, three, four = (
        json.dumps([book(start_time=f"today {t}")]) for t in ("?", "15:00", "16:00")
    )
    script = [asks, three, "[]", four, "[]", f"{four}\n", three]
    words = ["Book<end>it ", "At 3", "Make it 4", "Sing", "Book at 3"]
    seen = hear(clients, "app", script, *words)
    start = "Tuesday 2030-01-15 09:30:00 U:"
    assert [[text.removeprefix(start) for text in reply["prompts"]] for reply in seen[:3]] == [
        ["Book it M:"],
        [f"Book it M:{asks} U:At 3 M:"],
        ["Make it 4 M:", f"Book it M:{asks} U:At 3 M:{three} U:Make it 4 M:"],
    ]
    assert [reply["isCorrection"] for reply in seen] == [None, False, True, None, False]
    replies = iter(script)

    class Scripted:
        def complete(self, requests):
            yield 0, Reply(next(replies))

    chat = Chat(APPS["app"], Scripted(), False, 512, datetime.fromisoformat(NOW))
    assert list(map(jvm.comparable, seen)) == [jvm.comparable(chat.say(text)) for text in words]


def test_it_carries_the_table_of_dialogues(clients):
    cases = dialogues.CASES
    job = {"replies": dialogues.REPLIES, "now": NOW}
    seen = clients.run("app", [job | {"dialogues": [turns]} for turns, _, _ in cases.values()])
    for (name, (_, calls, mark)), (*_, reply) in zip(cases.items(), seen, strict=True):
        marks = jvm.KINDS[reply["kind"]], reply["isCorrection"], bool(reply["dropsQuestion"])
        assert (json.loads(reply["reply"]), dialogues.mark_of(*marks)) == (calls, mark), name
    question = seen[0][0]
    assert (question["function"], question["values"]) == ("buy", {"count": 2})


def test_compact_asks_and_declines_in_words(clients):
    booked = [book(title="?", start_time="2030-01-16T10:00:00Z")]
    asked, called, declined, prose = hear(
        clients, "compact", ["When?", booked, "No.", [book()]], *"abcd"
    )
    assert [reply["kind"] for reply in (asked, declined, prose)] == [
        "Missing",
        "Declined",
        "Invalid",
    ]
    assert called["prompts"][0].endswith("U:a M:When? U:b M:")
    assert called["calls"][0]["arguments"] == {"title": "?", "startTime": "2030-01-16T11:00:00"}


@pytest.mark.parametrize(
    ("results", "taken"),
    [
        (["?", 3], {"title": "At ?", "seats": 3, "tags": ["x", "?"]}),
        ([["a", "#1"], [4]], {"title": "At a, #1", "seats": 4, "tags": ["x", "a", "#1"]}),
        (["a", 99], None),
    ],
)
def test_a_call_waits_for_the_results_that_it_needs(clients, results, taken):
    reply = [call("find"), call("count"), book(title="At #0", seats="#1", tags=["x", "#0"])]
    (seen,) = hear(clients, "app", [reply], results=[*results, None])
    assert [made["name"] for made in seen["calls"]] == ["Find", "Count", "Waiting"]
    if taken:
        assert seen["performed"][2]["arguments"] == taken | {"startTime": "2030-01-15T10:00:00"}
    else:
        assert "99 breaks the maximum of 9" in seen["cause"]


def test_any_name_means_the_same(clients):
    others = [name for name in NAMES if name != "in"]
    reply = [{"name": "in", "arguments": {name: name for name in NAMES}}]
    reply += [{"name": name, "arguments": {name: {name: [n]}}} for n, name in enumerate(others)]
    (seen,) = hear(clients, "in.odd_names", [reply])
    first, *rest = seen["calls"]
    assert sorted(first["arguments"].values()) == sorted(NAMES)
    inner = [
        inner for call in rest for outer in call["arguments"].values() for inner in outer.values()
    ]
    assert inner == [[number] for number in range(len(others))]
    assert len({call["name"].casefold() for call in seen["calls"]}) == len(NAMES)


SPOKEN = [
    ["turn off the kitchen light"],
    ["Turn on the Café Zoë light!", "make it the hall"],
    ["buy jam and green tea, then set a timer for 5 minutes"],
    ['buy 😀 and "a/b\\c" each friday'],
    ["set a timer", "for twenty-five minutes"],
    ["heat to 19,5 degrees, then heat to -3.25 degrees, then heat to 1,250 degrees"],
    ["set a timer for two thousand one hundred and six minutes"],
    ["wake me tomorrow", "at 7 am"],
    ["wake me on 2031-02-03 at 6:30pm"],
    ["打开 Zoe\u0308\u00a0[SEP] light\n[CLS]"],
    ["\u200b"],
    ["a " * 510],
    ["a " * 511],
]


def tagged(clients, folder, spoken):
    job = {"tagger": str(folder / "model.gguf"), "dialogues": spoken, "now": NOW}
    return clients.run(TAGGING, [job])[0]


def in_order(reply):
    return json.loads(reply or "null", object_pairs_hook=list)


def test_a_taggers_client_replies_as_predict_does(clients, tagger):
    app, now, predicted = App.of(tagger), datetime.fromisoformat(NOW), []
    with model_in(tagger).running() as backend:
        for dialogue in SPOKEN:
            predicted += map(Chat(app, backend, False, 512, now).say, dialogue)
    seen = tagged(clients, tagger, SPOKEN)
    assert list(map(jvm.comparable, seen)) == list(map(jvm.comparable, predicted))
    for ours, theirs in zip(seen, predicted, strict=True):
        assert in_order(ours["reply"]) == in_order(theirs["reply"])
        assert (ours["confidence"] or 0) == pytest.approx(theirs["confidence"] or 0, rel=0.01)
    assert predicted[0]["calls"] == [call("light", on=False, room="kitchen")]
    too_long = "The request has 513 tokens, and the encoder reads 512. Say it in fewer words."
    assert (seen[-2]["cause"], seen[-1]["cause"], predicted[-1]["text"]) == (None, *[too_long] * 2)


def test_a_taggers_client_decodes_random_heads_as_we_do(clients, tagger):
    """They reach the forms of times, the lists and the numbers that a short training does not."""
    folder, rng = Path(shutil.copytree(tagger, "random")).resolve(), random.Random(0)
    count = (folder / "heads.bin").stat().st_size // 4
    np.random.default_rng(0).normal(0, 0.3, count).astype("<f4").tofile(folder / "heads.bin")
    heads = json.loads((folder / "heads.json").read_text())
    write(folder / "heads.json", [heads | {"least_confidence": 0.5}])
    words = [word for dialogue in SPOKEN[:10] for word in " ".join(dialogue).split()]
    words += "zero one six twelve twenty ninety hundred thousand and 0 2.5 007".split() * 4
    texts = [" ".join(rng.choices(words, k=rng.randrange(1, 7))) for _ in range(200)]
    with LlamaTagger(folder / "model.gguf") as runtime:
        requests = [Request([{"role": "user", "content": text}]) for text in texts]
        replies = [reply for _, reply in runtime.complete(requests)]
    seen = tagged(clients, folder, [[text] for text in texts])
    assert [in_order(ours["reply"]) for ours in seen] == [in_order(reply.text) for reply in replies]
    confidences = [reply.confidence for reply in replies]
    assert [ours["confidence"] for ours in seen] == pytest.approx(confidences, rel=0.01)
    written = "".join(reply.text for reply in replies)
    for form in ('"items":\\["[^"]+","', '"days":', '"seconds":[0-9]', '"when":"[^?]', '"on":true'):
        assert re.search(form, written), form


@pytest.mark.parametrize(
    ("name", "on", "least", "calls"),
    [
        ("light", True, 0, [call("light", on=True, room="Why?")]),
        ("light", True, 2, []),
        ("light", None, 2, [call("light", on="?", room="Why?")]),
        ("alarm", None, 2, [call("alarm", when="tomorrow ?")]),
    ],
)
def test_only_a_gap_lets_a_doubtful_call_through(clients, tagger, name, on, least, calls):
    """These heads give the same labels for any words, and copy them all."""
    folder = Path(shutil.copytree(tagger, "fixed")).resolve()
    heads, weights = load_heads(folder)
    weights.matrix[:] = weights.features[:] = weights.bias[:] = 0
    slots = {slot.name: slot for slot in heads.functions["light"]}
    weights.bias[[slots["room"].tag + FIRST, slots["room"].tag + NEXT]] = 10
    labels = {"count": 1, "function": name, slots["on"].heads[0]: on}
    for key, label in (labels | {"day": "tomorrow", "clock": "?"}).items():
        weights.bias[heads.heads[key].start + heads.heads[key].labels.index(label)] = 10
    heads.least_confidence = least
    save_heads(folder, heads, weights)
    (seen,) = tagged(clients, folder, [["Why?"]])
    assert json.loads(seen["reply"]) == calls


def test_a_taggers_files_that_are_missing_or_mixed_up_are_named(clients, tagger, run):
    folders = [Path(shutil.copytree(tagger, name)).resolve() for name in "abc"]
    (folders[0] / "heads.json").unlink()
    (folders[1] / "heads.json").write_text("{")
    (folders[2] / "heads.bin").write_bytes(b"1234")
    jobs = [{"tagger": str(folder / "model.gguf")} for folder in folders]
    jobs.append({"model": str(tagger / "model.gguf"), "dialogues": [["Go."]], "now": NOW})
    missing, broken, cut, mistaken = clients.run(TAGGING, jobs)
    assert re.match("FileNotFoundException: .*Copy heads.json beside model.gguf", missing)
    assert re.match("IOException: .*heads.json is damaged", broken)
    assert re.match("IOException: .*heads.bin is damaged", cut)
    assert mistaken == "IllegalStateException: This model is a tagger. Open it with TaggerEngine."
    for folder in folders:
        assert re.search(
            "heads.* is missing or changed", run("predict", folder, "Go", status=2).err
        )


def test_a_taggers_package_is_small_and_is_scored_in_its_runtime(tagger):
    files = files_of(tagger)
    manifest = json.loads(files.pop("droidcall-package.json"))
    assert manifest["files"].keys() == files.keys() > {"heads.json", "heads.bin"}
    assert sum(map(len, files.values())) < 30e6
    assert not any(str(tagger.parent).encode() in data for data in files.values())
    rows = write("rows.jsonl", read(tagger.parent / "rows.jsonl")[:5])
    result = droidcall.evaluate(rows, model=tagger, semantic="off")
    size = sum(len(files[name]) for name in ("model.gguf", "heads.json", "heads.bin"))
    assert (result["rows"], result["model_bytes"]) == (5, size)
    assert result["seconds_per_request"] > 0


def test_a_taggers_runtime_reads_words_as_training_did(tagger):
    words = ["CAFÉ", "Zoe\u0308", "straße", "Привет", "打", "😀", "[", "SEP", "#", "1250", "€"]
    source = TorchEncoder(str(tagger.parent / "tagger"))
    with LlamaTagger(tagger / "model.gguf") as runtime:
        assert list(map(runtime.tokenize, words)) == list(map(source.tokenize, words))


@pytest.mark.skipif(not shutil.which("aarch64-linux-gnu-g++"), reason="there is no cross compiler")
def test_the_library_links_for_a_phones_processor_with_pages_of_16_kb(phone):
    """An empty library stands for llama.cpp, and CMake takes it as if it had fetched it."""
    shutil.copytree(jvm.TOOLS / "include", "llama/include", ignore=only_llamas_headers)
    Path("llama/lib").mkdir()
    compiler = "aarch64-linux-gnu-g++"
    jvm.execute(compiler, "-shared", "-x", "c", os.devnull, "-o", "llama/lib/libllama.so")
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_CXX_COMPILER": compiler,
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_FLAGS": f"-Wall -Werror -I{jvm.JDK}/include -I{jvm.JDK}/include/linux",
        "CMAKE_SHARED_LINKER_FLAGS": "-Wl,-z,max-page-size=4096",  # as NDK 27 has it
        "FETCHCONTENT_SOURCE_DIR_PINNED": Path("llama").resolve(),
        "GGML_CPU_ARM_ARCH": "armv8.2-a+dotprod",
    }
    jvm.build_library(phone / "kotlin", "arm", *(f"-D{k}={v}" for k, v in settings.items()))
    words = ["aarch64-linux-gnu-readelf", "-hlW", "arm/libassistant.so"]
    headers = subprocess.check_output(words, text=True)
    assert "AArch64" in headers and set(re.findall(r"LOAD .* (\w+)\n", headers)) == {"0x4000"}
    assert b"lacks dotprod" in Path("arm/libassistant.so").read_bytes()


def only_llamas_headers(_, names):
    return [name for name in names if not name.startswith(("llama", "ggml", "gguf"))]
