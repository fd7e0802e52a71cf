"""From keys in real Neovim to rows in Chromium."""

import json

from playwright.sync_api import expect

from tests.editors import cases
from tests.editors.cases import wait_for
from tests.editors.vscode import browser_page
from tests.support.process import run

expect.set_options(timeout=60_000)
# For each line's first word: the keys that follow its suggestion, and the outcome.
LINES = {
    "third": (["<Tab>"], "accepted"),
    "fourth": ("fourth_width, fourth_height", "typed_through"),
    "fifth": (["<M-Right>", "<C-]>"], "partly_accepted"),
    "sixth": (["<C-]>"], "dismissed"),
}


def test_the_dashboard_finds_each_suggestion_with_its_outcome(neovim, installed):
    neovim.open(cases.AREAS)
    for name, (keys, _) in LINES.items():
        neovim.press(f"{name} = area(")
        wait_for(neovim.ghost, f"{name}_width, {name}_height)")
        for key in keys:
            neovim.press(key)
            # Keys that arrive together make one edit, which looks like an accept.
            neovim.nvim.eval("0")
        neovim.press(f"<End><C-u>{name} = area({name}_width, {name}_height<End><CR>")
    neovim.press("<Esc>")
    assert run("status").returncode == 0

    with browser_page(installed("chromium")) as page:
        page.goto(run("dashboard", "--no-browser").stdout.strip())
        for name, (_, outcome) in LINES.items():
            page.get_by_label("Outcome").select_option(outcome)
            row = page.locator("summary", has_text=f"{name} = area({name}_width, {name}_height)")
            expect(row.first).to_contain_text(outcome.replace("_", " "))
        report = json.loads(run("stats", "--json", "--since", "7d").stdout)
        assert (report["accepted"], report["characters_saved"]) == (2, 37)
        figures = page.locator("#figures")
        expect(figures).to_contain_text(f"{report['characters_saved']}characters saved")
        expect(figures).to_contain_text(f"accepted, of {report['viewed']} seen")
        expect(figures).to_contain_text(
            f"{report['completions']}completions, {report['suggestions']} "
        )
        page.get_by_text("Clear filters").click()
        expect(page.locator("summary")).to_have_count(report["completions"])


def test_a_next_edit_is_listed_with_its_source_and_outcome(neovim, installed):
    neovim.begin_rename()
    neovim.press("<Esc>")
    wait_for(neovim.next_edit, [(4, "amount")])
    neovim.press("<Tab><Tab>")
    with browser_page(installed("chromium")) as page:
        page.goto(run("dashboard", "--no-browser").stdout.strip())
        page.locator("#next-edits tbody tr", has_text="rename").click()
        row = page.locator("details", has_text="accepted")
        expect(row.locator("summary del")).to_have_text("total")
        row.click()
        expect(row.locator("h3:text-is('Result') + div")).to_contain_text("source rename")
