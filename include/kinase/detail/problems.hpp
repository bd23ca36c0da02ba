// Turns the typed arguments of <kinase/solvers.hpp> into the callbacks of <kinase/solvers.h>.
#ifndef KINASE_DETAIL_PROBLEMS_HPP
#define KINASE_DETAIL_PROBLEMS_HPP

#include "../solvers.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <tuple>
#include <type_traits>
#include <vector>

namespace kinase {

/// An option: how far from a solution, relative to its size, the solver may stop.
struct tolerance {
  double value;
};

/// An option: `solve(b)` solves with the Jacobian at the solution, more or less exactly.
template <class Solve> struct tangent_solver {
  Solve solve;
};
template <class Solve> tangent_solver(Solve) -> tangent_solver<Solve>;

/// An option: the same with the transpose. A copy of it runs in the reverse sweep, so it must own
/// what it uses, unless that outlives the request.
template <class Solve> struct adjoint_solver {
  Solve solve;
};
template <class Solve> adjoint_solver(Solve) -> adjoint_solver<Solve>;

namespace detail {

/// An option that is not given.
template <int> struct absent {};

/// As a default argument, the line of the call.
struct place {
  explicit place(const char *file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line) {}

  const char *file;
  int line;
};

/// The type that holds the value of one of Eigen's expressions, or else the type itself.
template <class T, class = void> struct plain {
  using type = T;
};
template <class T> struct plain<T, std::void_t<typename T::PlainObject>> {
  using type = typename T::PlainObject;
};
template <class T> using plain_t = typename plain<std::decay_t<T>>::type;

template <class X, class = void> inline constexpr bool can_resize = false;
template <class X>
inline constexpr bool can_resize<X, std::void_t<decltype(std::declval<X &>().resize(1))>> = true;

/// Moves an unknown to and from an array of doubles.
template <class X> struct unknown {
  static constexpr bool is_scalar = std::is_arithmetic_v<X>;
  using doubles = std::conditional_t<is_scalar, std::array<double, 1>, std::vector<double>>;

  template <class T> static auto &at(T &x, [[maybe_unused]] int i) {
    if constexpr (is_scalar)
      return x;
    else
      return x[i];
  }

  static int size([[maybe_unused]] const X &x) {
    if constexpr (is_scalar)
      return 1;
    else
      return static_cast<int>(x.size());
  }

  static X load(int n, const double *from) {
    X x{};
    if constexpr (can_resize<X>)
      x.resize(n);
    for (int i = 0; i < n; i++)
      at(x, i) = static_cast<std::decay_t<decltype(at(x, i))>>(from[i]);
    return x;
  }

  static void store(const X &x, int n, double *to) {
    if (size(x) != n) {
      std::fprintf(stderr,
                   "kinase: a solver or its function returned %d elements for %d unknowns\n"
                   "  cure: pass a guess of the solution's size, and return as many\n",
                   size(x), n);
      std::abort();
    }
    for (int i = 0; i < n; i++)
      to[i] = at(x, i);
  }

  static doubles copy(const X &x) {
    doubles all{};
    if constexpr (!is_scalar)
      all.resize(x.size());
    store(x, size(x), all.data());
    return all;
  }

  template <class F> static int apply(F &f, int n, const double *from, double *to) {
    if constexpr (std::is_invocable_v<F &, X>)
      store(f(load(n, from)), n, to);
    else
      store(f(), n, to);
    return 0;
  }
};

/// What the callbacks get as their data.
template <class X, class F, class Solver, class... Options> struct callbacks {
  F &function;
  Solver &solver;
  std::tuple<const Options &...> options;

  static callbacks &from(void *data) { return *static_cast<callbacks *>(data); }

  static void evaluate(int n, const double *x, double *y, void *data) {
    const X argument = unknown<X>::load(n, x);
    unknown<X>::store(from(data).function(argument), n, y);
  }

  static int solve_linear(int n, const double *b, double *x, void *data) {
    return unknown<X>::apply(from(data).solver, n, b, x);
  }

  static int solve(int n, double *x, void *data) { return solve_linear(n, x, x, data); }

  template <class Option> static const Option &option(void *data) {
    return std::get<const Option &>(from(data).options);
  }

  template <int Index> static void set(kinase_problem &, absent<Index>) {}
  static void set(kinase_problem &problem, tolerance given) { problem.tolerance = given.value; }

  template <class Solve> static void set(kinase_problem &problem, const tangent_solver<Solve> &) {
    problem.tangent = [](int n, const double *b, double *x, void *data) {
      return unknown<X>::apply(option<tangent_solver<Solve>>(data).solve, n, b, x);
    };
  }

  template <class Solve> static void set(kinase_problem &problem, const adjoint_solver<Solve> &) {
    problem.adjoint = [](int n, const double *b, double *x, void *kept) {
      return unknown<X>::apply(*static_cast<Solve *>(kept), n, b, x);
    };
    problem.keep = [](void *data) -> void * {
      return new Solve(option<adjoint_solver<Solve>>(data).solve);
    };
    problem.release = [](void *kept) { delete static_cast<Solve *>(kept); };
  }
};

/// `given` is the guess, or the right-hand side.
template <kinase_equation Equation, class F, class Solver, class Given, class... Options>
auto solve(place where, F &function, Solver &solver, const Given &given,
           const Options &...options) {
  using X = plain_t<Given>;
  using real = std::decay_t<decltype(unknown<X>::at(std::declval<X &>(), 0))>;
  static_assert(std::is_same_v<real, double> || std::is_same_v<real, float>,
                "kinase: an unknown is a float or a double, or a vector of them; write 1.0 for 1");
  using own = callbacks<X, F, Solver, Options...>;
  own data{function, solver, {options...}};
  auto b = unknown<X>::copy(given), x = b;
  kinase_problem problem{};
  problem.equation = Equation;
  problem.file = where.file;
  problem.line = where.line;
  problem.size = static_cast<int>(x.size());
  problem.right_side = b.data();
  problem.solution = x.data();
  problem.solver = own::solve;
  problem.linear_solver = own::solve_linear;
  problem.data = &data;
  problem.epsilon = std::numeric_limits<real>::epsilon();
  (own::set(problem, options), ...);
  __enzyme_implicit(own::evaluate, problem);
  return unknown<X>::load(problem.size, x.data());
}

} // namespace detail
} // namespace kinase

#endif
