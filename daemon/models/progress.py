"""How a slow step reports on itself."""

from collections.abc import Callable

# Takes what is being done, the amount done, and the total.
Progress = Callable[[str, int, int], None]
