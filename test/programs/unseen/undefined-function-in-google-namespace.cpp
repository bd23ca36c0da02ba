// Active data passes through a function of namespace google that has no body in this file.
// FLAGS: -g
// ERROR: active data passes through 'google::maths::softplus'
#include "check.h"

namespace google::maths {
double softplus(double x);
}

static double response(double x) { return x + google::maths::softplus(x); } // HERE

int main() { return __enzyme_autodiff<double>((void *)response, 1.5) > 0; }
