"""Gradients of the tensor programs in bench/mlir, with each choice of clean-up.

They are compared with Kinase.so on the lowered program, and with JAX if this Python has it, or the
one that KINASE_JAX_PYTHON names. The gradients of convolutions are compared with a matrix product.
"""

import ctypes
import json
import math
import os
import random
import re
import subprocess
import sys
import time
from argparse import Namespace
from array import array
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ... import mlir, packages
from ...build import Build
from ...mlir import Array, Call, Function
from ...process import Command, capture
from ...project import ROOT, DevError, llvm_tool
from ..measurement import Measurement
from ..report import Report, processor, progress, quotient, show_ratio, table

SOURCES = ROOT / "bench" / "mlir"
FLAGS = ["-O3", "-march=native"]
SAMPLE_SECONDS = 0.03
KEPT_BYTES = 32 << 20
CLEAN_UPS = {
    "all": "",
    "only before": "{clean-after=false}",
    "only after": "{clean-before=false}",
    "none": "{clean-before=false clean-after=false}",
}


@dataclass(frozen=True)
class Workload:
    name: str
    source: Callable[[], str]
    wrt: list[int]
    magnitude: float  # Of the random arguments.
    is_circuit: bool
    step: float = 1e-5  # Of finite differences.
    in_jax: bool = False


def from_template(name: str, **parts: object) -> str:
    text = (SOURCES / name).read_text()
    return re.sub("|".join(parts), lambda found: str(parts[found[0]]), text)


def circuit() -> str:
    return capture([sys.executable, SOURCES / "vqe.py"]).output


WORKLOADS = [
    Workload("vqe", circuit, [0], math.pi, True, in_jax=True),
    Workload("mlp", (SOURCES / "mlp.mlir").read_text, list(range(6)), 0.25, False, 1e-8, True),
    *(
        Workload(
            f"recurrence-{n}", partial(from_template, "recurrence.mlir", SIZE=n), [0], 0.5, False
        )
        for n in (16000, 160000)
    ),
]


@dataclass(frozen=True)
class Product:
    name: str
    operation: str
    shapes: str  # Of both factors and of the result.
    terms: int  # For each element of the result.

    @property
    def operations(self) -> int:
        return 2 * self.terms * math.prod(map(int, self.shapes.split()[2].split("x")))

    def workload(self, wrt: int) -> Workload:
        a, b, c = self.shapes.split()
        parts = {"A_SHAPE": a, "B_SHAPE": b, "C_SHAPE": c, "OPERATION": f"linalg.{self.operation}"}
        parts["C_DIMENSIONS"] = str(list(range(c.count("x") + 1)))
        source = partial(from_template, "product.mlir", **parts)
        return Workload(f"{self.name}-{wrt}", source, [wrt], 1, False)


STRIDED = "conv_2d_nhwc_fhwc {strides = dense<2> : tensor<2xi64>}"
PRODUCTS = [
    Product("matmul", "matmul", "128x128 128x128 128x128", 128),
    Product("conv-nhwc", "conv_2d_nhwc_fhwc", "8x32x32x16 32x3x3x16 8x30x30x32", 144),
    Product("conv-nchw", "conv_2d_nchw_fchw", "8x16x32x32 32x16x3x3 8x32x30x30", 144),
    Product("conv-strided", STRIDED, "4x33x33x16 32x3x3x16 4x16x16x32", 144),
    Product("conv-rgb", "conv_2d_nhwc_fhwc", "8x32x32x3 16x5x5x3 8x28x28x16", 75),
    Product("conv-plane", "conv_2d", "132x132 5x5 128x128", 25),
    Product("conv-depthwise", "depthwise_conv_2d_nhwc_hwc", "4x18x18x32 3x3x32 4x16x16x32", 9),
]


@dataclass(frozen=True)
class Contestant:
    gradient: list[float] | None
    seconds: Callable[[int], float]  # For this many calls.


def flatten(arrays: list[Array]) -> list[float]:
    return [x for each in arrays for x in each.floats]


def timed(run: Callable[[], object]) -> Callable[[int], float]:
    def seconds(calls: int) -> float:
        start = time.process_time()
        for _ in range(calls):
            run()
        return time.process_time() - start

    return seconds


class Problem:
    """A workload at one random point."""

    def __init__(self, workload: Workload, mlir_opt: Command, folder: Path) -> None:
        self.workload, self.mlir_opt, self.folder = workload, mlir_opt, folder
        self.text = workload.source()
        (self.function,) = mlir.public_functions(self.text)
        self.random = random.Random(0)
        self.point = [t.make(list(map(int, t.sizes)), self.draw) for t in self.function.inputs]
        self.primal_code = self.lower("primal", self.text, "kinase-compile")
        self.primal = mlir.load(self.primal_code, FLAGS)

    def draw(self) -> float:
        return self.random.uniform(-1, 1) * self.workload.magnitude

    def lower(self, name: str, text: str, passes: str) -> Path:
        source = self.folder / f"{self.workload.name}-{name.replace(' ', '-')}.mlir"
        source.write_text(text)
        return mlir.lower(self.mlir_opt, source, passes, source.with_suffix(".ll"))

    def gradient_text(self) -> tuple[Function, str]:
        function, request = self.function.request("vjp", self.workload.wrt)
        return function, self.text.replace("func.func @", "func.func private @") + request

    def with_primal(self) -> Contestant:
        call = Call(self.primal, self.function, self.point)
        return Contestant(None, timed(lambda: call(keep_results=False)))

    def with_tensors(self, clean_up: str) -> Contestant:
        function, text = self.gradient_text()
        code = self.lower(clean_up, text, f"kinase-compile{CLEAN_UPS[clean_up]}")
        call = Call(mlir.load(code, FLAGS), function, [*self.point, Array((), array("d", [1]))])
        return Contestant(flatten(call()), timed(lambda: call(keep_results=False)))

    def transposes_left(self) -> int:
        """How many operations of the cleaned gradient do nothing but move a tensor's elements."""
        source = self.folder / f"{self.workload.name}-all.mlir"
        passes = "builtin.module(kinase-clean-up,kinase-differentiate,kinase-clean-up)"
        outcome = capture([*self.mlir_opt, f"--pass-pipeline={passes}", source])
        if not outcome.succeeded:
            raise DevError(outcome.transcript())
        return len(
            re.findall(r"linalg\.transpose|\^bb0\(.*\):\s*linalg\.yield %in", outcome.output)
        )

    def after_lowering(self, plugin: Path) -> Contestant:
        """Kinase.so's gradient of the very code that is timed as the primal."""
        wrt, count = self.workload.wrt, len(self.point)
        code = self.folder / f"{self.workload.name}-lowered.ll"
        code.write_text(self.primal_code.read_text())
        marked = ", ".join(
            f"ptr @enzyme_dup, ptr %x{i}, ptr %d{i}"
            if i in wrt
            else f"ptr @enzyme_const, ptr %x{i}"
            for i in range(count)
        )
        parameters = [f"ptr %x{i}" for i in range(count)] + [f"ptr %d{i}" for i in wrt]
        with code.open("a") as file:
            file.write(
                "@enzyme_dup = external global i32\n@enzyme_const = external global i32\n"
                "declare void @__enzyme_autodiff(...)\n"
                f"define void @gradient({', '.join(parameters)}) {{\n"
                f"  call void (...) @__enzyme_autodiff(ptr @_mlir_ciface_{self.function.name}, "
                f"{marked})\n  ret void\n}}\n"
            )
        gradient = mlir.load(code, [*FLAGS, f"-fpass-plugin={plugin}"]).gradient
        types = self.function.inputs
        shadows = [types[i].make(self.point[i].shape, lambda: 0) for i in wrt]
        packed = [t.pack(x) for t, x in zip(types, self.point, strict=True)]
        packed += [types[i].pack(shadow) for i, shadow in zip(wrt, shadows, strict=True)]
        gradient(*packed)
        self.shadows = shadows  # The packed arguments point into these.
        return Contestant(flatten(shadows), timed(lambda: gradient(*packed)))

    def with_jax(self, python: str, stack: ExitStack) -> Contestant:
        pipe = subprocess.PIPE
        command = [python, "-B", str(SOURCES / "with_jax.py")]
        worker = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))

        def ask(question: object) -> str:
            assert worker.stdin and worker.stdout
            print(json.dumps(question), file=worker.stdin, flush=True)
            if not (answer := worker.stdout.readline()):
                raise DevError("JAX stopped without an answer")
            return answer

        arguments = [(each.shape, each.floats.tolist()) for each in self.point]
        task = {"name": self.workload.name, "wrt": self.workload.wrt, "arguments": arguments}
        return Contestant(json.loads(ask(task)), lambda calls: float(ask(calls)))

    def difference(self, direction: list[float], step: float) -> float:
        """The primal a step along the direction, less the primal a step against it."""

        def value(step: float) -> float:
            point, remaining = list(self.point), iter(direction)
            for i in self.workload.wrt:
                along = self.function.inputs[i].make(point[i].shape, remaining.__next__)
                point[i] = point[i].moved(along, step)
            return Call(self.primal, self.function, point)()[0].floats[0]

        return value(step) - value(-step)

    def is_right(self, gradient: list[float]) -> bool:
        """Checks by the parameter-shift rule for a circuit, and otherwise by finite differences."""
        size = len(gradient)
        if self.workload.is_circuit:
            axes = ([float(i == j) for j in range(size)] for i in range(size))
            return agree(gradient, [self.difference(axis, math.pi / 2) / 2 for axis in axes], 1e-10)
        directions = [[self.draw() for _ in range(size)] for _ in range(3)]
        slopes = [
            math.fsum(g * d for g, d in zip(gradient, each, strict=True)) for each in directions
        ]
        step = self.workload.step
        return agree(
            slopes, [self.difference(each, step) / (2 * step) for each in directions], 1e-5
        )


def agree(got: list[float], wanted: list[float], tolerance: float) -> bool:
    scale = max(abs(x) for x in wanted)
    return scale > 1e-3 and all(
        abs(x - y) <= tolerance * scale for x, y in zip(got, wanted, strict=True)
    )


def race(entries: dict[str, tuple[Problem, Contestant]], rounds: int) -> dict[str, Measurement]:
    """Times the contestants in turns, after a call that warms the cache for each."""
    contestants = {name: each for name, (_, each) in entries.items()}
    results, order = {}, random.Random(0)
    for name, (problem, each) in entries.items():
        right = each.gradient is None or problem.is_right(each.gradient)
        results[name] = Measurement("ok" if right else "WRONG", [], None, None)
    names = [name for name, each in results.items() if each.verdict == "ok"]
    calls = {
        name: math.ceil(SAMPLE_SECONDS / max(contestants[name].seconds(1), 1e-4)) for name in names
    }
    for _ in range(rounds):
        for name in order.sample(names, len(names)):
            contestants[name].seconds(1)
            results[name].nanoseconds.append(
                1e9 * contestants[name].seconds(calls[name]) / calls[name]
            )
    return results


def keep_freed_memory() -> None:
    """Whether glibc gives freed pages back, to fault them in again, depends on what ran before."""
    for name, option in [("MALLOC_TRIM_THRESHOLD_", -1), ("MALLOC_MMAP_THRESHOLD_", -3)]:
        ctypes.CDLL(None).mallopt(option, KEPT_BYTES)
        os.environ[name] = str(KEPT_BYTES)  # For JAX.


def find_jax() -> str | None:
    python = os.environ.get("KINASE_JAX_PYTHON", sys.executable)
    if capture(["env", python, "-c", "import jax"]).succeeded:
        return python
    if "KINASE_JAX_PYTHON" in os.environ:
        raise DevError(f"KINASE_JAX_PYTHON names {python}, which can't import jax")
    progress("JAX is left out. Install it, or set KINASE_JAX_PYTHON to a Python that has it.")
    return None


def ratio_table(results: dict[str, dict[str, Measurement]], transposes: dict[str, int]) -> str:
    rows = [["", *(cell for name in results for cell in (name, "/ primal"))]]
    for name in next(iter(results.values())):
        rows.append([name])
        for each in results.values():
            measured = each.get(name, Measurement("-", [], None, None))
            ratio = quotient(measured.median, each["primal"].median)
            rows[-1] += [measured.show_time(), show_ratio(ratio)]
    rows.append(["transposes left", *(cell for n in transposes.values() for cell in (str(n), ""))])
    return table(rows)


def race_products(
    products: list[Product], mlir_opt: Command, folder: Path, rounds: int
) -> dict[str, Measurement]:
    entries: dict[str, tuple[Problem, Contestant]] = {}
    for product in products:
        progress(f"Compiling {product.name}")
        for wrt in (0, 1):
            problem = Problem(product.workload(wrt), mlir_opt, folder)
            entries.setdefault(f"{product.name} primal", (problem, problem.with_primal()))
            entries[f"{product.name} by {wrt}"] = problem, problem.with_tensors("all")
    return race(entries, rounds)


def rate_table(products: list[Product], results: dict[str, Measurement]) -> str:
    rows = [["GFLOP/s", "primal", "by input", "/ matmul", "by weights", "/ matmul"]]
    base = quotient(PRODUCTS[0].operations, results["matmul primal"].median)
    for each in products:
        rows.append([each.name])
        for part in ("primal", "by 0", "by 1"):
            measured = results[f"{each.name} {part}"]
            rate = quotient(each.operations, measured.median)
            rows[-1] += [f"{rate:.1f}" if rate else measured.verdict]
            rows[-1] += [] if part == "primal" else [show_ratio(quotient(rate, base))]
    return table(rows)


def make_report(
    tables: list[str], results: dict[str, dict[str, Measurement]], transposes: dict[str, int]
) -> Report:
    data = {
        workload: {name: vars(measured) for name, measured in each.items()}
        for workload, each in results.items()
    }
    return Report(
        "\n\n".join(
            [*tables, f"Median CPU time ± half the interquartile range, on {processor()}."]
        ),
        {"processor": processor(), "workloads": data, "transposes": transposes},
        all(m.verdict == "ok" for each in results.values() for m in each.values()),
    )


def measure(build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    workloads = [each for each in WORKLOADS if re.search(options.filter, each.name)]
    products = [each for each in PRODUCTS if re.search(options.filter, each.name)]
    if not workloads and not products:
        raise DevError("no workload matches the filter")
    packages.require(packages.MLIR)
    if not options.plugin:
        build.make("KinaseMLIR")
    library = plugin.with_name("KinaseMLIR.so")
    mlir_opt = [str(llvm_tool("mlir-opt"))]
    mlir_opt += [f"--load-dialect-plugin={library}", f"--load-pass-plugin={library}"]
    python = find_jax()
    keep_freed_memory()

    results, transposes, rounds = {}, {}, options.repetitions or 15
    for workload in workloads:
        progress(f"Compiling {workload.name}")
        problem = Problem(workload, mlir_opt, folder)
        with ExitStack() as stack:
            contestants = {"primal": problem.with_primal()}
            contestants |= {f"clean-up: {name}": problem.with_tensors(name) for name in CLEAN_UPS}
            contestants["after lowering"] = problem.after_lowering(plugin)
            if python and workload.in_jax:
                contestants["JAX"] = problem.with_jax(python, stack)
            progress("Checking and timing")
            entries = {name: (problem, each) for name, each in contestants.items()}
            results[workload.name] = race(entries, rounds)
        transposes[workload.name] = problem.transposes_left()
    tables = [ratio_table(results, transposes)] if workloads else []
    if products:
        products = list(dict.fromkeys([PRODUCTS[0], *products]))
        results["products"] = race_products(products, mlir_opt, folder, rounds)
        tables.append(rate_table(products, results["products"]))
    return make_report(tables, results, transposes)
