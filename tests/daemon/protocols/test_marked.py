from pathlib import Path

import pytest

from ghostfill.daemon.protocols.marked import Parts, read_header, split_marked
from ghostfill.engine.documents.windows import Snippet
from ghostfill.grammars.guess import guess_language

P, S = "a = g(", ")\nb = 2\n"


@pytest.mark.parametrize(
    "prompt",
    [
        f"<|fim_prefix|>{P}<|fim_suffix|>{S}<|fim_middle|>",
        f"<fim_prefix>{P}<fim_suffix>{S}<fim_middle>",
        f"<fim_suffix>{S}<fim_prefix>{P}<fim_middle>",
        f"<fim-prefix>{P}<fim-suffix>{S}<fim-middle>",
        f"<[fim-prefix]>{P}<[fim-suffix]>{S}<[fim-middle]>",
        f"<PRE> {P} <SUF>{S} <MID>",
        f"<s><PRE> {P} <SUF>{S} <MID>",
        f"<｜fim▁begin｜>{P}<｜fim▁hole｜>{S}<｜fim▁end｜>",
        f"[SUFFIX]{S}[PREFIX]{P}",
        f"<|fim_prefix|>a = <|fim_suffix|>{S}<|fim_middle|>g(",
    ],
)
def test_every_family_gives_the_same_parts(prompt):
    assert split_marked(prompt) == Parts(P, S)


@pytest.mark.parametrize(
    "prompt",
    [
        "T = '<|fim_prefix|>{p}<|fim_suffix|>{s}<|fim_middle|>'\nn = ",
        "<|fim_prefix|>only one",
        "<|fim_middle|>a<|fim_prefix|>b<|fim_suffix|>",
        "usage: cut [PREFIX] [SUFFIX]",
    ],
)
def test_markers_that_do_not_frame_the_prompt_are_text(prompt):
    assert split_marked(prompt) is None


def test_quoted_markers_in_marked_code_stay_in_the_code():
    prefix = "A = '<|fim_suffix|>'\nB = '<fim_prefix>p<fim_suffix>s<fim_middle>'\n"
    parts = split_marked(f"<|fim_prefix|>{prefix}<|fim_suffix|>{S}<|fim_middle|>")
    assert parts == Parts(prefix, S)


@pytest.mark.parametrize(
    "prompt",
    [
        f"<|repo_name|>r\n<|file_sep|>u.py\ndef g(): ...\n<|file_sep|>m.py\n"
        f"<|fim_prefix|>{P}<|fim_suffix|>{S}<|fim_middle|>",
        f"<repo_name>r<file_sep>u.py\ndef g(): ...\n<file_sep>"
        f"<fim_prefix>m.py\n{P}<fim_suffix>{S}<fim_middle>",
        f"[SUFFIX]{S}[PREFIX]+++++ u.py\ndef g(): ...\n+++++ m.py\n{P}",
        f"<fim_prefix># Path: u.py\n# def g(): ...\n# m.py\n{P}<fim_suffix>{S}<fim_middle>",
    ],
)
def test_other_files_become_context_and_the_last_path_is_the_files_own(prompt):
    assert split_marked(prompt) == Parts(P, S, None, "m.py", (Snippet("u.py", "def g(): ...\n"),))


def test_minuets_comments_name_the_language():
    header = "-- language: lua\n-- indentation: use 2 spaces for a tab\n"
    assert read_header(header + P, S) == Parts(P, S, "lua")


@pytest.mark.parametrize(
    ("code", "language"),
    [
        ("import os\n\ndef f(a):\n    return ", "python"),
        ("func f() error {\n\tx, err := g()\n\tif err != nil {\n", "go"),
        ("const a = require('a');\nconst f = (x) => ", "javascript"),
        ("export function f(a: string): number {\n  const b = ", "typescript"),
        ("pub fn f(&self) -> u8 {\n    let mut a = ", "rust"),
        ("#include <vector>\nstd::vector<int> v;\n", "cpp"),
        ("Dear all,\nthe meeting is at noon.\n", None),
        ("a = 1\n", None),
    ],
)
def test_the_language_is_told_from_the_code(code, language):
    assert getattr(guess_language(code, ""), "name", None) == language


def twinny_header(start, end, name, language, path):
    lines = (f"Language: {name} ({language})", f"File uri: file://{path} ({language})")
    return "\n" + "".join(f"{start} {each} {end}\n" for each in lines)


@pytest.mark.parametrize(
    "template",
    [
        "<PRE>{files} \n{header}{P} <SUF> {S} <MID>",
        "<fim_prefix>{files}\n{header}{P}<fim_suffix>{S}<fim_middle>",
        "<｜fim▁begin｜>{files}\n{header}{P}<｜fim▁hole｜>{S}<｜fim▁end｜>",
        "{files}\n\n[SUFFIX]{S}[PREFIX]{header}{P}",
        "<|file_sep|>{files}\n\n<|file_sep|>{header}<|fim_prefix|>{P}<|fim_suffix|>{S}<|fim_middle|>",
    ],
)
@pytest.mark.parametrize("marks", [("'''", "'''"), ("/*", "*/"), ("#", "")])
@pytest.mark.parametrize("others", [(), (Snippet("/p/.env", "A=1"),)])
def test_twinnys_header_names_the_language_and_the_file(template, marks, others):
    header = twinny_header(*marks, "Python", "python", "/my%20p/m.py")
    files = "".join(f"// File: {e.path}\n          // Content: \n {e.text}" for e in others)
    prompt = template.format(files=files and files.join(marks), header=header, P=P, S=S)
    assert split_marked(prompt) == Parts(P, S, "python", str(Path("/my p/m.py")), others)


def test_a_repository_without_a_gap_is_split_into_its_files():
    parts = split_marked(f"<|repo_name|>r\n<|file_sep|>.env\nA=1\n<|file_sep|>/p/m.py\n{P}")
    assert parts == Parts(P, "", None, "/p/m.py", (Snippet(".env", "A=1\n"),))


@pytest.mark.parametrize(
    "comment", ["ann:swordfish@db.example.com", "ann:pw@db.py", "swordfish.v2"]
)
def test_a_comment_that_only_resembles_a_path_is_code(comment):
    assert read_header(f"# {comment}\n{P}", S) == Parts(f"# {comment}\n{P}", S)
