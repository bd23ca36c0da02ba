// The side of a program that gives the expected answers: the same code on nested dual numbers.
#pragma once
#include "interface.h"

#define FUZZ_SIDE reference

/// A value with its derivatives along one input, along a direction, and along both.
/// The operations are out of line, so that each program's reference compiles quickly.
struct Number {
  double value, partial, tangent, mixed;

  Number() = default;
  Number(double constant);
  explicit operator int() const;
};

Number operator-(const Number &);
#define FUZZ_DECLARE(op)                                                                           \
  Number operator op(const Number &, const Number &);                                              \
  Number &operator op## = (Number &, const Number &);
FUZZ_OPERATORS(FUZZ_DECLARE)
#undef FUZZ_DECLARE
bool operator<(const Number &, const Number &);
bool operator>(const Number &, const Number &);

#define FUZZ_DECLARE(name) Number name(const Number &);
FUZZ_DOUBLE_FUNCTIONS(FUZZ_DECLARE)
FUZZ_KINKED_FUNCTIONS(FUZZ_DECLARE)
FUZZ_DECLARE(square)
#undef FUZZ_DECLARE
#define FUZZ_DECLARE(name) Number name##f(const Number &);
FUZZ_FLOAT_FUNCTIONS(FUZZ_DECLARE)
#undef FUZZ_DECLARE
#define FUZZ_DECLARE(name) Number name(const Number &, const Number &);
FUZZ_BINARY_FUNCTIONS(FUZZ_DECLARE)
#undef FUZZ_DECLARE
Number pow(const Number &, double);
Number fma(const Number &, const Number &, const Number &);

// The reference takes no shortcuts.
#define IS(x, y) false
#define VALUE(x) (x).value

using real = Number;
using single = Number;
using word = Number;
using elsewhere = Elsewhere<real>;

/// How far the operations since it was last cleared can be trusted.
struct Conditioning {
  double peak;   ///< The largest value or derivative.
  bool nearKink; ///< Rounding could have changed the outcome of a comparison.
};
extern Conditioning conditioning;

/// One program, with whichever of its subject's entry points were linked in.
struct Case {
  unsigned long seed;
  bool usesFloat;
  void (*reference)(const Variables<Number> &, const Constants<Number> &);
  PrimalEntry *primal;
  FirstOrderEntry *forward, *reverse;
  SecondOrderEntry *forwardOverReverse;
};
bool registerCase(const Case &);

// Stands last in a program's namespace, which it leaves for that of the subject.
#define FUZZ_ENTRY_POINTS(number, usesFloat)                                                       \
  FUZZ_DEFINE_PRIMAL                                                                               \
  }                                                                                                \
  namespace subject::seed##number {                                                                \
    __attribute__((weak)) PrimalEntry primal;                                                      \
    __attribute__((weak)) FirstOrderEntry forward, reverse;                                        \
    __attribute__((weak)) SecondOrderEntry forwardOverReverse;                                     \
    static bool registered = registerCase({number, usesFloat, reference::seed##number::primal,     \
                                           primal, forward, reverse, forwardOverReverse});
