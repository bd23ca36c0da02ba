#include "Arithmetic.h"

#include <cfenv>
#include <cmath>
#include <iterator>

namespace simt {
namespace {

struct Operation {
  std::string_view Name;
  double (*Compute)(double X, double Y, double Z);
};

#define OF(Result)                                                                                 \
  []([[maybe_unused]] double X, [[maybe_unused]] double Y, [[maybe_unused]] double Z) {            \
    return Result;                                                                                 \
  }

constexpr Operation Operations[] = {
    {"add", OF(X + Y)},
    {"sub", OF(X - Y)},
    {"mul", OF(X * Y)},
    {"div", OF(X / Y)},
    {"fma", OF(std::fma(X, Y, Z))},
    {"rcp", OF(1 / X)},
    {"sqrt", OF(std::sqrt(X))},
    {"rsqrt", OF(1 / std::sqrt(X))},
    {"ex2", OF(std::exp2(X))},
    {"lg2", OF(std::log2(X))},
    {"sin", OF(std::sin(X))},
    {"cos", OF(std::cos(X))},
    {"fabs", OF(std::fabs(X))},
    {"fmin", OF(std::fmin(X, Y))},
    {"fmax", OF(std::fmax(X, Y))},
    {"saturate", OF(std::fmin(std::fmax(X, 0), 1))},
    {"floor", OF(std::floor(X))},
    {"ceil", OF(std::ceil(X))},
    {"trunc", OF(std::trunc(X))},
    {"round", OF(std::rint(X))},
    {"convert", OF(X)},
};

} // namespace

std::optional<unsigned> findArithmetic(std::string_view Name) {
  for (unsigned Number = 0; Number < std::size(Operations); Number++)
    if (Operations[Number].Name == Name)
      return Number;
  return std::nullopt;
}

/// `Rounding` is the second letter of PTX's `rn`, `rz`, `rm` or `rp`.
extern "C" double simtCompute(unsigned Number, unsigned Rounding, unsigned AsFloat, double X,
                              double Y, double Z) {
  std::fesetround(Rounding == 'z'   ? FE_TOWARDZERO
                  : Rounding == 'm' ? FE_DOWNWARD
                  : Rounding == 'p' ? FE_UPWARD
                                    : FE_TONEAREST);
  volatile double Result = Operations[Number].Compute(X, Y, Z);
  if (AsFloat)
    Result = static_cast<float>(Result);
  std::fesetround(FE_TONEAREST);
  return Result;
}

} // namespace simt
