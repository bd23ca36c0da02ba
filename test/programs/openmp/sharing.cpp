// Threads that add to the same shadows, many times, in each of the ways that a team has for it.
// FLAGS: -fopenmp
#include "teams.h"

#include <thread>
#include <vector>

using Vector = std::vector<double>;

// All terms are small integers, so that sums are exact in any order and a lost update shows.
constexpr int Many = 60000;

static Vector ramp(int size) {
  Vector values(size);
  for (int i = 0; i < size; i++)
    values[i] = 1 + i % 7;
  return values;
}

static void check_all(const Vector &got, const Vector &want, int line) {
  for (size_t i = 0; i < want.size(); i++)
    check_near(got[i], want[i], 0, "an element", line);
}

// Only the ends of the chunks are contested, unless the arrays are one.
static double neighbours(const double *x, const double *y, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i < n; i++)
    sum += x[i] * x[i - 1] + x[0] * y[n - i];
  return sum;
}

static void check_neighbours() {
  Vector x = ramp(Many), y = x, dx(Many), dy(Many), want_x(Many), want_y(Many);
  for (int i = 1; i < Many; i++) {
    want_x[i] += x[i - 1];
    want_x[i - 1] += x[i];
    want_x[0] += y[Many - i];
    want_y[Many - i] += x[0];
  }
  __enzyme_autodiff((void *)neighbours, x.data(), dx.data(), y.data(), dy.data(), Many);
  check_all(dx, want_x, __LINE__);
  check_all(dy, want_y, __LINE__);
  dx.assign(Many, 0);
  __enzyme_autodiff((void *)neighbours, x.data(), dx.data(), x.data(), dx.data(), Many);
  for (int i = 0; i < Many; i++)
    want_x[i] += want_y[i];
  check_all(dx, want_x, __LINE__);
}

// The chunks of `x` interleave and never meet, unless `y` overlaps it.
static double in_chunks(const double *x, const double *y, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(runtime)
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  return sum;
}

static void check_chunks(omp_sched_t schedule, int distance) {
  constexpr int Half = Many / 2;
  omp_set_schedule(schedule, 16);
  Vector x = ramp(Many), dx(Many), want(Many);
  for (int i = 0; i < Half; i++) {
    want[i] += x[i + distance];
    want[i + distance] += x[i];
  }
  __enzyme_autodiff((void *)in_chunks, x.data(), dx.data(), &x[distance], &dx[distance], Half);
  check_all(dx, want, __LINE__);
}

// A small table gets private copies, and a large one atomic additions.
template <class T> static double gathered(const std::vector<T> &table, const int *index, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(dynamic, 500)
  for (int i = 0; i < n; i++)
    sum += double(table[index[i]] * T(i % 3));
  return sum;
}

template <class T> static void check_gather(int size) {
  std::vector<T> table(size, 1), gradient(size);
  std::vector<int> index(Many);
  Vector want(size);
  for (int i = 0; i < Many; i++) {
    index[i] = i % 5 * (size / 5);
    want[index[i]] += i % 3;
  }
  __enzyme_autodiff((void *)gathered<T>, &table, &gradient, enzyme_const, index.data(), Many);
  check_all(Vector(gradient.begin(), gradient.end()), want, __LINE__);
}

// The threads' ranges interleave, but each element is also written, which rules out a copy.
static void squared_in_place(double *x, int n) {
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < 16; i++)
    for (int k = 0; k < n; k++)
      x[i] = k == 0 ? x[i] * x[i] : x[i] + 1;
}

static void check_in_place() {
  Vector x = ramp(16), dx(16, 0.5);
  __enzyme_autodiff((void *)squared_in_place, x.data(), dx.data(), 100);
  check_all(dx, ramp(16), __LINE__);
}

static void scattered(const double *x, double *bins, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    bins[i % 2] += x[i % 4] * x[i % 4];
#pragma omp atomic
    bins[2] -= x[i % 4];
  }
}

static void check_scatter() {
  Vector x = ramp(4), dx(4), bins(3), seeds = {1, 2, 3};
  __enzyme_autodiff((void *)scattered, x.data(), dx.data(), bins.data(), seeds.data(), Many);
  constexpr double Each = Many / 4.0;
  check_all(dx, {-Each, 5 * Each, 3 * Each, 13 * Each}, __LINE__);
  dx = {1, 0, 0, 1};
  __enzyme_fwddiff((void *)scattered, x.data(), dx.data(), bins.data(), seeds.data(), Many);
  check_all(seeds, {1 + 2 * Each, 2 + 8 * Each, 3 - 2 * Each}, __LINE__);
}

struct Block {
  double values[12];
};

__attribute__((noinline)) static double consumed(Block copy, int i) {
  return copy.values[i % 12] *= 2;
}

// A rule's adjoint knows nothing of threads.
__attribute__((noinline)) double first_doubled(const double *x) { return 2 * x[0]; }

struct Recorded {
  void *tape;
  double value;
};

static Recorded first_doubled_forward(const double *x, double *) { return {nullptr, 2 * x[0]}; }

static void first_doubled_reverse(const double *, double *dx, double seed, void *) {
  *static_cast<volatile double *>(dx) += 2 * seed;
}

void *__enzyme_register_gradient_first_doubled[] = {
    (void *)first_doubled, (void *)first_doubled_forward, (void *)first_doubled_reverse};

template <bool ByRule> static double from_block(const Block &shared, int n) {
  double sum = 0;
#pragma omp parallel
  for (int round = 0; round < 2; round++) {
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n / 2; i++)
      sum +=
          shared.values[0] + (ByRule ? first_doubled(&shared.values[i % 12]) : consumed(shared, i));
  }
  return sum;
}

template <bool ByRule> static void check_block() {
  Block block = {}, gradient = {};
  __enzyme_autodiff((void *)from_block<ByRule>, &block, &gradient, Many);
  Vector want(12, Many / 6.0);
  want[0] += Many;
  check_all(Vector(gradient.values, gradient.values + 12), want, __LINE__);
}

static void gradient_of_neighbours(const double *x, double *dx, int n) {
  __enzyme_autodiff((void *)neighbours, x, dx, x, dx, n);
}

// The function is quadratic, so its Hessian times a vector is its gradient at that vector.
static void check_second_order() {
  constexpr int Few = 100;
  Vector x(Few, 3), direction = ramp(Few), want(Few), gradient(Few), product(Few);
  gradient_of_neighbours(direction.data(), want.data(), Few);
  __enzyme_fwddiff((void *)gradient_of_neighbours, x.data(), direction.data(), gradient.data(),
                   product.data(), Few);
  check_all(product, want, __LINE__);
  product.assign(Few, 0);
  __enzyme_autodiff((void *)gradient_of_neighbours, x.data(), product.data(), gradient.data(),
                    direction.data(), Few);
  check_all(product, want, __LINE__);
}

// The tape is long enough to need chunks, which all arenas take from one cache.
static double iterated(double x, int steps) {
  for (int step = 0; step < steps; step++)
    x += 1e-4 * sin(x);
  return x;
}

static void check_requests_at_once(int threads) {
  auto slope = [](double x) { return __enzyme_autodiff<double>((void *)iterated, x, 20000); };
  Vector from_threads(threads), from_team(threads);
  std::vector<Vector> gradients(threads, Vector(Many));
  Vector x = ramp(Many), want(Many);
  std::vector<std::thread> workers;
  workers.reserve(threads);
  for (int t = 0; t < threads; t++)
    workers.emplace_back([&, t] {
      omp_set_num_threads(2);
      gradient_of_neighbours(x.data(), gradients[t].data(), Many);
      from_threads[t] = slope(1 + 0.1 * t);
    });
#pragma omp parallel for
  for (int t = 0; t < threads; t++)
    from_team[t] = slope(1 + 0.1 * t);
  gradient_of_neighbours(x.data(), want.data(), Many);
  for (int t = 0; t < threads; t++) {
    workers[t].join();
    double at = 1 + 0.1 * t;
    CHECK_FD(from_threads[t], iterated(at, 20000), at);
    CHECK_EQ(from_team[t], from_threads[t]);
    check_all(gradients[t], want, __LINE__);
  }
}

int main() {
  for (int threads : team_sizes) {
    omp_set_num_threads(threads);
    check_neighbours();
    for (omp_sched_t schedule : {omp_sched_static, omp_sched_dynamic, omp_sched_guided})
      for (int distance : {0, 3, Many / 2})
        check_chunks(schedule, distance);
    check_gather<double>(10);
    check_gather<float>(10);
    check_gather<double>(4 * Many);
    check_gather<long double>(10);
    check_in_place();
    check_scatter();
    check_block<false>();
    check_block<true>();
    check_second_order();
    check_requests_at_once(threads);
  }
  return check_done();
}
