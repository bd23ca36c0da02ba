// Integers that share a union, a class or a place in a hierarchy with active floats stay integers.
// LIBCXX: O0
#include "check.h"
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

static volatile int two = 2;

struct Number {
  int whole;
  union {
    double real;
    long integer;
  };
};

static double value_of(Number n) { return n.whole ? double(n.integer) : n.real; }

static Number combine(Number a, Number b) {
  Number result{a.whole && b.whole, {}};
  if (result.whole)
    result.integer = a.integer + b.integer;
  else
    result.real = value_of(a) * value_of(b);
  return result;
}

static double interpreted(double x) {
  Number stack[8];
  for (int i = 0; i < 8; i++)
    if ((stack[i].whole = i % two))
      stack[i].integer = 1000000007L * i - 5;
    else
      stack[i].real = x + i;
  Number top = combine(stack[1], stack[1 + two]);
  for (int i = 0; i < 2 * two; i += 2)
    top = combine(top, stack[i]);
  return value_of(top) * 1e-9;
}

static double with_variants(double x) {
  std::vector<std::variant<double, long, std::string>> items = {x, 3L, std::string("2.5"), x * x};
  double product = 1;
  for (auto &item : items)
    product *= item.index() == 0   ? std::get<0>(item)
               : item.index() == 1 ? std::get<1>(item) += two
                                   : std::stod(std::get<2>(item));
  return product;
}

struct Layer {
  virtual double apply(double) = 0;
  virtual ~Layer() = default;
};

struct Scale : Layer {
  explicit Scale(double gain) : gain(gain) {}
  double apply(double x) override { return gain * x; }
  double gain;
};

struct Noise : Layer {
  double apply(double x) override {
    state = state * 6364136223846793005 + 1;
    return x * double(state >> 11) * 0x1p-53;
  }
  std::uint64_t state = 0x4555555555555555;
};

struct Network {
  double weights[40];
  unsigned char image[20];
};

static double with_noise(double x) {
  std::unique_ptr<Layer> layers[] = {std::make_unique<Scale>(x), std::make_unique<Noise>()};
  double y = x;
  for (int i = 0; i < two; i++)
    y = layers[i]->apply(y);
  auto network = std::make_unique<Network>();
  for (int i = 0; i < 10 * two; i++)
    network->weights[i] = x * i, network->image[i] = 100 + i;
  for (int i = 0; i < 10 * two; i++)
    y += network->weights[i] * network->image[i] / 255;
  return y;
}

static double memoised(double x) {
  std::unordered_map<double, double> memo;
  double sum = 0;
  for (int i = 0; i < 20 * two; i++) {
    auto [entry, is_new] = memo.try_emplace(x * (i % 7), 0);
    if (is_new)
      entry->second = sin(entry->first);
    sum += entry->second;
  }
  return sum * double(memo.size());
}

template <double f(double)> static void check(double x) {
  CHECK_FD(__enzyme_autodiff<double>((void *)f, x), f(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)f, x, 1.0), f(x), x);
}

int main() {
  check<interpreted>(1.3);
  check<with_variants>(1.3);
  check<with_noise>(1.3);
  check<memoised>(1.3);
  return check_done();
}
