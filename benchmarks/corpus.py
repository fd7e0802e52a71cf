"""Real source in each language, written by others. It is fetched into the cache on first use."""

import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ghostfill/corpus"
# Each language's packages, as `registry:name`, with the files to take from them.
SOURCES = {
    "python": [("debian:libpython3.11-stdlib", "*.py"), ("debian:python3-django", "*.py")],
    "javascript": [("npm:eslint@9.0.0", "*.js"), ("npm:reactstrap@9.2.2", "src/*.js")],
    "typescript": [("npm:rxjs@7.8.1", "src/**/*.ts"), ("npm:ra-ui-materialui@5.0.0", "*.tsx")],
    "go": [("debian:golang-1.19-src", "src/**/*.go")],
    "rust": [("debian:rust-src", "library/**/*.rs")],
    "c": [
        ("debian:gnulib", "lib/*.c"),
        ("debian:libc6-dev", "*.h"),
        ("debian:linux-libc-dev", "*.h"),
        ("debian:libssl-dev", "*.h"),
    ],
    "cpp": [
        ("debian:googletest", "*.cc"),
        ("npm:react-native@0.76.0", "*.cpp"),
        ("debian:libstdc++-12-dev", "*.h"),
    ],
    "java": [("debian:openjdk-17-source", "java.base/**/*.java")],
    "csharp": [("pypi:pythonnet==3.0.5", "*.cs")],
    "ruby": [("debian:libruby3.1", "*.rb")],
    "php": [("debian:wordpress", "*.php"), ("debian:php-symfony-console", "*.php")],
    "lua": [("debian:lua-penlight", "*.lua"), ("debian:luarocks", "*.lua")],
    "bash": [("debian:bash-completion", "completions/*"), ("debian:gnulib", "*.sh")],
    "json": [("debian:wordpress", "*.json")],
    "css": [("debian:wordpress", "*.css")],
    "kotlin": [("npm:react-native@0.76.0", "*.kt")],
}
WITHOUT_GRAMMAR = {
    "toml": [("debian:rust-src", "*.toml")],
    "yaml": [("debian:ansible-core", "*.yml")],
    "sql": [("debian:postgresql-15", "*.sql")],
    "lisp": [("debian:elpa-magit", "*.el"), ("debian:cl-alexandria", "*.lisp")],
    "html": [("debian:libjs-jquery-ui-docs", "*.html")],
    "vue": [("npm:primevue@3.50.0", "*.vue")],
}
_SMALLEST_BYTES, _LARGEST_BYTES = 500, 150_000
# Longer lines are minified or generated.
_LONGEST_LINE = 500


def files_of(language: str) -> list[list[Path]]:
    """The files of each package."""
    found = [
        sorted(fetched(package).rglob(pattern))
        for package, pattern in (SOURCES | WITHOUT_GRAMMAR)[language]
    ]
    return [
        [
            path
            for path in paths
            if not path.is_symlink()
            and path.is_file()
            and "testdata" not in path.parts
            and _SMALLEST_BYTES <= path.stat().st_size <= _LARGEST_BYTES
        ]
        for paths in found
    ]


def read(path: Path) -> bytes | None:
    """None for a file that nobody edits as UTF-8 text."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        return None
    return text.encode() if max(map(len, text.split("\n"))) <= _LONGEST_LINE else None


def fetched(package: str) -> Path:
    folder = CACHE / package.replace(":", "-")
    if folder.exists():
        return folder
    registry, name = package.split(":")
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name.split("=")[0]]
    command = {"debian": ["apt-get", "download"], "npm": ["npm", "pack"], "pypi": pip}[registry]
    print(f"Fetching {package}", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        subprocess.run([*command, name], cwd=work, check=True, capture_output=True)
        (archive,) = Path(work).iterdir()
        unpacked = Path(work) / "unpacked"
        if registry == "debian":
            subprocess.run(["dpkg-deb", "--extract", archive, unpacked], check=True)
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter="data")
        for inner in unpacked.rglob("src.zip"):
            if not inner.is_symlink():
                with zipfile.ZipFile(inner) as sources:
                    sources.extractall(unpacked)
        unpacked.rename(folder)
    return folder
