"""Real VS Code, the real model, and no daemon until the extension starts one."""

import json
import zipfile

import pytest

from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.daemon.workspace.test_choice import write
from tests.editors import cases
from tests.editors.cases import accepts_in, wait_for
from tests.editors.vscode import VSIX, ScriptedServer, running_vscode
from tests.support.process import run
from tests.support.serving import completions_in

# As Pyright does, it marks each list as incomplete. After `n3.` it lists three members.
OTHER_SERVER = """
const vscode = require("vscode");
exports.activate = () => vscode.languages.registerCompletionItemProvider({ pattern: "**/n.py" }, {
  provideCompletionItems(document) {
    const length = Number(/\\d+/.exec(document.getText()));
    const item = (_, index) => ({ label: `m${index}`, kind: vscode.CompletionItemKind.Method });
    return new vscode.CompletionList(Array.from({ length }, item), true);
  },
});
"""


def package_other_server(path):
    manifest = {"name": "other", "publisher": "test", "version": "1.0.0", "main": "main.js"}
    manifest |= {"engines": {"vscode": "^1.90.0"}, "activationEvents": ["*"]}
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("extension/package.json", json.dumps(manifest))
        package.writestr("extension/main.js", OTHER_SERVER)
    return path


@pytest.fixture(scope="module")
def window(installed, granite, tmp_path_factory):
    """One window for all the cases, since it is slow to start."""
    root = tmp_path_factory.mktemp("vscode")
    (root / "home").mkdir()
    (root / "home/config.toml").write_text(f'model = "{granite}"\nport = 0\n')
    # If a workspace could choose the program, nothing below would work.
    settings = {"ghostfill.path": "/bin/false", "editor.quickSuggestions": {"other": "off"}}
    settings["[c]"] = {"editor.autoClosingBrackets": "never", "editor.autoClosingQuotes": "never"}
    snippet = {"prefix": "call", "body": cases.CALL_TYPED + "$1) + ${2:one} + end"}
    (root / "user/User/snippets").mkdir(parents=True)
    (root / "user/User/snippets/python.json").write_text(json.dumps({"call": snippet}))
    others = [package_other_server(root / "other.vsix")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GHOSTFILL_HOME", str(root / "home"))
        try:
            with running_vscode(installed, root, settings, others=others) as code:
                code.home = root / "home"
                wait_for(lambda: "on cpu" in code.status(), True)
                yield code
        finally:
            run("stop")


@pytest.fixture
def code(window, monkeypatch):
    monkeypatch.setenv("GHOSTFILL_HOME", str(window.home))
    earlier = len(accepts_in(window.home))
    window.accepts = lambda: accepts_in(window.home)[earlier:]
    return window


def test_inside_an_auto_closed_bracket(code):
    code.open("bracket.py", cases.AREAS)
    code.type(cases.CALL_TYPED)
    wait_for(code.ghost, cases.CALL_REST)
    code.press("Tab")
    wait_for(code.saved, f"{cases.AREAS}{cases.CALL_TYPED}{cases.CALL_REST})")
    wait_for(code.accepts, ["whole"])
    assert " ms" in code.status()


def test_running_past_an_auto_closed_bracket(code):
    checks = "if len(users) > 0:\n    save(users)\nif len(groups) > 0:\n    save(groups)\n"
    code.open("past.py", "roles = []\n" + checks)
    code.type("if len(roles")
    wait_for(code.ghost, " > 0:")
    code.press("Tab")
    wait_for(code.saved, f"roles = []\n{checks}if len(roles) > 0:")


def test_after_an_emoji(code):
    code.open("emoji.py", cases.ICONS + cases.ICON_TYPED[:-2])
    code.type(cases.ICON_TYPED[-2:])
    wait_for(code.ghost, cases.ICON_REST)
    code.press("Tab")
    wait_for(code.saved, cases.ICONS + cases.ICON_TYPED + cases.ICON_REST)
    wait_for(code.accepts, ["whole"])


def test_a_block(code):
    code.open("block.py", cases.LOADERS + cases.BLOCK_TYPED)
    code.press("Enter")
    wait_for(code.ghost, cases.BLOCK_REST)
    code.press("Tab")
    wait_for(code.saved, f"{cases.LOADERS}{cases.BLOCK_TYPED}\n    {cases.BLOCK_REST}")
    wait_for(code.accepts, ["whole"])


def test_a_line(code):
    code.open("line.py", cases.LOADERS + cases.BLOCK_TYPED)
    code.press("Enter")
    wait_for(code.ghost, cases.BLOCK_REST)
    code.press("Control+ArrowDown")
    wait_for(code.accepts, ["part"])
    first_line = cases.BLOCK_REST.partition("\n")[0]
    wait_for(lambda: code.saved().rstrip(), f"{cases.LOADERS}{cases.BLOCK_TYPED}\n    {first_line}")


def test_a_header_accepted_by_line_is_closed_and_its_body_stays_on_offer(code):
    above = "".join(
        f"export function {name}(xs: number[]): number {{\n  const n = xs.length;\n"
        f"  return {name}Of(xs, n);\n}}\n\n"
        for name in ("sum", "mean", "median")
    )
    header = "export function product(xs: number[]): number {"
    code.open("product.ts", above + "export function product")
    code.type("(")
    wait_for(lambda: "const n = xs.length;" in code.ghost(), True)
    code.press("Control+ArrowDown")
    wait_for(code.cursor, (16, len(header) + 1))
    wait_for(lambda: code.ghost().startswith("\n  const n = xs.length;"), True)
    wait_for(code.saved, f"{above}{header}\n}}")
    code.press("Control+ArrowDown")
    wait_for(code.saved, f"{above}{header}\n  const n = xs.length;\n}}")


def test_a_closed_block_leaves_the_cursor_inside(code):
    code.open("routes.js", cases.ROUTES)
    code.type(cases.ROUTE_TYPED)
    wait_for(lambda: code.ghost().partition("\n")[0], cases.ROUTE_REST)
    code.press("Tab")
    wait_for(code.cursor, (14, 3))
    code.type("here")
    wait_for(code.saved, f"{cases.ROUTES}{cases.ROUTE_TYPED}{cases.ROUTE_REST}\n  here\n}})")


def test_typing_passes_over_a_suggestions_closer(code):
    code.open("closer.py", cases.CART)
    code.type(cases.CART_TYPED)
    wait_for(code.ghost, cases.CART_REST)
    code.press("Tab")
    wait_for(code.cursor, (5, 18))
    code.type("f(a)) or b)")
    wait_for(code.saved, cases.CART + "cart.add_product(f(a)) or b)")


def test_a_blocks_first_line_moves_its_auto_closed_brace_down(code):
    code.open("brace.js", cases.GETTERS + cases.GETTER_TYPED)
    code.type("{")
    wait_for(lambda: cases.GETTER_LINE in code.ghost(), True)
    code.press("Tab")
    wait_for(code.saved, f"{cases.GETTERS}{cases.GETTER_TYPED}{{\n  {cases.GETTER_LINE}\n}}")


def test_an_import_is_added_and_undone_with_the_suggestion(code):
    code.open("parser.py", cases.PARSER)
    code.type(cases.PARSER_TYPED)
    wait_for(code.ghost, cases.PARSER_REST)
    code.press("Tab")
    wait_for(code.cursor, (7, 28))
    wait_for(code.saved, cases.PARSER_DONE)
    code.press("Control+Z")
    wait_for(code.saved, cases.PARSER + cases.PARSER_TYPED)


def test_a_word(code):
    code.open("word.py", cases.AREAS)
    code.type(cases.CALL_TYPED)
    wait_for(code.ghost, cases.CALL_REST)
    code.press("Control+ArrowRight")
    wait_for(code.ghost, ", third_height")
    wait_for(code.saved, f"{cases.AREAS}{cases.CALL_TYPED}third_width)")
    wait_for(code.accepts, ["part"])


def test_accepting_right_after_a_key(code):
    code.open("fast.py", cases.AREAS)
    code.type(cases.CALL_TYPED)
    wait_for(code.ghost, cases.CALL_REST)
    code.type("th")
    code.press("Tab")
    wait_for(code.saved, f"{cases.AREAS}{cases.CALL_TYPED}{cases.CALL_REST})")


def test_the_suggest_widget_is_continued_and_keeps_its_tab(code):
    code.open(
        "widget.py", cases.AREAS + "third_width = third_height = 1\n" + "third = area(third_w"
    )
    code.press("Control+Space")
    code.page.locator(
        ".suggest-widget.visible .monaco-list-row.focused", has_text="third_width"
    ).wait_for()
    wait_for(code.ghost, "idth, third_height)")
    code.press("Tab")
    wait_for(lambda: code.saved().rpartition("\n")[2], "third = area(third_width")
    wait_for(code.ghost, ", third_height)")
    code.press("Tab")
    wait_for(lambda: code.saved().rpartition("\n")[2], f"{cases.CALL_TYPED}{cases.CALL_REST})")


def test_two_cursors_both_get_the_text_and_stay_inside_its_closers(code):
    between = "\n\nmodule.exports = app;\n" + "// Later routes.\n" * 60
    code.open("cursors.js", f"{cases.ROUTES}TODO{between}TODO")
    for key in ("Control+Home", *["ArrowDown"] * 12, "Control+Shift+L"):
        code.press(key)
    code.type(cases.ROUTE_TYPED)
    wait_for(lambda: code.ghost().startswith(cases.ROUTE_REST), True)
    code.press("Tab")
    wait_for(lambda: code.saved().count(cases.ROUTE_TYPED + cases.ROUTE_REST), 2)
    code.type("here")
    route = f"{cases.ROUTE_TYPED}{cases.ROUTE_REST}\n  here\n}})"
    wait_for(code.saved, f"{cases.ROUTES}{route}{between}{route}")


def last_suggestion(code):
    texts = [each["choices"][0]["text"] for each in completions_in(code.home / "events")]
    return texts[-1] if texts else ""


def test_in_a_snippet_tab_jumps_although_there_is_a_suggestion(code):
    code.open("snippet.py", cases.AREAS)
    code.run("Insert Snippet")
    code.choose("call")
    code.type("t")
    # VS Code asks, but by default shows no ghost text in a snippet.
    # With code after the cursor, the length depends on which window has been read by now.
    wait_for(lambda: last_suggestion(code).partition(",")[0], "hird_width")
    code.press("Tab")
    code.type("2")
    wait_for(code.saved, f"{cases.AREAS}{cases.CALL_TYPED}t) + 2 + end")


def test_a_notebooks_cell_follows_the_earlier_ones(code):
    def cell(source):
        return {"cell_type": "code", "metadata": {}, "outputs": [], "source": source}

    notebook = {"nbformat": 4, "nbformat_minor": 2, "cells": [cell(cases.AREAS), cell("")]}
    notebook["metadata"] = {"language_info": {"name": "python"}}
    code.open_file("cells.ipynb", json.dumps(notebook))
    code.page.locator(".code-cell-row .view-lines").nth(1).click()
    code.type(cases.CALL_TYPED)
    wait_for(code.ghost, cases.CALL_REST)
    code.press("Tab")
    expected = f"{cases.CALL_TYPED}{cases.CALL_REST})"
    wait_for(lambda: "".join(json.loads(code.saved() or "null")["cells"][1]["source"]), expected)


def test_the_source_control_box(code):
    cases.repository_with_a_staged_file(code.folder)
    code.press("Control+Shift+G")
    box = code.page.locator(".scm-editor .view-lines")
    box.click()
    code.type(cases.COMMIT_TYPED)
    wait_for(code.ghost, cases.COMMIT_REST)
    code.press("Tab")
    whole = cases.COMMIT_TYPED + cases.COMMIT_REST
    wait_for(lambda: box.text_content().replace("\xa0", " "), whole)


def test_the_status_item_explains_a_silence(code):
    code.open(".env", "")
    code.type("KEY=")
    wait_for(lambda: "change `secret_files`" in code.status(), True)


def begin_rename(code, name):
    code.open(name, cases.price(renamed=0))
    for key in ("Control+Home", "ArrowDown", "Home", "Control+Shift+ArrowRight"):
        code.press(key)
    code.type("amount")
    wait_for(code.next_edit, ["amount", "Tab · 2 more"])


def test_tab_alone_finishes_a_rename_and_one_undo_takes_one_edit_back(code):
    begin_rename(code, "rename.py")
    code.press("Tab")
    wait_for(code.cursor, (4, 9))
    for _ in range(3):
        code.press("Tab")
    wait_for(code.next_edit, ["↓ Tab to line 66"])
    code.press("Tab")
    wait_for(code.next_edit, ["amount", "Tab"])
    code.press("Tab")
    wait_for(code.saved, cases.price(renamed=4))
    code.press("Control+Z")
    wait_for(code.saved, cases.price(renamed=3))


def test_escape_dismisses_a_next_edit(code):
    begin_rename(code, "dismissed.py")
    code.press("Escape")
    wait_for(code.next_edit, [])
    wait_for(lambda: cases.next_edit_outcomes_in(code.home)[-1:], ["dismissed"])
    wait_for(code.saved, cases.price(renamed=1))


def test_tab_indents_left_of_code_although_a_next_edit_shows(code):
    begin_rename(code, "indented.py")
    for key in ("ArrowDown", "Home", "Tab"):
        code.press(key)
    wait_for(code.saved, cases.price(renamed=1).replace("    for", "        for"))


def begin_rename_in_shop(code, folder, interface, hint):
    """VS Code's own TypeScript server is asked while the name is selected."""
    files = {f"{folder}/{e}": text.replace("Item", interface) for e, text in cases.SHOP.items()}
    write(code.folder, files)
    code.open(f"{folder}/item.ts", files[f"{folder}/item.ts"])

    def rename():
        code.press("Control+Home")
        for key in ("ArrowDown", "End", "Home", "Control+Shift+ArrowRight"):
            code.press(key)
        # The server may still be loading the project.
        code.page.wait_for_timeout(1500)
        code.type("cost")
        code.page.wait_for_timeout(1000)
        if (shown := code.next_edit()) != hint:
            code.run("File: Revert File")
        return shown

    wait_for(rename, hint)
    expected = {e: text.replace("Item", interface) for e, text in cases.SHOP_RENAMED.items()}

    def is_renamed():
        code.run("File: Save All Files")
        return {each: (code.folder / folder / each).read_text() for each in expected} == expected

    return is_renamed


def test_tab_follows_a_rename_through_three_files(code):
    is_renamed = begin_rename_in_shop(code, "one", "Item", ["cost", "Tab · 2 in other files"])
    for shown in (
        ["cost", "Tab · 2 in other files"],
        ["→ Tab to one/cart.ts:3 · 1 in another file"],
        ["cost", "Tab · 1 in another file"],
        ["→ Tab to one/shop.ts:4"],
        ["cost", "Tab"],
        [],
    ):
        code.press("Tab")
        wait_for(code.next_edit, shown)
    wait_for(is_renamed, True)


def test_one_command_takes_the_rest_of_a_rename(code):
    is_renamed = begin_rename_in_shop(code, "two", "Good", ["cost", "Tab · 2 in other files"])
    code.run("Ghostfill: Finish the Rename")
    wait_for(code.page.locator(".tab.dirty").count, 3)
    wait_for(is_renamed, True)


def test_the_controls_reach_the_daemon(code):
    file = code.folder / ".vscode/settings.json"
    earlier = file.read_text()
    own = {"ghostfill.suggestInComments": False}
    file.write_text(json.dumps(json.loads(earlier) | own))
    try:
        code.open("controls.py", "# Read")

        def is_silent():
            code.type("s")
            return "in comments are off" in code.status()

        wait_for(is_silent, True)
    finally:
        file.write_text(earlier)
    wait_for(is_silent, False)


def test_the_commands(code):
    code.open("commands.py", cases.ICONS + cases.ICON_TYPED)
    code.run("Ghostfill: Pause or Resume")
    wait_for(lambda: "paused" in code.status(), True)
    code.run("Ghostfill: Pause or Resume")
    wait_for(lambda: "paused" in code.status(), False)

    first = RuntimeFiles().read().pid
    code.run("Ghostfill: Restart")
    wait_for(lambda: getattr(RuntimeFiles().read(), "pid", first) != first, True)
    wait_for(lambda: "ready" in code.status(), True)
    code.run("Ghostfill: Suggest Now")
    wait_for(lambda: code.ghost().startswith(cases.ICON_REST), True)

    code.run("Ghostfill: Open the Log")
    code.choose("Completions")
    code.page.locator(".view-lines", has_text='"version":1').wait_for()

    code.run("Ghostfill: Choose a Model")
    code.choose("Another model")
    code.page.get_by_text("owner/repo").first.wait_for()
    code.type("/no/such.gguf\n")
    wait_for(lambda: "/no/such.gguf does not exist" in code.status(), True)


@pytest.fixture(scope="module")
def server(window):
    """The cases from here on choose their suggestions, since they are about the keys."""
    scripted = ScriptedServer(window.home.parent)
    window.run("Ghostfill: Restart")
    wait_for(lambda: len(scripted.heard("initialized")), 1)
    return scripted


def show(code, server, name, marked, *items, replaces=""):
    """Each item is its cuts. They are offered only at the mark."""
    before, after = marked.split("█")
    for cuts in items:
        server.offer(name, before, cuts, replaces)
    code.open(name, before + after)
    press(code, *["ArrowLeft"] * len(after.replace("\r", "")), "Alt+\\")
    wait_for(lambda: bool(code.ghost()), True)


def press(code, *keys):
    for key in keys:
        code.press(key)


def expect(code, marked):
    # Saving ends an undo step, so it waits for the cursor.
    lines = marked.partition("█")[0].split("\n")
    wait_for(code.cursor, (len(lines), len(lines[-1]) + 1))
    wait_for(code.saved, marked.replace("█", ""))


WORD, LINE = "Control+ArrowRight", "Control+ArrowDown"
FUNCTION = [(")", ""), (":", ""), (" number", ""), (" {", "\n}")]
FUNCTION += [(each, "\n}") for each in ("\n  let", " a", " =", " f")]
FUNCTION += [("(", ")\n}"), ("1", ")\n}"), (")", "\n}"), (";", "\n}"), ("\n}", "")]


def test_each_part_is_balanced_and_one_undo_step_also_with_quick_keys_and_crlf(code, server):
    show(code, server, "parts.ts", "\r\nfunction g(█)", FUNCTION, replaces=")")
    code.press(LINE)
    expect(code, "\nfunction g(): number {█\n}")
    wait_for(code.ghost, "\n  let a = f(1);")
    press(code, *[WORD] * 5)
    expect(code, "\nfunction g(): number {\n  let a = f(█)\n}")
    press(code, *["Control+Z"] * 6)
    expect(code, "\nfunction g(█)")

    code.press("Alt+\\")
    wait_for(lambda: "number" in code.ghost(), True)
    code.press(LINE)
    wait_for(code.cursor, (2, 23))
    press(code, WORD, "Tab")
    expect(code, "\nfunction g(): number {\n  let a = f(1);\n}█")
    assert code.file.read_bytes().count(b"\r\n") == 3
    accepted = {"command": "ghostfill.accepted", "arguments": ["parts.ts"]}
    wait_for(lambda: server.heard("workspace/executeCommand"), [accepted])


def test_a_word_is_taken_from_the_alternative_that_shows_and_at_each_cursor(code, server):
    for name in ("one", "two"):
        cuts = [("f", ""), ("(", ")"), (name, ")"), (")", "")]
        server.offer("others.py", "a = ", cuts)
    code.open("others.py", "a = \n\n\nb = ")
    code.page.locator('.monaco-editor[data-uri$="others.py"] .view-line').first.click()
    last = code.page.locator('.monaco-editor[data-uri$="others.py"] .view-line').last
    last.click(modifiers=["Alt"])
    code.press("Alt+\\")
    wait_for(code.ghost, "f(one)" * 2)
    code.press("Alt+]")
    wait_for(code.ghost, "f(two)" * 2)
    press(code, WORD, WORD)
    wait_for(code.saved, "a = f()\n\n\nb = f()")
    wait_for(code.ghost, "two" * 2)
    code.type("g(x))!")
    wait_for(code.saved, "a = f(g(x))!\n\n\nb = f(g(x))!")


@pytest.mark.parametrize(
    ("name", "accepted", "keys", "expected"),
    [
        ("unpaired.c", 'g(h("█"));', 'a)", k(")")), m(c)', 'g(h("a)", k(")")), m(c)█);'),
        ("long.py", '"""█\n"""', 'A "b".\n"""', '"""A "b".\n"""█'),
        ("below.js", "f(() => {\n  █\n});", "a = {};\n});", "f(() => {\n  a = {};\n});█"),
        ("tag.html", "<p {% █%}></p>", "a %}>b</p>", "<p {% a %}>b</p>█"),
        ("word.sh", "if a; then\n█\nfi", "file b\nfi", "if a; then\nfile b\nfi█\n"),
    ],
)
def test_typing_passes_over_each_closer_once(code, server, name, accepted, keys, expected):
    show(code, server, name, "█", [tuple(accepted.split("█"))])
    code.press("Tab")
    expect(code, accepted)
    code.type(keys)
    expect(code, expected)


def test_the_lines_on_screen_are_reported(code, server):
    code.open("tall.js", "a();\n" * 300)
    code.press("Control+End")
    wait_for(lambda: [each["lastLine"] for each in server.heard("ghostfill/screen")][-1:], [300])
    assert 200 < server.heard("ghostfill/screen")[-1]["firstLine"] < 300


def test_tab_steps_past_closers_to_a_suggestion_that_has_been_prepared(code, server):
    server.offer("steps.js", "if (a) {\n    go(b);\n}", [(" else", "")])
    show(code, server, "steps.js", "█", [("if (a) {\n  ", "\n}")])
    code.press("Tab")
    expect(code, "if (a) {\n  █\n}")
    code.press("Tab")
    expect(code, "if (a) {\n    █\n}")
    server.offer("steps.js", "if (a) {\n    g", [("o(b", ");")])
    code.type("g")
    wait_for(code.ghost, "o(b);")
    press(code, "Tab", "Tab")
    expect(code, "if (a) {\n    go(b);█\n}")
    past = {"line": 2, "character": 1}
    wait_for(lambda: server.heard("ghostfill/cursor")[-1]["position"], past)
    code.press("Tab")
    wait_for(code.ghost, " else")
    expect(code, "if (a) {\n    go(b);\n}█")


def test_the_indentation_is_sent_first_and_when_it_changes_and_after_a_restart(code, server):
    def units():
        sent = server.heard("ghostfill/indentation")
        return [each["unit"] for each in sent if each["uri"].endswith("units.py")]

    show(code, server, "units.py", "if a:\n  b = █", [("c", "")])
    assert units() == ["  "]
    code.run("Convert Indentation to Tabs")
    wait_for(units, ["  ", "\t"])
    code.run("Ghostfill: Restart")
    wait_for(lambda: len(server.heard("initialized")), 2)
    code.type("d")
    wait_for(units, ["  ", "\t", "\t"])


def test_members_that_are_marked_incomplete_are_sent_unless_the_list_is_cut_short(code, server):
    earlier = len(server.heard("ghostfill/members"))
    code.open("n.py", "")
    for count in (100, 3):
        asked = len(server.heard("textDocument/inlineCompletion"))
        press(code, "Control+A", "Delete")
        code.page.keyboard.insert_text(f"n{count}.")
        code.press("Alt+\\")
        wait_for(lambda n=asked: len(server.heard("textDocument/inlineCompletion")) > n, True)
    wait_for(
        lambda: [each["names"] for each in server.heard("ghostfill/members")[earlier:]],
        [["m0", "m1", "m2"]],
    )


def test_tab_and_escape_yield_to_another_extensions_inline_edit():
    # Showing one takes a proposed API, which only Copilot may use.
    manifest = json.loads((VSIX.parents[1] / "package.json").read_text())
    bindings = manifest["contributes"]["keybindings"]
    taken = [e for e in bindings if e["key"] in ("tab", "escape")]
    unyielding = [e["command"] for e in taken if "!inlineEditIsVisible" not in e["when"]]
    # That one holds only between two parts of one of our suggestions.
    assert unyielding == ["ghostfill.acceptRest"]


def test_a_missing_program_is_told_with_the_way_to_install_it(code):
    (code.home.parent / ".local/bin/ghostfill").unlink()
    code.run("Ghostfill: Restart")
    wait_for(lambda: "scripts/ghostfill install" in code.status(), True)
