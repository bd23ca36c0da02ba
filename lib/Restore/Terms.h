// Values in a form in which equal ones mostly look equal, however the optimiser has written them.
//
// A term is a polynomial modulo a power of two, so `(i | 1) << 3` with an even `i`, and
// `8 * i + 8`, are one term. Its unknowns are *atoms*: operations on terms of which nothing is
// known but that equal operands give equal results. A float is one atom. Equal terms are equal
// values; different terms prove nothing.
#ifndef KINASE_RESTORE_TERMS_H
#define KINASE_RESTORE_TERMS_H

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

namespace kinase {

class Term {
public:
  static constexpr unsigned MostBits = 64;

  explicit Term(uint64_t Constant = 0, unsigned Bits = MostBits) : Bits(Bits) { add({}, Constant); }

  unsigned bits() const { return Bits; }
  size_t size() const { return Coefficients.size(); }
  std::optional<uint64_t> constant() const;
  Term truncated(unsigned To) const;

  // The result is as wide as the left operand.
  Term operator+(const Term &Other) const;
  Term operator-(const Term &Other) const { return *this + Other * Term(UINT64_MAX); }
  Term operator*(const Term &Other) const;

  bool operator==(const Term &Other) const { return key() == Other.key(); }
  bool operator!=(const Term &Other) const { return key() != Other.key(); }
  bool operator<(const Term &Other) const { return key() < Other.key(); }

private:
  friend class Atoms;
  /// The numbers of the atoms in a product, in order.
  using Monomial = std::vector<unsigned>;
  using Polynomial = std::map<Monomial, uint64_t>;

  void add(const Monomial &Product, uint64_t Coefficient);
  std::tuple<unsigned, const Polynomial &> key() const { return {Bits, Coefficients}; }

  unsigned Bits;
  Polynomial Coefficients;
};

/// Terms can be compared if their atoms come from one of these.
class Atoms {
public:
  /// Any numbers that tell an operation from all others.
  using Operation = std::vector<uintptr_t>;

  Term get(const Operation &What, const std::vector<Term> &Operands, unsigned Bits);
  /// One that equals no other.
  Term unknown(unsigned Bits) { return get({}, {Term(Numbers.size())}, Bits); }

private:
  std::map<std::pair<Operation, std::vector<Term>>, unsigned> Numbers;
};

} // namespace kinase

#endif
