"""The energy of a variational quantum eigensolver. Run as a program, this prints it as MLIR.

The state has a dimension for each qubit. A gate is applied as array libraries do it: a contraction
puts the gate's dimensions first, and a transpose moves them back. Each layer has a rotation about Y
and one about Z on every qubit, and then a chain of CNOTs. The Hamiltonian is a Heisenberg chain
with a transverse field, of which each term is applied to the state and measured.
"""

from collections.abc import Iterator, Sequence

QUBITS = 12
LAYERS = 3
ANGLES = 2 * QUBITS * LAYERS

Matrix = list[list[complex]]
CONSTANTS: dict[str, Matrix] = {
    "X": [[0, 1], [1, 0]],
    "Y": [[0, -1j], [1j, 0]],
    "Z": [[1, 0], [0, -1]],
    "CNOT": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]],
}

# Each term is a weight, a Pauli matrix, and the qubits that it acts on.
HAMILTONIAN = [
    *((1.0, "Z", [q, q + 1]) for q in range(QUBITS - 1)),
    *((0.5, "XY"[q % 2], [q, q + 1]) for q in range(QUBITS - 1)),
    *((0.7, "X", [q]) for q in range(QUBITS)),
]


def circuit() -> Iterator[tuple[str, list[int]]]:
    """The gates in order. Each rotation takes the next angle."""
    for _ in range(LAYERS):
        yield from ((name, [q]) for q in range(QUBITS) for name in ("RY", "RZ"))
        yield from (("CNOT", [q, q + 1]) for q in range(QUBITS - 1))


C = "complex<f64>"


def tensor(rank: int) -> str:
    return f"tensor<{'2x' * rank}{C}>"


STATE = tensor(QUBITS)

ROTATIONS = "".join(
    f"""\
func.func private @{name}(%angle: f64) -> {tensor(2)} {{
  %zero = arith.constant 0.0 : f64
  %half = arith.constant 0.5 : f64
  %x = arith.mulf %angle, %half : f64
  %cos = math.cos %x : f64
  %sin = math.sin %x : f64
  %minus = arith.negf %sin : f64
  %a = complex.create {a} : {C}
  %b = complex.create {b} : {C}
  %c = complex.create {c} : {C}
  %d = complex.create {d} : {C}
  %gate = tensor.from_elements %a, %b, %c, %d : {tensor(2)}
  return %gate : {tensor(2)}
}}
"""
    for name, a, b, c, d in [
        ("RY", "%cos, %zero", "%minus, %zero", "%sin, %zero", "%cos, %zero"),
        ("RZ", "%cos, %minus", "%zero, %zero", "%zero, %zero", "%cos, %sin"),
    ]
)


def literal(elements: Sequence[complex]) -> str:
    if len(elements) == 1:
        return f"({float(elements[0].real)}, {float(elements[0].imag)})"
    half = len(elements) // 2
    return f"[{literal(elements[:half])}, {literal(elements[half:])}]"


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.zero = self.emit(f"complex.constant [0.0, 0.0] : {C}")

    def emit(self, text: str) -> str:
        self.lines.append(f"  %{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def empty(self, rank: int) -> str:
        return f"outs({self.emit(f'tensor.empty() : {tensor(rank)}')} : {tensor(rank)})"

    def zeros(self, rank: int) -> str:
        return self.emit(f"linalg.fill ins({self.zero} : {C}) {self.empty(rank)} -> {tensor(rank)}")

    def contract(self, left: str, right: str, *indices: list[str]) -> str:
        loops = ", ".join(dict.fromkeys(i for each in reversed(indices) for i in each))
        maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(each)})>" for each in indices)
        a, b, c = (tensor(len(each)) for each in indices)
        return self.emit(
            f"linalg.contract indexing_maps = [{maps}] ins({left}, {right} : {a}, {b}) "
            f"outs({self.zeros(len(indices[2]))} : {c}) -> {c}"
        )

    def apply(self, gate: str, qubits: list[int], state: str) -> str:
        old, new = [f"q{q}" for q in range(QUBITS)], [f"n{q}" for q in qubits]
        order = qubits + [q for q in range(QUBITS) if q not in qubits]
        rest = [old[q] for q in order[len(qubits) :]]
        product = self.contract(gate, state, new + [old[q] for q in qubits], old, new + rest)
        return self.emit(
            f"linalg.transpose ins({product} : {STATE}) {self.empty(QUBITS)} "
            f"permutation = {[order.index(q) for q in range(QUBITS)]}"
        )

    def constant(self, name: str) -> str:
        elements = [x for row in CONSTANTS[name] for x in row]
        return self.emit(
            f"arith.constant dense<{literal(elements)}> : {tensor(len(CONSTANTS[name]))}"
        )

    def rotation(self, name: str, number: int) -> str:
        index = self.emit(f"arith.constant {number} : index")
        angle = self.emit(f"tensor.extract %angles[{index}] : tensor<{ANGLES}xf64>")
        return self.emit(f"func.call @{name}({angle}) : (f64) -> {tensor(2)}")

    def state(self) -> str:
        corner = ", ".join([self.emit("arith.constant 0 : index")] * QUBITS)
        one = self.emit(f"complex.constant [1.0, 0.0] : {C}")
        state = self.emit(f"tensor.insert {one} into {self.zeros(QUBITS)}[{corner}] : {STATE}")
        numbers = iter(range(ANGLES))
        for name, qubits in circuit():
            gate = self.constant(name) if name in CONSTANTS else self.rotation(name, next(numbers))
            state = self.apply(gate, qubits, state)
        return state

    def energy(self, state: str) -> str:
        bra = self.emit(
            f"linalg.map {{ complex.conj }} ins({state} : {STATE}) {self.empty(QUBITS)}"
        )
        total = self.emit("arith.constant 0.0 : f64")
        for weight, name, qubits in HAMILTONIAN:
            ket = state
            for qubit in qubits:
                ket = self.apply(self.constant(name), [qubit], ket)
            every = [f"q{q}" for q in range(QUBITS)]
            overlap = self.emit(
                f"tensor.extract {self.contract(bra, ket, every, every, [])}[] : {tensor(0)}"
            )
            real = self.emit(f"complex.re {overlap} : {C}")
            factor = self.emit(f"arith.constant {weight} : f64")
            total = self.emit(f"math.fma {real}, {factor}, {total} : f64")
        return total


if __name__ == "__main__":
    writer = Writer()
    energy = writer.energy(writer.state())
    print(f"{ROTATIONS}func.func @vqe(%angles: tensor<{ANGLES}xf64>) -> f64 {{")
    print(*writer.lines, f"  return {energy} : f64", "}", sep="\n")
