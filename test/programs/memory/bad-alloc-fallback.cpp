// A function that tries a large table, and falls back to direct evaluation if there is no memory.
#include "check.h"
#include <new>
#include <vector>

std::size_t table_size = std::size_t(1) << 50, middle = table_size / 2;

double cube(double x) {
  try {
    std::vector<double> table(table_size, x);
    return table[table_size / 2] * x * x;
  } catch (const std::bad_alloc &) {
    return x * x * x;
  }
}

// A tangent has no use for the table's own values.
double cube_by_lookup(double x) {
  try {
    double *table = new double[table_size];
    table[table_size / 2] = x * x * x;
    double result = 100 * table[middle];
    delete[] table;
    return result;
  } catch (const std::bad_alloc &) {
    return x * x * x;
  }
}

static double slope(double x) { return __enzyme_autodiff<double>((void *)cube, x); }

struct Slopes {
  double first, second;
};

int main() {
  double x = 1.5;
  CHECK_FD(__enzyme_fwddiff<double>((void *)cube, x, 1.0), cube(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)cube, x), cube(x), x);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)cube_by_lookup, x, 1.0), 3 * x * x);
  for (std::size_t size : {table_size, std::size_t(10)}) {
    table_size = size;
    CHECK_EQ(__enzyme_fwddiff<double>((void *)slope, x, 1.0), 6 * x);
    CHECK_EQ(__enzyme_autodiff<double>((void *)slope, x), 6 * x);
    CHECK_EQ(__enzyme_fwddiff<Slopes>((void *)cube, enzyme_width, 2, x, 1.0, 2.0).second,
             6 * x * x);
    CHECK_EQ(__enzyme_autodiff<Slopes>((void *)cube, enzyme_width, 2, x).second, 3 * x * x);
  }
  return check_done();
}
