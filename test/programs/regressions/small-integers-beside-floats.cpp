// Integers that travel in one register with a float stay integers.
#include "check.h"

struct Item {
  float weight;
  int count;
  float size;
  signed char grade;
};

static double total(const Item &item) {
  return item.weight + 0.1 * item.count + item.size + 0.1 * item.grade;
}

__attribute__((noinline)) static Item scaled(Item item, double factor) {
  item.weight = float(factor * total(item));
  return item;
}

static double f(double x, double y, int grade) {
  return total(scaled({float(x), 3, float(y), static_cast<signed char>(grade)}, x));
}

int main() {
  for (int grade : (const int[]){5, 70, -90}) {
    double sum = 0.5 + 0.3 + 2 + 0.1 * grade;
    CHECK_NEAR(__enzyme_fwddiff<double>((void *)f, 0.5, 1.0, 2.0, 0.0, grade), sum + 0.5, 1e-6);
    CHECK_NEAR(__enzyme_autodiff<double>((void *)f, enzyme_const, 0.5, 2.0, grade), 1.5, 1e-6);
  }
  return check_done();
}
