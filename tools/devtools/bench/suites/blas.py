"""Gradients through BLAS and LAPACK, as multiples of the function's time on one thread."""

from argparse import Namespace
from pathlib import Path

from ... import packages
from ...build import Build
from ...process import capture, run
from ...project import CLANG, ROOT, DevError
from ..report import Report, processor, show_ratio, table

SOURCE = ROOT / "bench" / "libraries" / "blas.c"


def measure(build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    packages.require(packages.BLAS)
    program = folder / "blas"
    run([CLANG, "-O2", f"-fpass-plugin={plugin}", SOURCE, "-lopenblas", "-lm", "-o", program])
    repetitions = options.repetitions or 15
    outcome = capture(["env", "OPENBLAS_NUM_THREADS=1", program, str(repetitions)])
    if not outcome.succeeded:
        raise DevError(outcome.transcript())
    rows = [["Routine and order", "Function", "Gradient / function"]]
    data, succeeded = {}, True
    for name, function, gradient, right in map(str.split, outcome.output.splitlines()):
        if options.filter.search(name):
            ratio = show_ratio(float(gradient) / float(function)) if int(right) else "wrong"
            rows.append([name, f"{float(function) * 1e6:.1f} us", ratio])
            data[name] = {"function": float(function), "gradient": float(gradient)}
            succeeded &= bool(int(right))
    method = f"The least CPU time of {repetitions} interleaved runs, on {processor()}."
    return Report(f"{table(rows)}\n\n{method}", data, succeeded)
