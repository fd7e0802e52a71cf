"""The page, in Chromium, on logs that the tests write."""

import json
import urllib.error

import pytest
from playwright.sync_api import expect

from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.support.dashboard import HOUR_MS, address, completion, feedback, part, suggestions
from tests.support.process import call, run

MARKUP = "</pre><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"


def test_an_empty_page_points_to_the_set_up_and_fills_by_itself_with_text_as_text(page, log):
    url, asked = address(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url.partition("#")[0])
    expect(page.get_by_text("The log is private")).to_be_visible()
    expect(page.get_by_label("Your API key")).to_be_hidden()
    log(completion("probe", protocol="status"))
    page.goto(url)
    expect(page.get_by_text("require('ghostfill').setup()")).to_be_visible()
    assert "#" not in page.url

    context = [{"filepath": MARKUP, "body": MARKUP}]
    code = {"prefix": MARKUP, "path": MARKUP, "prompt": MARKUP, "context": context}
    log(completion(MARKUP, MARKUP, language=MARKUP, **code), user=MARKUP)
    expect(page.locator("summary")).to_have_count(1)
    page.click("summary")
    for title in ("Request", "In place", "Prompt", "Context on offer"):
        expect(part(page, title)).to_contain_text(MARKUP)
    assert (page.locator("main img, main script").count(), page.title()) == (0, "Ghostfill")
    assert all(each.startswith(url.partition("#")[0]) for each in asked)


def test_reload_back_and_a_second_tab_keep_the_period_the_filters_and_the_open_row(page, log):
    log(completion("old", "older", language="go"), hours_ago=24 * 20)
    log(completion("new", "newer"))
    page.goto(address())
    page.get_by_label("Period").select_option("30")
    page.get_by_role("button", name="go", exact=True).click()
    expect(suggestions(page)).to_have_text(["older"])
    page.locator("summary").focus()
    page.keyboard.press("Enter")
    expect(part(page, "Request")).to_contain_text("id old")
    log(completion("newest", "newest", language="go"))
    expect(suggestions(page)).to_have_text(["newest", "older"])
    expect(page.locator("details[open] summary")).to_be_focused()

    second = page.context.new_page()
    second.goto(page.url)
    page.reload()
    for each in (page, second):
        expect(part(each, "Request")).to_contain_text("id old")
        expect(each.get_by_label("Language")).to_have_value("go")
    for _ in range(3):
        page.go_back()
    expect(suggestions(page)).to_have_text(["newest", "newer"])
    expect(page.get_by_label("Period")).to_have_value("7")


def test_search_filters_and_whole_tables(page, log):
    reasons = ["unsure", "loop", "paused", "blocked", "fence", "garbage", "line_end", "overloaded"]
    log(*(completion(f"{each}{n}", "", silence=each) for each in reasons for n in range(2)))
    log(*(completion(each, "", silence=each) for each in ("failed", "timed_out", "superseded")))
    log(*(completion(f"l{n}", f"text{n}", language=f"l{n}", path=f"src/f{n}") for n in range(6)))
    log(feedback("select", "l1"), feedback("dismiss", "l2"), completion("é", 'say("Ça")'))
    page.goto(address())
    expect(page.locator("#silences tr")).to_have_count(11)
    expect(page.locator("#groups tbody").first.locator("tr")).to_have_count(7)
    expect(page.locator("summary")).to_have_count(25)
    for label, value, expected in (
        ("Search", 'AY("ç', 'say("Ça")'),
        ("File", "SRC/f3", "text3"),
        ("Language", "l4", "text4"),
        ("Outcome", "accepted", "text1"),
        ("Outcome", "dismissed", "text2"),
    ):
        control = page.get_by_label(label, exact=True)
        (control.fill if label in ("Search", "File") else control.select_option)(value)
        expect(suggestions(page)).to_have_text([expected])
        page.get_by_text("Clear filters").click()
        expect(page.locator("summary")).to_have_count(25)
    page.locator("#silences tr", has_text="Set model to a smaller one").click()
    expect(page.locator("summary .tag")).to_have_text(["timed out"])
    page.click("summary")
    expect(part(page, "Why silent")).to_contain_text("took too long")


def test_totals_equal_stats_for_every_period_and_days_are_local(page, log):
    for days in (1, 7, 30, 90):
        for hours in (24 * days - 0.2, 24 * days + 0.2):
            name = str(hours)
            log(completion(name, "x" * days), feedback("select", name), hours_ago=hours)
    page.goto(address())
    for days in (1, 7, 30, 90):
        page.get_by_label("Period").select_option(str(days))
        report = json.loads(run("stats", "--json", "--since", f"{days}d").stdout)
        figures = [str(report["characters_saved"]), "100%", str(report["completions"]), "– ms"]
        expect(page.locator("#figures b")).to_have_text(figures)
    starts = page.evaluate("import('./summary.js').then((each) => each.periodStarts(7))")
    assert [(each + 5.5 * HOUR_MS) % (24 * HOUR_MS) for each in starts] == [0] * 8


def test_paging_loses_no_record_of_one_millisecond(page, log):
    log(*(completion(str(number), str(number)) for number in range(250)))
    page.goto(address())
    page.click("#older")
    expect(suggestions(page)).to_have_count(200)
    log(completion("250", "250"))
    page.click("#older")
    expect(suggestions(page)).to_have_text([str(each) for each in reversed(range(251))])
    expect(page.locator("#older")).to_be_hidden()


def test_an_open_row_on_a_narrow_screen(page, log):
    gate = {"show": True, "probability": 0.4, "acceptance": 0.8, "limit": 9, "reason": "unsure"}
    code = {"prefix": "word = " * 500, "suffix": "🦊)!\n", "path": "/deep" * 30 + "/main.py"}
    log(completion("long", "🦉 one two🦊)", replaces=2, gate=gate, **code))
    log(feedback("select", "long", kind="line", characters=4, end=5))
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(address())
    page.click("summary")
    expect(part(page, "In place")).to_contain_text("word = 🦉 one two🦊)!\n")
    expect(part(page, "Taken").locator("mark")).to_have_text(" one")
    expect(part(page, "The gate")).to_contain_text("The first word was 80% likely")
    expect(part(page, "Request")).to_contain_text(f"path {code['path']}language python")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    for each in page.locator(".suggestion").all():
        box = each.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] < 320


def test_it_says_when_code_is_not_logged_and_follows_a_scrub(page, log, home):
    log(completion("one", "private"))
    with (home / "config.toml").open("a") as file:
        file.write("log_code = false\n")
    page.goto(address())
    expect(suggestions(page)).to_have_text(["private"])
    assert run("scrub").returncode == 0
    expect(suggestions(page)).to_have_text(["7 characters"])
    page.click("summary")
    expect(part(page, "In place")).to_have_text("The code is not logged, because log_code = false.")


def test_a_stop_and_a_restart_are_told_with_the_way_on(page, log, monkeypatch):
    log(completion("one"))
    page.goto(address())
    expect(page.locator("summary")).to_be_visible()
    monkeypatch.setenv("GHOSTFILL_PORT", RuntimeFiles().read().url.rpartition(":")[2])
    run("stop")
    expect(page.get_by_text("The daemon has stopped")).to_be_visible()
    url = address()
    expect(page.locator("#notice")).to_contain_text("has restarted")
    expect(page.locator("#notice")).to_contain_text("Run ghostfill dashboard")
    expect(page.get_by_label("Your API key")).to_be_hidden()
    page.context.new_page().goto(url)
    expect(page.locator("#notice")).to_be_hidden()


def test_a_wrong_key_is_told_so_and_the_right_one_shows_its_own_records(page, log):
    key = run("keys", "add", "first").stdout.strip()
    log(completion("own", "own"), user="first")
    log(completion("other", "other"), user="second")
    page.goto(address().partition("#")[0])
    page.get_by_label("Your API key").fill("wröng 🔑")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That key is wrong")).to_be_visible()
    page.get_by_label("Your API key").fill(key)
    page.keyboard.press("Enter")
    expect(suggestions(page)).to_have_text(["own"])


def test_the_pages_token_only_reads_and_the_log_needs_it(page):
    base, _, token = address().partition("/dashboard/#")
    assert call(f"{base}/dashboard/data/log", key=token)["rows"] == []
    for route, payload, key, status in (
        ("/dashboard/data/log", None, "", "403"),
        ("/dashboard/data/log?days=2", None, token, "400"),
        ("/ghostfill/stop", {}, token, "403"),
    ):
        with pytest.raises(urllib.error.HTTPError, match=status):
            call(base + route, payload, key)


def test_a_row_says_when_it_is_masked_and_why_it_has_no_text(page, log):
    snippet = {"filepath": "shop.py", "body": "", "characters": 42}
    log(completion("a", '"••"', masking="masked", context=[snippet]))
    log(completion("b", "", prefix="", suffix="", path="a.yml", masking="not_code", characters=3))
    page.goto(address())
    expect(page.locator("summary .where")).to_have_text(["a.yml · masked", "main.py · masked"])
    page.locator("summary").first.click()
    expect(part(page, "In place")).to_contain_text("since this is not source code")
    page.locator("summary").first.click()
    page.locator("summary").last.click()
    expect(part(page, "In place")).to_contain_text("comments and long numbers are masked")
    expect(part(page, "Context on offer")).to_have_text("shop.py, 42 characters")
