"""The command line of a benchmark that has several parts."""

import argparse
from collections.abc import Callable


def run_parts(description: str, *parts: Callable[[], None]) -> None:
    named = {each.__name__: each for each in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(named), help=", ".join(named))
    wanted = parser.parse_args().parts
    if unknown := set(wanted) - named.keys():
        parser.error(f"no part is called {unknown.pop()}; there are {', '.join(named)}")
    for name in wanted:
        named[name]()
