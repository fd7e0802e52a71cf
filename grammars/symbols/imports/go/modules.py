"""This module finds the import path of the Go package that a name refers to."""

import posixpath
import re

from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Use,
    folders_above,
)
from ghostfill.grammars.symbols.imports.tables import table_of
from ghostfill.grammars.symbols.nodes import text_of

_DECORATION = re.compile(r"\Ago-|[-.]go\Z|\.v\d+\Z")


def package_name(path: str) -> str:
    """Guess a package's name from its import path, by convention."""
    return _DECORATION.sub("", re.sub(r"/v\d+\Z", "", path).rpartition("/")[2])


def may_be_package(here: SourceFile, use: Use, files: Project) -> bool:
    """Rule out a name that is unlike a package's, is the package's own, or may be imported."""
    paths = (each.module for each in here.imports if "." in each.module.partition("/")[0])
    return (
        bool(use.members)
        and not use.member[:1].islower()
        and not any(use.name in re.split(r"[-._]", package_name(each)) for each in paths)
        and all(posixpath.dirname(each) != here.folder for each in files.defining(use.name))
    )


def rebase(
    here: SourceFile, other: SourceFile, found: Import, _use: Use, files: Project
) -> Import | None:
    """Return `found` if `here` can import it too."""
    is_standard = found.module.partition("/")[0] in {
        each.partition("/")[0] for each in table_of("go").modules
    }
    is_same_module = _module(here.path, files) == _module(other.path, files)
    return found if is_standard or (is_same_module and _may_import(here, found, files)) else None


def define(here: SourceFile, use: Use, files: Project) -> list[Import | None]:
    """Return an import for each package of this name that defines the member."""
    found: list[Import | None] = []
    own = _import_path(here.path, files)
    for path in files.defining(use.member) if use.member else ():
        is_near = _module(path, files) == _module(here.path, files)
        if path.endswith("_test.go") or not (module := _import_path(path, files)):
            continue
        other = files.read(path) if use.name == package_name(module) else None
        if other and _declared_package(other) == use.name:
            new, is_cycle = Import(use.name, module), any(e.module == own for e in other.imports)
            is_allowed = is_near and _may_import(here, new, files) and not is_cycle
            found.append(new if is_allowed else None)
    return found


def standard(here: SourceFile, use: Use, _files: Project) -> Import | None:
    table = table_of("go")
    paths = [
        e for e in table.modules if package_name(e) == use.name and table.may_have(e, use.member)
    ]
    is_own = _declared_package(here) == use.name
    return Import(use.name, paths[0]) if len(paths) == 1 and not is_own else None


def _may_import(here: SourceFile, new: Import, files: Project) -> bool:
    own = _import_path(here.path, files) or ""
    if new.module == own:
        return _declared_package(here).endswith("_test")
    parent, internal, _ = f"{new.module}/".rpartition("/internal/")
    return not internal or f"{own}/".startswith(f"{parent}/")


def _module(path: str, files: Project) -> tuple[str, str] | None:
    """Return the folder and the module path of the nearest go.mod."""
    return next(((e, name) for e in folders_above(path) if (name := files.go_module(e))), None)


def _import_path(path: str, files: Project) -> str | None:
    module = _module(path, files)
    return posixpath.dirname(f"{module[1]}/{path[len(module[0]) :]}") if module else None


def _declared_package(source: SourceFile) -> str:
    clauses = (each for each in source.root.children if each.type == "package_clause")
    return next((text_of(each.children[-1], source.text) for each in clauses), "")
