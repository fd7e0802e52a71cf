import pytest

from ghostfill.daemon.models import host
from tests.support.model import ScriptedModel
from tests.support.serving import body, completions_in, records_in, serving


@pytest.fixture
async def client(tmp_path):
    async with serving(ScriptedModel("a = 1"), tmp_path) as client:
        yield client


async def test_a_reply_has_tabbys_shape(client):
    reply = await (await client.post("/v1/completions", json=body("python", "a = █"))).json()
    assert reply.pop("id").startswith("cmpl-")
    assert reply == {"choices": [{"index": 0, "text": "1"}], "mode": "standard"}


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_health_names_the_server_model_and_device(client, method):
    health = await (await client.request(method, "/v1/health")).json()
    assert (health["server"], health["model"], health["device"]) == ("ghostfill", "scripted", "cpu")
    assert health["version"]["git_describe"]


@pytest.mark.parametrize(
    ("payload", "status", "cause"),
    [
        (b'{"segments": ', 400, "Invalid JSON"),
        (b"\xff\xfe", 400, "Invalid JSON"),
        (b'{"segments": {"prefix": "\\ud83e"}}', 400, "Invalid JSON"),
        (b"{}", 400, "segments is required"),
        (b"[]", 422, "object"),
        (b'{"segments": {"prefix": 5}}', 422, "segments.prefix"),
        (b'{"segments": {"prefix": ""}, "max_tokens": "9"}', 422, "max_tokens"),
        (b'{"segments": {"prefix": ""}, "trigger": "now"}', 422, "'automatic' or 'invoked'"),
    ],
)
async def test_a_bad_request_is_told_its_fault_and_logged(tmp_path, payload, status, cause):
    async with serving(ScriptedModel(), tmp_path) as client:
        reply = await client.post("/v1/completions", data=payload)
        assert reply.status == status
        assert cause in (await reply.json())["error"]["message"]
    (record,) = completions_in(tmp_path)
    assert cause in record["error"]


async def test_a_request_during_a_long_load_gets_503(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "_LOAD_WAIT_S", 0)
    async with serving(None, tmp_path) as client:
        assert (await client.get("/v1/health")).status == 503
        assert (await client.post("/v1/completions", json=body("go", "█"))).status == 503
    assert completions_in(tmp_path)[0]["silence"] == "not_ready"


async def test_tabby_agent_is_taken_to_be_typing(tmp_path):
    async with serving(ScriptedModel(), tmp_path) as client:
        agent = {"User-Agent": "Node.js/v20 tabby-agent/1.8.0"}
        await client.post("/v1/completions", json=body("go", "█"), headers=agent)
    assert completions_in(tmp_path)[0]["trigger"] == "automatic"


async def test_feedback_reaches_the_log(tmp_path):
    event = {"completion_id": "cmpl-1", "choice_index": 0}
    async with serving(ScriptedModel(), tmp_path) as client:
        reply = await client.post("/v1/events?select_kind=line", json=event | {"type": "select"})
        assert reply.status == 200
        assert (await client.post("/v1/events", json=event | {"type": "love"})).status == 400
    assert [each["event"] for each in records_in(tmp_path)] == [
        {"select": event | {"kind": "line"}}
    ]


@pytest.mark.parametrize(
    "header", [{"Host": "pages.example"}, {"Origin": "https://pages.example"}, {"Origin": "null"}]
)
async def test_a_web_page_is_refused(client, header):
    assert (await client.get("/v1/health", headers=header)).status == 403


async def test_once_there_is_a_key_loopback_needs_it_too(tmp_path):
    async with serving(ScriptedModel(), tmp_path, api_key="sesame") as client:
        for offered, status in (("", 401), ("Bearer wrong", 401), ("Bearer sesame", 200)):
            reply = await client.get("/v1/health", headers={"Authorization": offered})
            assert reply.status == status
