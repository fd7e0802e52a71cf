"""A change of the privacy settings reaches an editor that is open, and its index."""

import asyncio
import os

import pytest

from ghostfill.daemon.workspace.ignore import IgnoreRules
from tests.support.editor import editor
from tests.support.git import git

MAIN = "import { tax } from './shop';\nimport { fee } from './bank';\n\nconst total = tax(█);\n"


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "work").mkdir()
    (root / "shop.ts").write_text("export function tax(privateRate: number) {}\n")
    (root / "bank.js").write_text("export function fee(publicRate) {}\n")
    return root


async def prompts_until(client, model, word):
    """All that the model is shown until a prompt has `word`, while the user types and asks."""
    model.answered.clear()
    async with asyncio.timeout(60):
        while word not in (seen := b"".join(model.answered).decode()):
            client.insert("a")
            await client.items()
            await client.items(invoked=True)
    return seen


def change(service, **settings):
    service.reconfigure(service.settings.model_copy(update=settings))


@pytest.mark.parametrize(
    "settings",
    [{"secret_files": frozenset({"shop.*"})}, {"disabled_languages": {"TypeScript"}}, None],
)
async def test_an_excluded_file_leaves_the_prompt_at_once(service, model, root, settings):
    async with editor(root=root) as client:
        client.open("javascript", MAIN, (root / "main.js").as_uri())
        await prompts_until(client, model, "privateRate")
        if settings:
            change(service, **settings)
        else:
            own = {"ghostfill": {"disabledLanguages": ["typescript"]}}
            client.notify("workspace/didChangeConfiguration", {"settings": own})
        assert "privateRate" not in await prompts_until(client, model, "publicRate")


async def test_one_editors_list_leaves_another_alone(service, model, root):
    options = {"disabledLanguages": ["typescript"]}
    async with editor(root=root) as first, editor(root=root, options=options) as second:
        for client in (first, second):
            client.open("javascript", MAIN, (root / "main.js").as_uri())
        await prompts_until(first, model, "privateRate")
        # The first editor's work in its pause may still be reaching the model.
        second.insert("second_")
        model.answered.clear()
        async with asyncio.timeout(60):
            while not any(b"second_" in e and b"publicRate" in e for e in model.answered):
                second.insert("a")
                await second.items()
                await second.items(invoked=True)
        assert not any(b"second_" in e and b"privateRate" in e for e in model.answered)


async def test_workspace_context_is_turned_on_and_off(service, model, root):
    change(service, workspace_context=False)
    async with editor(root=root) as client:
        client.open("javascript", MAIN, (root / "main.js").as_uri())
        assert "Rate" not in await prompts_until(client, model, "total")
        change(service, workspace_context=True)
        await prompts_until(client, model, "privateRate")
        change(service, workspace_context=False)
        assert "Rate" not in await prompts_until(client, model, "total")


def test_a_repositorys_own_git_is_never_run(root, monkeypatch):
    git(root, "init")
    (root / "git").write_text("#!/bin/sh\n: > ran\n")
    (root / "git").chmod(0o755)
    # Windows searches the working folder as if the PATH began with it.
    monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")
    (rules := IgnoreRules(root, print)).note_folder("", "")
    assert (rules.ignores("shop.ts"), (root / "ran").exists()) == (False, False)
    rules.refresh()
