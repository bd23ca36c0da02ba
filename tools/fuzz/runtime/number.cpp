// The reference's arithmetic: nested dual numbers that watch for large values and near ties.
#include "dual.h"
#include "reference.h"

Conditioning conditioning;

namespace {

using Nested = Dual<Dual<double>>;

/// Far more than the rounding error of a float, and than the step of a finite difference.
constexpr double kinkMargin = 1e-4;

Nested nested(const Number &x) { return {{x.value, x.partial}, {x.tangent, x.mixed}}; }

Number watched(Nested x) {
  Number result;
  result.value = x.value.value;
  result.partial = x.value.slope;
  result.tangent = x.slope.value;
  result.mixed = x.slope.slope;
  double norm =
      fabs(result.value) + fabs(result.partial) + fabs(result.tangent) + fabs(result.mixed);
  if (!(norm <= conditioning.peak))
    conditioning.peak = norm == norm ? norm : __builtin_inf();
  return result;
}

bool isNegative(const Number &x) {
  if (fabs(x.value) < kinkMargin * (1 + fabs(x.partial) + fabs(x.tangent)))
    conditioning.nearKink = true;
  return x.value < 0;
}

} // namespace

Number::Number(double constant) : value(constant), partial(0), tangent(0), mixed(0) {}

Number::operator int() const {
  int magnitude = fabs(value) < 1e9 ? int(floor(fabs(*this)).value) : 0;
  return value < 0 ? -magnitude : magnitude;
}

Number operator-(const Number &x) { return watched(-nested(x)); }

#define FUZZ_DEFINE(op)                                                                            \
  Number operator op(const Number &x, const Number &y) { return watched(nested(x) op nested(y)); } \
  Number &operator op## = (Number & x, const Number &y) { return x = x op y; }
FUZZ_OPERATORS(FUZZ_DEFINE)
#undef FUZZ_DEFINE

#define FUZZ_DEFINE(name)                                                                          \
  Number name(const Number &x) { return watched(name(nested(x))); }
FUZZ_DOUBLE_FUNCTIONS(FUZZ_DEFINE)
#undef FUZZ_DEFINE

#define FUZZ_DEFINE(name)                                                                          \
  Number name##f(const Number &x) { return name(x); }
FUZZ_FLOAT_FUNCTIONS(FUZZ_DEFINE)
#undef FUZZ_DEFINE

bool operator<(const Number &x, const Number &y) { return isNegative(x - y); }
bool operator>(const Number &x, const Number &y) { return y < x; }

Number floor(const Number &x) {
  double nearest = floor(x.value + 0.5);
  return x < nearest ? nearest - 1 : nearest;
}

Number fabs(const Number &x) { return isNegative(x) ? -x : x; }
Number fmin(const Number &x, const Number &y) { return x < y ? x : y; }
Number fmax(const Number &x, const Number &y) { return x < y ? y : x; }
Number copysign(const Number &x, const Number &y) { return isNegative(y) ? -fabs(x) : fabs(x); }
Number square(const Number &x) { return x * x; }
Number hypot(const Number &x, const Number &y) { return sqrt(x * x + y * y); }
Number fma(const Number &x, const Number &y, const Number &z) { return x * y + z; }
Number atan2(const Number &y, const Number &x) { return watched(atan2(nested(y), nested(x))); }
Number pow(const Number &x, double exponent) { return watched(pow(nested(x), exponent)); }
Number pow(const Number &x, const Number &exponent) { return exp(exponent * log(x)); }
