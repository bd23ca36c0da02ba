// A dozen operations on two small structs, passed by reference and by value.
#include "check.h"
#include <initializer_list>

struct Layer {
  double opacity, depth, front, back;
};

static double blend(const Layer &a, const Layer &b, double gain, double bias) {
  double cover = a.opacity * b.opacity;
  double near = a.front + cover * (a.back - a.front);
  double far = b.front + cover * (b.back - b.front);
  double mean = 0.25 * (a.depth * far + b.depth * near);
  double shift = 0.75 * (a.depth * (near - a.front) - b.depth * (far - b.front));
  return gain * shift + bias * mean;
}

struct Pair {
  Layer first, second;
};

static double blend_pair(const Pair &p, double gain, double bias) {
  return blend(p.first, p.second, gain, bias);
}

int main() {
  Pair p{{0.3, 1.5, 2.5, 4.0}, {0.8, 2.0, 6.5, 7.0}}, direct{}, wrapped{};
  __enzyme_autodiff((void *)blend, enzyme_dup, &p.first, &direct.first, enzyme_dup, &p.second,
                    &direct.second, enzyme_const, 1.7, enzyme_const, 2.9);
  __enzyme_autodiff((void *)blend_pair, enzyme_dup, &p, &wrapped, enzyme_const, 1.7, enzyme_const,
                    2.9);
  for (Layer Pair::*layer : {&Pair::first, &Pair::second})
    for (double Layer::*field : {&Layer::opacity, &Layer::depth, &Layer::front, &Layer::back}) {
      CHECK_FD(direct.*layer.*field, blend_pair(p, 1.7, 2.9), p.*layer.*field);
      CHECK_EQ(wrapped.*layer.*field, direct.*layer.*field);
    }
  return check_done();
}
