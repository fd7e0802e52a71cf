"""The wait for shown text after a jump in an editor, and beside another user's chat.

Run as `python -m benchmarks.waits [PART ...]`. The typist is that of `benchmarks.typist`.
"""

import asyncio
import random
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import servers
from benchmarks.parts import run_parts
from benchmarks.typist.keys import Tally, retype
from benchmarks.typist.passages import Passage, find_passages
from ghostfill.grammars.text.edit import shared_start
from tests.support.editor import Editor, editor

_SITES, _TYPISTS, _REST_S = 12, 3, 1.0
_SCREEN_LINES, _LOOKING_S = 45, 3.0
_STORY = {"role": "user", "content": "Write a long story about a lighthouse."}


def jump() -> None:
    """The cursor goes to the end of a line and rests there. Then come Enter and the next line."""
    _report_jumps(_rest_there)


def screen() -> None:
    """The key comes straight after the jump: to a place on screen, and then to another."""
    for prepare in (_scroll_there, _nothing):
        _report_jumps(prepare)


async def _rest_there(client: Editor) -> None:
    client.notify("ghostfill/cursor", client.place() | {"uri": client.uri})
    await asyncio.sleep(_REST_S)


async def _scroll_there(client: Editor) -> None:
    line = client.place()["position"]["line"]
    first = max(line - random.Random(line).randrange(_SCREEN_LINES), 0)
    lines = {"firstLine": first, "lastLine": first + _SCREEN_LINES - 1}
    client.notify("ghostfill/screen", lines | {"uri": client.uri})
    await asyncio.sleep(_LOOKING_S)


async def _nothing(_: Editor) -> None:
    pass


def _report_jumps(prepare: Callable[[Editor], Awaitable[None]]) -> None:
    model = servers.model_path()
    with tempfile.TemporaryDirectory() as home:
        variables = {"GHOSTFILL_HOME": home, "GHOSTFILL_MODEL": model, "GHOSTFILL_PORT": "0"}
        tallies = asyncio.run(_type_in_editor(variables | {"GHOSTFILL_EXIT_AFTER_S": "1"}, prepare))
        while any(Path(home).glob("daemon-*.json")):
            time.sleep(0.1)
    shown = [_shown_ms([each]) for each in tallies]
    first, later = median(e[0] for e in shown if e), median(ms for e in shown for ms in e[1:])
    asked = median(each.requests[0].waited_ms for each in tallies)
    print(f"After a jump, the first answer takes {asked:.0f} ms and the first shown {first:.0f} ms")
    any_later = median(e.waited_ms for each in tallies for e in each.requests[1:])
    print(f"Later answers take {any_later:.0f} ms, and those that show text {later:.0f} ms")
    keys, unaided = sum(e.keys for e in tallies), sum(e.keys_unaided for e in tallies)
    print(f"{1 - keys / unaided:.0%} of the keys are saved")


async def _type_in_editor(
    variables: dict[str, str], prepare: Callable[[Editor], Awaitable[None]]
) -> list[Tally]:
    tallies, loop = [], asyncio.get_running_loop()
    async with editor(options={"plugin": True}, **variables) as client:
        for passage in _passages():
            client.open(passage.language, f"█{passage.above[:-1]}{passage.below}", _uri(passage))
            await client.until_state("ready")
            await asyncio.to_thread(servers.until_idle)
            client.cursor = len(passage.above) - 1
            await prepare(client)

            def ask(prefix: str, suffix: str) -> tuple[str, float]:
                return asyncio.run_coroutine_threadsafe(_ask(client, prefix, suffix), loop).result()

            tallies.append(await asyncio.to_thread(retype, passage, ask, time.sleep))
    return tallies


async def _ask(client: Editor, prefix: str, suffix: str) -> tuple[str, float]:
    started, old = time.perf_counter(), client.text
    client.cursor = min(shared_start(old, prefix), client.cursor)
    kept = shared_start(old[client.cursor :][::-1], suffix[::-1])
    typed, closers = prefix[client.cursor :], suffix[: len(suffix) - kept]
    client.insert(typed, len(old) - kept - client.cursor, closers)
    texts = await client.suggestions()
    return texts[0] if texts else "", (time.perf_counter() - started) * 1000


def chat() -> None:
    """Three typists, with and without a fourth user who asks for one long reply after another."""
    passages, waits = _passages(), {False: [], True: []}
    with ExitStack() as stack:
        daemons = {each: stack.enter_context(servers.ghostfill()) for each in waits}
        pool = stack.enter_context(ThreadPoolExecutor())
        for start in range(0, len(passages), _TYPISTS):
            for has_chat, server in daemons.items():
                servers.until_idle()
                with _chatting(server) if has_chat else nullcontext():
                    typing = partial(_type_over_http, server)
                    waits[has_chat] += pool.map(typing, enumerate(passages[start:][:_TYPISTS]))
    alone, beside = (median(_shown_ms(each, skipped=1)) for each in waits.values())
    print(f"Shown text takes {alone:.0f} ms, and {beside:.0f} ms beside a chat")


def _type_over_http(server: servers.Server, turn: tuple[int, Passage]) -> Tally:
    number, passage = turn
    time.sleep(number)
    return retype(passage, partial(server.suggest, passage.path, user=str(number)), time.sleep)


@contextmanager
def _chatting(server: servers.Server) -> Iterator[None]:
    is_over = threading.Event()

    def talk() -> None:
        while not is_over.is_set():
            body = {"messages": [_STORY], "max_tokens": 300, "temperature": 1, "user": "chat"}
            assert "choices" in server.post("/v1/chat/completions", body)[0]

    with ThreadPoolExecutor() as pool:
        talking = pool.submit(talk)
        try:
            yield
        finally:
            is_over.set()
        talking.result()


def _passages() -> list[Passage]:
    return find_passages(_SITES, random.Random(1))


def _uri(passage: Passage) -> str:
    return f"file:///project/{passage.path}"


def _shown_ms(tallies: list[Tally], skipped: int = 0) -> list[float]:
    shown = ([e.waited_ms for e in each.requests if e.is_shown] for each in tallies)
    return [ms for each in shown for ms in each[skipped:]]


if __name__ == "__main__":
    run_parts(__doc__, jump, screen, chat)
