import random
import shutil
from pathlib import Path

import pytest
from helpers import api, call, droid, read, write
from rouge_score.rouge_scorer import RougeScorer

from droidcall.audit.report import audit
from droidcall.audit.similarity import Similarity, words
from droidcall.pipeline.rows import read_valid


def found(rows):
    return [(each["row"], each["code"]) for each in audit(read_valid(rows))["problems"]]


def test_the_known_doubts_are_found_and_few_others(shared, run):
    report = run("audit", shared / "mobile_actions/eval_reassembled.jsonl", "--json").json()
    doubts = [
        (each["row"], each["code"])
        for each in report["problems"]
        if "duplicate" not in each["code"]
    ]
    weekdays = [(row, "weekday-mismatch") for row in (102, 624, 738, 945)]
    assert doubts == sorted([*weekdays, (673, "not-an-address")])
    assert report["tools"]["send_email"]["calls"] == 222


def test_droidcalls_only_doubt_is_its_empty_duration(shared):
    problems = found(shared / "droidcall/DroidCall_test.jsonl")
    assert [each for each in problems if "duplicate" not in each[1]] == [(182, "empty-value")]


def test_duplicates_leaks_and_errors():
    long = "please ring my dear old aunt on her home number"
    rows = [
        droid(call("photo"), query=query) for query in (long, long, f"{long} now", "snap a picture")
    ]
    rows += [droid(call("photo"), query="Snap a picture!", split="test"), droid(call("dial"))]
    assert found(rows) == [
        (1, "duplicate"),
        (2, "near-duplicate"),
        (3, "leak"),
        (5, "missing-argument"),
    ]


def test_a_dictated_weekday_is_no_doubt():
    def row(title):
        event = call("add", title=title, at="2025-06-04T10:00:00")  # a Wednesday
        return droid(
            event, query="Add Friday prep on June 4.", tools=[api("add", title="str", at="str")]
        )

    assert (found([row("Friday prep")]), found([row("Prep")])) == ([], [(0, "weekday-mismatch")])


def test_words():
    assert words("Call Zoë's 2nd, 打电话 नमस्ते!") == [
        "call",
        "zoë",
        "s",
        "2nd",
        "打",
        "电",
        "话",
        "नमस्ते",
    ]


def test_a_tie_is_kept_and_so_is_a_text_without_words():
    matches = Similarity().filter(["a b c d", "a b c e", "a b c d e", "!", "!"])
    assert [match and match.position for match in matches] == [None, None, 0, None, None]


def test_groups_follow_chains():
    assert Similarity().groups(["a b c d e", "x", "a b c f g", "a b c d g"]) == [0, 1, 0, 0]


class Words:
    tokenize = staticmethod(words)


@pytest.mark.parametrize("origin", ["real", "random"])
def test_the_filter_decides_as_rouge_score_does(request, origin):
    chance = random.Random(0)
    texts = [" ".join(chance.choices("abcd", k=chance.randint(1, 8))) for _ in range(300)]
    if origin == "real":
        rows = read(request.getfixturevalue("shared") / "mobile_actions/eval_reassembled.jsonl")
        texts = sorted((row["messages"][1]["content"] for row in rows), key=len)[:200]
    scorer, kept, wanted = RougeScorer(["rougeL"], tokenizer=Words()), [], []
    for text in texts:
        wanted.append(
            all(scorer.score(other, text)["rougeL"].fmeasure <= 0.75 + 1e-9 for other in kept)
        )
        kept += [text] * wanted[-1]
    assert [match is None for match in Similarity().filter(texts)] == wanted
    assert 10 < len(kept) < len(texts) - 10


@pytest.mark.slow
def test_the_page_in_chromium(run):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    hostile = "</script><img src=x onerror=\"document.title='run'\"> {{data}}"
    rows = [droid(call("dial", number=str(n)), query=f"Ring {n}") for n in range(30)]
    rows += [droid(call("mail", body=""), query=hostile, split="test"), droid(call("dial"))]
    run("audit", write("rows.jsonl", rows), "--html", "audit.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("audit.html").resolve().as_uri())
        assert (page.inner_text("#count"), page.locator("article").count()) == ("32 of 32 rows", 25)
        assert page.locator(".bar").first.inner_text().split() == ["dial", "30"]
        page.click("#more")
        assert page.locator("article").count() == 32
        page.fill("#search", "RING 2")
        assert page.inner_text("#count") == "11 of 32 rows"
        page.fill("#search", "")
        for select, value in [("#split", "test"), ("#tool", "mail"), ("#code", "empty-value")]:
            page.select_option(select, value)
            assert page.inner_text("#count") == "1 of 32 rows"
            assert hostile in page.inner_text("article")
            page.select_option(select, "")
        assert (page.title(), len(requests), errors) == ("Audit of rows.jsonl", 1, [])


def test_a_name_for_an_address_and_an_empty_value_are_doubted():
    tools = [api("send_email", to="str", subject="str")]
    labels = [("Ida", "Hi"), ("ida@example.com", "")]
    rows = [
        droid(call("send_email", to=to, subject=subject), tools=tools, query=f"Mail {to} {subject}")
        for to, subject in labels
    ]
    assert found(rows) == [(0, "not-an-address"), (1, "empty-value")]
