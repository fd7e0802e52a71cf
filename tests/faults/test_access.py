import asyncio
import stat

import pytest

from tests.faults.test_limits import connect
from tests.support.editor import editor
from tests.support.model import ScriptedModel
from tests.support.process import run
from tests.support.serving import serving, until
from tests.support.systems import needs_modes

PAGE = "https://pages.example"


async def test_a_setting_lets_one_origin_and_one_host_in(tmp_path):
    allowed = {"allowed_origins": f"{PAGE}/", "allowed_hosts": "Host.Docker.Internal"}
    async with serving(ScriptedModel(), tmp_path, **allowed) as client:
        preflight = await client.options("/infill", headers={"Origin": PAGE})
        assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (204, PAGE)
        for header, status in (
            ({"Origin": PAGE}, 200),
            ({"Origin": f"{PAGE}.evil.example"}, 403),
            ({"Host": "host.docker.internal:8012"}, 200),
            ({"Host": "localhost.evil.example"}, 403),
        ):
            reply = await client.get("/v1/models", headers=header)
            assert reply.status == status
            assert ("Access-Control-Allow-Origin" in reply.headers) == (header == {"Origin": PAGE})


async def test_a_key_does_not_let_a_foreign_page_in_but_a_proxy_may_have_any_name(tmp_path):
    async with serving(ScriptedModel(), tmp_path, api_key="sesame") as client:
        key = {"X-Api-Key": "sesame", "Host": "team.example"}
        for origin, status in (("https://team.example", 200), (PAGE, 403)):
            assert (
                await client.get("/v1/models", headers=key | {"Origin": origin})
            ).status == status


@pytest.mark.parametrize("route", ["/v1/completions", "/infill", "/api/generate", "/completion"])
async def test_no_error_quotes_code_or_a_key(tmp_path, route):
    broken = [b'{"prompt": "canary', b'{"prompt": {"a": "canary"}, "temperature": "canary"}']
    async with serving(ScriptedModel(), tmp_path, api_key="sesame") as client:
        for content, key in ((broken[0], "sesame"), (broken[1], "sesame"), (b"{}", "canary")):
            reply = await client.post(
                route, data=content, headers={"Authorization": f"Bearer {key}"}
            )
            assert reply.status in (400, 401)
            assert "canary" not in await reply.text()


async def test_a_malformed_request_is_not_quoted_in_the_daemons_log(service, caplog):
    reader, _writer = await connect(b"GET / HTTP/1.1\r\nAuthorization: Bearer canary\0\r\n\r\n")
    assert b" 400 " in await reader.readline()
    assert "canary" not in caplog.text


@needs_modes
async def test_every_file_that_the_daemon_makes_is_for_its_owner_only(
    editors_start_the_daemon, home
):
    async with editor() as client:
        client.open("python", "import numpy as █\n")
        await client.items()
        await asyncio.to_thread(run, "keys", "add", "first")
        await until(lambda: list(home.glob("events/*")))
        made = [each for each in home.rglob("*") if each.name != "config.toml"]
        assert len(made) >= 8
        assert [each for each in made if stat.S_IMODE(each.stat().st_mode) & 0o077] == []
