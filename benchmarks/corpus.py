"""Real source in each language, written by others. It is fetched into the cache on first use."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
import zlib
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
    "yaml": [
        ("debian:ansible-core", "*.yml"),
        ("github:geerlingguy/ansible-for-devops", "*.yml"),
        ("github:actions/starter-workflows", "*.yml"),
        ("github:docker/awesome-compose", "*.yaml"),
    ],
    "toml": [
        ("debian:rust-src", "*.toml"),
        ("github:pypa/hatch", "*.toml"),
        ("github:starship/starship", "*.toml"),
    ],
    "dockerfile": [
        ("debian:rust-src", "Dockerfile"),
        ("github:jessfraz/dockerfiles", "Dockerfile"),
        ("github:docker-library/postgres", "Dockerfile"),
        ("github:docker/awesome-compose", "Dockerfile"),
    ],
    "sql": [
        ("debian:postgresql-15", "*.sql"),
        ("debian:mariadb-server-core", "*.sql"),
        ("github:dbt-labs/dbt-utils", "*.sql"),
    ],
    "xml": [
        ("npm:react-native@0.76.0", "*.xml"),
        ("debian:wayland-protocols", "*.xml"),
        ("debian:docbook-xsl", "html/*.xsl"),
    ],
    "hcl": [
        ("github:terraform-aws-modules/terraform-aws-eks", "*.tf"),
        ("github:terraform-google-modules/terraform-google-network", "*.tf"),
        ("github:hashicorp/terraform-aws-vault", "*.tf"),
    ],
    "makefile": [
        ("debian:rust-src", "Makefile"),
        ("debian:cdbs", "*.mk"),
        ("debian:dpkg-dev", "*.mk"),
        ("github:redis/redis", "Makefile"),
    ],
    "swift": [
        ("npm:expo-modules-core@2.0.0", "*.swift"),
        ("npm:@capacitor/ios@6.0.0", "*.swift"),
        ("github:apple/swift-argument-parser", "*.swift"),
    ],
    "dart": [
        ("github:dart-lang/shelf", "*.dart"),
        ("github:rrousselGit/provider", "*.dart"),
        ("github:petitparser/dart-petitparser", "*.dart"),
    ],
    "scala": [
        ("github:com-lihaoyi/upickle", "*.scala"),
        ("github:scalameta/munit", "*.scala"),
        ("github:softwaremill/ox", "*.scala"),
    ],
    "elixir": [("github:elixir-plug/plug", "*.ex*"), ("github:rrrene/credo", "lib/**/*.ex")],
    "zig": [("github:zigtools/zls", "*.zig"), ("github:karlseguin/http.zig", "*.zig")],
    "haskell": [
        ("debian:libhugs-base-bundled", "*.hs"),
        ("github:koalaman/shellcheck", "*.hs"),
        ("github:haskell-servant/servant", "*.hs"),
    ],
    "r": [
        ("debian:r-cran-survival", "*.R"),
        ("github:r-lib/httr", "*.[Rr]"),
        ("github:yihui/knitr", "*.R"),
    ],
    "lisp": [
        ("debian:elpa-magit", "*.el"),
        ("debian:cl-alexandria", "*.lisp"),
        ("debian:guile-3.0-libs", "*.scm"),
        ("github:ring-clojure/ring", "*.clj"),
    ],
    "scss": [("npm:bootstrap@5.3.3", "*.scss"), ("npm:uikit@3.21.0", "*.less")],
    "html": [
        ("debian:libjs-jquery-ui-docs", "*.html"),
        ("debian:python3-django", "*.html"),
        ("npm:reveal.js@5.1.0", "*.html"),
    ],
    "vue": [("npm:primevue@3.50.0", "*.vue"), ("npm:element-ui@2.15.14", "*.vue")],
    "svelte": [
        ("npm:flowbite-svelte@1.33.1", "*.svelte"),
        ("npm:carbon-components-svelte@0.85.0", "*.svelte"),
    ],
    "markdown": [
        ("npm:fastify@5.0.0", "docs/**/*.md"),
        ("debian:rust-src", "error_codes/*.md"),
        ("github:docker/awesome-compose", "*.md"),
    ],
}
_SMALLEST_BYTES, _LARGEST_BYTES = 500, 150_000
# Longer lines are minified or generated.
_LONGEST_LINE = 500


def files_of(language: str, half: int | None = None) -> list[list[Path]]:
    """The files of each package. Rules are tuned on `half` 0, so that 1 can measure them."""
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
            and half in (None, zlib.crc32(path.relative_to(CACHE).as_posix().encode()) % 2)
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
    folder = CACHE / package.replace(":", "-").replace("/", "-")
    if folder.exists():
        return folder
    registry, name = package.split(":")
    print(f"Fetching {package}", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        unpacked = Path(work) / "unpacked"
        if registry == "github":
            clone = ["git", "clone", "--quiet", "--depth=1", f"https://github.com/{name}"]
            subprocess.run([*clone, unpacked], check=True)
            shutil.rmtree(unpacked / ".git")
        else:
            _unpack(registry, name, unpacked)
        unpacked.rename(folder)
    return folder


def _unpack(registry: str, name: str, unpacked: Path) -> None:
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name.split("=")[0]]
    command = {"debian": ["apt-get", "download"], "npm": ["npm", "pack"], "pypi": pip}[registry]
    subprocess.run([*command, name], cwd=unpacked.parent, check=True, capture_output=True)
    (archive,) = unpacked.parent.iterdir()
    if registry == "debian":
        subprocess.run(["dpkg-deb", "--extract", archive, unpacked], check=True)
    else:
        with tarfile.open(archive) as tar:
            tar.extractall(unpacked, filter="data")
    for inner in unpacked.rglob("src.zip"):
        if not inner.is_symlink():
            with zipfile.ZipFile(inner) as sources:
                sources.extractall(unpacked)
