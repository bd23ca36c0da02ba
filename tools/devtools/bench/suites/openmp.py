"""How much faster gradients of OpenMP programs get on two threads, beside their primals."""

import os
from argparse import Namespace
from collections import defaultdict
from pathlib import Path
from statistics import median

from ... import packages
from ...build import Build
from ...process import Command, capture, run
from ...project import CLANG, INCLUDE, ROOT, DevError
from ..contestant import FLAGS
from ..report import Report, processor, progress, show_ratio, table

SOURCES = ROOT / "bench" / "openmp"
LEAST_SHARE = 0.8
LEGEND = """\
Wall time, as the median of {} interleaved repetitions on {}.
A speed-up is the time on one thread over that on two. "Share" is the gradient's speed-up over the
primal's, and should be at least {}. "Serial" is the gradient without -fopenmp."""


def output_of(command: Command) -> str:
    outcome = capture(command, seconds=3600)
    if not outcome.succeeded:
        raise DevError(f"the benchmark failed:\n{outcome.transcript()}")
    return outcome.output


def build_program(plugin: Path, folder: Path) -> Path:
    clang: Command = [CLANG, *FLAGS, f"-I{INCLUDE}", f"-fpass-plugin={plugin}"]
    serial, program = folder / "serial.o", folder / "openmp"
    run([*clang, "-c", SOURCES / "workloads.c", "-o", serial])
    run([*clang, "-fopenmp", *sorted(SOURCES.glob("*.c")), serial, "-lm", "-o", program])
    return program


def summarise(samples: dict[str, list[float]]) -> dict[str, float]:
    seconds = {contestant: median(times) for contestant, times in samples.items()}
    primal, gradient = (seconds[f"{n}/1"] / seconds[f"{n}/2"] for n in ("primal", "gradient"))
    return {
        **{f"{contestant} ms": 1e3 * time for contestant, time in seconds.items()},
        "primal speed-up": primal,
        "gradient speed-up": gradient,
        "share": gradient / primal,
    }


def measure(build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    if len(os.sched_getaffinity(0)) < 2:
        raise DevError("this suite needs two cores")
    packages.require(packages.OPENMP)
    program = build_program(plugin, folder)
    names = [name for name in output_of([program]).split() if options.filter.search(name)]
    if not names:
        raise DevError("no workload matches the filter")
    repetitions = options.repetitions or 15
    progress("Checking and timing")
    samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in names}
    for line in output_of([program, str(repetitions), *names]).splitlines():
        name, contestant, seconds = line.split()
        samples[name][contestant].append(float(seconds))
    rows = {name: summarise(each) for name, each in samples.items()}
    cells = [["workload", *rows[names[0]]]]
    cells += [[name, *map(show_ratio, row.values())] for name, row in rows.items()]
    legend = LEGEND.format(repetitions, processor(), LEAST_SHARE)
    return Report(f"{table(cells)}\n\n{legend}", {"workloads": rows}, succeeded=True)
