"""Compiling the workloads and the harness. An object is kept until one of its inputs changes."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..process import capture
from ..project import CLANGXX, INCLUDE, DevError, llvm_tool
from .contestant import BENCH, PLAIN, Contestant, Workload
from .report import processor, progress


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

    def workloads(self, workloads: list[Workload], contestants: list[Contestant]) -> list[Compiled]:
        progress(f"Compiling {len(workloads)} workloads {len(contestants)} ways")
        with ThreadPoolExecutor(self.jobs) as pool:
            futures = [pool.submit(self._workload, w, c) for w in workloads for c in contestants]
        return [future.result() for future in futures]

    def harness(self, name: str) -> Path:
        output = self.folder / f"{name}.o"
        command = [CLANGXX, "-std=gnu++17", "-O2", f"-I{BENCH}"]
        if compile_once(command, BENCH / "harness" / f"{name}.cpp", output) is None:
            raise DevError(f"the harness does not compile:\n{log_of(output).read_text()}")
        return output

    def _workload(self, workload: Workload, contestant: Contestant) -> Compiled:
        output = self.folder / f"{workload.namespace_for(contestant)}.o"
        command = [contestant.clang, *workload.flags_for(contestant), "-fno-crash-diagnostics"]
        seconds = compile_once(command, workload.source.path, output, contestant.plugin)
        if seconds is not None:
            return Compiled(workload, contestant, output, seconds)
        if contestant is PLAIN:
            raise DevError(f"{workload.name} does not compile:\n{log_of(output).read_text()}")
        progress(f"{contestant.name} did not compile {workload.name}: see {log_of(output)}")
        return Compiled(workload, contestant, None, None)


def log_of(output: Path) -> Path:
    return output.with_suffix(".log")


def compile_once(
    command: list[str], source: Path, output: Path, plugin: Path | None = None
) -> float | None:
    """The CPU time that it took to make `output`, now or earlier, or None if that fails."""
    stamp, inputs = output.with_suffix(".stamp"), fingerprint(command, source, plugin)
    if stamp.exists() and output.exists():
        recorded = json.loads(stamp.read_text())
        if recorded["inputs"] == inputs:
            return float(recorded["seconds"])
    stamp.unlink(missing_ok=True)
    outcome = capture([*command, "-c", source, "-o", output])
    left = requests_left(output) if outcome.succeeded else []
    notes = "".join(f"left undefined: {name}\n" for name in left)
    log_of(output).write_text(outcome.transcript() + notes)
    if left or not outcome.succeeded:
        return None
    stamp.write_text(json.dumps({"inputs": inputs, "seconds": outcome.cpu_seconds}))
    return outcome.cpu_seconds


def fingerprint(command: list[str], source: Path, plugin: Path | None) -> list[str]:
    compiler = Path(shutil.which(command[0]) or command[0]).resolve()
    headers = sorted([*BENCH.rglob("*.h"), *INCLUDE.rglob("*.h*")])
    files = [compiler, source, *headers, *([plugin] if plugin else [])]
    return [*command, processor(), *map(digest, files)]


@cache
def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def requests_left(path: Path) -> list[str]:
    """The requests and markers that a plugin ignored, which would break the link for everyone."""
    symbols = capture([llvm_tool("llvm-nm"), "--undefined-only", "-j", path]).output.split()
    return [symbol for symbol in symbols if "enzyme_" in symbol]
