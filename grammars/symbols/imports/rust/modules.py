"""This module finds the Rust path that a name comes from."""

import re

from tree_sitter import Node

from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Use,
    folders_above,
)
from ghostfill.grammars.symbols.imports.tables import table_of
from ghostfill.grammars.symbols.nodes import field_text, text_of

STANDARD_CRATES = ("std", "core", "alloc")
# The standard library has several of each. Only a variant, as in `Ordering::Less`, tells which.
_IN_SEVERAL_MODULES = (
    *("Builder", "Bytes", "Entry", "Error", "IntoIter", "Iter", "Lines", "Ordering", "Range"),
    *("Result", "Weak", "Write"),
)
_ROOTS = ("lib.rs", "main.rs")


def rebase(
    here: SourceFile, other: SourceFile, found: Import, use: Use, files: Project
) -> Import | None:
    """Return the import that gives `here` what `found` gives `other`."""
    path = found.module.split("::")
    first = path[0]
    statements = (each.node for each in other.statements if found in each.imports)
    # In `anyhow::Result`, the name is the crate and not its macro `anyhow::anyhow`.
    if not first or (use.members and first == use.name) or all(map(is_conditional, statements)):
        return None
    if first in STANDARD_CRATES:
        is_ambiguous = found.member in _IN_SEVERAL_MODULES and not use.member[:1].isupper()
        return None if is_ambiguous or (first == "std" and _lacks_std(here)) else found
    (root, module), (own_root, _) = _locate(other.path, files), _locate(here.path, files)
    if any(each.name == first and each.module not in ("", first) for each in other.imports):
        return None
    if first not in ("crate", "self", "super") and not _item(other, first):
        # Crates in one folder, such as integration tests, have the same dependencies.
        return found if root == own_root or here.folder == other.folder else None
    levels = path.count("super")
    if root != own_root or levels > len(module):
        return None
    base = [] if first == "crate" else module[: len(module) - levels]
    return _spelled(
        here, base + [e for e in path if e not in ("crate", "self", "super")], found, files
    )


def define(here: SourceFile, use: Use, files: Project) -> list[Import | None]:
    """Return an import for each public item of this name, or None for one that is out of reach."""
    found: list[Import | None] = []
    for path in [] if use.may_be_variable else files.defining(use.name):
        root, module = _locate(path, files)
        other = files.read(path) if root == _locate(here.path, files)[0] else None
        if other and _is_public(_item(other, use.name), other.text):
            found.append(_spelled(here, module, Import(use.name, "", use.name), files))
    return found


def standard(here: SourceFile, use: Use, _files: Project) -> Import | None:
    table = table_of("rust")
    if _lacks_std(here) or not table.may_have(use.name, use.member):
        return None
    if use.name in table.modules and use.follower == ":" and use.members:
        return Import(use.name, "std", use.name)
    if use.name in table.origins:
        return Import(use.name, f"std::{table.origins[use.name]}", use.name)
    return None


def is_conditional(node: Node) -> bool:
    above = node.prev_named_sibling
    while above and "comment" in above.type:
        above = above.prev_named_sibling
    return above is not None and above.type == "attribute_item"


def _lacks_std(here: SourceFile) -> bool:
    crates = {each.module.partition("::")[0] for each in here.imports}
    return b"no_std" in here.text or (
        "std" not in crates and not crates.isdisjoint(STANDARD_CRATES)
    )


def _locate(path: str, files: Project) -> tuple[str, list[str]]:
    """Return the root file of a file's crate, and the file's module path in that crate."""
    for folder in [] if path.endswith("/main.rs") else folders_above(path):
        if root := next(filter(files.exists, (folder + each for each in _ROOTS)), None):
            module = path[len(folder) :].removesuffix(".rs").removesuffix("/mod").split("/")
            return (path, []) if root == path or module[0] == "bin" else (root, module)
    return path, []


def _spelled(here: SourceFile, module: list[str], found: Import, files: Project) -> Import | None:
    root, own = _locate(here.path, files)
    if own in (module, [*module, found.member]):
        return None
    folder = folders_above(root)[0]
    for depth, name in enumerate(module):
        # A private module is visible only inside its parent.
        if own[:depth] != module[:depth]:
            base = folder + "/".join(module[:depth])
            parent = files.read(f"{base}.rs") or files.read(f"{base}/mod.rs")
            if parent and (item := _item(parent, name)) and not _is_public(item, parent.text):
                return None
    return found._replace(module="::".join(["crate", *module]))


def _item(source: SourceFile, name: str) -> Node | None:
    items = (each for each in source.root.children if each.type.endswith("_item"))
    return next((each for each in items if field_text(each, "name", source.text) == name), None)


def _is_public(item: Node | None, text: bytes) -> bool:
    visibility = text_of(item.children[0], text) if item else ""
    return re.fullmatch(r"pub(?:\(crate\))?", visibility) is not None
