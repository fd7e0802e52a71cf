"""The controls, as `config.toml`, an editor and a project's own file set them."""

import json
from contextlib import asynccontextmanager

import pytest

from tests.support.editor import editor
from tests.support.serving import completions_in, until

OPTIONS = {
    "suggest_in_comments": "suggestInComments",
    "suggest_in_strings": "suggestInStrings",
    "max_lines": "maxLines",
    "length": "length",
}
everywhere = pytest.mark.parametrize("place", ["config", "editor", "project"])


def toml(values):
    return "".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items())


@pytest.fixture
def set_in(service, model, home, tmp_path):
    """Gives an editor with a `suggest` function, under the values for each place."""

    @asynccontextmanager
    async def connect(*, plugin=False, **places):
        if values := places.get("config"):
            earlier = service.settings
            (home / "config.toml").write_text(toml(values))
            await until(lambda: service.settings is not earlier)
        (tmp_path / ".ghostfill.toml").write_text(toml(places.get("project", {})))
        options = {OPTIONS[name]: value for name, value in places.get("editor", {}).items()}

        async def suggest(marked, *says, language="python", invoked=False):
            lead = marked.partition("█")[0]
            model.wishes = [(lead + e[0], e[1]) if isinstance(e, tuple) else lead + e for e in says]
            client.open(language, marked, (tmp_path / "main").as_uri())
            return "".join((await client.suggestions(invoked=invoked))[:1])

        async with editor(options=options | {"plugin": plugin}) as client:
            client.suggest = suggest
            yield client

    return connect


def last_silence(client):
    return client.heard("ghostfill/status")[-1]["silence"]


@everywhere
async def test_no_suggestions_in_comments(set_in, place):
    async with set_in(**{place: {"suggest_in_comments": False}}) as client:
        for language, marked in (
            ("python", "x = 1  # the█\n"),
            ("python", 'def f():\n    """The█"""\n'),
            ("javascript", "/*\n * the█\n */\n"),
            ("go", "// the█\n"),
            ("yaml", "a: 1 # the█\n"),
            ("html", "<!-- the█ -->\n"),
        ):
            assert await client.suggest(marked, " first value", language=language) == ""
            assert last_silence(client) == "in_comment"
        assert await client.suggest("# the█\n", " first value", invoked=True) == " first value"
        assert await client.suggest('x = "# the█"\n', " first value") == " first value"
        assert await client.suggest("# the\nx = █\n", "first_value") == "first_value"


@everywhere
async def test_no_suggestions_in_strings(set_in, place):
    async with set_in(**{place: {"suggest_in_strings": False}}) as client:
        for marked in ('x = "the█"\n', "x = f('the█\n", 'x = """\nthe█\n"""\n'):
            assert await client.suggest(marked, " first value") == ""
            assert last_silence(client) == "in_string"
        for language, marked in (
            ("python", 'x = f"{the█}"\n'),
            ("python", "# it's the█\n"),
            ("html", "<p>the█</p>\n"),
            ("javascriptreact", "x = <p>the█</p>;\n"),
            ("yaml", "a: the█\n"),
            ("php", "<p>the█</p>\n"),
            ("markdown", "It's the█\n"),
        ):
            assert await client.suggest(marked, "_first", language=language) == "_first"


BODY = "def f():\n    █\n", "first = 1\n    second = 2\n    return first + second"


@everywhere
async def test_the_most_lines(set_in, place):
    async with set_in(**{place: {"max_lines": 2}}) as client:
        for invoked in (False, True):
            assert await client.suggest(*BODY, invoked=invoked) == "first = 1\n    second = 2"


@pytest.mark.parametrize("plugin", [False, True])
async def test_closers_count_as_lines(set_in, plugin):
    says = "is_ready && is_set) {\n  run();\n}"
    async with set_in(plugin=plugin, editor={"max_lines": 1}) as client:
        text = await client.suggest("if (█)\n", says, language="javascript")
        assert text.removesuffix(")") == "is_ready && is_set"
        assert "\n" not in await client.suggest("x = 1█\n", "\nsecond = 2")


@everywhere
@pytest.mark.parametrize(
    ("length", "expected"),
    [
        ("short", "subtotal_price"),
        ("normal", "subtotal_price + shipping"),
        ("long", "subtotal_price + shipping + customs"),
    ],
)
async def test_shorter_or_longer(set_in, place, length, expected):
    others = [(f"subtotal_price + {each}", 11) for each in "abcd"]
    others += [(f"subtotal_price + shipping + {each}", 6) for each in "abdef"]
    async with set_in(**{place: {"length": length}}) as client:
        text = await client.suggest("x = █\n", ("subtotal_price + shipping + customs", 24), *others)
        assert text == expected


async def test_the_nearest_setting_wins(set_in):
    config, own = {"max_lines": 1}, {"max_lines": 2}
    async with set_in(config=config, editor=own) as client:
        assert (await client.suggest(*BODY)).count("\n") == 1
        client.notify("workspace/didChangeConfiguration", {"settings": {"ghostfill": {}}})
        assert (await client.suggest(*BODY)).count("\n") == 0
    async with set_in(editor=own, project={"max_lines": 0}) as client:
        assert await client.suggest(*BODY) == BODY[1]


async def test_an_editors_bad_value_is_named_and_the_others_hold(set_in, home):
    async with set_in(editor={"length": "longer", "max_lines": 1}) as client:
        assert await client.suggest(*BODY) == "first = 1"
        (warning,) = client.heard("window/showMessage")
        assert 'length is ignored: give "short", "normal" or "long"' in warning["message"]
    await until(lambda: completions_in(home / "events"))
