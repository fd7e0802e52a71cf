"""The `ghostfill` command."""

import sys


def main() -> None:
    # Editors wait for this one, so it skips the command line's imports. Some add `--stdio`.
    if sys.argv[1:] in (["lsp"], ["lsp", "--stdio"]):
        _run_language_server()
        return
    from ghostfill.daemon.cli.app import run

    run(_run_language_server)


def _run_language_server() -> None:
    from ghostfill.lsp.server import run

    run()


if __name__ == "__main__":
    main()
