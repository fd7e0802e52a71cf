"""The `ghostfill` command."""


def main() -> None:
    from ghostfill.daemon.cli.app import run

    run()


if __name__ == "__main__":
    main()
