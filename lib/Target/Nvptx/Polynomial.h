// Integer polynomials in numbered unknowns.
#ifndef KINASE_TARGET_NVPTX_POLYNOMIAL_H
#define KINASE_TARGET_NVPTX_POLYNOMIAL_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <map>

namespace kinase::nvptx {

/// The factors of a term, in order.
using Monomial = llvm::SmallVector<unsigned, 3>;

struct Polynomial {
  /// No coefficient is zero. They wrap round, as the integers of LLVM do.
  std::map<Monomial, int64_t> Terms;

  Polynomial() = default;
  Polynomial(int64_t Coefficient, const Monomial &Factors = {}) { add(Factors, Coefficient); }

  void add(const Monomial &Factors, int64_t Coefficient) {
    int64_t &Sum = Terms[Factors];
    llvm::AddOverflow(Sum, Coefficient, Sum);
    if (Sum == 0)
      Terms.erase(Factors);
  }

  Polynomial operator+(Polynomial Other) const {
    for (const auto &[Factors, Coefficient] : Terms)
      Other.add(Factors, Coefficient);
    return Other;
  }

  Polynomial operator*(const Polynomial &Other) const {
    Polynomial Product;
    for (const auto &[Left, First] : Terms)
      for (const auto &[Right, Second] : Other.Terms) {
        Monomial Factors = Left;
        Factors.append(Right);
        llvm::sort(Factors);
        int64_t Coefficient = 0;
        llvm::MulOverflow(First, Second, Coefficient);
        Product.add(Factors, Coefficient);
      }
    return Product;
  }

  bool operator==(const Polynomial &Other) const { return Terms == Other.Terms; }
};

} // namespace kinase::nvptx

#endif
