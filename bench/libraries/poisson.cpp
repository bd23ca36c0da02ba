// A Poisson problem on a grid of 200 by 200, whose matrix entries and load are all active. Prints,
// for two direct solvers and an iterative one, the least CPU time and the peak memory of the
// function and of its gradient. The first argument is the number of repetitions.
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <cstdio>
#include <ctime>
#include <kinase/kinase.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using Matrix = Eigen::SparseMatrix<double>;
using Vector = Eigen::VectorXd;

constexpr int side = 200, unknowns = side * side;

struct Problem {
  Matrix matrix{unknowns, unknowns};
  Vector load{unknowns};

  // With a scale of zero, this is a shadow.
  explicit Problem(double scale) {
    matrix.reserve(5 * unknowns);
    for (int j = 0; j < unknowns; ++j) {
      matrix.startVec(j);
      for (int i : {j - side, j - 1, j, j + 1, j + side})
        if (i >= 0 && i < unknowns && (i / side == j / side || i % side == j % side))
          matrix.insertBack(i, j) = scale * (i == j ? 4 : -1);
      load[j] = scale * (1 + sin(0.001 * j * j)) / unknowns;
    }
    matrix.finalize();
  }
};

template <class Solver> double direct(const Matrix &matrix, const Vector &load) {
  Solver solver(matrix);
  Vector solution = solver.solve(load);
  return solution.squaredNorm();
}

double iterative(const Matrix &matrix, const Vector &load) {
  Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper> solver(matrix);
  solver.setTolerance(1e-10);
  Vector solution = solver.solve(load);
  return solution.squaredNorm();
}

constexpr auto cholesky = direct<Eigen::SimplicialLDLT<Matrix>>,
               lu = direct<Eigen::SparseLU<Matrix>>;

using Function = double (*)(const Matrix &, const Vector &);
volatile double sink;

template <Function f> void evaluate(const Problem &p) { sink = f(p.matrix, p.load); }

template <Function f> void differentiate(const Problem &p, Problem &shadow) {
  __enzyme_autodiff((void *)f, &p.matrix, &shadow.matrix, &p.load, &shadow.load);
}

template <class Work> double seconds(Work work) {
  clock_t start = clock();
  work();
  return double(clock() - start) / CLOCKS_PER_SEC;
}

// The peak resident bytes of a process that does only this.
template <class Work> long peakOf(Work work) {
  if (fork() == 0) {
    work();
    _exit(0);
  }
  rusage usage{};
  wait3(nullptr, 0, &usage);
  return usage.ru_maxrss * 1024;
}

// Both include the problem, and the second its shadow too.
template <Function f> std::pair<long, long> memory() {
  long idle = peakOf([] {});
  long function = peakOf([] { evaluate<f>(Problem(1)); });
  long gradient = peakOf([] {
    Problem shadow(0);
    differentiate<f>(Problem(1), shadow);
  });
  return {function - idle, gradient - idle};
}

// Compares the slopes by one diagonal entry and one load with differences.
template <Function f> bool isRight(Problem &p) {
  constexpr int place = unknowns / 3;
  Problem shadow(0);
  differentiate<f>(p, shadow);
  auto agrees = [&](double &input, double slope) {
    const double step = 1e-4, at = input;
    input = at + step;
    double above = f(p.matrix, p.load);
    input = at - step;
    double below = f(p.matrix, p.load);
    input = at;
    return fabs((above - below) / (2 * step) / slope - 1) < 1e-4;
  };
  return agrees(p.matrix.coeffRef(place, place), shadow.matrix.coeff(place, place)) &&
         agrees(p.load[place], shadow.load[place]);
}

template <Function f> void report(const char *name, std::pair<long, long> bytes, int rounds) {
  Problem p(1), shadow(0);
  double function = INFINITY, gradient = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    function = fmin(function, seconds([&] { evaluate<f>(p); }));
    gradient = fmin(gradient, seconds([&] { differentiate<f>(p, shadow); }));
  }
  printf("%s %g %g %ld %ld %d\n", name, function, gradient, bytes.first, bytes.second,
         isRight<f>(p));
}

} // namespace

int main(int argc, char **argv) {
  int rounds = argc > 1 ? int(strtol(argv[1], nullptr, 10)) : 1;
  // These come first, while the process is small.
  auto ofCholesky = memory<cholesky>(), ofLu = memory<lu>(), ofIterative = memory<iterative>();
  report<cholesky>("SimplicialLDLT", ofCholesky, rounds);
  report<lu>("SparseLU", ofLu, rounds);
  report<iterative>("ConjugateGradient", ofIterative, rounds);
}
