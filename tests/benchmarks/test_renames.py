from benchmarks.renames.judge import changes

SOURCE = "// total\nconst total = 1;\nreturn { total }, total;\n"


def test_the_judge_reads_each_changed_place_from_the_text(tmp_path):
    (tmp_path / "a.ts").write_text(SOURCE)

    def found(text):
        return sorted(each[1:] for each in changes(tmp_path, {"a.ts": text}, "total", "sum"))

    assert found("// sum\nconst sum = 1;\nreturn { total: sum }, total;\n") == [
        (0, 3, "sum", False),
        (1, 6, "sum", True),
        (2, 9, "total: sum", True),
    ]
    assert found(SOURCE.replace("= 1", "= 2")) == [(1, -1, "const total = 2;", True)]
