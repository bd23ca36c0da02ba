"""Compiling MLIR programs to shared libraries and calling them, for tests and benchmarks."""

import ctypes
import math
import re
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .process import Command, capture
from .project import CLANG, DevError, llvm_tool

COMPLEX = "complex<f64>"

free = ctypes.CDLL(None).free
free.argtypes = [ctypes.c_void_p]


@dataclass(frozen=True)
class Array:
    """The elements of a tensor or a scalar, with two floats for each complex number."""

    shape: tuple[int, ...]
    floats: "array[float]"

    def moved(self, direction: "Array", step: float) -> "Array":
        pairs = zip(self.floats, direction.floats, strict=True)
        return Array(self.shape, array("d", (x + step * d for x, d in pairs)))

    def dot(self, other: "Array") -> float:
        return math.fsum(x * y for x, y in zip(self.floats, other.floats, strict=True))


@dataclass(frozen=True)
class Type:
    """f64, complex<f64>, or a tensor of either."""

    text: str

    @property
    def is_tensor(self) -> bool:
        return self.text.startswith("tensor")

    @property
    def sizes(self) -> list[str]:
        return re.findall(r"(\d+|\?)x", self.text)

    @property
    def width(self) -> int:
        return 2 if COMPLEX in self.text else 1

    def make(self, shape: Sequence[int], draw: Callable[[], float]) -> Array:
        return Array(
            tuple(shape), array("d", (draw() for _ in range(self.width * math.prod(shape))))
        )

    def layout(self) -> Any:
        """The ctypes type. A tensor is two pointers, an offset, its sizes and its strides."""
        if self.is_tensor:
            return ctypes.c_int64 * (3 + 2 * len(self.sizes))
        return structure([ctypes.c_double] * self.width)

    def pack(self, value: Array) -> Any:
        if not self.is_tensor:
            return self.layout()(*value.floats)
        address, _ = value.floats.buffer_info()
        strides = [math.prod(value.shape[i + 1 :]) for i in range(len(value.shape))]
        return self.layout()(address, address, 0, *value.shape, *strides)

    def unpack(self, packed: Any) -> Array:
        if not self.is_tensor:
            return Array((), array("d", bytes(packed)))
        shape = tuple(packed[3 : 3 + len(self.sizes)])
        size = 8 * self.width
        data = ctypes.string_at(packed[1] + size * packed[2], size * math.prod(shape))
        return Array(shape, array("d", data))


def structure(members: Sequence[Any]) -> Any:
    fields = [(f"m{i}", member) for i, member in enumerate(members)]
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})


def spell_types(types: Sequence[Type]) -> str:
    return ", ".join(each.text for each in types)


@dataclass(frozen=True)
class Function:
    name: str
    parameters: dict[str, Type]
    results: list[Type]

    @property
    def inputs(self) -> list[Type]:
        return list(self.parameters.values())

    def request(self, mode: str, wrt: Sequence[int]) -> tuple["Function", str]:
        """A function that holds just the `vjp` or `jvp` of this one, and its text."""
        chosen = [self.inputs[i] for i in wrt]
        given, results = (self.results, chosen) if mode == "vjp" else (chosen, self.results)
        parameters = {f"%in{i}": each for i, each in enumerate([*self.inputs, *given])}
        new = Function("_".join([self.name, mode, *map(str, wrt)]), parameters, results)
        declared = ", ".join(f"{name}: {each.text}" for name, each in parameters.items())
        names = ", ".join(f"%out{i}" for i in range(len(results)))
        return new, (
            f"func.func @{new.name}({declared}) -> ({spell_types(results)}) {{\n"
            f"  {names} = kinase.{mode} @{self.name}({', '.join(parameters)}) wrt {list(wrt)}\n"
            f"    : ({spell_types(new.inputs)}) -> ({spell_types(results)})\n"
            f"  return {names} : {spell_types(results)}\n}}\n"
        )


def public_functions(source: str) -> list[Function]:
    def types(text: str) -> list[Type]:
        return [Type(each) for each in re.findall(r"tensor<\S*>|complex<f64>|\bf64", text)]

    found = re.findall(r"^func\.func @(\w+)\(([^)]*)\)\s*->([^{]*)", source, re.M)
    return [
        Function(name, dict(zip(re.findall(r"%\w+", ins), types(ins), strict=True)), types(outs))
        for name, ins, outs in found
    ]


class Call:
    """A function of a library and its arguments, ready to be run many times."""

    def __init__(self, library: ctypes.CDLL, function: Function, arguments: Sequence[Array]):
        self.arguments = arguments  # The packed ones point into these.
        self.packed = [t.pack(a) for t, a in zip(function.inputs, arguments, strict=True)]
        self.types = function.results
        self.output = structure([each.layout() for each in self.types])()
        self.parts = [getattr(self.output, f"m{i}") for i in range(len(self.types))]
        self.code = library[f"_mlir_ciface_{function.name}"]
        self.code.restype = ctypes.c_double
        self.returns_float = self.types == [Type("f64")]
        if not self.returns_float:
            self.packed.insert(0, ctypes.byref(self.output))

    def __call__(self, keep_results: bool = True) -> list[Array]:
        returned = self.code(*self.packed)
        if self.returns_float:
            return [Array((), array("d", [returned]))]
        parts = list(zip(self.types, self.parts, strict=True))
        results = [each.unpack(part) for each, part in parts] if keep_results else []
        for each, part in parts:
            if each.is_tensor:
                free(part[0])
        return results


def check(command: Command) -> None:
    if not (outcome := capture(command)).succeeded:
        raise DevError(outcome.transcript())


def lower(mlir_opt: Command, source: Path, passes: str, output: Path) -> Path:
    """Run the passes, with a C interface for each function, and write LLVM IR to `output`."""
    lowered = output.with_suffix(".llvm.mlir")
    pipeline = f"builtin.module(func.func(llvm-request-c-wrappers),{passes})"
    check([*mlir_opt, f"--pass-pipeline={pipeline}", source, "-o", lowered])
    check([llvm_tool("mlir-translate"), "--mlir-to-llvmir", lowered, "-o", output])
    return output


def load(code: Path, flags: Command) -> ctypes.CDLL:
    """Compile LLVM IR to a shared library, and load that."""
    library = code.with_suffix(".so")
    check([CLANG, "-w", "-shared", "-fPIC", "-Wl,-Bsymbolic", code, *flags, "-lm", "-o", library])
    return ctypes.CDLL(str(library.resolve()))
