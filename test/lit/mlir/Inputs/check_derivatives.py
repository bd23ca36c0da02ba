"""Run both derivatives of each public function of an MLIR file, with and without clean-up.

The reference is finite differences of the function as upstream's passes lower it. The two modes
must also satisfy <seed, jvp(tangent)> = <vjp(seed), tangent> to rounding.

Inputs are random, between 0.2 and 0.9 in size. A dynamic size is 7, unless the parameter's name
gives the shape, as `%a_5x3` does. Only a function whose name ends in `flat` may have no slope.
"""

import argparse
import copy
import ctypes
import random
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from devtools import mlir
from devtools.mlir import Array, Call, Function, Type
from devtools.project import DevError, llvm_root

STEP = 1e-6

# Lowering to scalar loops with upstream's passes alone.
STOCK_LOWERING = (
    "symbol-dce,lower-affine,convert-elementwise-to-linalg,"
    "func.func(lower-vector-mask,lower-vector-multi-reduction),"
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},"
    "buffer-deallocation-pipeline,convert-bufferization-to-memref,convert-linalg-to-loops,"
    "convert-complex-to-standard,func.func(memref-expand),convert-vector-to-scf{full-unroll},"
    "expand-strided-metadata,lower-affine,arith-expand,math-expand-ops{ops=clampf},"
    "convert-math-to-llvm,convert-math-to-libm,convert-scf-to-cf,convert-vector-to-llvm,"
    "convert-to-llvm,reconcile-unrealized-casts"
)


class Mismatch(Exception):
    pass


def expect(what: str, got: list[float], wanted: list[float], tolerance: float) -> None:
    allowed = tolerance * max([1, *map(abs, wanted)])
    if not all(abs(x - y) <= allowed for x, y in zip(got, wanted, strict=True)):
        raise Mismatch(f"{what} gave {got[:8]}, not {wanted[:8]}")


def flatten(arrays: list[Array]) -> list[float]:
    return [x for each in arrays for x in each.floats]


def dot(left: list[Array], right: list[Array]) -> float:
    return sum(x.dot(y) for x, y in zip(left, right, strict=True))


def shape_of(name: str, kind: Type) -> list[int]:
    given = re.search(r"_([\dx]+)$", name)
    return [
        7 if size == "?" else int(size) for size in (given[1].split("x") if given else kind.sizes)
    ]


def choices_of_wrt(function: Function, cleaned: bool) -> Iterator[list[int]]:
    """All arguments, in reverse order, and then each alone."""
    indices = range(len(function.inputs))
    yield list(reversed(indices))
    if len(indices) > 1 and not cleaned:
        yield from ([i] for i in indices)


class Case:
    def __init__(
        self, function: Function, reference: ctypes.CDLL, *, keeps_arguments: bool
    ) -> None:
        self.function, self.reference, self.keeps_arguments = function, reference, keeps_arguments
        self.random = random.Random(function.name)
        self.point = [t.make(shape_of(n, t), self.draw) for n, t in function.parameters.items()]
        self.value = self.evaluate({}, 0)

    def draw(self) -> float:
        return self.random.choice([-1, 1]) * self.random.uniform(0.2, 0.9)

    def evaluate(self, tangents: dict[int, Array], step: float) -> list[Array]:
        moved = [
            x.moved(tangents.get(i, x), step * (i in tangents)) for i, x in enumerate(self.point)
        ]
        return Call(self.reference, self.function, moved)()

    def run(self, library: ctypes.CDLL, function: Function, extra: list[Array]) -> list[Array]:
        arguments = copy.deepcopy(self.point + extra)
        results = Call(library, function, arguments)()
        if self.keeps_arguments and arguments != self.point + extra:
            raise Mismatch(f"{function.name} overwrote an argument")
        return results

    def check(self, library: ctypes.CDLL, wrt: list[int]) -> None:
        function = self.function
        expect("the primal", flatten(self.run(library, function, [])), flatten(self.value), 1e-12)

        tangents = {i: function.inputs[i].make(self.point[i].shape, self.draw) for i in wrt}
        seeds = [
            t.make(y.shape, self.draw) for t, y in zip(function.results, self.value, strict=True)
        ]
        above, below = (flatten(self.evaluate(tangents, step)) for step in (STEP, -STEP))
        slopes = [(a - b) / (2 * STEP) for a, b in zip(above, below, strict=True)]
        if len(wrt) == len(self.point) and not any(slopes) and not function.name.endswith("flat"):
            raise Mismatch("the function has no slope, so the test shows nothing")

        forward = self.run(library, function.request("jvp", wrt)[0], list(tangents.values()))
        reverse = self.run(library, function.request("vjp", wrt)[0], seeds)
        product = dot(reverse, list(tangents.values()))
        wanted = sum(x * y for x, y in zip(flatten(seeds), slopes, strict=True))
        expect(f"jvp by {wrt}", flatten(forward), slopes, 1e-6)
        expect(f"vjp by {wrt}", [product], [wanted], 1e-6)
        expect(f"the dot product by {wrt}", [product], [dot(seeds, forward)], 1e-11)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlir-opt", type=shlex.split, required=True)
    parser.add_argument("--flags", type=shlex.split, default="-O0")
    parser.add_argument(
        "--stock", action="store_true", help="lower without clean-up as upstream does by default"
    )
    parser.add_argument(
        "--reference-passes", default="symbol-dce", help="run these before upstream's lowering"
    )
    parser.add_argument(
        "--llvm-plugin", help="hand requests on memory to this plugin, instead of refusing them"
    )
    parser.add_argument("source", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    text = options.source.read_text()
    functions = mlir.public_functions(text)

    def build(name: str, text: str, passes: str, flags: list[str]) -> ctypes.CDLL:
        source = options.folder / f"{name}.mlir"
        source.write_text(text)
        return mlir.load(
            mlir.lower(options.mlir_opt, source, passes, source.with_suffix(".ll")), flags
        )

    folder = llvm_root() / "lib"
    utilities = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lmlir_c_runner_utils"]
    passes = f"kinase-differentiate,{options.reference_passes},{STOCK_LOWERING}"
    reference = build("reference", text, passes, [*options.flags, *utilities])
    suffix, flags = (
        "",
        [*options.flags, *(utilities if options.stock or "vector.print" in text else [])],
    )
    if options.llvm_plugin:
        suffix = "-buffers"
        flags.append(f"-fpass-plugin={options.llvm_plugin}")
    cases = [Case(function, reference, keeps_arguments=not options.stock) for function in functions]
    failures = 0
    by_default = STOCK_LOWERING.replace("allow-return-allocs-from-loops", "")
    lowering = by_default if options.stock else "kinase-lower"
    for name, cleaned in [("plain", False), ("cleaned", True)]:
        work = [(case, wrt) for case in cases for wrt in choices_of_wrt(case.function, cleaned)]
        requests = [c.function.request(mode, wrt)[1] for c, wrt in work for mode in ("jvp", "vjp")]
        passes = (
            f"kinase-compile{suffix}" if cleaned else f"kinase-differentiate{suffix},{lowering}"
        )
        library = build(name, "".join([text, *requests]), passes, flags)
        for case, wrt in work:
            try:
                case.check(library, wrt)
            except Mismatch as mismatch:
                failures += 1
                print(f"@{case.function.name}, {name}: {mismatch}")
    print(f"{len(cases)} functions, {failures} failures")
    return int(failures > 0 or not cases)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except DevError as error:
        sys.exit(str(error))
