import os

import pytest

from ghostfill.daemon.link.secret_files import is_secret_file
from ghostfill.daemon.privacy.redaction import redact
from tests.support.editor import editor
from tests.support.model import ScriptedModel
from tests.support.process import run
from tests.support.serving import body, complete, completions_in, serving, until
from tests.support.systems import needs_links
from tests.support.wire import post

CANARY = "fake-canary-123"
# Put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp" + "_" + "a1B2c3D4" * 4
KEY = "-----BEGIN RSA {0} KEY-----\nMIIB{1}\nabc=\n-----END RSA {0} KEY-----".format(
    "PRIVATE", "a1B2" * 15
)


def log_text(folder):
    return "".join(each.read_text() for each in folder.glob("*.json"))


@pytest.mark.parametrize(
    ("path", "is_secret"),
    [
        *((each, True) for each in (".env", "a/.ENV.local", r"C:\me\.aws\config", "k/id_rsa")),
        *((each, True) for each in ("file:///a/%2Eenv", "tls/site.pem", "mine/notes.txt")),
        *((each, False) for each in ("env.py", "keys.py", ".env.d/main.py", "secrets.go", "")),
    ],
)
def test_secret_files_are_known_by_name(path, is_secret):
    assert is_secret_file(path, None, frozenset({"mine/*"})) is is_secret


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"g('{TOKEN}')", TOKEN),
        (f"TOKEN={CANARY}", CANARY),
        (f'{{"apiKey": "{CANARY}"}}', CANARY),
        ("password: str = 'hunter-two'", "hunter-two"),
        ("postgres://me:pa55word@db/x", "pa55word"),
        (KEY, "abc="),
        (KEY.split("\n")[1], "a1B2"),
    ],
)
def test_what_looks_like_a_secret_is_redacted(text, secret):
    assert secret not in redact(text)
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "code",
    [
        "token = next_token(tokens)",
        "max_tokens = 12345678",
        "self.password = password",
        "class AbstractSingletonProxyFactoryBean2(task_runner.sk_learn):",
        "cmpl-123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert redact(code) == code


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        *(
            ("private/", "/p/private/a/b.py"),
            ("private", "/p/private/b.py"),
            ("/conf/", "/p/conf/a"),
        ),
        *(("./conf/*", "/p/conf/a.py"), ("~/vault/*", "~/vault/a"), ("$HOME/vault", "~/vault/a/b")),
        *(("**/keys/**", "keys/a.py"), ("a/**/b.py", "/p/a/b.py"), ("*.{sec,prv}", "/p/a.prv")),
        *((r"my\ notes/", "/p/my notes/a"), (r"conf\*", r"C:\p\conf\a.py")),
        ("x", r"C:\Users\a\AppData\Roaming\postgresql\pgpass.conf"),
        ("x", r"C:\Users\a\AppData\Roaming\GitHub CLI\hosts.yml"),
        ("x", "pr:/p/secrets.yaml?x=1"),
    ],
)
def test_patterns_are_read_as_git_and_a_shell_read_them(pattern, path):
    assert is_secret_file(os.path.expanduser(path), None, frozenset({pattern}))
    assert not is_secret_file("/p/privateer/main.py", None, frozenset({pattern}))


def test_a_pattern_that_can_have_no_effect_is_named():
    status = run("status", GHOSTFILL_SECRET_FILES="*.sec,!open.sec")
    assert "takes no exceptions, so '!open.sec' has no effect" in status.stdout


@needs_links
async def test_a_link_or_a_query_does_not_hide_a_secret_file(service, home, tmp_path):
    (tmp_path / "stored").write_text("a = 1\n")
    (tmp_path / ".env").symlink_to("stored")
    (tmp_path / "app.cfg").symlink_to(".env")
    (tmp_path / "conf").symlink_to(".aws", target_is_directory=True)
    uris = [(tmp_path / each).as_uri() for each in ("app.cfg", "conf/a.py")]
    async with editor() as client:
        for uri in (*uris, "pr:/p/secrets.yaml?x=1"):
            client.open("python", "a = █", uri)
            await client.items(invoked=True)
    await until(lambda: len(completions_in(home / "events")) == 3)
    assert [each["silence"] for each in completions_in(home / "events")] == ["secret_file"] * 3


@pytest.mark.usefixtures("whole_log")
async def test_an_open_env_file_reaches_no_answer_and_no_log(service, model, home, tmp_path):
    root = tmp_path / "work"
    root.mkdir()
    (root / ".env").write_text(f"VALUE={CANARY}\n")
    async with editor(root=root) as client:
        client.open("properties", f"VALUE={CANARY}█\n", (root / ".env").as_uri())
        client.insert("\n")
        assert await client.suggestions() == []
        client.open("python", "token = '█'\n", (root / "main.py").as_uri())
        await client.items(invoked=True)
    await until(lambda: len(completions_in(home / "events")) >= 2)
    assert completions_in(home / "events")[0]["silence"] == "secret_file"
    assert CANARY not in log_text(home / "events")
    assert CANARY.encode() not in b"".join(model.answered)


async def test_a_clients_snippet_of_a_secret_file_is_dropped(tmp_path):
    wanted = body("python", "a = █")
    wanted["segments"]["declarations"] = [{"filepath": "app/.env", "body": f"V={CANARY}"}]
    async with serving(ScriptedModel(), tmp_path) as client:
        await post(client, "/v1/completions", **wanted)
    assert CANARY not in log_text(tmp_path)


@pytest.mark.parametrize("split", [0, 2, 20, len(TOKEN)])
async def test_a_token_is_redacted_on_both_sides_of_the_cursor_and_in_the_answer(tmp_path, split):
    typed, rest = f"g('{TOKEN[:split]}", TOKEN[split:]
    async with serving(ScriptedModel(f"g('{TOKEN}')"), tmp_path) as client:
        assert await complete(client, "python", f"{typed}█')\n") == rest
        await complete(client, "python", f"{typed}█{rest}')\n")
        await complete(client, "python", f"g('{TOKEN}')█\n")
    assert "REDACTED" in log_text(tmp_path)
    assert "a1B2c3D4" not in log_text(tmp_path)


async def test_one_setting_keeps_all_code_out_of_the_log(tmp_path):
    wanted = body("python", "marker_a = █\nmarker_b\n")
    wanted["segments"]["declarations"] = [{"filepath": "u.py", "body": "marker_c"}]
    async with serving(ScriptedModel("marker_a = marker_d"), tmp_path, log_code=False) as client:
        assert await complete(client, "python", "marker_a = █\nmarker_b\n") == "marker_d"
        await complete(client, "python", "marker_a = marker_e█\nmarker_b\n")
        await post(client, "/v1/completions", **wanted)
        await post(client, "/v1/completions", prompt="Say marker_f")
    assert "marker" not in log_text(tmp_path)
    assert completions_in(tmp_path)[0]["characters"] == len("marker_d")
