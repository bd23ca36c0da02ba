// A factory that is defined in another source file builds an object from an input.
// A virtual call on that object gives the result, so the factory can't do without a body.
// FLAGS: -g
// ERROR: active data passes through 'make_spring'
#include "check.h"

struct Force {
  virtual double at(double position) const = 0;
};

Force *make_spring(double stiffness);

double pull(double stiffness) {
  Force *spring = make_spring(stiffness); // HERE
  return spring->at(2.0);
}

int main() { return __enzyme_autodiff<double>((void *)pull, 0.5) != 0; }
