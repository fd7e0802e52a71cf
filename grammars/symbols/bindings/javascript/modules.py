"""What a JavaScript or TypeScript module exports, and what an import leads to."""

import posixpath
import re
from abc import ABC
from typing import Self

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.javascript.scopes import JavaScriptScopes
from ghostfill.grammars.symbols.bindings.resolver import Declaration, joined, memoised
from ghostfill.grammars.symbols.imports.model import folders_above
from ghostfill.grammars.symbols.nodes import enclosing, item, part, slot_of

_ENDINGS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_COMPILED = re.compile(r"\.[cm]?jsx?\Z")
EXPORTS = ("exports", "module.exports")


class JavaScriptModules(JavaScriptScopes, ABC):
    @memoised
    def module(self, specifier: Node | None) -> tuple[Self, ...]:
        """The file that a string names. By convention, `@/` and `~/` start at `src` or a root."""
        name, folders = self.text(specifier)[1:-1], folders_above(self.path)
        if name.startswith(("@/", "~/")):
            bases = [root + name[2:] for each in folders for root in (f"{each}src/", each)]
        else:
            bases = [posixpath.normpath(folders[0] + name)] * name.startswith(".")
        stems = (
            s
            for each in bases
            for s in (_COMPILED.sub("", each), f"{each}/index".removeprefix("./"))
        )
        paths = (*bases, *(stem + ending for stem in stems for ending in _ENDINGS))
        path = next(filter(self.program.files.exists, paths), None)
        return (file,) if path and (file := self.other(path)) else ()

    def module_of(self, node: Node) -> tuple[Self, ...]:
        """The one that the statement around `node` imports or exports from."""
        statement = enclosing(node, "import_statement", "export_statement")
        return self.module(part(statement, "source") or part(item(statement), "source"))

    @memoised
    def exported(self, name: str) -> tuple[Declaration, ...]:
        found = [each for _, each in self.globals_named(name) if _is_exported(each)]
        for node in self.occurrences(name):
            slot, parent = slot_of(node), node.parent or node
            is_listed = parent.type == "export_specifier" and part(parent, "alias", "name") == node
            if is_listed or slot == "namespace_export." or self._is_commonjs_export(node):
                found.append(node)
        if found:
            return tuple((self, each) for each in found)
        statements = (each for each in self.root.children if each.type == "export_statement")
        starred = (each for each in statements if each.children[1].type == "*")
        return joined(
            e.exported(name) for each in starred for e in self.module(part(each, "source"))
        )

    def default_export(self) -> Node | None:
        for each in self.root.children:
            if each.type == "export_statement" and each.children[1].type == "default":
                return part(each, "declaration", "value")
            if self.text(part(item(each), "left")) == "module.exports":
                return part(item(each), "right")
        return None

    @memoised
    def imported(self, name: Node) -> tuple[Declaration, ...]:
        """What a name in an import's or an export's braces stands for, one step on."""
        original = part(name.parent, "name")
        statement = enclosing(name, "import_statement", "export_statement")
        if original is None or not slot_of(name).startswith(("import_spec", "export_spec")):
            return ()
        if part(statement, "source"):
            return joined(each.exported(self.text(original)) for each in self.module_of(name))
        return self.lookup(original, self.text(original), None)

    @memoised
    def origins(self, name: Node) -> tuple[Declaration, ...]:
        """The declarations at the end of any chain of imports and exports."""
        found = joined(file.origins(each) for file, each in self.imported(name))
        return found or ((self, name),)

    def _is_commonjs_export(self, node: Node) -> bool:
        parent = node.parent or node
        if slot_of(node) == "member_expression.property":
            is_set = slot_of(parent) == "assignment_expression.left"
            return is_set and self.text(part(parent, "object")) in EXPORTS
        return False


def _is_exported(name: Node) -> bool:
    statement = enclosing(name, "export_statement")
    return statement is not None and statement.children[1].type != "default"
