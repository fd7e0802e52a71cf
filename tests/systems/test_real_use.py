"""A user's first hour, with the real model. `scripts/wine` and `scripts/arm64` run it too."""

import asyncio

from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.editors.cases import wait_for
from tests.support.editor import editor
from tests.support.git import git
from tests.support.process import daemon, has_ended, run
from tests.support.serving import completions_in


def test_the_readmes_example_gives_its_answer_and_stop_ends_the_daemon(granite, home):
    with daemon("--model", granite) as server:
        answer = server.complete("python", "def mean(values):\n    return sum(█)\n")
        assert answer == "values) / len(values"
        assert run("stop").stdout == "Stopped.\n"
        assert server.process.wait(120) == 0
    assert (len(completions_in(home / "events")), RuntimeFiles().read()) == (1, None)


async def test_an_editor_starts_the_daemon_and_gets_a_name_from_another_file(
    editors_start_the_daemon, tmp_path
):
    (root := tmp_path / "la tienda de José").joinpath("build").mkdir(parents=True)
    (root / ".gitignore").write_text("build/\n")
    (root / "build/shop.py").write_text("class Cart:\n    def weigh_in_ounces(self): ...\n")
    (root / "shop.py").write_text("class Cart:\n    def weigh_in_stones(self):\n        pass\n")
    git(root, "init")
    async with editor(root=root) as client:
        marked = "from shop import Cart\n\ncart = Cart()\nprint(cart.we█)\n"
        client.open("python", marked, (root / "main.py").as_uri())
        await client.until_state("ready")
        # The index may not be complete at the first request.
        for _ in range(100):
            if "igh_in_stones" in (shown := str(await client.suggestions(invoked=True))):
                break
            await asyncio.sleep(0.5)
    assert "igh_in_stones" in shown
    pid = RuntimeFiles().read().pid
    assert run("stop").stdout == "Stopped.\n"
    wait_for(lambda: has_ended(pid), True)
