#include "Restore/Terms.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <iterator>

namespace kinase {

void Term::add(const Monomial &Product, uint64_t Coefficient) {
  uint64_t &Sum = Coefficients[Product];
  Sum = (Sum + Coefficient) & llvm::maskTrailingOnes<uint64_t>(Bits);
  if (!Sum)
    Coefficients.erase(Product);
}

std::optional<uint64_t> Term::constant() const {
  if (Coefficients.empty())
    return 0;
  const auto &[Product, Coefficient] = *Coefficients.rbegin();
  return Product.empty() ? std::optional(Coefficient) : std::nullopt;
}

Term Term::truncated(unsigned To) const { return Term(0, To) + *this; }

Term Term::operator+(const Term &Other) const {
  Term Sum = *this;
  for (const auto &[Product, Coefficient] : Other.Coefficients)
    Sum.add(Product, Coefficient);
  return Sum;
}

Term Term::operator*(const Term &Other) const {
  Term Result(0, Bits);
  for (const auto &[Left, LeftCoefficient] : Coefficients)
    for (const auto &[Right, RightCoefficient] : Other.Coefficients) {
      Monomial Product;
      std::merge(Left.begin(), Left.end(), Right.begin(), Right.end(), std::back_inserter(Product));
      Result.add(Product, LeftCoefficient * RightCoefficient);
    }
  return Result;
}

Term Atoms::get(const Operation &What, const std::vector<Term> &Operands, unsigned Bits) {
  Term Atom(0, Bits);
  Atom.add({Numbers.try_emplace({What, Operands}, Numbers.size()).first->second}, 1);
  return Atom;
}

} // namespace kinase
