"""Which file a text belongs to. The privacy rules and the choice of a grammar need no more."""

from dataclasses import dataclass
from pathlib import PureWindowsPath

from ghostfill.grammars.language import Language, detect_language, in_notebook


@dataclass(frozen=True)
class FileIdentity:
    language: Language
    # As the client names them.
    language_id: str | None
    path: str | None
    # The path inside its workspace, if it is in one.
    relative_path: str | None = None

    @classmethod
    def of(
        cls, language_id: str | None, path: str | None = None, text: str = "", is_cell: bool = False
    ) -> "FileIdentity":
        """The start of `text` is read for a shebang."""
        language = detect_language(language_id, path, text[:200])
        is_cell = is_cell or (path or "").endswith(".ipynb")
        return cls(in_notebook(language) if is_cell else language, language_id, path)

    @property
    def is_commit_message(self) -> bool:
        return self.language.name == "gitcommit"

    @property
    def shown_path(self) -> str:
        """For a prompt. An absolute path would show the user's folders, perhaps to an upstream."""
        path = self.relative_path or self.path or ""
        parsed = PureWindowsPath(path)  # takes either kind of slash
        is_absolute = parsed.anchor or ":" in path or path.startswith("~")
        return parsed.name if is_absolute and not self.relative_path else path


UNKNOWN_FILE = FileIdentity.of(None)
