// A Python module with a function, its gradient and its sparse Jacobian. python-chain.py uses it.
// FLAGS: -I/usr/include/python3.11
#include <kinase/kinase.hpp>
#include <kinase/sparse.hpp>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

using Vector = std::vector<double>;

/// Rosenbrock's chain, whose root is all ones.
Vector residual(const Vector &x) {
  Vector r(2 * x.size());
  for (size_t i = 0; i < x.size(); i++) {
    r[2 * i] = 1 - x[i];
    r[2 * i + 1] = i ? 10 * (x[i] - x[i - 1] * x[i - 1]) : 0;
  }
  return r;
}

double cost(const Vector &x) {
  double sum = 0;
  for (double each : residual(x))
    sum += each * each;
  return sum;
}

PYBIND11_MODULE(chain, module) {
  module.def("residual", residual);
  module.def("cost_and_gradient",
             [](const Vector &x) { return kinase::value_and_gradient(cost, x); });

  pybind11::class_<kinase::sparse_matrix>(module, "Jacobian")
      .def(pybind11::init([](const Vector &x) {
        return kinase::sparse_forward_jacobian([](const Vector &at) { return residual(at); }, x,
                                               2 * x.size());
      }))
      .def("csr", [](kinase::sparse_matrix &jacobian, const Vector &x) {
        std::tuple<Vector, std::vector<int>, std::vector<int>> arrays;
        auto &[values, columns, starts] = arrays;
        jacobian.evaluate(x).write_csr(starts, columns, values);
        return arrays;
      });
}
