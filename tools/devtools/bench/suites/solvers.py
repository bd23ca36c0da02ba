"""Gradients through Eigen's sparse solvers, as multiples of the function's time and memory."""

from argparse import Namespace
from pathlib import Path

from ... import packages
from ...build import Build
from ...process import capture, run
from ...project import CLANG, ROOT, DevError
from ..report import Report, processor, show_bytes, show_ratio, table

SOURCE = ROOT / "bench" / "libraries" / "poisson.cpp"
FLAGS = ["--driver-mode=g++", "-O2", "-DNDEBUG", f"-I{ROOT / 'include'}", "-I/usr/include/eigen3"]
LEGEND = """\
A Poisson problem with 40,000 unknowns. Times are the least CPU time of {} interleaved runs, on {}.
Memory is the peak resident size, with inputs and shadows, less that of an idle process."""


def measure(_build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    packages.require(packages.USER_LIBRARIES)
    program = folder / "poisson"
    run([CLANG, *FLAGS, f"-fpass-plugin={plugin}", SOURCE, "-o", program])
    repetitions = options.repetitions or 7
    outcome = capture([program, str(repetitions)])
    if not outcome.succeeded:
        raise DevError(outcome.transcript())
    rows = [["Solver", "Time", "Gradient / function", "Memory", "Gradient / function"]]
    data, succeeded = {}, True
    for name, *numbers in map(str.split, outcome.output.splitlines()):
        if not options.filter.search(name):
            continue
        function, gradient, function_bytes, gradient_bytes, right = map(float, numbers)
        rows.append(
            [
                name,
                f"{function * 1e3:.0f} ms",
                show_ratio(gradient / function) if right else "wrong",
                show_bytes(int(function_bytes)),
                show_ratio(gradient_bytes / function_bytes),
            ]
        )
        data[name] = {
            "function": function,
            "gradient": gradient,
            "function_bytes": function_bytes,
            "gradient_bytes": gradient_bytes,
        }
        succeeded &= bool(right)
    return Report(f"{table(rows)}\n\n{LEGEND.format(repetitions, processor())}", data, succeeded)
