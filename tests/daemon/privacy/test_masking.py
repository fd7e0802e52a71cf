"""What the default log keeps, and what it does not."""

import json
import random
import string
import subprocess
import sys

import pytest

from ghostfill.daemon.config.retention import Retention
from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.privacy.redaction import redact
from ghostfill.engine.documents.identity import FileIdentity
from tests.support.editor import editor
from tests.support.model import ScriptedModel
from tests.support.serving import ask, body, completions_in, records_in, serving, until
from tests.support.wire import logged, post

MASKED = {"log_code": "masked"}
FAILS_WITH_THE_CODE = """
import asyncio, logging, sys, threading, warnings
from ghostfill.daemon.privacy.tracebacks import log_without_text
log_without_text()
def fail(text):
    try:
        int(text)
    except ValueError as error:
        raise KeyError(text) from error
async def main(text):
    asyncio.get_running_loop().call_soon(fail, text)
    await asyncio.sleep(0)
    (thread := threading.Thread(target=fail, args=[text])).start()
    thread.join()
    warnings.warn(text)
    try:
        fail(text)
    except KeyError:
        logging.getLogger("ghostfill.a").exception("A completion failed")
    fail(text)
asyncio.run(main(sys.argv[1]))
"""


def in_a_file(tmp_path, language, marked, path=None, **fields):
    """The record of a request from an editor."""
    prefix, suffix = marked.split("█")
    source = CursorText(FileIdentity.of(language, path, prefix), prefix, suffix, is_whole_file=True)
    log = EventLog(tmp_path, Retention())
    fields |= {"segments": {"prefix": prefix, "suffix": suffix}, "choices": []}
    log.add("completion", fields, None, source)
    log.close()
    return completions_in(tmp_path)[-1]


@pytest.mark.parametrize(
    ("language", "marked", "expected"),
    [
        ("python", 'connect("secret", port)█  # why', 'connect("••••••", port)█  # •••'),
        (
            "python",
            'a = f"{b} é😀"\nc = """\n  d█\n"""',
            'a = f"••••••"\nc = """\n  •█\n"""',
        ),
        ("python", "a = 8080 + 1.5 + 0x1F2E3D + 123_456█", "a = 8080 + 1.5 + •••••••• + •••••••█"),
        ("c", "char k[] = {1, 2, 3, 4, 5, 6, 7, 8};█", "char k[] = {••••••••••••••••••••••};█"),
        ("javascript", "a = b / c; d = /e/.test(f)█", "a = b / c; d = /•/.test(f)█"),
        ("javascript", 'a = <p id="b">c {d}</p>█', 'a = <p id="•">••{d}</p>█'),
        ("php", "<p>a</p>\n<?php b('c')█ ?>d", "••••••••\n<?php b('•')█ ?>•"),
        ("ruby", "a = <<~END\n  b\nEND\nc█", "a = <<~END\n  •\nEND\nc█"),
        ("ruby", "a.match /b c/█", "a.match /•••/█"),
        ("python", "a = 1\n%%sql\nselect b█", "a = 1\n•••••\n••••••••█"),
        # A quote is missing.
        ("python", 'a = g("b█\nc = 1', 'a = g("•█\nc = 1'),
        ("python", 'a = b=="█\nc = 1', "••••••••█\nc = 1"),
        ("python", 'a = g("█, "b")\nc = 1', 'a = g("█••••••\nc = 1'),
        ("rust", 'let a = "█\nlet b = "c";', 'let a = "█\n••••••••••••'),
    ],
)
def test_code_keeps_its_names_operators_and_layout(tmp_path, language, marked, expected):
    record = in_a_file(tmp_path, language, marked)
    assert ("█".join(record["segments"].values()), record["masking"]) == (expected, "masked")


@pytest.mark.parametrize(
    ("language", "marked", "reason"),
    [
        *((each, "a = 1█", "not_code") for each in ("yaml", "json", "sh", "markdown", "gitcommit")),
        ("python", 'a\n"""\nb = 1\n█', "broken_literal"),
        ("go", "a */\nb := █", "broken_literal"),
        ("python", "a = 1\n" * 200_000 + "█", "too_large"),
    ],
    ids=lambda each: each[:20],
)
def test_text_that_is_not_known_to_be_code_is_left_out(tmp_path, language, marked, reason):
    record = in_a_file(tmp_path, language, marked)
    assert (record["segments"], record["masking"]) == ({"prefix": "", "suffix": ""}, reason)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", 'smtp.login("ann", "§")'),
        ("go", 'req.SetBasicAuth("ann", "§")'),
        ("java", 'getConnection(url, "root", "§");'),
        ("python", 'PASSWORD = (\n"§"\n)'),
        ("go", 'user, password := "ann", "§"'),
        ("python", 'API_KEYS = ["§"]'),
        ("python", 'add_argument("--password", default="§")'),
        ("python", 'password: str = Field(default="§")'),
        ("terraform", 'variable "db_password" {\n  default = "§"\n}'),
        ("groovy", 'storePassword "§"'),
        ("cpp", 'std::string password("§");'),
        ("sql", "ALTER ROLE app LOGIN PASSWORD '§'"),
        ("conf", "requirepass §"),
        ("shellscript", "docker login -p §"),
        ("python", 'WEATHER_KEY = "§"'),
        ("python", 'DB_PASS = "§"'),
    ],
)
def test_a_secret_that_no_pattern_knows_stays_out(tmp_path, language, code):
    text = code.replace("§", value := "abcdef" * 5 + "ab")
    assert value in redact(text)
    assert "abcdef" not in str(in_a_file(tmp_path, language, f"{text}\n█"))


def test_a_token_among_the_names_is_masked_too(tmp_path):
    token = "rnd" + "_" + "".join(random.Random(1).choices(string.ascii_letters, k=28))
    assert in_a_file(tmp_path, "python", f"g({token})█")["segments"]["prefix"] == f"g({'•' * 32})"


def test_a_field_without_a_rule_keeps_its_numbers_and_no_text(tmp_path):
    record = in_a_file(tmp_path, "python", "a█", new={"text": ["b"], "count": 2})
    assert record["new"] == {"text": [""], "count": 2}


def test_a_record_has_the_prompt_the_suggestion_and_exact_counts():
    marked, says = "import db\n\ndb.login(█)  # why\n", ['"ann", port))', '"ann", port)']
    record = ask("python", marked, model_says=says, settings=MASKED).record
    whole = ask("python", marked, model_says=says).record
    assert record["choices"] == [{"index": 0, "text": '"•••", port'}]
    assert record["prompt"] == whole["prompt"].replace("why", "•••")
    same = ("characters", "tokens", "signals", "stop", "rejected")
    assert [record[each] for each in same] == [whole[each] for each in same]


@pytest.mark.parametrize(
    ("marked", "is_logged"),
    [
        ("def mean(values):\n    return sum(█)\n", True),
        ('"""About."""\n# More.\nimport os\n\na = █', True),
        ('connect("secret", port)\n█', True),
        ("import os\n" + "g()\n" * 9 + '"""\nb = """\nswordfish\n█', False),
        ("    a = g(b)\n    c = █", False),
        ("password = swordfish\n█", False),
        ("import os\nthen log in with swordfish\na = █", False),
        ('import os\nswordfish\n"""\na = █', False),
        ('in("ann", swordfish)\n# More.\nimport os\n█', False),
    ],
)
def test_a_clients_text_is_logged_only_if_it_starts_as_a_file_does(marked, is_logged):
    record = ask("python", marked, model_says="", settings=MASKED).record
    assert (record["masking"] == "masked", bool(record["segments"]["prefix"])) == (is_logged,) * 2


async def test_a_snippet_keeps_its_path_and_size_and_lends_only_its_names(tmp_path):
    wanted = body("python", "import shop\n\na = █\n")
    snippet = {"filepath": "shop.py", "body": "def add_tax(): return 'swordfish'"}
    wanted["segments"]["declarations"] = [snippet]
    model = ScriptedModel(f"shop.py\n{snippet['body']}\n\nimport shop\n\na = add_tax(swordfish)")
    async with serving(model, tmp_path, **MASKED) as client:
        await post(client, "/v1/completions", **wanted)
        (record,) = await logged(client)
    assert record["context"] == [{"filepath": "shop.py", "body": "", "characters": 33}]
    assert (record["choices"][0]["text"], "def" in record["prompt"]) == (
        "add_tax(•••••••••)",
        False,
    )


async def test_a_name_from_a_comment_is_kept_but_an_uncommented_word_is_not(service, home):
    async with editor() as client:
        await client.until_state("ready")
        client.open("python", "# average\n# swordfish\n█")
        client.insert("average = 1")
        client.replace("# swordfish", "swordfish")
        client.cursor = len(client.text)
        await client.items()
    (record,) = await until(lambda: completions_in(home / "events"))
    assert record["segments"]["prefix"] == "# •••••••\n•••••••••\naverage = 1"


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({"grammar": "root ::= swordfish"}, "The schema or grammar cannot be used: •"),
        ({"n_predict": "swordfish"}, "n_predict: Input should be a valid integer"),
    ],
)
async def test_an_error_keeps_our_words_only(tmp_path, fields, kept):
    async with serving(ScriptedModel(), tmp_path, **MASKED) as client:
        await post(client, "/completion", 400, prompt="a", **fields)
    assert completions_in(tmp_path)[0]["error"].startswith(kept)
    assert "swordfish" not in json.dumps(records_in(tmp_path))


def test_the_daemons_own_log_shows_where_it_failed_and_no_value():
    command = [sys.executable, "-c", FAILS_WITH_THE_CODE, "swordfish"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert ("swordfish" in said, said.count("\nKeyError"), "in fail" in said) == (False, 4, True)
