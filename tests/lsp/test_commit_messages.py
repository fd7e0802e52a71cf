"""What the model is shown of a repository while a commit message is written."""

import json
from urllib.parse import quote

import pytest

from ghostfill.daemon.editors import commits
from ghostfill.daemon.service.switches import SCISSORS
from tests.support.git import git
from tests.support.serving import completions_in, records_in, until

VERBOSE = f"\n# Changes to be committed:\n#{SCISSORS}\n+TOKEN=in_secret_file\n"

pytestmark = pytest.mark.usefixtures("whole_log")


@pytest.fixture(autouse=True)
def _git_is_waited_for(monkeypatch):
    monkeypatch.setattr(commits, "_WAIT_S", 60)


@pytest.fixture
def repository(tmp_path):
    (root := tmp_path / "a é+%41").mkdir()
    git(root, "init")
    (root / "was_folder").mkdir()
    for name, text in {"local.py": "in_untracked", "was_folder/.env": "in_old_secret"}.items():
        (root / name).write_text(text)
    git(root, "add", ".")
    git(root, "commit", "-m", "Begin the shop")
    git(root, "rm", "-r", "--cached", ".")
    (root / "was_folder/.env").unlink()
    (root / "was_folder").rmdir()
    files = {".env": "in_secret_file", "out.js": "in_ignored", "a.py": "tax = 1", "was_folder": "x"}
    for name, text in files.items():
        (root / name).write_text(text)
    (root / ".git/info/exclude").write_text("out.js\nlocal.py\n")
    git(root, "add", "--force", *files)
    git(root, "config", "diff.external", f"touch {tmp_path}/ran")
    return root


async def suggested(client, home, marked, uri, language="gitcommit"):
    client.open(language, marked, uri)
    texts = await client.suggestions()
    return texts, (await until(lambda: completions_in(home / "events")))[0]


@pytest.mark.parametrize("place", ["file", "box"])
async def test_it_sees_subjects_and_staged_changes_but_no_secret_or_ignored_file(
    client, home, repository, place
):
    root = quote(repository.as_uri().replace("file://", "vscode-remote://host"), safe="")
    where = {
        "file": ("Add█" + VERBOSE, (repository / ".git/COMMIT_EDITMSG").as_uri()),
        "box": ("Add█", "vscode-scm:git/scm0/input?" + quote(f"rootUri={root}"), "scminput"),
    }
    _, record = await suggested(client, home, *where[place])
    for expected in ("Subject:\nBegin the shop", "Files: a.py was_folder\n", "+tax = 1", "+x"):
        assert expected in record["prompt"]
    assert not [e for e in ("in_", ".env", "out.js", "local.py") if e in json.dumps(record)]
    assert not (repository.parent / "ran").exists()


async def test_the_index_of_commit_all_in_a_linked_worktree(client, home, repository, tmp_path):
    git(repository, "worktree", "add", tree := tmp_path / "linked")
    folder = repository / ".git/worktrees/linked"
    (tree / "new.py").write_text("unstaged = 1\n")
    git(tree, "add", "new.py")
    (folder / "index").rename(folder / "index.lock")
    _, record = await suggested(client, home, "█\n", (folder / "COMMIT_EDITMSG").as_uri())
    assert "+unstaged = 1" in record["prompt"]


async def test_the_first_commit(client, home, tmp_path):
    git(tmp_path, "init", "new")
    (tmp_path / "new/a.py").write_text("first = 1\n")
    git(tmp_path / "new", "add", ".")
    _, record = await suggested(client, home, "█", (tmp_path / "new/.git/COMMIT_EDITMSG").as_uri())
    assert "+first = 1" in record["prompt"]


async def test_nothing_is_read_or_logged_below_the_scissors(client, home, repository):
    uri = (repository / ".git/COMMIT_EDITMSG").as_uri()
    texts, record = await suggested(client, home, f"Add{VERBOSE}█", uri)
    assert (texts, record["silence"]) == ([], "outside_message")
    assert "in_" not in json.dumps(records_in(home / "events"))


async def test_workspace_context_off_keeps_the_repository_out(client, service, home, repository):
    service.reconfigure(service.settings.model_copy(update={"workspace_context": False}))
    uri = (repository / ".git/COMMIT_EDITMSG").as_uri()
    _, record = await suggested(client, home, "Add█" + VERBOSE, uri)
    assert (record["segments"]["prefix"], record["segments"]["suffix"]) == ("Add", "\n\n")


async def test_a_staged_file_is_redacted_by_its_own_format(client, home, repository):
    files = {"b.yaml": "password: swordfish", "b.sh": "DB_PASSWORD=marlin", "c.py": "token = g(a)"}
    for name, text in files.items():
        (repository / name).write_text(text)
    git(repository, "add", *files)
    _, record = await suggested(client, home, "█", (repository / ".git/COMMIT_EDITMSG").as_uri())
    assert [each in str(record) for each in ("swordfish", "marlin", "g(a)")] == [False, False, True]
