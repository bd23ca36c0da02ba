"""CUDA kernels: what ptxas gives each, what each executes in the simulator, and a GPU's times."""

import re
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from ...build import Build
from ...gpu import find_gpu
from ...gpu.program import Program
from ...gpu.toolkit import Toolkit, succeed
from ...project import ROOT, DevError
from ..report import Report, progress, table

ARCHITECTURE = "sm_90"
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


def simulate(program: Program, build: Build) -> Figures:
    succeed(program.compile_device())
    succeed(program.compile_host())
    log = succeed(program.simulate(build.folder / "bin/simt", "--counts"))
    return {
        (workload, kernel): {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", counts)}
        for kernel, workload, counts in re.findall(r"launch (\w+)<(\w+).*: (.*)", log)
    }


def add_usage(figures: Figures, program: Program, toolkit: Toolkit) -> None:
    succeed(program.compile_ptx())
    for symbol, usage in toolkit.assemble(program.output(".ptx"), ARCHITECTURE).items():
        for (workload, kernel), row in figures.items():
            if f"{kernel}I{len(workload)}{workload}" in symbol:
                row.update(asdict(usage))


def add_times(figures: Figures, program: Program, architecture: str, repetitions: int) -> None:
    timed = replace(program, flags=[*program.flags, f"-DREPETITIONS={repetitions}"])
    succeed(timed.compile_executable(architecture))
    log = succeed([timed.output("")])
    for kernel, workload, milliseconds in re.findall(r"time (\w+)<(\w+): (\S+)", log):
        figures[workload, kernel]["milliseconds"] = float(milliseconds)


def measure(build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    toolkit = Toolkit.require()
    if not options.plugin or not (build.folder / "bin/simt").exists():
        build.make("KinaseSimt")
    flags = [f"-I{ROOT / 'test/cuda/Inputs'}"]
    program = Program(ROOT / "bench/cuda/kernels.cu", flags, plugin, toolkit, folder)
    progress("Simulating the kernels")
    figures = simulate(replace(program, flags=[*flags, "-nocudainc"]), build)
    add_usage(figures, program, toolkit)
    columns, ending = dict(COLUMNS), "There is no GPU, so nothing was timed."
    if gpu := find_gpu():
        add_times(figures, program, gpu[1], options.repetitions or 15)
        columns["milliseconds"] = "ms"
        ending = f"The times are the best of larger launches on {gpu[0]}."

    chosen = {key: row for key, row in figures.items() if options.filter.search(key[0])}
    if not chosen:
        raise DevError("no workload matches the filter")
    rows = [["workload", "kernel", *columns.values()]]
    for (workload, kernel), row in chosen.items():
        name = workload if kernel == "primal" else ""
        rows.append([name, KERNELS[kernel], *(str(row[column]) for column in columns)])
    text = (
        f"{table(rows)}\n\nRegisters, and spilled and local bytes, are per thread from ptxas for "
        f"{ARCHITECTURE}.\nThe rest are totals of one simulated launch. {ending}"
    )
    return Report(text, {"/".join(key): row for key, row in chosen.items()}, succeeded=True)
