"""What an editor's session keeps, and for how long."""

import asyncio
import gc
import weakref

import pytest

from ghostfill.daemon.editors.editor import Rights
from ghostfill.daemon.editors.session import Session
from ghostfill.daemon.link import messages
from ghostfill.grammars.text.edit import Edit
from tests.support.editor import URI
from tests.support.serving import records_in, serving, until

SOURCE = "a = \n"


@pytest.fixture
async def session(model, tmp_path):
    model.wishes = ["a = 1"]
    async with serving(model, tmp_path / "events") as client:
        service, sent = client.service, []
        opened = Session(service, sent.append, Rights("owner", None, service.workspaces))
        opened.service, opened.sent = service, sent
        yield opened
        opened.close()


async def suggest(session, uri=URI):
    count = len(session.sent)
    session.handle(messages.Ask(1, uri, 4, is_invoked=False))
    await until(lambda: any(isinstance(each, messages.Reply) for each in session.sent[count:]))


def insert(session, at, text, uri=URI):
    session.handle(messages.Change(uri, (Edit(at, "", text),)))


def pause(session, source, is_paused):
    if source == "editor":
        session.handle(messages.Configure(paused=is_paused))
    else:
        service = session.service
        service.reconfigure(service.settings.model_copy(update={"paused": is_paused}))


@pytest.mark.parametrize("source", ["editor", "config"])
@pytest.mark.parametrize("resumes", [False, True])
async def test_what_is_typed_during_a_pause_is_never_an_outcome(session, source, resumes):
    session.handle(messages.Open(URI, "python", SOURCE))
    await suggest(session)
    pause(session, source, True)
    insert(session, 4, "private_text")
    if resumes:
        pause(session, source, False)
        insert(session, 16, "s")
    await session.service.close()
    session.service.events.close()
    records = records_in(session.service.events.folder)
    assert records
    assert "private_text" not in str(records)


async def test_a_lookup_that_is_due_survives_the_close_of_its_document(session, tmp_path):
    uri = (tmp_path / "main.py").as_uri()
    session.handle(messages.Roots((tmp_path.as_uri(),)))
    session.handle(messages.Open(uri, "python", SOURCE))
    insert(session, 4, "b", uri)
    session.handle(messages.Close(uri))
    await asyncio.wait([lookup := session._context.lookups._task])
    assert lookup.exception() is None


async def test_a_closed_document_is_dropped_with_all_that_it_owns(session):
    session.handle(messages.Open(URI, "python", SOURCE))
    await suggest(session)
    insert(session, 4, "b")
    document = weakref.ref(session.editor.documents[URI])
    assert all((document().trees, document().windows, document().snapshot().edits))
    session.handle(messages.Close(URI))
    await until(lambda: gc.collect() < 0 or document() is None)


@pytest.mark.parametrize(
    ("uri", "is_paused", "remembered"),
    [(URI, False, ["b"]), (URI, True, []), ("file:///project/.env", False, [])],
)
async def test_the_history_keeps_nothing_secret_or_typed_in_a_pause(
    session, uri, is_paused, remembered
):
    session.handle(messages.Open(uri, "python", SOURCE))
    pause(session, "editor", is_paused)
    insert(session, 4, "b", uri)
    assert [each.new for each in session.editor.documents[uri].snapshot().edits] == remembered


@pytest.mark.parametrize("is_plugin", [False, True])
async def test_the_suggestion_after_an_accept_is_made_before_the_accept(session, model, is_plugin):
    model.wishes = [(f"a = first_value\n{letter}", 1) for letter in "bcdefghijklmnopq"]
    asked, generator = [], session.service.host.model.generator
    generate = generator.generate
    generator.generate = lambda request, *rest: (
        asked.append(request.prefix) or generate(request, *rest)
    )
    session.handle(messages.Configure(is_plugin=is_plugin))
    session.handle(messages.Open(URI, "python", SOURCE))
    await suggest(session)
    (offer,) = next(each for each in session.sent if isinstance(each, messages.Reply)).suggestions
    await until(lambda: f"a = {offer.edit.new}" in asked)
