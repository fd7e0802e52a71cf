"""Script, style, expressions and fenced code are read in their own language, and never left."""

import pytest

from tests.support.accepting import UNSURE, completion_for, suggest

SCRIPT = "<p>It's (a</p>\n<script{}>\nconst a = 1;\n█\n</script>\n"
FENCE = "1) Run:\n\n```{}\nfirst = 1\n\n█\n```\n\nDone :-)\n"
PAGE = "<div>\n  █\n</div>\n"


@pytest.mark.parametrize(
    ("language", "marked", "says", "expected"),
    [
        ("html", SCRIPT.format(""), "match(/[(]/, '", "match(/[(]/, '█')"),
        ("vue", SCRIPT.format(' lang="ts"'), "const b = ref<Item>(`", "const b = ref<Item>(`█`)"),
        ("svelte", SCRIPT.format(""), "if (a < b) {\n  ", "if (a < b) {\n  █\n}"),
        ("vue", "<style>\n█\n</style>\n", "a > b {\n  ", "a > b {\n  █\n}"),
        ("html", "<script>█</script>\n", "start('(', [", "start('(', [█])"),
        ("html", PAGE, "<b onclick=\"start('", "<b onclick=\"start('█')\"></b>"),
        ("html", PAGE, "{{ url_for('", "{{ url_for('█')}}"),
        ("vue", PAGE, '<b :class="{ on: has(', '<b :class="{ on: has(█)}"></b>'),
        ("vue", PAGE, "{{ format(", "{{ format(█)}}"),
        ("vue", "<b>{█}</b>\n", "{ format(", "{ format(█)}"),
        ("html", "<b hidden{█}></b>\n", "% endif ", "% endif█%"),
        ("svelte", PAGE, "<b on:click={() => start(", "<b on:click={() => start(█)}></b>"),
        ("svelte", PAGE, "{#if ready}\n    ", "{#if ready}\n    █\n  {/if}"),
        ("markdown", FENCE.format("python"), "print('#(', '", "print('#(', '█')"),
        ("markdown", FENCE.format("rs"), "load::<&'a T>(", "load::<&'a T>(█)"),
        ("markdown", "Run:\n\n█\n", "```sh\nmake ", "```sh\nmake█\n```"),
        ("markdown", "Then█\n", " call `start(", " call `start█`"),
    ],
)
def test_cut_code_is_closed_by_its_own_rules(language, marked, says, expected):
    assert suggest(language, marked, says + UNSURE) == marked.replace("█", expected)


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("html", SCRIPT.format(""), "start();\n</script>\n<script>\nstop();"),
        ("svelte", SCRIPT.format(""), "start();</script>"),
        ("markdown", FENCE.format("js"), "start();\n```\n\nOr:\n\n```js\nstop();"),
        ("markdown", FENCE.format("js").replace("```", "~~~~"), "start();\n~~~~\n\n~~~~\nstop();"),
    ],
)
def test_a_suggestion_stays_inside_its_region(language, marked, says, trigger):
    assert suggest(language, marked, says, trigger=trigger) == marked.replace("█", "start();█")


@pytest.mark.parametrize("half", ["`", "``"])
@pytest.mark.parametrize("language", ["", "python", "js", "sh"])
def test_half_of_the_closing_fence_is_not_offered(language, half):
    marked = FENCE.format(language)
    assert suggest("markdown", marked, f"start()\n{half}{UNSURE}") == marked.replace(
        "█", "start()█"
    )


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("html", "<script>\n█\n<script>\nb();\n</script>\n", "start();\n</script>"),
        ("markdown", "```sh\n█\n\nOr:\n\n```\nls\n```\n", "make all\n```"),
    ],
)
def test_a_region_that_has_no_end_yet_may_get_one(language, marked, says):
    assert suggest(language, marked, says, trigger="invoked") == marked.replace("█", says + "█")


def test_a_script_has_the_syntax_check_and_a_documents_fragment_has_none():
    says = "const = = 2;"
    assert "= =" not in suggest("vue", SCRIPT.format(""), says, trigger="invoked")
    assert completion_for("markdown", FENCE.format("js"), says, trigger="invoked").text == says


@pytest.mark.parametrize("language", ["markdown", "html", "plaintext"])
@pytest.mark.parametrize("says", ["2) It's the user's :-(", "a) or b)"])
def test_prose_keeps_lone_brackets_and_apostrophes(language, says):
    marked = "Either █ here.\n\nMore (text).\n"
    assert suggest(language, marked, says, trigger="invoked") == marked.replace("█", says + "█")


def test_a_script_that_is_a_template_is_not_parsed():
    marked = "<script>\nconst a = [\n  █\n];\n{% if b %}\nstart();\n{% endif %}\n</script>\n"
    says = "{% for c in d %}{{ c }},{% endfor %}"
    assert completion_for("html", marked, says + "\n]", "invoked").suggestion.text == says
