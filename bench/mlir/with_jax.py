"""The workloads in JAX, on one core.

The first line of input is JSON with a workload's name, its arguments and `wrt`, and the answer is
the gradient. Each further line is a number of calls, and the answer is the CPU seconds they took.
"""

import importlib
import json
import os
import sys
import time
from typing import Any

import vqe

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
jax = importlib.import_module("jax")
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jnp = jax.numpy


def apply(gate: Any, qubits: list[int], state: Any) -> Any:
    count = len(qubits)
    gate = jnp.array(gate, dtype=complex).reshape([2] * 2 * count)
    product = jnp.tensordot(gate, state, (list(range(count, 2 * count)), qubits))
    return jnp.moveaxis(product, range(count), qubits)


def rotation(name: str, angle: Any) -> Any:
    c, s = jnp.cos(angle / 2), jnp.sin(angle / 2)
    return [[c, -s], [s, c]] if name == "RY" else [[c - 1j * s, 0], [0, c + 1j * s]]


def energy(angles: Any) -> Any:
    state = jnp.zeros([2] * vqe.QUBITS, dtype=complex).at[(0,) * vqe.QUBITS].set(1)
    remaining = iter(angles)
    for name, qubits in vqe.circuit():
        state = apply(vqe.CONSTANTS.get(name) or rotation(name, next(remaining)), qubits, state)
    total = 0.0
    for weight, name, qubits in vqe.HAMILTONIAN:
        ket = state
        for qubit in qubits:
            ket = apply(vqe.CONSTANTS[name], [qubit], ket)
        total += weight * jnp.vdot(state, ket).real
    return total


def loss(*arguments: Any) -> Any:
    w1, b1, w2, b2, w3, b3, x, labels = arguments
    x = jax.nn.relu(x @ w1.T + b1)
    x = jax.nn.relu(x @ w2.T + b2)
    return -jnp.sum(labels * jax.nn.log_softmax(x @ w3.T + b3))


def main() -> None:
    task = json.loads(input())
    arguments = [jnp.array(floats).reshape(shape) for shape, floats in task["arguments"]]
    gradient = jax.jit(jax.grad({"vqe": energy, "mlp": loss}[task["name"]], task["wrt"]))
    print(
        json.dumps([x for each in gradient(*arguments) for x in each.ravel().tolist()]), flush=True
    )
    for line in sys.stdin:
        start = time.process_time()
        for _ in range(int(line)):
            jax.block_until_ready(gradient(*arguments))
        print(time.process_time() - start, flush=True)


main()
