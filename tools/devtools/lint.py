"""Formatters and linters for the C, C++, Python and shell sources."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import packages, tidy
from .build import Build
from .process import Command, capture, run
from .project import ROOT, DevError, is_under

FOLDERS = [".ci", "bench", "docs", "include", "lib", "test", "tools"]
C_FAMILY = {".c", ".cpp", ".cu", ".h", ".hpp"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders (default: all)")


class Files:
    """The sources under some paths, by language."""

    def __init__(self, paths: list[Path]) -> None:
        for path in paths:
            if not path.exists():
                raise DevError(f"{path} does not exist")
        roots = [path.resolve() for path in paths] or [ROOT / folder for folder in FOLDERS]
        files = sorted({f for root in roots for f in (root, *root.rglob("*")) if f.is_file()})
        self.c_family = [f for f in files if f.suffix in C_FAMILY]
        self.python = [f for f in files if f.suffix == ".py" or is_script(f, "python3")]
        self.shell = [f for f in files if f.suffix == ".sh" or is_script(f, "sh")]


def is_script(path: Path, interpreter: str) -> bool:
    with path.open("rb") as file:
        first_line = file.readline().strip()
    return first_line.startswith(b"#!") and first_line.endswith(interpreter.encode())


def on(files: list[Path], *command: str | Path) -> list[Command]:
    return [[*command, *files]] if files else []


def mypy_commands(files: Files, build: Build) -> list[Command]:
    """Modules are checked together, but scripts alone: each of them is `__main__`."""
    sources = [f for f in files.python if not is_under(f, "test")]
    mypy = ["mypy", "--strict", f"--cache-dir={build.folder / 'mypy'}"]
    modules = on([f for f in sources if f.suffix], *mypy)
    return modules + [[*mypy, f] for f in sources if not f.suffix]


def passes(name: str, commands: list[Command], jobs: int) -> bool:
    start = time.monotonic()
    failures = 0
    with ThreadPoolExecutor(jobs) as pool:
        for outcome in pool.map(capture, commands):
            if not outcome.succeeded:
                failures += 1
                print(outcome.output or outcome.transcript(), end="", flush=True)
    print(
        f"{name}: {'FAILED' if failures else 'ok'} ({time.monotonic() - start:.0f} s)", flush=True
    )
    return failures == 0


def check(options: argparse.Namespace) -> bool:
    """Check the sources with clang-format, clang-tidy, ruff, mypy and shellcheck."""
    files = Files(options.paths)
    packages.require(
        packages.BUILD
        + packages.TEST
        + packages.BENCH
        + packages.SPARSE_PEER
        + packages.FORMAT
        + packages.LINT
    )
    ruff = packages.ruff()
    build = Build.from_options(options)
    units = tidy.units([f for f in files.c_family if f.suffix in (".c", ".cpp")], build)
    with tempfile.TemporaryDirectory(prefix="kinase-lint-") as scratch:
        precompiling, tidying = tidy.commands(units, Path(scratch))
        linters = {
            "clang-format": on(files.c_family, "clang-format-22", "--dry-run", "--Werror"),
            "ruff": on(files.python, ruff, "check") + on(files.python, ruff, "format", "--diff"),
            "mypy": mypy_commands(files, build),
            "shellcheck": on(files.shell, "shellcheck"),
            "headers for clang-tidy": precompiling,
            "clang-tidy": tidying,
        }
        verdicts = [passes(name, commands, options.jobs) for name, commands in linters.items()]
    return all(verdicts)


def reformat(options: argparse.Namespace) -> bool:
    """Reformat the sources in place."""
    files = Files(options.paths)
    packages.require(packages.FORMAT)
    ruff = packages.ruff()
    for command in [
        *on(files.c_family, "clang-format-22", "-i"),
        *on(files.python, ruff, "check", "--quiet", "--select=I", "--fix"),
        *on(files.python, ruff, "format", "--quiet"),
    ]:
        run(command)
    return True
