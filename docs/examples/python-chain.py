"""Minimises the function of python-chain.cpp with SciPy: by its gradient, and as least squares."""

import chain  # type: ignore[import]
import numpy as np
from scipy import optimize, sparse  # type: ignore[import]

SIZE = 200
start = np.full(SIZE, 0.9)

by_gradient = optimize.minimize(chain.cost_and_gradient, start, jac=True, method="L-BFGS-B")
print(f"L-BFGS ends within {max(abs(by_gradient.x - 1)):.2f} of the root")

jacobian = chain.Jacobian(start)
by_squares = optimize.least_squares(
    chain.residual, start, lambda x: sparse.csr_matrix(jacobian.csr(x), (2 * SIZE, SIZE))
)
print(f"least squares ends within {max(abs(by_squares.x - 1)):.2f} of the root")
