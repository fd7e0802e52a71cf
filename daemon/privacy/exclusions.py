"""Which files may give no context to another file's prompt."""

from dataclasses import dataclass
from pathlib import PureWindowsPath

from ghostfill.daemon.link.projects import project_of
from ghostfill.daemon.link.secret_files import is_secret_file
from ghostfill.grammars.language import detect_language


@dataclass(frozen=True)
class Exclusions:
    secret_files: frozenset[str] = frozenset()
    # Language ids, in lower case.
    languages: frozenset[str] = frozenset()

    def covers(self, path: str, *, is_on_disk: bool = True) -> bool:
        """For a file on disk, its project's own settings count too."""
        project = project_of(path if is_on_disk else None)
        if project.is_excluded or project.paused or not project.workspace_context:
            return True
        languages = self.languages.union(map(str.lower, project.disabled_languages))
        # For a language that we do not define, the id is usually the extension.
        ids = (*detect_language(None, path).ids, PureWindowsPath(path).suffix[1:].lower())
        return not languages.isdisjoint(ids) or is_secret_file(path, None, self.secret_files)
