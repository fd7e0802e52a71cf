"""Reading and finding rows, in Chromium, while the log and the daemon change."""

import os
import signal
import urllib.error

import pytest
from playwright.sync_api import expect

from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.support.dashboard import address, completion, feedback, part, stop, suggestions
from tests.support.process import call, run


def numbered(first, end):
    return (completion(f"id{number}", f"text{number}.") for number in range(first, end))


def row(page, number):
    return page.locator("summary", has_text=f"text{number}.")


def top(locator):
    return locator.bounding_box()["y"]


def is_focus_in_view(page):
    return page.evaluate("""() => {
        const { top, bottom } = document.activeElement.getBoundingClientRect();
        return document.activeElement !== document.body && top >= -1 && bottom <= innerHeight + 1;
    }""")


def restart(monkeypatch):
    monkeypatch.setenv("GHOSTFILL_PORT", RuntimeFiles().read().url.rpartition(":")[2])
    stop()
    return address()


@pytest.mark.parametrize("count", [3, 100])
def test_an_open_row_stays_put_while_completions_arrive(page, log, count):
    log(*numbered(0, count))
    page.goto(address())
    row(page, count - 2).click()
    expect(part(page, "Request")).to_be_visible()
    place = top(row(page, count - 2))
    for first, end in ((count, count + 2), (count + 2, count + 130)):
        log(*numbered(first, end))
        expect(row(page, end - 1)).to_be_attached()
        assert top(row(page, count - 2)) == pytest.approx(place, abs=1)
    expect(suggestions(page)).to_have_count(count + 130)


def test_a_long_list_drops_its_newest_rows_and_offers_the_way_back(page, log):
    log(*numbered(0, 100))
    page.goto(address())
    row(page, 50).scroll_into_view_if_needed()
    page.wait_for_url("**until=*")
    place = top(row(page, 50))
    log(*numbered(100, 2200))
    expect(page.locator("#newer")).to_have_text("200 newer: back to the latest")
    assert top(row(page, 50)) == pytest.approx(place, abs=1)
    page.click("#newer")
    expect(suggestions(page).first).to_have_text("text2199.")


def test_reload_and_back_return_to_the_same_rows(page, log):
    log(*numbered(0, 400))
    page.goto(address())
    for count in (200, 300):
        page.click("#older")
        expect(suggestions(page)).to_have_count(count)
    row(page, 150).click()
    expect(part(page, "Request")).to_be_visible()
    place = top(row(page, 150))

    def leave_and_go_back():
        page.goto("about:blank")
        page.go_back()

    def filter_and_go_back():
        page.evaluate("import('./address.js').then((each) => each.change({ search: 'text7.' }))")
        expect(suggestions(page)).to_have_count(1)
        page.go_back()

    for number, come_back in enumerate((page.reload, leave_and_go_back, filter_and_go_back), 400):
        log(*numbered(number, number + 1))
        come_back()
        expect(suggestions(page)).to_have_count(number - 99)
        assert top(row(page, 150)) == pytest.approx(place, abs=1)


def test_an_open_row_from_further_down_shows_the_gap(page, log):
    log(*numbered(0, 200))
    page.goto(address().replace("#", "?open=id5&open=id99#"))
    expect(suggestions(page)).to_have_count(102)
    expect(page.locator(".after-gap .suggestion").first).to_have_text("text5.")


def test_a_space_before_the_cursor_is_drawn_there(page, log):
    log(completion("one", "v * 2", prefix="    return "))
    page.goto(address())
    word_end = page.locator(".lead bdi").evaluate("""(lead) => {
        const range = new Range();
        range.setStart(lead.firstChild, 0);
        range.setEnd(lead.firstChild, "return".length);
        return range.getBoundingClientRect().right;
    }""")
    assert suggestions(page).bounding_box()["x"] - word_end > 4


def next_edit(name, text):
    return {"next_edit": completion(name, text, source="rename")["completion"]}


def test_the_outcomes_of_next_edits_need_no_other_filter(page, log):
    log(completion("plain"), next_edit("a", "undone_text"), next_edit("b", "ignored_text"))
    for name, kind in (("a", "accepted"), ("a", "undone"), ("b", "ignored")):
        log(feedback("next_edit_outcome", name, kind=kind))
    page.goto(address())
    for outcome in ("undone", "ignored"):
        page.get_by_label("Outcome").select_option(outcome)
        expect(suggestions(page)).to_have_text([f"{outcome}_text"])


@pytest.mark.parametrize(
    ("search", "shown"),
    [("cmpl-4ed17", "amount"), ("cmpl-90ne5", ""), ("RETURN grown", "first⏎return grown")],
)
def test_search_finds_every_kind_of_row(page, log, search, shown):
    log(next_edit("cmpl-4ed17", "amount"), completion("cmpl-90ne5", "", silence="superseded"))
    log(completion("long", "first"), completion("other"))
    log(feedback("extend", "long", written="first\nreturn grown", characters=18))
    page.goto(address())
    page.get_by_label("Search", exact=True).fill(search)
    expect(suggestions(page)).to_have_text([shown])


@pytest.mark.parametrize("log_code", ["masked", "true"])
def test_a_refused_request_shows_the_error_that_its_client_got(page, monkeypatch, log_code):
    monkeypatch.setenv("GHOSTFILL_LOG_CODE", log_code)
    url = address()
    with pytest.raises(urllib.error.HTTPError) as refusal:
        call(url.partition("/dashboard")[0] + "/v1/completions", {"prompt": "a", "max_tokens": -4})
    page.goto(url)
    page.click("summary")
    error = part(page, "Why silent").locator("pre")
    expect(error).to_contain_text("max_tokens: Input should be greater than")
    with refusal.value as reply:
        assert error.inner_text() in reply.read().decode()


def test_a_share_is_rounded_once_and_alike_in_stats(page, log):
    for language, accepted, seen in (("python", 81, 167), ("go", 1, 8)):
        for name, is_accepted in ((f"{language}{n}", n < accepted) for n in range(seen)):
            log(
                completion(name, language=language), feedback(("view", "select")[is_accepted], name)
            )
    page.goto(address())
    printed = " ".join(run("stats").stdout.split())
    for language, seen, share in (("python", 167, "49%"), ("go", 8, "13%")):
        expect(page.locator("#groups")).to_contain_text(f"{language}{seen}{share}")
        assert f"{language} {seen} 100% {share}" in printed


def test_a_row_stays_readable_through_a_stop_and_a_restart(page, log, monkeypatch):
    log(*numbered(0, 100))
    page.goto(address())
    row(page, 30).click()
    expect(part(page, "Request")).to_be_visible()
    place = top(row(page, 30))
    url = restart(monkeypatch)
    expect(page.locator("#notice")).to_be_in_viewport()
    expect(part(page, "Request")).to_be_visible()
    assert top(row(page, 30)) == place
    page.context.new_page().goto(url)
    expect(page.locator("#notice")).to_be_hidden()
    assert top(row(page, 30)) == pytest.approx(place, abs=1)


def test_an_old_address_leaves_the_working_tab_alone(page, log, monkeypatch):
    log(*numbered(0, 1))
    old = address()
    page.goto(restart(monkeypatch))
    expect(row(page, 0)).to_be_visible()
    (second := page.context.new_page()).goto(old)
    log(*numbered(1, 2))
    for each in (second, page):
        expect(row(each, 1)).to_be_visible()


@pytest.mark.skipif(os.name == "nt", reason="It has no such signal.")
def test_a_suspended_daemon_is_noticed(page, log):
    log(*numbered(0, 1))
    page.goto(address())
    expect(row(page, 0)).to_be_visible()
    os.kill(pid := RuntimeFiles().read().pid, signal.SIGSTOP)
    try:
        expect(page.get_by_text("The daemon does not answer")).to_be_visible()
    finally:
        os.kill(pid, signal.SIGCONT)
    expect(page.locator("#notice")).to_be_hidden()


def test_a_scrub_reaches_an_open_row(page, log, home):
    log(completion("one", "private\nlines"), feedback("select", "one", kind="line"))
    page.goto(address())
    page.click("summary")
    expect(part(page, "In place")).to_contain_text("private")
    with (home / "config.toml").open("a") as file:
        file.write("log_code = false\n")
    assert run("scrub").returncode == 0
    expect(page.locator("#rows")).not_to_contain_text("private")
    expect(part(page, "Taken")).to_have_text("Its first line")


def test_an_empty_week_points_to_older_records(page, log):
    log(completion("old"), hours_ago=24 * 20)
    page.goto(address())
    expect(page.locator("#notice")).to_contain_text("Choose a longer period")
    expect(page.locator("#notice")).not_to_contain_text("install")


def test_the_search_box_stays_put_when_nothing_matches(page, log):
    log(*numbered(0, 100))
    page.goto(address())
    box = page.get_by_label("Search", exact=True)
    expect(row(page, 0)).to_be_attached()
    box.evaluate("(box) => scrollBy(0, box.getBoundingClientRect().top - 20)")
    place = top(box)
    box.fill("nothing")
    expect(page.locator("#no-rows")).to_be_visible()
    assert top(box) == pytest.approx(place, abs=1)


@pytest.mark.parametrize(
    ("name", "rows", "query"),
    [("go", 1, ""), ("Older", 151, ""), ("Clear filters", 100, "?language=go")],
)
def test_the_focus_stays_in_view(page, log, name, rows, query):
    log(*numbered(0, 150), completion("other", language="go"))
    page.goto(address().replace("#", f"{query}#"))
    page.get_by_role("button", name=name, exact=True).press("Enter")
    expect(suggestions(page)).to_have_count(rows)
    page.wait_for_timeout(700)
    assert is_focus_in_view(page)


def test_a_charts_values_need_no_pointer(page, log):
    log(*numbered(0, 7))
    page.goto(address())
    page.get_by_role("button", name="Values").first.press("Enter")
    expect(page.locator("#volume-values tbody tr").last).to_contain_text("770")
    expect(page.locator("#volume-values")).to_be_visible()


def test_a_charts_long_label_is_whole(page, log):
    log(
        completion("slow", timings_ms={"total": 9000}),
        completion("a", timings_ms={"total": 90_000}),
    )
    page.goto(address())
    label, chart = page.get_by_text("100,000"), page.locator("#latency svg")
    assert label.bounding_box()["x"] >= chart.bounding_box()["x"]


def test_the_faintest_bars_stand_out_in_the_dark(page, log):
    log(completion("one", "", silence="unsure"))
    page.emulate_media(color_scheme="dark")
    page.goto(address())
    bar = page.locator("rect.faint").last.evaluate("(bar) => getComputedStyle(bar).color")
    card = page.locator("#list").evaluate("(card) => getComputedStyle(card).backgroundColor")
    light, dark = ((int(each.split(",")[1]) / 255) ** 2.2 + 0.05 for each in (bar, card))
    assert light / dark >= 3


def test_model_time_past_the_total_is_explained(page, log):
    log(completion("one", trigger="automatic", timings_ms={"total": 9, "model": 40}))
    page.goto(address())
    page.click("summary")
    expect(part(page, "Timings in ms")).to_contain_text("began at the key")
