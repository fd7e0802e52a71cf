"""Coverage-guided fuzzing of the parsers that are ours. It needs `pip install atheris`.

Run as `python -m benchmarks.fuzz TARGET -max_total_time=300`. The other flags are libFuzzer's.
"""

import logging
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
from lsprotocol import types

with atheris.instrument_imports(include=["ghostfill"]):
    from ghostfill.daemon.events.reader import read_records
    from ghostfill.daemon.events.replay import latest_cases
    from ghostfill.daemon.events.schema import RecordWithCode
    from ghostfill.daemon.events.stats import Stats
    from ghostfill.daemon.link.errors import UserError
    from ghostfill.daemon.protocols.marked import read_header, split_marked
    from ghostfill.engine.model.fim import FAMILIES
    from ghostfill.grammars.automaton import scan
    from ghostfill.grammars.balance import Balance
    from ghostfill.grammars.language import all_languages
    from ghostfill.grammars.windows.layout import Edges
    from ghostfill.lsp.buffer import EditorBuffer

# The fuzzer cannot see inside a regular expression, so it is handed the pieces that matter.
_DELIMITERS = r"""
    ( ) [ ] { } " ' ` \ // /* */ # #if #else #endif ${ #{ $( f" r#" "# <<A <<-A A <<<A [==[ ]==]
    -- <a </a> /> > / = case in esac ;; %w( <?php ?> R"x( )x" @" $" x return , ; é
"""
_CODE = [*_DELIMITERS.split(), "\n", "\n", " ", "    ", '"""']
_PROMPT = [
    *(each.removeprefix("▁") for family in FAMILIES for each in family.markers),
    *("<|file_sep|>", "<file_sep>", "<|repo_name|>", "<s>", "# Path: ", "// ", "+++++ ", "a.py"),
    *("# language: ", "\n", "\r\n", " ", "'", "x", "é"),
]
_TEXT = ["\n", "\r", "\r\n", "a", "é", "🦊", "\ud83e", "\x0c", "\u2028"]
_LOG = (Path(__file__).parents[1] / "tests/fixtures/v1/events/2026-12-01.json").read_bytes()
_VALUES = [
    b"null",
    b"-1",
    b"1e999",
    b"1e-999",
    b"[]",
    b"{}",
    b'""',
    b"true",
    b"9" * 30,
    b"NaN",
    b"0",
]
_VALUE = re.compile(rb'(?<=":)(?:"[^"]*"|[\w.]+|\[[^]]*\]|\{[^{}]*\})')
_SCRATCH = tempfile.TemporaryDirectory()


def _pieces(data: atheris.FuzzedDataProvider, pieces: list[str], most: int) -> str:
    return "".join(data.PickValueInList(pieces) for _ in range(data.ConsumeIntInRange(0, most)))


def automaton(data: atheris.FuzzedDataProvider) -> None:
    """No text raises, an empty insertion always fits, and a scan may resume at a line start."""
    language = data.PickValueInList(sorted(all_languages().values(), key=lambda each: each.name))
    prefix, text, suffix = (_pieces(data, _CODE, most).encode() for most in (24, 8, 24))
    balance = Balance(language, prefix, suffix, Edges(data.ConsumeBool(), data.ConsumeBool()))
    assert balance.is_valid_prefix(balance.at_cursor)
    assert not balance.is_no_worse(text) or balance.is_valid_prefix(balance.state(text))
    balance.closes_line(text)
    balance.is_whole(text)
    balance.window.is_cut(text)
    above = scan(language, (), prefix + b"\n")
    below, whole = scan(language, above.stack, suffix), scan(language, (), prefix + b"\n" + suffix)
    assert (below.stack, above.faults + below.faults) == (whole.stack, whole.faults), (
        language.name,
        prefix,
        suffix,
    )


def marked(data: atheris.FuzzedDataProvider) -> None:
    """No text raises or is invented, and a well-formed prompt gives back its parts."""
    prompt = _pieces(data, _PROMPT, 30)
    for parts in filter(None, (split_marked(prompt), read_header(prompt, ""))):
        texts = (parts.prefix, parts.suffix, *(each.text for each in parts.snippets))
        assert sum(map(len, texts)) <= len(prompt), prompt
    prefix, suffix = (f"x{_pieces(data, _CODE, 9)}" for _ in range(2))
    parts = split_marked(f"<fim_prefix>{prefix}<fim_suffix>{suffix}<fim_middle>")
    assert parts and (parts.prefix, parts.suffix) == (prefix, suffix), (prefix, suffix)


def log(data: atheris.FuzzedDataProvider) -> None:
    """Whatever comes before them, sound records are read, and summing them up never raises."""
    damaged = _LOG
    for _ in range(data.ConsumeIntInRange(0, 6)):
        start, end = data.PickValueInList([each.span() for each in _VALUE.finditer(damaged)])
        value = data.PickValueInList(_VALUES) if data.ConsumeBool() else data.ConsumeBytes(6)
        damaged = damaged[:start] + value + damaged[end:]
    path = Path(_SCRATCH.name) / "log"
    path.write_bytes(data.ConsumeBytes(data.ConsumeIntInRange(0, 9)) + damaged + b"\n" + _LOG)
    with suppress(UserError):
        records, stats = list(read_records([path], RecordWithCode)), Stats()
        assert len(records) >= _LOG.count(b"\n")
        stats.add_files([path])
        stats.report()
        latest_cases(records, 9)


def edits(data: atheris.FuzzedDataProvider) -> None:
    """The server's buffer and the daemon's copy stay equal."""
    encoding = data.PickValueInList(["utf-8", "utf-16", "utf-32"])
    buffer = EditorBuffer("", _pieces(data, _TEXT, 12), encoding)
    copy = buffer.text.string
    for _ in range(data.ConsumeIntInRange(1, 6)):
        start, end = (
            types.Position(data.ConsumeIntInRange(0, 6), data.ConsumeIntInRange(0, 9)) for _ in "12"
        )
        change = types.TextDocumentContentChangePartial(
            types.Range(start, end), _pieces(data, _TEXT, 4)
        )
        for edit in buffer.apply([change]):
            copy = edit.apply(copy)
        assert buffer.text.string == copy
        assert buffer.offset(buffer.position(len(copy))) == len(copy)


if __name__ == "__main__":
    targets = {each.__name__: each for each in (automaton, marked, log, edits)}
    if not sys.argv[1:] or sys.argv[1] not in targets:
        sys.exit(f"{__doc__}The targets: {', '.join(targets)}")
    logging.disable()
    target = atheris.instrument_func(targets[sys.argv.pop(1)])
    atheris.Setup(
        [*sys.argv, "-len_control=0", "-max_len=256"],
        lambda raw: target(atheris.FuzzedDataProvider(raw)),
    )
    atheris.Fuzz()
