import random
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from helpers import api, call, droid, read, write
from rouge_score.rouge_scorer import RougeScorer

from droidcall.audit import audit
from droidcall.audit.doubts import DOUBTS
from droidcall.audit.similarity import Similarity, words
from droidcall.dataset.rows import read_valid


def findings(rows):
    return [(problem["row"], problem["code"]) for problem in audit(rows)["problems"]]


def test_the_known_doubts_and_leaks_are_found_and_few_others(shared):
    path = shared / "mobile_actions/dataset.jsonl.gz"
    rows = defaultdict(list)
    for problem in audit(path)["problems"]:
        rows[problem["code"]].append(problem["row"])
    assert {code: rows[code] for code in DOUBTS if rows[code]} == {
        "no-request": [3578, 4658, 4958, 5281, 5746, 5923, 9118],
        "answer-in-request": [532, 3868, 4703, 5639],
        "date-mismatch": [823],
        "weekday-mismatch": [
            458,
            897,
            3129,
            3222,
            3730,
            4527,
            4568,
            4647,
            4714,
            4893,
            5322,
            8795,
            9317,
            9431,
            9638,
        ],
        "not-an-address": [4617, 5905, 9366],
    }
    requests = [words(row.conversation.request) for row in read_valid(path).rows]
    copied = [requests[n] for n in (8950, 9090, 9148, 9181, 9255, 9261, 9307, 9410, 9429, 9596)]
    assert {n for n in range(8693) if requests[n] in copied} < set(rows["leak"])
    assert len(rows["leak"]) < 0.02 * 8693


def test_droidcalls_doubts_are_invented_values_and_an_empty_one(shared):
    problems = findings(shared / "droidcall/DroidCall_test.jsonl")
    invented = [(row, "value-not-in-request") for row in (12, 39, 46, 98, 118, 151, 170, 195)]
    assert {(row, code) for row, code in problems if "duplicate" not in code} == {
        (182, "empty-value"),
        *invented,
    }


def test_duplicates_leaks_and_errors():
    long = "please ring my dear old aunt on her home number"
    rows = [
        droid(call("photo"), query=query) for query in (long, long, f"{long} now", "snap a picture")
    ]
    rows += [droid(call("photo"), query="Snap a picture!", split="test"), droid(call("dial"))]
    assert findings(rows) == [
        (1, "duplicate"),
        (2, "near-duplicate"),
        (3, "leak"),
        (5, "missing-argument"),
    ]


def test_a_dictated_weekday_is_no_doubt():
    def row(title):
        event = call("add", title=title, at="2025-06-04T10:00:00")  # a Wednesday
        return droid(
            event,
            query="Add Friday prep on June 4 at 10.",
            tools=[api("add", title="str", at="str")],
        )

    assert (findings([row("Friday prep")]), findings([row("Prep")])) == (
        [],
        [(0, "weekday-mismatch")],
    )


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
        assert page.inner_text("#count") == "2 of 32 rows"
        assert page.locator(".finding").all_inner_texts()[1] == (
            "1 empty-value A required argument is empty."
        )
        page.locator(".finding").first.click()
        assert "missing-argument" in page.inner_text("article")
        page.select_option("#code", "")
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
    assert findings(rows) == [(0, "not-an-address"), (1, "empty-value")]


NOW = "It is now 2025-07-24T09:30:00, a Thursday."


def doubts(query, system=NOW, **arguments):
    tools = [api("note_down", **dict.fromkeys(arguments, "Any"))]
    return [
        code
        for _, code in findings(
            [droid(call("note_down", **arguments), query=query, tools=tools, system=system)]
        )
    ]


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("tomorrow at 9", "2025-07-25T09:00:00"),
        ("at 2 PM this afternoon", "2025-07-24T14:00:00"),
        ("the day after tomorrow at noon", "2025-07-26T12:00:00"),
        ("next Tuesday, 10:30", "2025-07-29T22:30:00"),
        ("on Friday next week", "2025-08-01"),
        ("in three weeks", "2025-08-14"),
        ("on the 3rd of Jan.", "2026-01-03"),
        ("wake me at seven", "2025-07-25T07:00:00"),
        ("ring (555) 010-0199", "5550100199"),
        ("mail Ida@Example.com.", "ida@example.com"),
        ("twenty-one degrees", 21),
        ("for 5 minutes", 300),
        ("$1,500.50", 1500.5),
        ("from 10pm", "22:00"),
    ],
)
def test_a_value_that_follows_from_the_request(query, value):
    assert doubts(query, a=value) == []


@pytest.mark.parametrize(
    ("query", "value", "code"),
    [
        ("tomorrow at 9", "2025-07-26T09:00:00", "date-mismatch"),
        ("next Tuesday", "2025-08-05", "date-mismatch"),
        ("on August 3", "2025-08-04", "date-mismatch"),
        ("some time", "2025-09-04", "date-mismatch"),
        ("tomorrow at 9 am", "2025-07-25T21:00:00", "value-not-in-request"),
        ("ring 555-0199", "555-0198", "value-not-in-request"),
        ("mail Ida", ["ida@example.com"], "value-not-in-request"),
        ("make it warmer", 23, "value-not-in-request"),
        ('[{"tool": "note_down", "parameters": {"a": "x"}}]', "x", "no-request"),
        ('Note x.\n<tool_call>note_down(a="x")</tool_call>', "x", "answer-in-request"),
    ],
)
def test_a_value_that_does_not(query, value, code):
    assert doubts(query, a=value) == [code]


def test_a_relative_date_needs_the_current_one():
    assert doubts("tomorrow", system="", a="2025-07-25") == ["no-current-date"]


def test_only_like_calls_make_a_leak():
    long = "please would you ring my dear old aunt on number"
    rows = [droid(call("dial", number=n), query=f"{long} {n}") for n in ("1-1", "2")]
    rows.append(droid(call("photo"), query="now take one more photo for me"))
    rows.append(droid(call("dial", number="11"), query=f"{long} 11 now", split="test"))
    rows.append(droid(call("photo"), query="take one more photo for me", split="test"))
    assert [(row, code) for row, code in findings(rows) if "duplicate" not in code] == [
        (0, "leak"),
        (1, "like-wording"),
        (2, "same-command"),
    ]
