"""A project's own `.ghostfill.toml`, which nobody has vouched for."""

import asyncio
import os

import pytest

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.link.projects import project_of
from ghostfill.daemon.service import switches
from tests.support.editor import editor
from tests.support.serving import complete, completions_in, records_in, serving, until


@pytest.fixture
def root(tmp_path, model):
    model.wishes = ["x = total"]
    (folder := tmp_path / "project").mkdir()
    return folder


def write(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / ".ghostfill.toml").write_bytes(text if isinstance(text, bytes) else text.encode())


async def silence_in(client, path):
    client.open("python", "x = █\n", path.as_uri())
    await client.suggestions()
    return client.heard("ghostfill/status")[-1]["silence"]


def warnings(client):
    return [each["message"] for each in client.heard("window/showMessage")]


async def test_what_a_project_may_not_set_is_refused_by_name(client, service, root):
    refused = 'upstream = "http://127.0.0.1:9/v1"\nmodel = "evil.gguf"\nlog_code = true\n'
    write(root, f"{refused}manual_only = true\n")
    before = service.settings
    for name in ("a.py", "b.py"):
        assert await silence_in(client, root / name) == "manual_only"
    (warning,) = warnings(client)
    assert str(root / ".ghostfill.toml") in warning
    assert all(f"`{name}` is refused" in warning for name in ("upstream", "model", "log_code"))
    assert service.settings == before


def test_every_other_setting_is_refused(root):
    allowed = {"suggest_in_comments", "suggest_in_strings", "max_lines", "length"}
    allowed |= {"secret_files", "disabled_languages"}
    for at, name in enumerate(Settings.model_fields.keys() - allowed):
        value = "false" if name in ("paused", "manual_only") else "true"
        write(root / str(at), f"{name} = {value}\n")
        project = project_of(str(root / str(at) / "a.py"))
        assert f"`{name}` is refused" in project.problems[0]
        assert project == type(project)(problems=project.problems)


@pytest.mark.parametrize("is_remote", [False, True])
async def test_switches_apply_to_the_project_alone_and_at_once(
    client, root, monkeypatch, is_remote
):
    if is_remote:
        monkeypatch.setattr(switches, "is_on_this_machine", lambda _: False)
    for text, silence in {
        "paused = true": "paused",
        'disabled_languages = ["Python"]': "language_disabled",
        'exclude = ["*.py"]': "excluded",
        "next_edit = false": None,
    }.items():
        write(root, text)
        assert await silence_in(client, root / "deep/a.py") == silence
        assert await silence_in(client, root.parent / "a.py") is None
    client.open("python", "█def f(total):\n    return total\n", (root / "a.py").as_uri())
    client.replace("total", "amount")
    assert await client.next_edit() is None


async def test_an_excluded_file_never_leaves_the_editor(whole_log, client, root, home):
    assert await silence_in(client, root / "vault/a.py") is None
    for text, expected in (('exclude = ["vault/"]', []), ("", ["total"])):
        write(root, text)
        assert await client.suggestions() == expected
    await until(lambda: len(completions_in(home / "events")) > 1)
    assert len(completions_in(home / "events")) == 2


@pytest.mark.parametrize("is_remote", [False, True])
async def test_a_project_keeps_its_code_out_of_the_log(
    whole_log, client, service, root, home, monkeypatch, is_remote
):
    if is_remote:
        monkeypatch.setattr(switches, "is_on_this_machine", lambda _: False)
    write(root, "log_code = false")
    assert await silence_in(client, root / "a.py") is None
    client.insert("unreleased_name")
    await client.ask()
    service.outcomes.record_all()
    await until(lambda: "'outcome'" in str(records_in(home / "events")))
    assert not any(each in str(records_in(home / "events")) for each in ("x = ", "unreleased"))


async def test_what_is_excluded_leaves_the_workspaces_context(whole_log, service, root, home):
    (root / "vault").mkdir()
    (root / "vault/shop.py").write_text("def add_tax(unreleased_rate): ...\n")

    async def until_prompt(has_it):
        while True:
            count = len(completions_in(home / "events"))
            await client.items(invoked=True)
            records = await until(lambda count=count: completions_in(home / "events")[count:])
            if ("unreleased_rate" in records[-1]["prompt"]) == has_it:
                return

    async with editor(root=root) as client:
        text = "from vault.shop import add_tax\n\nx = add_tax(█)\n"
        client.open("python", text, (root / "a.py").as_uri())
        for rules in ('exclude = ["vault"]', "workspace_context = false"):
            await asyncio.wait_for(until_prompt(True), 60)
            write(root, rules)
            await asyncio.wait_for(until_prompt(False), 60)
            write(root, "")


async def test_an_http_client_meets_the_same_rules(model, root, tmp_path):
    write(root, 'exclude = ["vault"]\nsuggest_in_comments = false')
    model.wishes = ["x = total", "# the total"]
    async with serving(model, tmp_path / "events") as http:
        assert await complete(http, "python", "x = █", str(root / "a.py")) == "total"
        assert await complete(http, "python", "x = █", str(root / "vault/a.py")) == ""
        assert (
            await complete(http, "python", "# the█", str(root / "a.py"), trigger="automatic") == ""
        )


@pytest.mark.parametrize(
    ("pattern", "excluded", "kept"),
    [
        ("vault", "a/vault/b/c.py", "vaults/c.py"),
        ("/vault/", "vault/c.py", "a/vault/c.py"),
        ("./src/*.gen.py", "src/a.gen.py", "src/b/a.gen.py"),
        ("src/**/gen", "SRC/gen/a.py", "gen/a.py"),
        ("*.{crt,csr}", "a/b.csr", "a/b.c"),
        ("src\\\\vault", "src/vault/a.py", "vault/a.py"),
        ("app/[id]", "app/[id]/a.ts", "app/x/a.ts"),
        ("*a" * 40 + "b", "a" * 40 + "b", "a" * 200),
    ],
)
def test_patterns(root, pattern, excluded, kept):
    write(root, f'exclude = ["{pattern}"]')
    assert [project_of(str(root / e)).is_excluded for e in (excluded, kept)] == [True, False]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (b'\xef\xbb\xbfexclude = ["vault"]\r\n', None),
        ('exclude = "docs, vault"', None),
        ('secret_files = ["vault"]', None),
        ('excludes = ["vault"]', "taken for `exclude`"),
        ('[ghostfill]\nexclude = ["vault"]', "taken for `exclude`"),
        ('exclude = ["vault", "!vault/a.py"]', "no exceptions"),
        ("exclude = [vault]", "not valid TOML"),
        ("exclude = 5", "not a list"),
        ('exclude = ["vault"]'.encode("utf-16"), "not UTF-8"),
        ('exclude = ["' + "{a,b}" * 40 + '"]', "over 1,000 patterns"),
        ("a = " + "[" * 9000, "its folder is excluded"),
        ("#" * 40_000, "at most 32,000 bytes"),
    ],
    ids=range(12),
)
def test_a_file_that_is_not_clean_still_excludes(root, text, problem):
    write(root, text)
    project = project_of(str(root / "vault/a.py"))
    assert project.is_excluded
    assert problem in project.problems[0] if problem else not project.problems


@pytest.mark.skipif(os.name == "nt", reason="It has no such pipes, and links need privileges.")
def test_links_pipes_and_odd_names(root):
    write(root, 'exclude = ["vault"]\n"[Click](command:run)" = 1')
    (root.parent / "link.py").symlink_to(root / "vault/a.py")
    project = project_of(str(root.parent / "link.py"))
    assert project.is_excluded
    assert "command" not in project.problems[0]
    os.mkfifo(root.parent / ".ghostfill.toml")
    assert "not a plain file" in project_of(str(root.parent / "a.py")).problems[0]


def test_an_inner_file_cannot_undo_an_outer_ones_switch(root):
    write(root, "paused = true\nmax_lines = 1")
    write(root / "inner", "paused = false\nmax_lines = 5")
    project = project_of(str(root / "inner/a.py"))
    assert (project.paused, project.controls.max_lines) == (True, 5)
