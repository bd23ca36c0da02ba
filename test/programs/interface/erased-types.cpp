// What the calling convention erases from a request: signs, empty structs and copies of classes.
#include "check.h"
#include <cstdint>
#include <memory>
#include <vector>

template <class R, class... A> R __enzyme_call_inactive(void *, A...);
extern "C" double __enzyme_autodiff_any(void *, ...);

struct Policy {};
struct Pair {
  double a, b;
};
enum Level : std::uint8_t { High = 250 };

static double by_level(int level, double x) { return level * x; }
static double by_count(std::size_t count, double x) { return count * x; }
static double by_offset(Policy, Pair p, long offset, double x) { return p.a * offset * x; }
static double count(std::size_t n) { return n; }
static double counted(double x) {
  return x * __enzyme_call_inactive<double>((void *)count, 3000000000U);
}

static void signs() {
  volatile std::uint8_t pixel = 200;
  volatile unsigned seed = 3000000000;
  volatile int offset = -7;
  CHECK_EQ(__enzyme_autodiff<double>((void *)by_level, pixel, 1.5), 200);
  CHECK_EQ(__enzyme_autodiff<double>((void *)by_level, High, 1.5), 250);
  CHECK_EQ(__enzyme_autodiff<double>((void *)by_level, std::int16_t(-300), 1.5), -300);
  CHECK_EQ(__enzyme_autodiff<double>((void *)by_count, seed, 1.5), 3e9);
  CHECK_EQ(
      __enzyme_autodiff<double>((void *)by_offset, Policy(), enzyme_const, Pair{2, 3}, offset, 1.5),
      -14);
  CHECK_EQ(
      __enzyme_fwddiff<double>((void *)by_offset, Policy(), Pair{2, 3}, Pair{1, 0}, seed, 1.0, 0.0),
      3e9);
  CHECK_EQ(__enzyme_autodiff<double>((void *)counted, 1.5), 3e9);
  CHECK_EQ(__enzyme_autodiff_any((void *)by_count, pixel, 1.5), 200);
  CHECK_EQ(__enzyme_autodiff_any((void *)by_count, -offset, 1.5), 7);
}

static double first(Policy, double x, double y) { return x * y * y; }
static double last(double x, Pair p, Policy) { return x * p.b; }
static double pointed(Policy, const double *x) { return *x * *x; }

static void empty_structs() {
  CHECK_EQ(__enzyme_autodiff<double>((void *)first, enzyme_const, Policy(), 2.0, 3.0), 9);
  CHECK_EQ(__enzyme_autodiff<double>((void *)first, Policy(), enzyme_const, 2.0, 3.0), 12);
  CHECK_EQ(__enzyme_autodiff<double>((void *)last, 2.0, enzyme_const, Pair{2, 3}, Policy()), 3);
  CHECK_EQ(__enzyme_autodiff<double>((void *)last, 2.0, enzyme_const, Pair{2, 3}, enzyme_const,
                                     Policy()),
           3);
  CHECK_EQ(__enzyme_autodiff_any((void *)first, enzyme_const, Policy(), enzyme_const, 2.0, 3.0),
           12);
  CHECK_EQ(__enzyme_autodiff_any((void *)last, 2.0, enzyme_const, Pair{2, 3}, Policy()), 3);
  double x = 3, dx = 0;
  __enzyme_autodiff_any((void *)pointed, enzyme_const, Policy(), &x, &dx);
  CHECK_EQ(dx, 6);
}

static double shared(const std::shared_ptr<double> &x) { return *x * *x; }
static double product(const std::vector<double> &x) { return x[0] * x[1]; }

// The copy of a handle leads to the same floats, and a tangent is only read.
static void copies() {
  auto x = std::make_shared<double>(3), dx = std::make_shared<double>(0);
  __enzyme_autodiff((void *)shared, enzyme_dup, x, dx);
  CHECK_EQ(*dx, 6);
  std::vector<double> v{2, 5}, dv{1, 0};
  CHECK_EQ(__enzyme_fwddiff<double>((void *)product, enzyme_dup, v, dv), 5);
}

int main() {
  signs();
  empty_structs();
  copies();
  return check_done();
}
