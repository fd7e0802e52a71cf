"""Which files may give no context to another file's prompt."""

from dataclasses import dataclass
from pathlib import PureWindowsPath

from ghostfill.daemon.privacy.secret_files import is_secret_file
from ghostfill.grammars.language import detect_language


@dataclass(frozen=True)
class Exclusions:
    secret_files: frozenset[str] = frozenset()
    # Language ids, in lower case.
    languages: frozenset[str] = frozenset()

    def covers(self, path: str) -> bool:
        # For a language that we do not define, the id is usually the extension.
        ids = (*detect_language(None, path).ids, PureWindowsPath(path).suffix[1:].lower())
        return not self.languages.isdisjoint(ids) or is_secret_file(path, None, self.secret_files)
