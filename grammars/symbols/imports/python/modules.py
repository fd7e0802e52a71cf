"""This module finds the Python module that a name comes from, as a given file should spell it."""

import sys

from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Use,
    folders_above,
)
from ghostfill.grammars.symbols.imports.tables import table_of
from ghostfill.grammars.text.edit import shared_start

_LOWER_CASE_CLASSES = ("datetime", "timedelta", "defaultdict", "deque")


def rebase(
    here: SourceFile, other: SourceFile, found: Import, use: Use, files: Project
) -> Import | None:
    """Return the import that gives `here` what `found` gives `other`."""
    root, parts = _locate(other.path, files)
    module = found.module.lstrip(".").split(".") if found.module.strip(".") else []
    level = len(found.module) - len(found.module.lstrip("."))
    if level >= len(parts):
        return None
    module = parts[:-level] + module if level else module
    if not found.member:
        is_dotted = found.name == module[0]
        needed = _standard_submodule(use) or _own_submodule(here, use, files)
        if not use.members or (is_dotted and [use.name, *use.members][: len(module)] != module):
            return None
        module = max(module, needed, key=len) if is_dotted else module
    # The module may belong to another project in the same workspace.
    homes = [each for each in folders_above(root) if _has_module(each, module[0], files)]
    if homes and not _is_on_path(here, homes[0]):
        return None
    return _spelled(here, root, module, found, files)


def define(here: SourceFile, use: Use, files: Project) -> list[Import | None]:
    """Return an import for each definition of the name, or None for one that is out of reach."""
    found: list[Import | None] = []
    for path in [] if use.may_be_variable or use.name[0] == "_" else files.defining(use.name):
        root, parts = _locate(path, files)
        module = parts[:-1] if parts[-1] == "__init__" else parts
        is_importable = module and all(map(str.isidentifier, module)) and _is_on_path(here, root)
        if is_importable and not parts[-1].startswith(("test_", "conftest", "__main__")):
            found.append(_spelled(here, root, module, Import(use.name, "", use.name), files))
    return found


def standard(here: SourceFile, use: Use, files: Project) -> Import | None:
    table = table_of("python")
    if submodule := _standard_submodule(use):
        return Import(use.name, ".".join(submodule))
    if use.members and use.name in sys.stdlib_module_names and table.may_have(use.name, use.member):
        is_own = here.path.rpartition("/")[2] == f"{use.name}.py"
        return None if is_own else Import(use.name, use.name)
    is_certain = not use.may_be_variable or use.name in _LOWER_CASE_CLASSES
    if use.name in table.origins and is_certain:
        return Import(use.name, table.origins[use.name], use.name)
    return None


def is_first_party(here: SourceFile, top: str, files: Project) -> bool:
    return any(_has_module(root, top, files) for root in ("src/", *folders_above(here.path)))


def _standard_submodule(use: Use) -> list[str]:
    """Return the submodule in `use` if importing only its package would not load it."""
    paths = ([use.name, *use.members[:count]] for count in (2, 1))
    return next((each for each in paths if ".".join(each) in table_of("python").modules), [])


def _own_submodule(here: SourceFile, use: Use, files: Project) -> list[str]:
    for root in ("src/", *folders_above(here.path)):
        if _has_module(f"{root}{use.name}/", use.member, files):
            package = files.read(f"{root}{use.name}/__init__.py")
            is_loaded = package and any(e.name == use.member for e in package.top_level_imports)
            return [] if is_loaded else [use.name, use.member]
    return []


def _locate(path: str, files: Project) -> tuple[str, list[str]]:
    """Return the folder that must be on `sys.path` to import a file, and its module's parts."""
    folders = folders_above(path)
    packages = [i for i, each in enumerate(folders[:-1]) if files.exists(f"{each}__init__.py")]
    source_roots = (each for each in folders if f"/{each}".endswith("/src/"))
    root = folders[packages[-1] + 1] if packages else next(source_roots, folders[0])
    return root, path[len(root) :].rpartition(".")[0].split("/")


def _has_module(root: str, name: str, files: Project) -> bool:
    return files.exists(f"{root}{name}.py") or files.exists(f"{root}{name}/__init__.py")


def _is_on_path(here: SourceFile, root: str) -> bool:
    return f"/{root}".endswith("/src/") or here.path.startswith(root)


def _spelled(
    here: SourceFile, root: str, module: list[str], found: Import, files: Project
) -> Import | None:
    own = _locate(here.path, files)[1]
    package = own[:-1]
    if own in (module, [*module, "__init__"], [*module, found.member]):
        return None
    shared = shared_start(package, module)
    # A package's `__init__` usually imports its modules, so taking a name from it is circular.
    if shared == len(module) and not _has_module(f"{root}{'/'.join(module)}/", found.member, files):
        return None
    # From outside a package, prefer the name that it re-exports.
    top = None if shared else files.read(f"{root}{module[0]}/__init__.py")
    for each in top.top_level_imports if top and found.member else ():
        is_same = each.module.lstrip(".") in (".".join(module), ".".join(module[1:]))
        if is_same and each.name == each.member == found.member:
            return found._replace(module=module[0])
    absolute = ".".join(module)
    relative = "." * (len(package) - shared + 1) + ".".join(module[shared:])
    written = [each.module for each in here.statements]
    prefers_relative = absolute not in written and any(each.startswith(".") for each in written)
    return found._replace(
        module=relative if shared and found.member and prefers_relative else absolute
    )
