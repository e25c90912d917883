"""The page of `play` in Chromium. With SCREENSHOTS set to a folder, each state is saved there."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import call, read
from playing import playing

pytestmark = pytest.mark.slow
HOSTILE = "</script><img src=x onerror=\"document.title='run'\"> {{data}} (*"


@pytest.fixture(params=[(1000, "light"), (360, "dark")], ids=["wide", "narrow"])
def page(request):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    width, scheme = request.param
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=scheme)
        page.set_default_timeout(15_000)
        urls, errors = [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert (errors, page.title()) == ([], "Play")
        assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in urls)


def see(page, state, selector):
    page.wait_for_selector(selector)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{state}-{page.viewport_size['width']}.png", full_page=True)


def type_in(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def press(page, name):
    """Go to a control with the Tab key alone, and press it."""
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == name:
            return page.keyboard.press("Enter")
    raise AssertionError(f"Tab does not reach {name}")


def test_a_dialogue_by_keyboard_and_its_row_after_a_restart(page):
    with playing() as server:
        page.goto(server.url)
        see(page, "first", "#suggestions button")
        press(page, "Buy two")
        see(page, "question", "text=It asks")
        type_in(page, "Tea")
        see(page, "answer", "#reply mark:text('Tea')")
        press(page, "Right")
        see(page, "saved", "#rows article")
        command = "droidcall train 'my rows.jsonl' real.jsonl --config app --model an/encoder"
        assert page.inner_text("#command") == f"{command} --out model-2"
    with playing() as server:
        page.goto(server.url)
        see(page, "restarted", "#rows :text('After “Buy two”')")
        page.click("text=Change")
        page.get_by_label("count", exact=True).fill("3")
        page.keyboard.press("Enter")
        page.wait_for_selector("#rows dd:text('3')")
        (row,) = read("real.jsonl")
        assert (row["before"], row["calls"]) == (["Buy two"], [call("buy", item="tea", count=3)])
        page.click("#rows :text('Remove')")
        page.click("text=Really remove?")
        page.wait_for_selector("text=None yet")
    assert read("real.jsonl") == []


def test_a_reply_is_mended_in_a_form_made_from_the_schema(page):
    with playing() as server:
        page.goto(server.url)
        type_in(page, "Get “green tea”, wake me Friday at 7 am, lamp on, and invite Ida")
        page.click("#reply button:text('Mend')")
        for name in ("buy", "wake", "brew", "lamp", "invite"):
            page.click("text=Add a call")
            page.get_by_label("Function").last.select_option(name)
        buy, wake, brew, lamp, invite = page.locator("fieldset").element_handles()
        brew.query_selector("text=Remove this call").click()
        for word in ("“green", "tea”,"):
            buy.query_selector(f".words :text('{word}')").click()
        buy.query_selector("[aria-label=count]").fill("12")
        wake.query_selector("[type=date]").fill("2031-05-09")
        wake.query_selector("[type=time]").fill("07:00")
        lamp.query_selector("[aria-label=state]").select_option("ON")
        invite.query_selector("[aria-label=name]").fill("Ida")
        invite.query_selector("[aria-label='pin is missing']").check()
        page.click("button:text('Save')")
        see(page, "wrong-value", ".field .error:text('greater than the maximum of 9')")
        assert not Path("real.jsonl").exists()
        page.keyboard.press("Control+a")
        type_in(page, "2")
        see(page, "mended", "#rows article")
    (row,) = read("real.jsonl")
    assert (row["kind"], row["missing"]) == ("ask", ["guest.pin"])
    assert row["calls"] == [
        call("buy", item="green tea", count=2),
        call("wake", when="2031-05-09T07:00:00"),
        call("lamp", state="ON"),
        call("invite", guest={"name": "Ida"}),
    ]


def test_requests_of_a_file_are_labelled_with_one_key_each(page):
    requests = ["Den off", "Kitchen off", "Wake me Friday at 7", HOSTILE]
    Path("said.txt").write_text("\n".join(requests))
    with playing(requests="said.txt") as server:
        while server.post("/state", {})[1]["backlog"]["scored"] < len(requests):
            pass
        page.goto(server.url)
        see(page, "backlog", "#next button:focus")
        page.keyboard.press("r")
        page.wait_for_selector("#next mark:text('Kitchen')")
        page.keyboard.press("s")
        see(page, "time", "#next :text('said as “friday 7:00am”')")
        page.keyboard.press("m")
        see(page, "picker", "#next [type=time]")
        press(page, "Decline it")
        page.wait_for_selector("text=2 of 4 done. 1 skipped.")
        assert page.inner_text("#next .request") == HOSTILE
        page.keyboard.press("r")
        see(page, "none-left", "text=No request is left.")
    with playing(requests="said.txt") as server:
        page.goto(server.url)
        page.wait_for_selector("#next mark:text('Kitchen')")
        assert page.inner_text("#counts").startswith("3 of 4 done.")
    kinds = {row["request"]: row["kind"] for row in read("real.jsonl")}
    assert kinds == {"Den off": "call", "Wake me Friday at 7": "decline", HOSTILE: "decline"}
