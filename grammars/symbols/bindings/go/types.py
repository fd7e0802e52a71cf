"""Go's types, with their fields and methods."""

from abc import ABC

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.go.scopes import GoScopes
from ghostfill.grammars.symbols.bindings.resolver import Declaration, joined, memoised
from ghostfill.grammars.symbols.bindings.values import FOREIGN, Kind, Value, Values, built_in
from ghostfill.grammars.symbols.nodes import enclosing, item, items_of, part, slot_of

_DEEPEST_EMBEDDING = 6
# A type that is made to be embedded leaves a few of a large interface's methods to others.
_MOST_MISSING = 0.25


class GoTypes(GoScopes, ABC):
    @memoised
    def typed(self, node: Node | None) -> Values:
        """The values of a type. A pointer is taken for what it points to."""
        if node is None:
            return ()
        match node.type:
            case "type_identifier" | "identifier" | "qualified_type" | "selector_expression":
                found = self.declarations_of(node)[:1]
                return (
                    joined(file.declared_type(name) for file, name in found) if found else FOREIGN
                )
            case "pointer_type" | "parenthesized_type" | "type_elem" | "type_constraint":
                return self.typed(item(node))
            case "generic_type":
                return self.typed(part(node, "type"))
            case "slice_type" | "array_type" | "implicit_length_array_type":
                return built_in(Kind.MAPPING, (), self.typed(part(node, "element")))
            case "map_type":
                return built_in(
                    Kind.MAPPING, *(self.typed(part(node, e)) for e in ("key", "value"))
                )
            case "channel_type":
                return built_in(Kind.SEQUENCE, self.typed(part(node, "value")))
            case "struct_type" | "interface_type":
                return (Value(Kind.INSTANCE, self, node),)
        return (Value(Kind.FUNCTION, self, node),) if node.type == "function_type" else ()

    def declarations_of(self, node: Node) -> tuple[Declaration, ...]:
        """For a name, or for one that is qualified by its package."""
        if not node.child_count:
            return self.lookup(node, self.text(node))
        return self.exported(self.text(item(node)), self.text(item(node, -1)))

    def exported(self, package: str, name: str) -> tuple[Declaration, ...]:
        folder = dict(self.imports()).get(package)
        return () if folder is None else self.in_package(folder, name, None)

    def declared_type(self, name: Node) -> Values:
        if slot_of(name) == "type_spec.name":
            return (Value(Kind.INSTANCE, self, name.parent),)
        return self.typed(part(name.parent, "type"))

    @memoised
    def underlying(self, value: Value) -> Values:
        if value.node is None or value.node.type != "type_spec":
            return (value,)
        return joined(map(self.underlying, value.file.typed(part(value.node, "type"))))

    @memoised
    def member(self, owner: Value, name: str) -> tuple[Declaration, ...]:
        """The field or the method, of the type itself or of the nearest one that it embeds."""
        level: Values = (owner,)
        for _ in range(_DEEPEST_EMBEDDING):
            level = tuple(each for each in level if each.kind is Kind.INSTANCE)
            if found := joined(each.file.methods(each.node, name) for each in level):
                return found
            inner = (each for each in joined(map(self.underlying, level)) if each.node)
            entries = [(each.file, e) for each in inner for e in _entries(each.node)]
            if found := tuple((f, n) for f, e in entries for n in _names(e) if f.text(n) == name):
                return found
            embedded = ((f, part(e, "type") or e) for f, e in entries if not part(e, "name"))
            level = joined(file.typed(node) for file, node in embedded)
        return ()

    @memoised
    def methods(self, spec: Node, name: str) -> tuple[Declaration, ...]:
        if spec.type != "type_spec" or enclosing(spec, "block"):
            return ()
        owner, files = (
            self.text(part(spec, "name")),
            self.package_files(self.folder, name, self.package),
        )
        return tuple(
            (file, each)
            for file in files
            for each in file.occurrences(name)
            if slot_of(each) == "method_declaration.name"
            and file.text(type_name(part(item(part(each.parent, "receiver")), "type"))) == owner
        )

    @memoised
    def satisfied(self, method: Node) -> tuple[Declaration, ...]:
        """The interfaces' methods that a method implements."""
        name, found = self.text(method), list[Declaration]()
        owners = self.typed(part(item(part(method.parent, "receiver")), "type"))
        for file in filter(
            None, map(self.other, self.program.files.defining(name) if owners else ())
        ):
            for each in (e for e in file.occurrences(name) if slot_of(e) == "method_elem.name"):
                wanted = file.required(enclosing(each, "interface_type") or each)
                missing = sum(not self._offers(owners[0], *e) for e in wanted)
                if missing <= len(wanted) * _MOST_MISSING and self._offers(owners[0], file, each):
                    found.append((file, each))
        return tuple(found)

    @memoised
    def required(self, interface: Node) -> tuple[Declaration, ...]:
        entries = _entries(interface)
        embedded = joined(map(self.underlying, joined(self.typed(each) for each in entries)))
        own = [(self, name) for each in entries if (name := part(each, "name"))]
        return joined(
            [own, *(e.file.required(e.node) for e in embedded if e.kind is Kind.INSTANCE)]
        )

    def _offers(self, owner: Value, file: "GoTypes", wanted: Node) -> bool:
        found = self.member(owner, file.text(wanted))
        return any(each._signature(name) == file._signature(wanted) for each, name in found)

    def _signature(self, method: Node) -> list[list[Values]]:
        sides = (listed_types(part(method.parent, each)) for each in ("parameters", "result"))
        # Only a named type is the same value wherever it is written.
        named = ([self.typed(each) for each in side] for side in sides)
        return [
            [tuple(e for e in v if e.node and e.node.type == "type_spec") for v in s] for s in named
        ]


def type_name(node: Node | None) -> Node | None:
    """`T` in `*pkg.T[K]`."""
    while node and node.child_count:
        node = part(node, "name", "type") or item(node)
    return node


def listed_types(node: Node | None) -> list[Node | None]:
    """The type of each parameter or result."""
    if node is None or node.type != "parameter_list":
        return [node] if node else []
    counts = ((each, len(each.children_by_field_name("name")) or 1) for each in items_of(node))
    return [part(each, "type") for each, count in counts for _ in range(count)]


def _entries(node: Node | None) -> list[Node]:
    if node is None:
        return []
    holder = item(node) if node.type == "struct_type" else node
    return items_of(holder) if holder and node.type in ("struct_type", "interface_type") else []


def _names(entry: Node) -> list[Node]:
    """An embedded field has its type's name."""
    embedded = type_name(part(entry, "type"))
    return entry.children_by_field_name("name") or ([embedded] if embedded else [])
