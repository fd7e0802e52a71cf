"""The ways in which people write secrets, as they reach a log of whole text. All are made up."""

import json
import random
import string

import pytest

from ghostfill.daemon.link.secret_files import is_secret_file
from ghostfill.daemon.privacy.redaction import redact
from tests.support.model import ScriptedModel
from tests.support.serving import ask, complete, records_in, serving

PW = "fake-pw-1"
HEX = "".join(random.Random(1).choices("0123456789abcdef", k=32))


def logged(language, line):
    return json.dumps(ask(language, f"{line}\n█", model_says="").record)


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("python", f'url = "redis://:{PW}@db"'),
        ("python", f'url = "amqp://app:a@{PW}@db/x"'),
        ("python", f'url = "https://x.example/?key={PW}"'),
        ("python", f'url = "https://x.example/?a=1&access_token={PW}&b=2"'),
        ("go", f'dsn := "app:{PW}@tcp(db)/x"'),
        ("csharp", f'var c = "Server=db;Password={PW};";'),
        ("python", f"# Authorization: Token {PW}"),
        ("python", f'request = "cookie: session={PW}"'),
        ("python", f'headers = {{"authorization": "token {PW}"}}'),
        ("go", f'Header.Set("X-Api-Key", "{PW}")'),
        ("python", f'DB_PASS   =   "{PW}"'),
        ("python", f'SECRET_KEY_BASE = "{PW}"'),
        ("python", f'os.getenv("PASSWORD", "{PW}")'),
        ("python", f'os.environ.get("API_TOKEN", default="{PW}")'),
        ("python", f'password: Optional[str] = SecretStr("{PW}")'),
        ("javascript", f"const a = process.env.DB_PASSWORD || '{PW}';"),
        ("javascript", f"const apiToken =\n  '{PW}';"),
        ("java", f'source.setPassword("{PW}");'),
        ("c", f'#define PASSWORD "{PW}"'),
        ("c", f'char password[] = "{PW}";'),
        ("go", f'var token string = "{PW}"'),
        ("rust", f'const TOKEN: &\'static str = "{PW}";'),
        ("xml", f"<password>{PW}</password>"),
        ("shellscript", f"curl -u me:{PW} x.example"),
        ("shellscript", f"run --password {PW}"),
        ("shellscript", f"echo ${{DB_PASSWORD:-{PW}}}"),
        ("yaml", f"- name: DB_PASSWORD\n  value: {PW}"),
        ("markdown", f"// Path: .env\n// NAME={PW}\nmain()"),
    ],
)
def test_a_secret_in_code_stays_out_of_the_log(language, line):
    assert PW not in logged(language, line)


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("yaml", "password: swordfish"),
        ("yaml", "password: sword!swordfish # old"),
        ("yaml", "password: |\n  swordfish"),
        ("shellscript", "export DB_PASSWORD=swordfish"),
        ("ini", "db.pass   =   two swordfish"),
        ("dockerfile", "ENV API_TOKEN swordfish"),
    ],
)
def test_in_a_config_file_any_value_of_such_a_name_does(language, line):
    assert "swordfish" not in logged(language, line)


@pytest.mark.parametrize("prefix", ["whsec_", "xapp-1-", "GOCSPX-", "hvs.", "dapi", "lin_api_"])
def test_a_random_run_after_an_issuers_prefix_does(prefix):
    assert HEX not in logged("python", f'connect("{prefix}{HEX}")')


def test_a_format_that_only_the_scanner_knows_does():
    token = "rnd" + "_" + "".join(random.Random(1).choices(string.ascii_letters, k=28))
    line = f'connect("{token}")'
    assert (token in redact(line), token in logged("python", line)) == (True, False)


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("python", "token = next_token(tokens)"),
        ("python", "login(password=password, token=token)"),
        ("python", 'password = input("Password: ")'),
        ("python", 'password = os.getenv("DB_PASSWORD")'),
        ("python", 'if token == "identifier": pass'),
        ("python", 'token_url = "https://x.example/oauth2"'),
        ("python", 'headers = {"Authorization": f"Bearer {token}"}'),
        ("python", f'commit = "{HEX}"'),
        ("python", 'url = "http://localhost:8080/users/@me"'),
        ("python", 'url = f"http://localhost:{port}/a" + "file://c:/a" + "http://[::1]:80"'),
        ("java", "List<Password> stored = load();"),
        ("json", f'{{"integrity": "sha512-{HEX}+aB/{HEX}=="}}'),
        ("javascript", "a = {cancelToken: defaultToConfig2, CancelToken: CancelToken$1}"),
        ("typescript", "interface A { password: string; }"),
        ("go", "a := T{Authorization: header, Cookie: jar}"),
        ("yaml", "password: ${{ secrets.DB }}"),
        ("shellscript", "export DB_PASSWORD=$1 PORT=8080"),
    ],
)
def test_ordinary_code_stays_readable(language, line):
    assert "REDACTED" not in logged(language, line)


@pytest.mark.parametrize(
    "path",
    [
        *(".env~", "#.env#", ".#.env", "server.pem.bak", "credentials.json.orig", ".netrc.old.1"),
        *(".server.pem.swp", "credentials (1).json", "secrets copy.yaml", "secrets.bak.yml"),
        "/dev/shm/pass.Ab3dEf6hIj9kL/Xy12Zq-mail-work.txt",
        "/private/var/folders/a/T/pass.Ab3dEf6hIj9kL/Xy12Zq-mail.txt",
        "/dev/shm/gopass-edit123456/secret",
    ],
)
def test_a_backup_of_a_secret_file_and_an_open_password_entry_are_secret(path):
    assert is_secret_file(path, None, frozenset())


@pytest.mark.parametrize("path", ["main.py~", "key.py.orig", "gopass/main.go", "pass.d/a.py", "#"])
def test_other_backups_are_not(path):
    assert not is_secret_file(path, None, frozenset())


OPEN_VALUES = [
    ("python", 'URL = "postgres://app:█@db/x"'),
    ("go", 'dsn := "app:█@tcp(db)/x"'),
    ("xml", "<password>█</password>"),
    ("shellscript", "echo ${DB_PASSWORD:-█}"),
]


@pytest.mark.parametrize(("language", "line"), OPEN_VALUES)
@pytest.mark.parametrize("way", ["pasted", "typed", "cut off"])
async def test_a_value_stays_out_while_it_is_written(tmp_path, language, line, way):
    before, after = f"first = 1\n{line}\nlast = 2\n".split("█")
    quote, value = '"' * line.endswith('"'), "swordfish"
    states = {
        "pasted": [f"{before}█{after}", f"{before}{value}█{after}"],
        "typed": [f"{before}{value[:n]}█{quote}\nlast = 2\n" for n in range(len(value) + 1)],
        "cut off": [f"{before}{value}█{after}", f"{before}{value}{quote}\nlast = █\n"],
    }
    async with serving(ScriptedModel(), tmp_path, log_code=True) as client:
        for marked in states[way]:
            await complete(client, language, marked, "file")
    log = json.dumps(records_in(tmp_path))
    assert ("swordf" in log, "first = 1" in log, '"outcome"' in log or way == "cut off") == (
        False,
        True,
        True,
    )
