// Implicit derivatives for any solver, in C++17. docs/solvers.md is the reference.
//
//   double x = kinase::root([&](double x) { return x - e * std::sin(x) - m; }, newton, m);
//
// The unknown is a `float` or a `double`, or a vector of them such as `std::array`, `std::vector`
// or Eigen's. The solver is called once and may be any code; it reports a failure by throwing.
// Inside a request the solution gets the derivative that its equation implies, by all that the
// function reads or captures. The options `tolerance`, `tangent_solver` and `adjoint_solver` may
// follow the third argument, in any order.
#ifndef KINASE_SOLVERS_HPP
#define KINASE_SOLVERS_HPP

#include "detail/problems.hpp"

namespace kinase {

/// The solution of `residual(x) == 0`, which is `solver(guess)` or `solver()`.
template <class F, class Solver, class Guess, class A = detail::absent<0>,
          class B = detail::absent<1>, class C = detail::absent<2>>
auto root(F &&residual, Solver &&solver, const Guess &guess, const A &first = {},
          const B &second = {}, const C &third = {}, detail::place where = detail::place()) {
  return detail::solve<KINASE_ROOT>(where, residual, solver, guess, first, second, third);
}

/// The solution of `map(x) == x`, which is `solver(guess)` or `solver()`.
template <class F, class Solver, class Guess, class A = detail::absent<0>,
          class B = detail::absent<1>, class C = detail::absent<2>>
auto fixed_point(F &&map, Solver &&solver, const Guess &guess, const A &first = {},
                 const B &second = {}, const C &third = {}, detail::place where = detail::place()) {
  return detail::solve<KINASE_FIXED_POINT>(where, map, solver, guess, first, second, third);
}

/// The solution of `product(x) == b`, which is `solver(b)`. The product is linear in `x`.
template <class F, class Solver, class Vector, class A = detail::absent<0>,
          class B = detail::absent<1>, class C = detail::absent<2>>
auto linear_solve(F &&product, Solver &&solver, const Vector &b, const A &first = {},
                  const B &second = {}, const C &third = {},
                  detail::place where = detail::place()) {
  return detail::solve<KINASE_LINEAR>(where, product, solver, b, first, second, third);
}

} // namespace kinase

#endif
