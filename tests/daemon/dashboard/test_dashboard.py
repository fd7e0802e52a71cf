"""The page, in Chromium."""

import urllib.error

import pytest
from playwright.sync_api import expect

from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.editors.cases import next_edit_outcomes_in, wait_for
from tests.editors.neovim import running_neovim
from tests.editors.vscode import browser_page
from tests.support.process import call, run
from tests.support.serving import body, completions_in

MARKUP = "</pre><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"

pytestmark = pytest.mark.usefixtures("editors_start_the_daemon")


def test_the_page_is_pleasant_when_empty_and_shows_logged_markup_as_text(installed, home):
    url = run("dashboard", "--no-browser").stdout.strip()
    base = RuntimeFiles().read().url
    with browser_page(installed("chromium")) as page:
        asked, errors = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url.partition("#")[0])
        expect(page.get_by_text("The log is private")).to_be_visible(timeout=60_000)
        page.goto(url)
        expect(page.get_by_text("No completions in this time")).to_be_visible(timeout=60_000)
        assert "#" not in page.url

        wanted = body(MARKUP, f"# {MARKUP}\nimport numpy as █\n", f"{MARKUP}.py", user=MARKUP)
        wanted["segments"]["declarations"] = [{"filepath": MARKUP, "body": MARKUP}]
        call(f"{base}/v1/completions", wanted | {"max_tokens": 2})
        wait_for(lambda: len(completions_in(home / "events")), 1)
        page.click("#refresh")
        page.click("summary")
        for title in ("In place", "Prompt", "Context on offer"):
            part = page.locator(f"h3:text-is('{title}') + div")
            expect(part).to_contain_text(MARKUP, timeout=60_000)
        assert page.locator("main img, main script").count() == 0
        assert page.locator("#volume rect.faint").count() == 28

        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert (page.title(), errors, len(backgrounds)) == ("Ghostfill", [], 2)
    assert all(each.startswith(f"{base}/dashboard/") for each in asked)


def test_a_next_edit_is_listed_with_its_source_and_outcome(installed, home, tmp_path, monkeypatch):
    with running_neovim(installed, tmp_path, monkeypatch) as neovim:
        neovim.begin_rename()
        neovim.press("<Esc>")
        wait_for(neovim.next_edit, [(4, "amount")])
        neovim.press("<Tab><Tab>")
        wait_for(lambda: next_edit_outcomes_in(home)[:1], ["accepted"])
    with browser_page(installed("chromium")) as page:
        page.goto(run("dashboard", "--no-browser").stdout.strip())
        expect(page.locator("#next-edits tbody")).to_contain_text("rename", timeout=60_000)
        page.get_by_role("combobox").filter(has_text="Next edits").select_option("next_edit")
        row = page.locator("details", has_text="accepted")
        expect(row.locator("summary del")).to_have_text("total")
        row.click()
        expect(row.locator("h3:text-is('Result') + div")).to_contain_text("source rename")


def test_the_pages_token_only_reads_and_the_log_needs_it():
    base, _, token = run("dashboard", "--no-browser").stdout.strip().partition("/dashboard/#")
    assert call(f"{base}/dashboard/data/overview", key=token)["rows"] == []
    for route, payload, key in (
        ("/dashboard/data/overview", None, ""),
        ("/ghostfill/stop", {}, token),
    ):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            call(base + route, payload, key)
