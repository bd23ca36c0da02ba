"""Formatters and linters for the C, C++, Python and shell sources."""

import argparse
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import mpi, packages
from .build import Build
from .process import Command, capture, run
from .project import INCLUDE, PROGRAMS, ROOT, DevError
from .source import Source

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


def is_under(path: Path, *folders: str) -> bool:
    return any(path.is_relative_to(ROOT / folder) for folder in folders)


def on(files: list[Path], *command: str | Path) -> list[Command]:
    return [[*command, *files]] if files else []


def mypy_commands(files: Files, build: Build) -> list[Command]:
    """Modules are checked together, but scripts alone: each of them is `__main__`."""
    sources = [f for f in files.python if not is_under(f, "test")]
    mypy = ["mypy", "--strict", f"--cache-dir={build.folder / 'mypy'}"]
    modules = on([f for f in sources if f.suffix], *mypy)
    return modules + [[*mypy, f] for f in sources if not f.suffix]


def compiles_alone(path: Path) -> bool:
    """Some tests hold several files, or code that the front end has to refuse."""
    return not re.search(r"split-file|RUN: not .*-fsyntax-only", path.read_text())


def compiled_units(build: Build) -> dict[Path, list[Path]]:
    """What the build compiles, each with the sources that it is or includes."""
    build.make("all")  # For the precompiled and generated headers.
    units = {}
    for entry in json.loads((build.folder / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        included = re.findall(r'^#include "(/.*\.cpp)"', unit.read_text(), re.MULTILINE)
        units[unit] = [Path(name) for name in included] or [unit]
    return units


def tidy_commands(files: Files, build: Build) -> list[Command]:
    """CMake says how to compile the plugins and the unit tests; programs say so themselves."""
    sources = [f for f in files.c_family if f.suffix in (".c", ".cpp")]
    built = {
        f for f in sources if is_under(f, "lib", "tools/simt", "test/unit") and f.suffix == ".cpp"
    }
    programs = [Source(f) for f in sources if f not in built and compiles_alone(f)]
    tidy = ["clang-tidy-22", "--quiet"]
    for_tests = f"--config-file={ROOT / 'test' / '.clang-tidy'}"
    commands: list[Command] = []
    for unit, parts in (compiled_units(build) if built else {}).items():
        if built.intersection(parts):
            settings = (
                for_tests if is_under(parts[0], "test") else f"--config-file={ROOT / '.clang-tidy'}"
            )
            commands.append([*tidy, settings, "-p", build.folder, unit])
    includes = [f"-I{folder}" for folder in (INCLUDE, ROOT / "bench", PROGRAMS)]
    includes.append("-isystem/usr/include/eigen3")
    includes += as_system_headers([flag for flag in mpi.MPICH.flags() if flag.startswith("-I")])
    return commands + [
        [
            *tidy,
            for_tests,
            p.path,
            "--",
            *p.language_flags,
            *includes,
            *as_system_headers(p.compile_flags),
        ]
        for p in programs
    ]


def as_system_headers(flags: list[str]) -> list[str]:
    return [re.sub("^-I(?=/)", "-isystem", flag) for flag in flags]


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
        packages.BUILD + packages.TEST + packages.BENCH + packages.FORMAT + packages.LINT
    )
    ruff = packages.ruff()
    build = Build.from_options(options)
    linters = {
        "clang-format": on(files.c_family, "clang-format-22", "--dry-run", "--Werror"),
        "ruff": on(files.python, ruff, "check") + on(files.python, ruff, "format", "--diff"),
        "mypy": mypy_commands(files, build),
        "shellcheck": on(files.shell, "shellcheck"),
        "clang-tidy": tidy_commands(files, build),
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
