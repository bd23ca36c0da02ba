"""Running clang-tidy on the plugins' sources and on the programs.

Most of its time would go to the templates of LLVM, Eigen and Boost, where it reports nothing. So
such headers are precompiled first, without the bodies of their functions.
"""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from . import mpi
from .build import Build
from .process import Command
from .project import CLANG, INCLUDE, PROGRAMS, ROOT, is_under
from .source import Source

FOR_PLUGINS = ROOT / ".clang-tidy"
FOR_TESTS = ROOT / "test" / ".clang-tidy"
LARGE_LIBRARIES = ("<Eigen", "<unsupported/Eigen", "<boost", "<ceres", "<Kokkos")
SYSTEM_HEADER = re.compile(r"^#include (<(?!kinase|enzyme).*?>)", re.M)
LOCAL_HEADER = re.compile(r'^#include "(.*)"', re.M)


@dataclass(frozen=True)
class Unit:
    """A translation unit, and the headers of other projects that are worth precompiling for it."""

    path: Path
    settings: Path
    flags: tuple[str, ...]
    libraries: tuple[str, ...]


def units(sources: list[Path], build: Build) -> list[Unit]:
    """CMake says how to compile the plugins and the unit tests; programs say so themselves."""
    built = {
        f for f in sources if is_under(f, "lib", "tools/simt", "test/unit") and f.suffix == ".cpp"
    }
    if built:
        build.make("all")  # For the generated sources and headers.
    programs = [Source(f) for f in sources if f not in built and compiles_alone(f)]
    return (built_units(built, build.folder) if built else []) + program_units(programs)


def compiles_alone(path: Path) -> bool:
    """Some tests hold several files, or code that the front end has to refuse."""
    return not re.search(r"split-file|RUN: not .*-fsyntax-only", path.read_text())


def built_units(sources: set[Path], folder: Path) -> list[Unit]:
    """The units of a build that are or include one of the sources."""
    found = []
    for entry in json.loads((folder / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        included = re.findall(r'^#include "(/.*\.cpp)"', path.read_text(), re.M)
        if sources.intersection([path, *map(Path, included)]):
            settings = FOR_TESTS if is_under(path, "test") else FOR_PLUGINS
            found.append(Unit(path, settings, *split_command(entry["command"])))
    return found


def split_command(command: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The flags of a compile command of CMake's, and the header that it has precompiled."""
    words = shlex.split(command)
    flags = words[1 : words.index("-Winvalid-pch" if "-Winvalid-pch" in words else "-o")]
    return tuple(flags), tuple(f'"{word}"' for word in words if word.endswith("cmake_pch.hxx"))


def program_units(programs: list[Source]) -> list[Unit]:
    includes = [f"-I{folder}" for folder in (INCLUDE, ROOT / "bench", PROGRAMS)]
    includes.append("-isystem/usr/include/eigen3")
    includes += as_system_headers([flag for flag in mpi.MPICH.flags() if flag.startswith("-I")])
    return [
        Unit(
            program.path,
            FOR_TESTS,
            (*program.language_flags, *includes, *as_system_headers(program.compile_flags)),
            worth_precompiling(system_headers(program.path)),
        )
        for program in programs
    ]


def as_system_headers(flags: list[str]) -> list[str]:
    return [re.sub("^-I(?=/)", "-isystem", flag) for flag in flags]


def system_headers(path: Path) -> list[str]:
    """Those that a file includes, itself or through the headers beside it."""
    text = path.read_text()
    beside = [path.parent / name for name in LOCAL_HEADER.findall(text)]
    indirect = [name for header in beside if header.exists() for name in system_headers(header)]
    return indirect + SYSTEM_HEADER.findall(text)


def worth_precompiling(headers: list[str]) -> tuple[str, ...]:
    return tuple(headers) if any(name.startswith(LARGE_LIBRARIES) for name in headers) else ()


def commands(units: list[Unit], scratch: Path) -> tuple[list[Command], list[Command]]:
    """The commands that precompile headers in the folder `scratch`, and those that then check."""
    precompiling: list[Command] = []
    checking: list[Command] = []
    precompiled: dict[object, Path] = {}
    for unit in units:
        key = (unit.flags, unit.libraries)
        if unit.libraries and key not in precompiled:
            header = scratch / f"{len(precompiled)}.hpp"
            header.write_text("".join(f"#include {name}\n" for name in unit.libraries))
            precompiled[key] = header.with_suffix(".pch")
            flags = [*unit.flags, "-Xclang", "-skip-function-bodies"]
            precompiling.append([CLANG, *flags, header, "-o", precompiled[key]])
        preamble = ["-include-pch", str(precompiled[key])] if unit.libraries else []
        tidy = ["clang-tidy-22", "--quiet", f"--config-file={unit.settings}", str(unit.path)]
        checking.append([*tidy, "--", *unit.flags, *preamble])
    return precompiling, checking
