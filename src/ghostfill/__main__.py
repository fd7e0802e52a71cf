"""The `ghostfill` command."""

import os
import sys


def main() -> None:
    # Windows would look for any program that we or a library start in the working folder first.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    # Editors wait for this one, so it skips the command line's imports. Some add `--stdio`.
    if sys.argv[1:] in (["lsp"], ["lsp", "--stdio"]):
        _run_language_server()
        return
    if sys.argv[1:] == ["--stdio"]:
        _serve_editor(speaks_copilot=True)
        return
    from ghostfill.daemon.cli.app import run

    run(_run_language_server)


def _run_language_server() -> None:
    _serve_editor(speaks_copilot=False)


def _serve_editor(*, speaks_copilot: bool) -> None:
    from ghostfill.lsp.server import run

    run(speaks_copilot=speaks_copilot)


if __name__ == "__main__":
    main()
