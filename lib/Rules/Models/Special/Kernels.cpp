// The partial derivatives of the special functions, as code that is linked into the user's module.
// It is compiled once for each type REAL and each highest order ORDER, and needs only libm.
//
// A kernel is written once, as an algorithm for the function's value on jets. That gives every
// partial by every argument, provided that the algorithm is smooth: it may choose between formulas
// that hold on open sets, but takes a shortcut at a single point only for a jet that is constant.

#include "Bessel.h"
#include "Elliptic.h"
#include "Gamma.h"
#include "Integrals.h"
#include "Polynomials.h"
#include "Selector.h"

#include <utility>

namespace {

using namespace kinase::selector;

template <class... Jets, size_t... Index>
Jet apply(Jet (*Kernel)(Jets...), const Jet *Operands, std::index_sequence<Index...>) {
  return Kernel(Operands[Index]...);
}

/// Gives each differentiation that the selector asks for an infinitesimal of its own.
template <class... Jets>
Real differentiate(Jet (*Kernel)(Jets...), int Selector, Real A, Real B, Real C, Real D) {
  Jet Operands[MostOperands] = {A, B, C, D};
  int Next = 1;
  for (unsigned Operand = 0; Operand < sizeof...(Jets); Operand++)
    for (unsigned Left = orderBy(Selector, Operand); Left > 0; Left--, Next *= 2)
      Operands[Operand].Part[Next] = 1;
  return apply(Kernel, Operands, std::index_sequence_for<Jets...>()).Part[Next - 1];
}

} // namespace

#define KERNEL(Name)                                                                               \
  extern "C" Real kinase_kernel_##Name(int Selector, Real A, Real B, Real C, Real D) {             \
    return differentiate(Name, Selector, A, B, C, D);                                              \
  }
#include "Kernels.def"
