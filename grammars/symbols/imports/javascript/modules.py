"""This module finds the JavaScript module that a name comes from, as a file should spell it."""

import posixpath
import re

from ghostfill.grammars.symbols.imports.javascript.exports import exported
from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Use,
    folders_above,
)
from ghostfill.grammars.symbols.imports.tables import table_of

_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_EXTENSION = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?\Z")
_COMPILED = {".ts": ".js", ".d.ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}
_TEST_FILE = re.compile(r"\.(?:test|spec)\.")


def rebase(
    here: SourceFile, other: SourceFile, found: Import, use: Use, files: Project
) -> Import | None:
    """Return the import that gives `here` what `found` gives `other`."""
    is_type_use = use.node.type == "type_identifier" or _is_in_type_name(use)
    if found.is_type and not is_type_use:
        return None
    if is_builtin(found.module):
        return None if use.may_be_variable and not use.members else _prefixed(here, found)
    if not found.module.startswith("."):
        return found
    target = posixpath.normpath(posixpath.join(other.folder, found.module))
    # A name like `users` for './db' means nothing outside that part of the workspace.
    is_near = posixpath.dirname(target) in [e.rstrip("/") for e in folders_above(here.path)]
    is_named = found.member == use.name or use.name.lower() in target.lower()
    if use.may_be_variable and not (is_near or is_named):
        return None
    stem = _EXTENSION.sub("", target)
    index = posixpath.normpath(f"{target}/index")
    candidates = (target, *(base + each for base in (stem, index) for each in _EXTENSIONS))
    # A bundler may resolve the short paths in .js files, so follow another .js file's `import`.
    is_like_here = not found.is_require and other.path.endswith(".js") and here.path.endswith(".js")
    needs_extension = not is_like_here and _needs_extension(here, found)
    if path := next(filter(files.exists, candidates), None):
        return _spelled(here, path, found, stem != target or needs_extension)
    return None if needs_extension else found._replace(module=_relative(here, target))


def define(here: SourceFile, use: Use, files: Project) -> list[Import | None]:
    """Return an import for each export of the name, or None for one that is out of reach."""
    found: list[Import | None] = []
    for path in [] if use.may_be_variable and not use.members else files.defining(use.name):
        other = None if _TEST_FILE.search(path) else files.read(path)
        if other and (export := exported(other, use.name)):
            is_typescript = here.parsed.language.name != "javascript"
            is_type = export.is_type and any(each.is_type for each in here.imports)
            needs_extension = _needs_extension(here, export)
            spelled = _spelled(here, path, export._replace(is_type=is_type), needs_extension)
            found.append(spelled if is_typescript or not export.is_type else None)
    return found


def standard(here: SourceFile, use: Use, _files: Project) -> Import | None:
    table, is_javascript = table_of("javascript"), here.parsed.language.name == "javascript"
    is_used_as_module = use.members or (use.name, use.follower) == ("assert", "(")
    if use.name in table.modules and is_used_as_module and table.may_have(use.name, use.member):
        # TypeScript allows a default import of a Node module only with `esModuleInterop`.
        has_default = any(e.member == "default" and is_builtin(e.module) for e in here.imports)
        module, member = use.name, "default" * (is_javascript or has_default or not use.members)
    elif use.name in table.origins and not use.may_be_variable:
        module, member = table.origins[use.name], use.name
    else:
        return None
    is_require = is_javascript and not here.path.endswith(".jsx")
    return _prefixed(here, Import(use.name, f"node:{module}", member, is_require=is_require))


def is_builtin(module: str) -> bool:
    return module.startswith("node:") or module.partition("/")[0] in table_of("javascript").modules


def uses_require(here: SourceFile, default: bool) -> bool:
    kinds = {each.type for each in here.root.children}
    if "import_statement" in kinds or "export_statement" in kinds or here.path.endswith(".mjs"):
        return False
    if here.is_module and not here.path.endswith(".cjs"):
        return False
    if here.path.endswith(".cjs") or re.search(rb"\brequire\(|\bexports\b[. ]", here.text):
        return True
    return default and here.parsed.language.name == "javascript"


def _needs_extension(here: SourceFile, found: Import) -> bool:
    """Node resolves an `import` only by the file's full name."""
    return here.path.endswith((".js", ".mjs")) and not uses_require(here, found.is_require)


def _is_in_type_name(use: Use) -> bool:
    return use.node.parent is not None and use.node.parent.type == "nested_type_identifier"


def _prefixed(here: SourceFile, found: Import) -> Import:
    """Add or drop `node:` as the file's other imports do. Some modules exist only with it."""
    bare, modules = found.module.removeprefix("node:"), table_of("javascript").modules
    written = [e.module for e in here.statements if e.module.removeprefix("node:") in modules]
    if not written or not is_builtin(bare):
        return found
    same = (each for each in written if each.removeprefix("node:") == bare)
    return found._replace(module=next(same, "node:" * written[0].startswith("node:") + bare))


def _spelled(here: SourceFile, path: str, found: Import, with_extension: bool) -> Import | None:
    """Import the file at `path`. `with_extension` applies if `here` has no relative imports."""
    # `require` would return an ES module's namespace in place of its default export.
    is_mismatch = found.member == "default" and not found.is_require and uses_require(here, False)
    if path == here.path or is_mismatch:
        return None
    stem = _EXTENSION.sub("", path)
    extension = path[len(stem) :]
    written = [each.module for each in here.statements if each.module.startswith(".")]
    compiled = stem + _COMPILED.get(extension, extension)
    # `..` would name the folder `router/`, and not the file `router.ts` beside it.
    folder, names = _relative(here, posixpath.dirname(path)), (stem, compiled, path)
    spellings = [f"{folder}/{posixpath.basename(each)}" for each in names]
    spellings.insert(0, folder if posixpath.basename(stem) == "index" else spellings[0])
    if same := next((each for each in written if each.rstrip("/") in spellings), None):
        return found._replace(module=same)
    extensions = [match[0] for match in map(_EXTENSION.search, written) if match]
    with_extension = bool(extensions) if written else with_extension
    if any(each in _COMPILED for each in extensions):
        return found._replace(module=spellings[3])
    is_needed = with_extension or compiled.endswith((".mjs", ".cjs"))
    return found._replace(module=spellings[2 if is_needed else 0])


def _relative(here: SourceFile, path: str) -> str:
    # The common root keeps `relpath` from consulting the working directory.
    root = "/_" * (path.count("../") + 1)
    relative = posixpath.relpath(f"{root}/{path}", f"{root}/{here.folder}")
    return relative if relative.partition("/")[0] in (".", "..") else f"./{relative}"
