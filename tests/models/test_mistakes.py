"""Pairing calls, the page of a run's mistakes, and new rows made from them."""

import json
import shutil
from itertools import permutations
from pathlib import Path

import pytest
from helpers import call, chat, function, read, write
from hypothesis import given
from hypothesis import strategies as st

from droidcall.core.conversation import Call
from droidcall.core.english.conflicts import contradicts
from droidcall.scoring.matched import matched

TEXT = {"type": "string"}
TOOLS = [function("note", ["text"], text=TEXT), function("mail", ["text"], text=TEXT)]
HOSTILE = "</script><img src=x onerror=\"document.title='run'\"> {{data}}"
calls = st.lists(st.tuples(*[st.integers(0, 2)] * 2), min_size=1, max_size=4).map(
    lambda pairs: [Call("f", {"a": a, "b": b}) for a, b in pairs]
)


@given(calls, calls)
def test_no_other_pairing_has_more_right_values(predicted, labelled):
    few, many = sorted([predicted, labelled], key=len)
    best = max(
        sum(
            x.arguments[k] == y.arguments[k] for x, y in zip(few, order, strict=False) for k in "ab"
        )
        for order in permutations(many)
    )
    assert matched(predicted, labelled, {}, None).score == best / (2 * len(many))


def test_a_model_that_loops_gets_its_share():
    verdict = matched(
        [Call("f", {"a": 1})] * 5000, [Call("f", {"a": 1}), Call("f", {"a": 2})], {}, None
    )
    assert (verdict.score, verdict.mistakes) == (1 / 5000, ("wrong-value", "extra-call"))


@pytest.mark.parametrize(
    ("first", "second", "differs"),
    [
        ("Leaves at 8 am", "Leaves at 8 pm", True),
        ("Order twenty-one cups", "Order 21 cups", False),
        ("Order twenty cups", "Order thirty cups", True),
        ("Hi Noor, see the file.", "Hi Tess, see the file.", True),
        ("The gate is locked", "The gate is unlocked", True),
        ("I'm not available", "I'm unavailable", False),
        ("Budget Review Meeting", "Budget Planning", False),
    ],
)
def test_a_changed_fact(first, second, differs):
    assert contradicts(first, second) == contradicts(second, first) == differs


def rows_of(split, *texts):
    return [
        chat({"text": text}, TOOLS[0], f"Note this: {text}", split=split) | {"tools": TOOLS}
        for text in texts
    ]


@pytest.fixture
def evaluate(run, serve):
    held_out = rows_of("test", "the secret test request")
    write("rows.jsonl", rows_of("validation", "buy 2 eggs", "ring the vet", HOSTILE) + held_out)

    def evaluate(*words, flawed=True, split="validation"):
        def script(request):
            text = request["messages"][-1]["content"].partition("Note this: ")[2]
            name = "mail" if flawed and text == HOSTILE else "note"
            return json.dumps([call(name, text=text.replace("2", "3") if flawed else text)])

        words = [*serve(script).words, "--config", "chat", "--max-turns", "1", "--json", *words]
        return run("evaluate", "rows.jsonl", "--split", split, *words).json()["folder"]

    return evaluate


def test_compare_lists_the_rows_that_flipped(run, evaluate):
    runs = evaluate(), evaluate(flawed=False)
    flipped = run("results", "--compare", *runs, "--json").json()["flipped"]
    assert [(flip["row"], flip["right"]) for flip in flipped] == [(0, "second"), (2, "second")]
    assert "buy 2 eggs" in run("results", "--compare", *runs).out


@pytest.mark.slow
def test_the_page_in_chromium(run, evaluate):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    runs = evaluate("--html", "one.html"), evaluate(flawed=False)
    run("results", "--compare", *runs, "--html", "two.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("one.html").resolve().as_uri())
        assert page.inner_text(".functions .bar").split() == ["note", "33.3%", "of", "3"]
        assert page.inner_text(".arguments .bar").split() == ["note.text", "50.0%", "of", "2"]
        assert page.inner_text(".confusions .bar").split() == ["note", "→", "mail", "1"]
        assert page.locator("article").first.locator("mark").all_inner_texts() == ["2", "3"]
        tops = [
            page.locator(part).first.bounding_box()["y"] for part in ("#score", "article", ".bar")
        ]
        assert tops == sorted(tops) and tops[1] < 600
        page.click(".finding:has-text('extra-call')")
        assert HOSTILE in page.inner_text("article")
        assert not page.is_visible("#flips")
        page.goto(Path("two.html").resolve().as_uri())
        assert page.locator("#flips tr").count() == 3
        page.select_option("#run", "1")
        assert page.inner_text("#count") == "0 of 0 wrong rows"
        assert (page.title(), len(requests), errors) == ("Results", 2, [])


def test_generate_like_aims_at_the_mistakes_and_avoids_held_out_rows(run, serve, evaluate):
    queries = ["Note this: ring the vet", "Note this: the secret test request", "Jot down milk"]
    rows = [{"query": query, "answers": [call("note", 0, text="milk")]} for query in queries]
    server = serve(lambda _: json.dumps(rows))
    words = ["generate", write("api.jsonl", TOOLS), "--out", "new.jsonl", "--rows", "1"]
    run(*words, *server.words, "--like", evaluate())
    assert [row["query"] for row in read("new.jsonl")] == ["Jot down milk"]
    assert [row["code"] for row in read("new.rejected.jsonl")] == ["similar"] * 2
    prompt = server.requests[0]["messages"][-1]["content"]
    assert ("gets text wrong" in prompt, "calls mail" in prompt, "eggs" in prompt) == (
        True,
        True,
        False,
    )
    assert "spoil" in run(*words, *server.words, "--like", evaluate(split="test"), status=2).err
