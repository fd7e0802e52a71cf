"""Following the `.ghostfill.toml` files above the editor's open documents."""

import re
import time
from collections.abc import Callable, Collection, Iterable

from ghostfill.daemon.link.preferences import NO_PROJECT, ProjectRules
from ghostfill.daemon.link.projects import project_of
from ghostfill.daemon.link.uris import path_of

# The document in use is looked up at each key, and the others only this often.
_OTHERS_S = 2.0


class Projects:
    def __init__(
        self,
        on_change: Callable[[dict[str, ProjectRules]], None],
        on_problem: Callable[[str], None],
    ) -> None:
        self._on_change = on_change
        self._on_problem = on_problem
        self._by_uri: dict[str, ProjectRules] = {}
        self._refreshed_at = 0.0

    def excludes(self, uri: str) -> bool:
        return self._by_uri.get(uri, NO_PROJECT).is_excluded

    def refresh(self, uri: str, open_uris: Collection[str]) -> list[str]:
        """Returns the documents that have become excluded, or are so no longer."""
        if time.monotonic() - self._refreshed_at > _OTHERS_S:
            self._refreshed_at = time.monotonic()
            return self.read(open_uris)
        return self.read([uri] if uri in open_uris else [])

    def read(self, uris: Iterable[str]) -> list[str]:
        changed, flipped = False, []
        for uri in uris:
            project, earlier = _project_at(uri), self._by_uri.get(uri, NO_PROJECT)
            self._by_uri[uri], changed = project, changed or project != earlier
            flipped += [uri] * (project.is_excluded != earlier.is_excluded)
            for problem in project.problems:
                self._on_problem(problem)
        if changed:
            kept = self._by_uri.items()
            self._on_change({uri: e for uri, e in kept if e != NO_PROJECT and not e.is_excluded})
        return flipped

    def forget(self, uri: str) -> None:
        self._by_uri.pop(uri, None)


def _project_at(uri: str) -> ProjectRules:
    # A notebook's cell has a scheme of its own, and the notebook's path.
    path = path_of(re.sub("^vscode-notebook-cell:(?://[^/]*)?", "file://", uri))
    return project_of(str(path)) if path else NO_PROJECT
