"""The index holds exactly the files that real git does not ignore."""

import random
import shutil

import pytest

from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.retrieval.retriever import Retriever
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.daemon.workspace.tree import Tree
from ghostfill.engine.model.profile import usual_windows
from tests.daemon.workspace.test_choice import CODE, caught_up, chosen, indexed, write
from tests.support.git import git

FOLDERS = ("", "api/", "api/gen/", "api/gen/deep/", "lib/", "lib/gen/")
NAMES = ("local.py", "Local_b.py", "keep.py", "a b.py", ":odd.py", "[id].js")
RULES = (
    *("local.py", "/local.py", "local*", "*.py", "*.js", "gen/", "/gen", "gen/*", "api/gen"),
    *("**/deep/*.py", "api/**/keep.py", "a\\ b.py", "[k-l]*.py", "\\[id\\].js", "deep  ", "# lib"),
)


@pytest.fixture(autouse=True)
def git_home(tmp_path, monkeypatch):
    (folder := tmp_path / "user").mkdir()
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_DIR", "GIT_INDEX_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


def repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "--message", "Start")
    return folder


def not_ignored(folder):
    found = set()
    for path in git(folder, "ls-files", "-zco", "--exclude-standard").split("\0")[:-1]:
        if (folder / path).is_dir():
            found |= {f"{path.rstrip('/')}/{each}" for each in not_ignored(folder / path)}
        elif path.endswith((".py", ".js")):
            found.add(path)
    return found


def indexer_of(root, problems=None):
    note = [].append if problems is None else problems.append
    return caught_up(Indexer(Tree(root, Exclusions(), note)))


@pytest.mark.parametrize("seed", range(40))
def test_generated_layouts(tmp_path, git_home, seed):
    rng, top = random.Random(seed), repository(tmp_path / "main")

    def rules():
        return "".join(f"{rng.choice(['', '', '!'])}{each}\n" for each in rng.sample(RULES, 2))

    write(top, {".git/info/exclude": rules()})
    git(top, "config", "core.ignoreCase", rng.choice(["true", "false"]))
    write(git_home, {".config/git/ignore": rules(), "mine": rules()})
    if rng.random() < 0.4:
        git(top, "config", "--global", "core.excludesFile", "~/mine")
    if rng.random() < 0.4:
        git(top, "worktree", "add", top := tmp_path / "linked")
    inner = rng.choice(["submodule", "nested", None])
    if inner == "submodule" and not shutil.which("sh"):
        pytest.skip("Wine lacks the POSIX shell that `git submodule` needs")
    if inner == "submodule":
        git(top, "submodule", "add", "--force", repository(tmp_path / "other"), "lib")
    elif inner == "nested":
        write(repository(top / "lib"), {".git/info/exclude": rules()})
    write(top, {folder + name: CODE for folder in FOLDERS for name in NAMES})
    write(top, {f"{folder}.gitignore": rules() for folder in rng.sample(FOLDERS, 3)})
    git(top, "add", "--force", rng.choice(FOLDERS[:4]) + "local.py")
    folder = rng.choice(["", "", "api/", "api/gen/"])
    expected = {each.removeprefix(folder) for each in not_ignored(top) if each.startswith(folder)}
    assert indexed(indexer_of(top / folder)) == expected


def test_a_new_rule_outside_the_workspace_holds_at_the_next_lookup(tmp_path):
    top = repository(tmp_path / "main")
    write(top, {"api/local.py": "def tax(private_rate): ...\n"})
    indexer, marked = indexer_of(top / "api"), "from local import tax\n\ntax(█)\n"
    assert "private_rate" in chosen(indexer, "main.py", marked)
    write(top, {".git/info/exclude": "local.py\n"})
    assert "private_rate" not in chosen(indexer, "main.py", marked)


def test_a_new_rule_takes_a_file_out_of_the_ngram_cache_too(tmp_path):
    write(top := repository(tmp_path / "main"), {"api/local.py": "def tax(private_rate): ...\n"})
    retriever, here = Retriever(indexer_of(top / "api")), Surroundings("m.py", "python", "tax(", "")
    for has_it in (True, False):
        retriever.snippets(here, usual_windows())
        assert retriever.new_related_text(here).has(b"private_rate") == has_it
        write(top, {".git/info/exclude": "local.py\n"})


@pytest.mark.parametrize("fault", ["no git", "bad config"])
def test_if_git_cannot_tell_nothing_is_indexed_and_that_is_said_once(tmp_path, monkeypatch, fault):
    write(top := repository(tmp_path / "main"), {"a.py": CODE, "b.py": CODE})
    if fault == "no git":
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        write(top, {".git/config": "["})
    assert (indexed(indexer_of(top, problems := [])), len(problems)) == (set(), 1)


def test_a_repositorys_config_runs_no_program(tmp_path):
    write(top := repository(tmp_path / "main"), {"a.py": CODE, ".gitignore": "a.py"})
    git(top, "config", "core.fsmonitor", f"touch {tmp_path}/ran")
    assert (indexed(indexer_of(top)), (tmp_path / "ran").exists()) == (set(), False)
