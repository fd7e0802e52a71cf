"""With default settings, no six characters of a planted secret reach any file that we write."""

import os
import random
import string
from dataclasses import dataclass

import aiohttp
import pytest

from ghostfill.daemon.link.runtime import RuntimeFiles
from ghostfill.grammars.language import all_languages
from tests.daemon.privacy.samples import CODE, OTHERS
from tests.support.editor import editor
from tests.support.model import ScriptedModel

# For a wider search, set CANARY_SEED to other numbers.
SEED = os.environ.get("CANARY_SEED")
ONE_LINE = ("§", "§", "key §", "the password is § now", "user=ann;pw=§", "app:§@db.example.com")
SEVERAL_LINES = ("§", "Log in with\n§\nat once.", "[db]\n\nhost = db\npassword = §", "token: §")


@dataclass
class Planted:
    language: str
    name: str
    canary: str
    # The text before the canary and after it, and the part of each that is in its place.
    before: str
    after: str
    opening: str
    closing: str


def count(sample):
    return (len(sample.places) + 2) // 3


def planted(samples, chance):
    for sample in samples:
        for place in sample.places if SEED else chance.sample(sample.places, count(sample)):
            # No pattern tells letters alone from a name.
            letters = chance.choice((string.ascii_lowercase, string.ascii_letters + string.digits))
            canary = "".join(chance.choices(letters, k=10))
            place = place.replace("§", chance.choice(ONE_LINE))
            opening, closing = place.replace("¶", chance.choice(SEVERAL_LINES)).split("§")
            newline = chance.choice(("\n", "\n", "\r\n"))
            above, below = sample.file.split("@")
            parts = (above + opening, closing + below, opening, closing)
            yield Planted(
                sample.language, sample.name, canary, *(e.replace("\n", newline) for e in parts)
            )


@pytest.fixture
def model(tmp_path, monkeypatch):
    (template := tmp_path / "chat.jinja").write_text("{{ messages[0].content }}")
    monkeypatch.setenv("GHOSTFILL_CHAT_TEMPLATE", str(template))
    return ScriptedModel()


def says(model, prefix, reply):
    model.wishes = [(prefix + reply).replace("\r", "")]


@pytest.fixture
def assert_unwritten(service, home, caplog):
    def check(cases, *events):
        service.outcomes.record_all()
        service.events.close()
        files = [each.read_text(errors="replace") for each in home.rglob("*") if each.is_file()]
        written = "\n".join([*files, caplog.text])
        leaks = [
            (each.language, each.opening, each.closing, written[max(found - 150, 0) : found + 40])
            for each in cases
            if (found := max(written.find(each.canary[at : at + 6]) for at in range(5))) >= 0
        ]
        assert not leaks, f"{len(leaks)} of {len(cases)} leaked"
        # Logging nothing would pass, too.
        assert [each for each in ('first(\\"', *events) if each not in written] == []

    return check


def test_every_language_has_a_sample():
    sampled = {each.language for each in (*CODE, *OTHERS)}
    assert [e.name for e in all_languages().values() if e.ids and sampled.isdisjoint(e.ids)] == []


class Author:
    """Edits around a canary, and asks after most edits, as an editor does."""

    def __init__(self, client, model, case, chance):
        self.client, self.model, self.case, self.chance = client, model, case, chance

    async def types_it(self):
        case, client = self.case, self.client
        has_closer = self.chance.random() < 0.5
        self.open(case.before, case.after if has_closer else case.after.removeprefix(case.closing))
        for at in range(0, len(case.canary), 3):
            client.insert(case.canary[at : at + 3])
            await self.ask(case.canary[at + 3 :] + case.closing)
        client.insert("" if has_closer else case.closing)

    async def pastes_it(self):
        self.open(self.case.before, self.case.after)
        await self.ask("a")
        self.client.insert(self.case.canary)

    async def accepts_it(self):
        self.open(self.case.before, self.case.after)
        for item in (await self.ask(self.case.canary, invoked=True))[:1]:
            await self.client.accept(item)

    async def deletes_around_it(self):
        case, client = self.case, self.client
        self.open(case.before + case.canary, case.after)
        if self.chance.random() < 0.5:
            client.cursor = len(case.before) - len(case.opening)
            left = len(case.opening)
        else:
            left = len(case.closing)
        while left:
            size = self.chance.randint(1, left)
            size += client.text[client.cursor + size - 1] == "\r"
            client.insert("", size)
            left = max(left - size, 0)
            if self.chance.random() < 0.7:
                await self.ask(self.case.canary)

    async def types_a_delimiter_before_it(self):
        self.open(self.case.before + self.case.canary, self.case.after)
        for _ in range(2):
            end = self.client.text.find(self.case.canary)
            at = self.chance.choice((end, self.chance.randint(0, end)))
            self.client.cursor = at - (self.client.text[at - 1 : at] == "\r")
            self.client.insert(self.chance.choice(('"', "'", "`", '"""', "\n", "*/ ", "\\")))
            await self.ask("b")

    async def moves_on(self):
        """The model repeats the canary somewhere else, and a next edit is sought."""
        client = self.client
        if "first" in client.text and self.case.canary in client.text:
            client.cursor = client.text.index("first")
            await self.ask(f"{self.case.canary}, ", invoked=True)
            client.insert("start", len("first"))
        await client.next_edit()
        await self.ask("")

    def open(self, before, after):
        uri = f"file:///{self.chance.getrandbits(32)}/{self.case.name}"
        self.client.open(self.case.language, f"{before}█{after}", uri)

    async def ask(self, reply, *, invoked=False):
        says(self.model, self.client.text[: self.client.cursor], reply)
        return await self.client.items(invoked=invoked)


@pytest.mark.parametrize(
    "way",
    ["types_it", "pastes_it", "accepts_it", "deletes_around_it", "types_a_delimiter_before_it"],
)
async def test_in_an_editor(service, model, assert_unwritten, way):
    chance = random.Random(f"{SEED} {way}")
    cases = list(planted([*CODE, *OTHERS], chance))
    async with editor() as client:
        await client.until_state("ready")
        for case in cases:
            author = Author(client, model, case, chance)
            await getattr(author, way)()
            await author.moves_on()
    assert_unwritten(cases, '"outcome"', '"next_edit"', '"select"' * (way == "accepts_it"))


def requests_for(case, prefix, suffix, chance):
    language = chance.choice((case.language, case.language, None))
    other = case.before + case.canary + case.after
    header = f"// Path: {case.name}\n" * bool(language)
    marked = f"<|fim_prefix|>{header}{prefix}<|fim_suffix|>{suffix}<|fim_middle|>"
    segments = {"prefix": prefix, "suffix": suffix, "filepath": case.name}
    snippets = {"declarations": [{"filepath": case.name, "body": other}]}
    extra = [{"filename": case.name, "text": other}]
    return [
        ("/v1/completions", {"language": language, "segments": segments | snippets}),
        ("/v1/completions", {"prompt": prefix, "suffix": suffix, "language": language}),
        ("/v1/completions", {"prompt": marked, "stream": True}),
        ("/infill", {"input_prefix": prefix, "input_suffix": suffix, "input_extra": extra}),
        ("/completion", {"prompt": prefix}),
        ("/api/generate", {"prompt": header + prefix, "suffix": suffix}),
        ("/api/generate", {"prompt": other, "stream": False}),
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": other}]}),
        ("/completion", {"prompt": other, "grammar": f"root ::= {case.canary}"}),
    ]


async def test_over_http(service, model, assert_unwritten):
    chance = random.Random(f"{SEED} http")
    cases = list(planted([*CODE, *OTHERS], chance))
    async with aiohttp.ClientSession(RuntimeFiles().read().url) as http:
        for number, case in enumerate(cases):
            text = case.before + case.canary + case.after
            for turn in range(9):
                start = chance.randrange(len(case.before) + 4) if turn else 0
                end = chance.choice((len(text), chance.randint(len(case.before) + 4, len(text))))
                cursor = chance.choice((chance.randint(start, end), max(start, len(case.before))))
                # At the canary, the model may be the one to write it.
                is_said = cursor == len(case.before) and chance.random() < 0.5
                kept = min(cursor + len(case.canary) * is_said, end)
                says(model, text[start:cursor], text[cursor:kept])
                wanted = requests_for(case, text[start:cursor], text[kept:end], chance)
                route, body = wanted[(number + turn) % len(wanted)]
                async with http.post(route, json=body | {"max_tokens": 24}) as reply:
                    assert reply.status in (200, 400), await reply.text()
                    await reply.read()
    assert_unwritten(cases)
