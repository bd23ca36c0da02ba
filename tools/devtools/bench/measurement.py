"""Linking the contestants into the harness's two programs, and collecting what those measure."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from ..process import capture, run
from ..project import CLANGXX, DevError
from .contestant import FLAGS, LIBMVEC, PLAIN, Workload
from .objects import Compiled, ObjectCache
from .report import processor, progress, quotient

WITHOUT_PLUGIN = ("primal", "reference", "simplified")


@dataclass(frozen=True)
class Measurement:
    verdict: str
    nanoseconds: list[float]
    heap_bytes: int | None
    compile_seconds: float | None

    @property
    def median(self) -> float | None:
        return median(self.nanoseconds) if self.nanoseconds else None

    @property
    def spread(self) -> float | None:
        """Half the interquartile range, relative to the median."""
        if len(self.nanoseconds) < 2:
            return None
        low, middle, high = quantiles(self.nanoseconds, method="inclusive")
        return (high - low) / 2 / middle

    def show_time(self) -> str:
        if (time := self.median) is None:
            return self.verdict
        scale, unit = (1e6, "ms") if time >= 1e6 else (1e3, "µs") if time >= 1e3 else (1, "ns")
        spread = "" if self.spread is None else f" ±{self.spread:3.0%}"
        return f"{time / scale:.4g} {unit}{spread}"


@dataclass(frozen=True)
class Row:
    """A workload's measurements by contestant. The primal and a simplified gradient count too."""

    workload: Workload
    measured: dict[str, Measurement]

    @property
    def plugins(self) -> list[str]:
        return [name for name in self.measured if name not in WITHOUT_PLUGIN]

    @property
    def succeeded(self) -> bool:
        return all(each.verdict == "ok" for name, each in self.measured.items() if name != "peer")

    def time_ratio(self, name: str, base: str) -> float | None:
        if name not in self.measured or base not in self.measured:
            return None
        return quotient(self.measured[name].median, self.measured[base].median)

    def tape_bytes(self, name: str) -> int | None:
        """The heap that a plugin's gradient needs beyond the primal's."""
        own, primal = self.measured[name].heap_bytes, self.measured["primal"].heap_bytes
        if name not in self.plugins or own is None or primal is None:
            return None
        return max(own - primal, 0)


@dataclass(frozen=True)
class Results:
    """What the harness's programs report, by `workload/contestant/scale`."""

    compiled: list[Compiled]
    timings: Any
    heap_bytes: dict[str, int]

    def rows(self, scale: int = 1) -> list[Row]:
        rows = {each.workload: Row(each.workload, {}) for each in self.compiled}
        for each in self.compiled:
            for name in WITHOUT_PLUGIN if each.contestant is PLAIN else [each.contestant.name]:
                key = f"{each.workload.name}/{name}/{scale}"
                if name != "simplified" or f"verdict/{key}" in self.timings["context"]:
                    rows[each.workload].measured[name] = self._measurement(key, each.cpu_seconds)
        return list(rows.values())

    def _measurement(self, key: str, compile_seconds: float | None) -> Measurement:
        verdict = self.timings["context"].get(f"verdict/{key}", "not compiled")
        runs = [run for run in self.timings["benchmarks"] if run["run_name"] == key]
        times = [run["cpu_time"] for run in runs if run["run_type"] == "iteration"]
        heap = self.heap_bytes.get(key) if verdict == "ok" else None
        return Measurement(verdict, times, heap, compile_seconds)


@dataclass(frozen=True)
class Harness:
    objects: ObjectCache
    folder: Path
    repetitions: int

    @property
    def setting(self) -> dict[str, Any]:
        flags = [*FLAGS, *self.objects.flags]
        return {"processor": processor(), "flags": flags, "repetitions": self.repetitions}

    def measure(self, compiled: list[Compiled], scale: int = 1, timed: str = ".") -> Results:
        """Check all contestants at scale 1 and at `scale`, and time those that match `timed`."""
        progress("Checking and timing")
        timings = self._timings(compiled, scale, timed)
        peaks = re.findall(r"^heap (\S+) (\d+)$", self._run("memory", compiled, scale), re.M)
        return Results(compiled, timings, {key: int(peak) for key, peak in peaks})

    def _timings(self, compiled: list[Compiled], scale: int, timed: str) -> Any:
        output = self.folder / "timing.json"
        arguments = [
            f"--benchmark_filter={timed}",
            f"--benchmark_repetitions={self.repetitions}",
            "--benchmark_min_time=0.03",
            "--benchmark_enable_random_interleaving=true",
            f"--benchmark_out={output}",
        ]
        self._run("timing", compiled, scale, *arguments)
        return json.loads(output.read_text())

    def _run(self, name: str, compiled: list[Compiled], scale: int, *arguments: str) -> str:
        program = self.folder / name
        objects = [self.objects.harness(name), self.objects.harness("registry")]
        objects += dict.fromkeys(each.object for each in compiled if each.object)
        libraries = ["-lbenchmark", *(["-lmvec"] if LIBMVEC in self.objects.flags else []), "-lm"]
        run([CLANGXX, *objects, *libraries, "-pthread", "-o", program])
        rows = " ".join(dict.fromkeys(each.workload.name for each in compiled))
        variables = [f"BENCH_SCALE={scale}", f"BENCH_ROWS={rows}"]
        outcome = capture(["env", *variables, program, *arguments], seconds=3600)
        if not outcome.succeeded:
            raise DevError(f"the benchmark failed:\n{outcome.transcript()}")
        return outcome.output
