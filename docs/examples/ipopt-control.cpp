// Steers a Van der Pol oscillator to rest, with IPOPT. The problem has 10,002 variables, and all
// its derivatives come from `effort` and `dynamics`.
//
// FLAGS: -DHAVE_CSTDDEF -lipopt
#include <kinase/kinase.hpp>
#include <kinase/sparse.hpp>

#include <coin/IpIpoptApplication.hpp>
#include <coin/IpTNLP.hpp>
#include <cstdio>

constexpr int points = 3334, variables = 3 * points, equations = 2 * (points - 1);
constexpr double step = 10.0 / (points - 1);

/// Each point has a position, a velocity and a force.
double effort(const double *x) {
  double sum = 0;
  for (int i = 0; i < variables; i++)
    sum += step * x[i] * x[i];
  return sum;
}

double acceleration(const double *at) { return (1 - at[0] * at[0]) * at[1] - at[0] + at[2]; }

/// The trapezoidal rule.
void dynamics(const double *x, double *defects) {
  for (int i = 0; i + 1 < points; i++) {
    const double *now = x + 3 * i, *next = now + 3;
    defects[2 * i] = next[0] - now[0] - step / 2 * (now[1] + next[1]);
    defects[2 * i + 1] = next[1] - now[1] - step / 2 * (acceleration(now) + acceleration(next));
  }
}

class Control : public Ipopt::TNLP {
  bool get_nlp_info(int &n, int &m, int &inJacobian, int &inHessian,
                    IndexStyleEnum &style) override {
    n = variables, m = equations, style = C_STYLE;
    inJacobian = int(jacobian.widen(start).count());
    inHessian = int(hessian.widen(start).count());
    return true;
  }

  bool get_bounds_info(int n, double *low, double *high, int m, double *least,
                       double *most) override {
    for (int i = 0; i < n; i++)
      high[i] = i % 3 == 2 ? 0.75 : 1e20, low[i] = -high[i];
    low[0] = high[0] = 1, low[1] = high[1] = 0;
    std::fill_n(least, m, 0), std::fill_n(most, m, 0);
    return true;
  }

  bool get_starting_point(int, bool, double *x, bool, double *, double *, int, bool,
                          double *) override {
    std::copy(start.begin(), start.end(), x);
    return true;
  }

  bool eval_f(int, const double *x, bool, double &value) override {
    return value = effort(x), true;
  }

  bool eval_g(int, const double *x, bool, int, double *g) override { return dynamics(x, g), true; }

  bool eval_grad_f(int n, const double *x, bool, double *gradient) override {
    std::fill_n(gradient, n, 0);
    kinase::gradient(effort, kinase::accumulate(x, gradient));
    return true;
  }

  // IPOPT asks once for the indices, and from then on for the values.
  bool eval_jac_g(int n, const double *x, bool, int, int count, int *rows, int *columns,
                  double *values) override {
    if (values)
      jacobian.evaluate(kinase::elements(x, n));
    kinase_sparse_triplets(jacobian.get(), rows, columns, values, count);
    return true;
  }

  bool eval_h(int n, const double *x, bool, double factor, int m, const double *multipliers, bool,
              int count, int *rows, int *columns, double *values) override {
    if (values)
      hessian.evaluate(kinase::elements(x, n), factor, kinase::elements(multipliers, m));
    kinase_sparse_triplets(hessian.get(), rows, columns, values, count);
    return true;
  }

  void finalize_solution(Ipopt::SolverReturn, int n, const double *x, const double *,
                         const double *, int, const double *, const double *, double value,
                         const Ipopt::IpoptData *, Ipopt::IpoptCalculatedQuantities *) override {
    std::printf("effort %.3f, final position %.3f\n", value, std::abs(x[n - 3]));
  }

  std::vector<double> start = std::vector<double>(variables);
  kinase::sparse_matrix jacobian = kinase::sparse_forward_jacobian(dynamics, start, equations);
  kinase::sparse_matrix hessian = kinase::sparse_hessian(effort, dynamics, start, equations);
};

int main() {
  Ipopt::SmartPtr<Ipopt::IpoptApplication> solver = IpoptApplicationFactory();
  solver->Initialize();
  return solver->OptimizeTNLP(new Control) != Ipopt::Solve_Succeeded;
}
