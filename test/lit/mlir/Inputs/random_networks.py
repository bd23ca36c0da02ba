"""Print seeded random networks of contractions, transposes, conjugates and sums.

Usage: random_networks.py FIRST_SEED COUNT
"""

import random
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Tensor:
    name: str
    indices: str


class Network:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.name = f"network{seed}"
        self.element = self.random.choice(["f64", "complex<f64>"])
        self.sizes = {index: self.random.choice([1, 2, 2, 3, 4, 5, 9]) for index in "abcde"}
        self.dynamic = self.random.choice(["", "", "a"])
        self.lines: list[str] = []
        self.inputs = [self.input(number) for number in range(self.random.randint(2, 3))]

    def input(self, number: int) -> Tensor:
        indices = self.some_of("abcde", 1, 3)
        return Tensor(f"%in{number}_" + "x".join(str(self.sizes[i]) for i in indices), indices)

    def some_of(self, indices: str, least: int, most: int) -> str:
        count = self.random.randint(min(least, len(indices)), min(most, len(indices)))
        return "".join(self.random.sample(indices, count))

    def type(self, indices: str) -> str:
        sizes = "".join("?x" if i == self.dynamic else f"{self.sizes[i]}x" for i in indices)
        return f"tensor<{sizes}{self.element}>"

    def typed(self, *tensors: Tensor) -> str:
        names = ", ".join(each.name for each in tensors)
        return f"({names} : {', '.join(self.type(each.indices) for each in tensors)})"

    def emit(self, text: str, indices: str = "") -> Tensor:
        self.lines.append(f"  %v{len(self.lines)} = {text}")
        return Tensor(f"%v{len(self.lines) - 1}", indices)

    def empty(self, indices: str) -> Tensor:
        size = "%size" if self.dynamic and self.dynamic in indices else ""
        return self.emit(f"tensor.empty({size}) : {self.type(indices)}", indices)

    def contract(self, left: Tensor, right: Tensor) -> Tensor:
        either = set(left.indices + right.indices)
        shared = "".join(sorted(set(left.indices) & set(right.indices)))
        kept = sorted(either - set(self.some_of(shared, 1, 2)))
        result = self.some_of("".join(kept), len(kept), len(kept))
        loops = ", ".join(self.some_of("".join(sorted(either)), len(either), len(either)))
        maps = ", ".join(
            f"affine_map<({loops}) -> ({', '.join(each)})>"
            for each in (left.indices, right.indices, result)
        )
        kind = self.type(result)
        init = self.typed(self.empty(result))
        zeros = self.emit(f"linalg.fill ins(%zero : {self.element}) outs{init} -> {kind}", result)
        operands = f"ins{self.typed(left, right)} outs{self.typed(zeros)}"
        if shared:
            return self.emit(
                f"linalg.contract indexing_maps = [{maps}] {operands} -> {kind}", result
            )
        loop_kinds = ", ".join(['"parallel"'] * len(either))
        multiply = "arith.mulf" if self.element == "f64" else "complex.mul"
        e = self.element
        return self.emit(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{loop_kinds}]}} "
            f"{operands} {{ ^bb0(%x: {e}, %y: {e}, %old: {e}): %r = {multiply} %x, %y : {e} "
            f"linalg.yield %r : {e} }} -> {kind}",
            result,
        )

    def transpose(self, source: Tensor) -> Tensor:
        result = self.some_of(source.indices, 9, 9)
        order = [source.indices.index(i) for i in result]
        operands = f"ins{self.typed(source)} outs{self.typed(self.empty(result))}"
        return self.emit(f"linalg.transpose {operands} permutation = {order}", result)

    def map(self, operation: str, *sources: Tensor) -> Tensor:
        result = sources[0].indices
        operands = f"ins{self.typed(*sources)} outs{self.typed(self.empty(result))}"
        return self.emit(f"linalg.map {{ {operation} }} {operands}", result)

    def decorate(self, tensor: Tensor) -> Tensor:
        real = self.element == "f64"
        for _ in range(self.random.randint(0, 3)):
            choice = self.random.random()
            if choice < 0.55 and tensor.indices:
                tensor = self.transpose(tensor)
            elif choice < 0.85:
                tensor = self.map("arith.negf" if real else "complex.conj", tensor)
            else:
                tensor = self.map("arith.addf" if real else "complex.add", tensor, tensor)
        return tensor

    def text(self) -> str:
        known = list(self.inputs)
        results = []
        for _ in range(2):
            result = self.random.choice(known)
            for other in self.random.choices(known, k=2):
                result = self.contract(self.decorate(result), self.decorate(other))
                known.append(result)
            results.append(self.decorate(result))
        zero = "arith.constant 0.0" if self.element == "f64" else "complex.constant [0.0, 0.0]"
        parameters = ", ".join(f"{each.name}: {self.type(each.indices)}" for each in self.inputs)
        kinds = ", ".join(self.type(each.indices) for each in results)
        sized = [each for each in self.inputs if self.dynamic and self.dynamic in each.indices]
        lines = [f"func.func @{self.name}({parameters}) -> ({kinds}) {{"]
        lines.append(f"  %zero = {zero} : {self.element}")
        for each in sized[:1]:
            lines.append(f"  %dim = arith.constant {each.indices.index(self.dynamic)} : index")
            lines.append(f"  %size = tensor.dim {each.name}, %dim : {self.type(each.indices)}")
        return "\n".join([*lines, *self.lines, f"  return {self.typed(*results)[1:-1]}", "}"])


first, count = map(int, sys.argv[1:])
for seed in range(first, first + count):
    print(Network(seed).text())
