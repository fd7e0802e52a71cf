import pytest

from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.link.errors import UserError


@pytest.fixture
def config(home):
    return home / "config.toml"


def test_flags_beat_variables_which_beat_the_file(config, monkeypatch):
    config.write_text('port = 1\nthreads = 1\nmodel = "stored"\n')
    monkeypatch.setenv("GHOSTFILL_PORT", "2")
    monkeypatch.setenv("GHOSTFILL_THREADS", "2")
    settings = load_settings(config, port=3, threads=None)
    assert (settings.port, settings.threads, settings.model) == (3, 2, "stored")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"port = ", "not valid TOML"),
        (b'port = "high"', "config.toml: port"),
        (b'device = "tpu"', "'metal' or 'vulkan'"),
        ("port = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_told_its_fault(config, content, cause):
    config.write_bytes(content)
    with pytest.raises(UserError, match=cause):
        load_settings(config)


def test_a_bad_variable_is_named(config, monkeypatch):
    monkeypatch.setenv("GHOSTFILL_PORT", "high")
    with pytest.raises(UserError, match="GHOSTFILL_PORT"):
        load_settings(config)


def test_a_file_from_windows_with_a_typo_loads_with_a_hint(config, caplog):
    config.write_bytes(b"\xef\xbb\xbfport = 1\r\nmodle = 'a'\r\n")
    assert load_settings(config).port == 1
    assert "Did you mean 'model'?" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "log-code = false",
        "logCode = 0",
        "LOG_CODE = false",
        "[log]\ncode = false",
        "log_cod = 'no'",
    ],
)
def test_a_near_miss_of_log_code_turns_it_off_and_says_so(config, content):
    config.write_text(content)
    settings = load_settings(config)
    assert (settings.log_code, "log_code is off" in settings.notes[0]) == (False, True)


def test_near_misses_of_other_privacy_settings_count(config, monkeypatch):
    config.write_text(
        'secret_files = ["a"]\nsecret-file = "b"\nlog_day = 3\n[editor]\npaused = true'
    )
    monkeypatch.setenv("GHOSTFILL_WORKSPACECONTEXT", "0")
    settings = load_settings(config)
    assert (settings.secret_files, settings.paused) == ({"a", "b"}, True)
    assert (settings.workspace_context, settings.log_code, len(settings.notes)) == (
        False,
        "masked",
        4,
    )
