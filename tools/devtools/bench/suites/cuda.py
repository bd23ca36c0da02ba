"""CUDA kernels: what ptxas gives each, what each executes in the simulator, and a GPU's times."""

import re
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from ...build import Build
from ...gpu import find_gpu
from ...gpu.program import Program
from ...gpu.toolkit import Toolkit, Usage, succeed
from ...project import ROOT, DevError
from ..report import Report, progress, table

ARCHITECTURE = "sm_90"
SIMULATOR = "lib/kinase-simulator"
KERNELS = {"primal": "primal", "reference": "reference", "gradient": "Kinase"}
COLUMNS = {
    "registers": "registers",
    "spill_bytes": "spilled",
    "local_bytes": "local",
    "global_atomics": "global atomics",
    "shared_atomics": "shared atomics",
    "mallocs": "mallocs",
    "global_bytes": "global bytes",
}

# By workload and kernel.
Figures = dict[tuple[str, str], dict[str, float]]


def simulate(program: Program, build: Build) -> str:
    succeed(program.compile_device())
    succeed(program.compile_host())
    return succeed(program.simulate(build.folder / SIMULATOR, "--counts"))


def totals(log: str) -> dict[str, float]:
    """The sums of the counts of all launches, copies and fills."""
    counts = re.findall(r"(\w+)=(\d+)", log)
    return {name: sum(int(count) for each, count in counts if each == name) for name in COLUMNS}


def usage_of(program: Program, toolkit: Toolkit) -> dict[str, Usage]:
    succeed(program.compile_ptx())
    return toolkit.assemble(program.output(".ptx"), ARCHITECTURE)


def count_kernels(program: Program, build: Build, toolkit: Toolkit) -> Figures:
    """Requests in kernels."""
    log = simulate(replace(program, flags=[*program.flags, "-nocudainc"]), build)
    usage = usage_of(program, toolkit)
    figures = {}
    for kernel, workload, counts in re.findall(r"launch (\w+)<(\w+).*: (.*)", log):
        symbol = next(each for each in usage if f"{kernel}I{len(workload)}{workload}" in each)
        figures[workload, kernel] = totals(counts) | asdict(usage[symbol])
    return figures


def count_requests(program: Program, build: Build, toolkit: Toolkit) -> Figures:
    """Requests on the host. The registers are those of the last kernel, the backward one."""
    log = simulate(program, build)
    usage = usage_of(program, toolkit)
    figures = {}
    for kernel, workload, part in re.findall(r"^begin (\w+)<(\w+)(.*?)^end", log, re.M | re.S):
        last = re.findall(r"launch (\w+)", part)[-1]
        symbol = next(each for each in usage if f"{len(last)}{last}" in each)
        figures[workload, kernel] = totals(part) | asdict(usage[symbol])
    return figures


def add_times(figures: Figures, program: Program, architecture: str, repetitions: int) -> None:
    timed = replace(program, flags=[*program.flags, f"-DREPETITIONS={repetitions}"])
    succeed(timed.compile_executable(architecture))
    log = succeed([timed.output("")])
    for kernel, workload, milliseconds in re.findall(r"time (\w+)<(\w+): (\S+)", log):
        figures[workload, kernel]["milliseconds"] = float(milliseconds)


def rows_of(title: str, figures: Figures, columns: dict[str, str]) -> list[list[str]]:
    rows = [[title, "", *columns.values()]]
    for (workload, kernel), row in figures.items():
        name = "" if any(each[0] == workload for each in rows) else workload
        rows.append([name, KERNELS[kernel], *(str(row[column]) for column in columns)])
    return rows


def measure(build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    toolkit = Toolkit.require()
    if not options.plugin or not (build.folder / SIMULATOR).exists():
        build.make("KinaseSimt")
    gpu = find_gpu()
    columns = COLUMNS | ({"milliseconds": "ms"} if gpu else {})
    flags = [f"-I{ROOT / 'test/cuda/Inputs'}", "-mllvm", "-kinase-concurrent-kernels=false"]
    tables = []
    results: dict[str, dict[str, float]] = {}
    for name, count in (("requests", count_requests), ("kernels", count_kernels)):
        progress(f"Simulating the {name}")
        program = Program(ROOT / f"bench/cuda/{name}.cu", flags, plugin, toolkit, folder)
        figures = count(program, build, toolkit)
        if gpu:
            add_times(figures, program, gpu[1], options.repetitions or 15)
        if chosen := {key: row for key, row in figures.items() if options.filter.search(key[0])}:
            tables.append(table(rows_of(name, chosen, columns)))
            results |= {"/".join((name, *key)): row for key, row in chosen.items()}
    if not results:
        raise DevError("no workload matches the filter")
    notes = (
        "Registers, and spilled and local bytes, are per thread from ptxas for "
        f"{ARCHITECTURE}.\nThe rest are totals of one simulated run. "
    )
    notes += (
        f"The times are the best of larger runs on {gpu[0]}."
        if gpu
        else "There is no GPU, so nothing was timed."
    )
    return Report("\n\n".join([*tables, notes]), results, succeeded=True)
