"""Compiling the workloads and the harness. An object is kept until one of its inputs changes."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..process import Command, capture, spell
from ..project import CLANGXX, INCLUDE, DevError, llvm_tool
from .contestant import BENCH, PLAIN, Contestant, Unit, Workload
from .report import processor, progress

Job = tuple[Unit, Contestant]


@dataclass(frozen=True)
class Compiled:
    workload: Workload
    contestant: Contestant
    object: Path | None
    cpu_seconds: float | None


@dataclass(frozen=True)
class ObjectCache:
    folder: Path
    jobs: int
    flags: tuple[str, ...] = ()

    def workloads(self, workloads: list[Workload], contestants: list[Contestant]) -> list[Compiled]:
        """If a plugin refuses a file, its rows are compiled apart, so that the others still run."""
        units = {(w, c): w.unit for w in workloads for c in contestants}
        progress(f"Compiling {len(set(units.values()))} files {len(contestants)} ways")
        seconds = self._units([(unit, c) for (_, c), unit in units.items()])
        refused = {(w, c): w.alone for w, c in units if seconds[w.unit, c] is None}
        seconds |= self._units([(u, c) for (_, c), u in refused.items() if (u, c) not in seconds])
        return [
            Compiled(w, c, None if seconds[u, c] is None else self._path(u, c), seconds[u, c])
            for (w, c), u in (units | refused).items()
        ]

    def harness(self, name: str) -> Path:
        source, output = BENCH / "harness" / f"{name}.cpp", self.folder / f"{name}.o"
        command: Command = [CLANGXX, "-std=gnu++17", "-O2", f"-I{BENCH}", "-c", source]
        if make_once([[*command, "-o", output]], [source], output) is None:
            raise DevError(f"the harness does not compile:\n{log_of(output).read_text()}")
        return output

    def _path(self, unit: Unit, contestant: Contestant) -> Path:
        return self.folder / f"{unit.namespace_for(contestant)}.o"

    def _units(self, jobs: list[Job]) -> dict[Job, float | None]:
        with ThreadPoolExecutor(self.jobs) as pool:
            futures = {job: pool.submit(self._unit, *job) for job in dict.fromkeys(jobs)}
        return {job: future.result() for job, future in futures.items()}

    def _unit(self, unit: Unit, contestant: Contestant) -> float | None:
        source, output = unit.source.path, self._path(unit, contestant)
        clang = [contestant.clang, *unit.flags_for(contestant), *self.flags]
        clang.append("-fno-crash-diagnostics")
        steps: list[Command] = [[*clang, "-c", source, "-o", output]]
        if contestant.in_linker:
            steps += link_time_steps(clang, contestant, output)
        inputs = [source, contestant.plugin] if contestant.plugin else [source]
        if (seconds := make_once(steps, inputs, output)) is None:
            name = unit.only or unit.name
            if contestant is PLAIN:
                raise DevError(f"{name} does not compile:\n{log_of(output).read_text()}")
            progress(f"{contestant.name} did not compile {name}: see {log_of(output)}")
        return seconds


def link_time_steps(clang: list[str], contestant: Contestant, output: Path) -> list[Command]:
    """Replace the bitcode in `output` by the code that lld makes of it with the plugin.

    The file is linked as a program of its own, so that it is optimised as one, and the code is kept
    for the harness's programs. Its section groups must go: they hold symbols that are now local,
    and the next link would merge them with other files' groups.
    """
    code = output.with_suffix(".lto")
    lld = ["-fuse-ld=lld", f"-Wl,--load-pass-plugin={contestant.plugin}"]
    lld += ["-Wl,--unresolved-symbols=ignore-all", f"-Wl,--lto-obj-path={code}"]
    return [
        [*clang, *lld, output, "-o", output.with_suffix(".program")],
        [llvm_tool("ld.lld"), "--relocatable", "--force-group-allocation", code, "-o", output],
    ]


def log_of(output: Path) -> Path:
    return output.with_suffix(".log")


def make_once(steps: list[Command], files: list[Path], output: Path) -> float | None:
    """The CPU time that it took to make `output`, now or earlier, or None if that fails."""
    stamp, inputs = output.with_suffix(".stamp"), fingerprint(steps, files)
    if stamp.exists() and output.exists():
        recorded = json.loads(stamp.read_text())
        if recorded["inputs"] == inputs:
            return float(recorded["seconds"])
    stamp.unlink(missing_ok=True)
    seconds = 0.0
    with log_of(output).open("w") as log:
        for outcome in map(capture, steps):
            log.write(outcome.transcript())
            seconds += outcome.cpu_seconds
            if not outcome.succeeded:
                return None
        if left := requests_left(output):
            log.writelines(f"left undefined: {name}\n" for name in left)
            return None
    stamp.write_text(json.dumps({"inputs": inputs, "seconds": seconds}))
    return seconds


def fingerprint(steps: list[Command], files: list[Path]) -> list[str]:
    tools = [Path(shutil.which(step[0]) or step[0]).resolve() for step in steps]
    headers = sorted([*BENCH.rglob("*.h"), *INCLUDE.rglob("*.h*")])
    return [*map(spell, steps), processor(), *map(digest, [*tools, *files, *headers])]


@cache
def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def requests_left(path: Path) -> list[str]:
    """The requests and markers that a plugin ignored, which would break the link for everyone."""
    symbols = capture([llvm_tool("llvm-nm"), "--undefined-only", "-j", path]).output.split()
    return [symbol for symbol in symbols if "enzyme_" in symbol]
