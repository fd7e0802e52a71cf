"""This module decides which of a Rust file's bindings reach a use."""

from itertools import pairwise

from tree_sitter import Node

from ghostfill.grammars.symbols.imports.model import Import, SourceFile, Use

_PARENT_GLOB = Import("*", "super", "*")
# Text that failed to parse may declare a module too.
_MODULE_OWNERS = ("mod_item", "extern_crate_declaration", "ERROR")


def module_of(source: SourceFile, node: Node) -> Node:
    """Return the body of the inline module around `node`, or else the file's root."""
    pairs = pairwise(source.around(node))
    bodies = (e for e, owner in pairs if (e.type, owner.type) == ("declaration_list", "mod_item"))
    return next(bodies, source.root)


def is_visible(source: SourceFile, binder: Node, use: Use) -> bool:
    """Return whether `binder`, a `use` declaration or a bound name, may supply `use`."""
    statement = next((each for each in source.statements if each.node == binder), None)
    if statement and binder.parent:
        if binder.parent.type == "block":
            return binder.parent in source.around(use.node)
        names = [e for e in statement.imports if e.name in (use.name, "*")]
        # The enclosing module's own bindings are checked in its place.
        if names == [_PARENT_GLOB] and binder.parent != source.root:
            return False
    elif use.members and use.follower == ":" and use.name.islower() and not _is_module(binder):
        # Functions and variables have their own namespace: `fn fmt` does not hide `fmt::Result`.
        return False
    scope, target = module_of(source, use.node), module_of(source, binder)
    while scope != target and scope.parent:
        if not any(e.node.parent == scope and _PARENT_GLOB in e.imports for e in source.statements):
            return False
        scope = module_of(source, scope.parent)
    return scope == target


def _is_module(name: Node) -> bool:
    return name.parent is None or name.parent.type in _MODULE_OWNERS
