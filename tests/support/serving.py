"""The daemon in this process, with a scripted model, asked over HTTP."""

import asyncio
import json
import tempfile
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp.test_utils import TestClient, TestServer

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.http.access import Access
from ghostfill.daemon.http.keys import KeyStore
from ghostfill.daemon.models.chat_template import read_chat_template
from ghostfill.daemon.models.host import OpenedModel
from ghostfill.daemon.models.loaders import make_loader
from ghostfill.daemon.server.app import build_app
from ghostfill.daemon.service.service import Service
from ghostfill.engine.local.generator import PromptOptions
from tests.support.model import ScriptedModel

CURSOR = "█"


@dataclass(frozen=True)
class Outcome:
    text: str
    source: str
    record: dict


def check(language, marked, *, expect, **options):
    assert ask(language, marked, **options).source == expect


def ask(language, marked, *, model_says, vocabulary=None, settings=None, **fields):
    """`model_says` is the model's text after the cursor, or several such, best first."""
    prefix, suffix = marked.split(CURSOR)
    wishes = [model_says] if isinstance(model_says, str) else model_says
    seen = prefix.replace("\r\n", "\n")
    model = ScriptedModel(
        *((seen + each[0], each[1]) if isinstance(each, tuple) else seen + each for each in wishes),
        vocabulary=vocabulary,
    )

    async def run(folder):
        async with serving(model, folder, **(settings or {})) as client:
            return await complete(client, language, marked, **fields)

    with tempfile.TemporaryDirectory() as folder:
        text = asyncio.run(run(Path(folder)))
        (record,) = completions_in(Path(folder))
    return Outcome(text, prefix + text + suffix, record)


async def complete(client, language, marked, filepath=None, **fields):
    reply = await client.post("/v1/completions", json=body(language, marked, filepath, **fields))
    assert reply.status == 200, await reply.text()
    return (await reply.json())["choices"][0]["text"]


def body(language, marked, filepath=None, **fields):
    prefix, suffix = marked.split(CURSOR)
    segments = {"prefix": prefix, "suffix": suffix, "filepath": filepath}
    return {"language": language, "segments": segments, **fields}


@asynccontextmanager
async def serving(model, events_folder, **settings):
    # Most tests read the prompt and the model's text from the log.
    chosen = Settings(**{"log_code": True} | settings)
    events = EventLog(events_folder, chosen.retention)
    loader = make_loader(find_folders()) if chosen.upstream else loader_of(model)
    service = Service(chosen, events, loader)
    access = Access(service, KeyStore(events_folder / "keys/keys.json"), None)
    service.host.load()
    if model or chosen.upstream:
        await service.host.until_loaded()
    try:
        async with TestClient(TestServer(build_app(service, access))) as client:
            client.service = service
            yield client
    finally:
        await service.close()
        events.close()


def loader_of(model):
    """Without a model, the load never ends."""

    async def load(settings, _progress):
        if model is None:
            await asyncio.Event().wait()
        template = settings.chat_template and read_chat_template(settings.chat_template)
        options = PromptOptions(chat_template=template)
        return OpenedModel("scripted", await model.generator(options))

    return load


def records_in(folder):
    files = sorted(folder.glob("*.json"))
    # A record that is still being written has no line end yet.
    return [json.loads(line) for file in files for line in file.read_bytes().split(b"\n")[:-1]]


def completions_in(folder):
    events = (record["event"] for record in records_in(folder))
    return [event["completion"] for event in events if "completion" in event]


async def until(condition):
    """Polls. The limit only turns a hang into a failure."""
    async with asyncio.timeout(60):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found
