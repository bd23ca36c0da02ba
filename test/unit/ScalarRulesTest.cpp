// Checks every row of the scalar rule table: its first and second derivatives against finite
// differences, its values at special points, its accuracy over the whole range of `double`, and the
// IR that it gives for each floating type. The kernels behind `special` have programs of their own.

#include "Jit.h"

#include "Core/Intrinsics.h"
#include "Rules/IRRules.h"
#include "Rules/Models.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "gtest/gtest.h"

#include <cmath>
#include <deque>
#include <dlfcn.h>

using namespace llvm;
using namespace kinase;

namespace {

/// Operands in order. An integer is held as a double, and a pointer as anything.
using Point = std::vector<double>;

constexpr double Inf = INFINITY, NaN = NAN;

double polygamma(int N, double X) {
  static Jit Runtime("declare double @kinase_polygamma(i32, double)\n"
                     "define double @f(i32 %n, double %x) {\n"
                     "  %r = call double @kinase_polygamma(i32 %n, double %x)\n"
                     "  ret double %r\n}");
  static auto *F = (linkMathRuntime(Runtime.module()), Runtime.lookup<double(int, double)>("f"));
  return F(N, X);
}

/// By its power series, which is long enough wherever the result fits a double.
template <class Real> static Real besselI(int Order, Real X) {
  Real Term = 1, Sum = 0;
  for (int K = 1; K <= Order; K++)
    Term *= X / (2 * K);
  for (int K = 1; K < 1000; K++) {
    Sum += Term;
    Term *= X * X / (4 * K * (K + Order));
  }
  return Sum;
}

#define AS(...)                                                                                    \
  [](const Point &P) -> double {                                                                   \
    [[maybe_unused]] double X = P[0], Y = P.size() > 1 ? P[1] : 0;                                 \
    return __VA_ARGS__;                                                                            \
  }

/// The operations that libm may lack, and those whose signatures are one of a kind.
const StringMap<double (*)(const Point &)> Definitions = {
    {"fneg", AS(-X)},
    {"fadd", AS(X + Y)},
    {"fsub", AS(X - Y)},
    {"fmul", AS(X * Y)},
    {"fdiv", AS(X / Y)},
    {"fma", AS(X * Y + P[2])},
    {"fmuladd", AS(X * Y + P[2])},
    {"graft", AS(Y)},
    {"canonicalize", AS(X)},
    {"fence", AS(X)},
    {"remquo", AS(remainder(X, Y))},
    {"lgamma_r", AS(lgamma(X))},
    {"modf", AS(modf(X, &Y))},
    {"frexp", AS(X == 0 ? X : ldexp(X, -ilogb(X) - 1))},
    {"ldexp", AS(X * exp2(Y))},
    {"scalbln", AS(X * exp2(Y))},
    {"scalb", AS(X * exp2(floor(Y)))},
    {"cyl_bessel_i0", AS(double(besselI<long double>(0, X)))},
    {"cyl_bessel_i1", AS(double(besselI<long double>(1, X)))},
    {"rsqrt", AS(1 / sqrt(X))},
    {"rootn", AS(pow(X, 1 / Y))},
    {"powr", AS(pow(X, Y))},
    {"powi", AS(pow(X, Y))},
    {"pown", AS(pow(X, Y))},
    {"compoundn", AS(exp(Y * log1p(X)))},
    {"exp2m1", AS(exp2(X) - 1)},
    {"exp10m1", AS(pow(10, X) - 1)},
    {"log2p1", AS(log2(1 + X))},
    {"log10p1", AS(log10(1 + X))},
    {"sinpi", AS(sin(M_PI * X))},
    {"cospi", AS(cos(M_PI * X))},
    {"tanpi", AS(sin(M_PI * remainder(X, 1)) / sin(M_PI * (0.5 - fabs(remainder(X, 1)))))},
    {"asinpi", AS(asin(X) / M_PI)},
    {"acospi", AS(acos(X) / M_PI)},
    {"atanpi", AS(atan(X) / M_PI)},
    {"atan2pi", AS(atan2(X, Y) / M_PI)},
    {"polygamma", AS(polygamma(X, Y))},
    {"jn", AS(jn(X, Y))},
    {"yn", AS(yn(X, Y))},
};

void *findInLibm(StringRef Name) { return dlsym(RTLD_DEFAULT, Name.str().c_str()); }

double evaluate(const ScalarRule &Rule, const Point &P) {
  if (auto *Definition = Definitions.lookup(Rule.Name))
    return Definition(P);
  void *F = findInLibm(Rule.Name);
  if (P.size() == 2)
    return reinterpret_cast<double (*)(double, double)>(F)(P[0], P[1]);
  return reinterpret_cast<double (*)(double)>(F)(P[0]);
}

struct Dual {
  double Value, Tangent = 0;
};

double partial(const ScalarRule &Rule, unsigned Operand, const Point &P);

/// Evaluates formulas on dual numbers, whose tangents come from the table again.
class DualBuilder final : public formula::Builder {
public:
  explicit DualBuilder(bool KnowsConstants) : KnowsConstants(KnowsConstants) {}

  Handle make(Dual D) { return &Numbers.emplace_back(D); }
  static Dual get(Handle H) { return *static_cast<Dual *>(H); }

  Handle constant(double Value) override { return make({Value}); }
  Handle constant(StringRef Digits) override { return make({std::stod(Digits.str())}); }
  std::optional<double> knownValue(Handle X) override {
    return KnowsConstants ? std::optional(get(X).Value) : std::nullopt;
  }

  Handle apply(StringRef Operation, ArrayRef<Handle> Operands) override {
    const ScalarRule &Rule = scalarRule(Operation);
    Point P;
    for (Handle Operand : Operands)
      P.push_back(get(Operand).Value);
    Dual Result{evaluate(Rule, P)};
    for (auto [Index, Operand] : enumerate(Operands))
      if (get(Operand).Tangent != 0)
        Result.Tangent += get(Operand).Tangent * partial(Rule, Index, P);
    return make(Result);
  }

  Handle compare(Relation Test, Handle Left, Handle Right) override {
    double X = get(Left).Value, Y = get(Right).Value;
    return constant(Test == Relation::Less          ? X < Y
                    : Test == Relation::LessOrEqual ? X <= Y
                    : Test == Relation::Equal       ? X == Y
                                                    : std::isunordered(X, Y));
  }
  Handle negate(Handle C) override { return constant(get(C).Value == 0); }
  Handle either(Handle C, Handle D) override { return get(C).Value != 0 ? C : D; }
  Handle select(Handle C, Handle X, Handle Y) override { return get(C).Value != 0 ? X : Y; }
  Handle integer(int Value) override { return constant(Value); }
  Handle offset(Handle N, int Amount) override { return constant(get(N).Value + Amount); }
  Handle toReal(Handle N) override { return N; }

private:
  bool KnowsConstants;
  std::deque<Dual> Numbers;
};

/// The partial by `Operand`, with its own partial by `Second` as its tangent.
Dual differentiate(const ScalarRule &Rule, unsigned Operand, const Point &P,
                   std::optional<unsigned> Second, bool KnowsConstants = false) {
  if (!dependsOn(Rule, Operand))
    return {0};
  DualBuilder B(KnowsConstants);
  SmallVector<formula::Builder::Handle> Operands;
  for (auto [Index, X] : enumerate(P))
    Operands.push_back(B.make({X, Second == Index ? 1.0 : 0.0}));
  Slope S = buildSlope(B, Rule, Operand, Operands, B.apply(Rule.Name, Operands));
  if (S.K == Slope::One || S.K == Slope::MinusOne)
    return {S.K == Slope::One ? 1.0 : -1.0};
  return B.get(S.K == Slope::Over ? B.apply("fdiv", {B.constant(1), S.V.H}) : S.V.H);
}

double partial(const ScalarRule &Rule, unsigned Operand, const Point &P) {
  return differentiate(Rule, Operand, P, std::nullopt).Value;
}

double finiteDifference(function_ref<double(const Point &)> F, Point P, unsigned Operand) {
  auto Central = [&, At = P[Operand]](double Step) {
    P[Operand] = At + Step;
    double Above = F(P);
    P[Operand] = At - Step;
    return (Above - F(P)) / (2 * Step);
  };
  return (4 * Central(1e-4) - Central(2e-4)) / 3;
}

#define EXPECT_CLOSE(Got, Want, Tolerance) EXPECT_NEAR(Got, Want, (Tolerance) * (1 + fabs(Want)))

const std::pair<StringRef, std::vector<Point>> Samples[] = {
    {"fneg canonicalize fence nextup nextdown fabs cbrt exp exp2 exp10 expm1 exp2m1 exp10m1 sin "
     "cos tan atan sinpi cospi tanpi atanpi sinh cosh tanh asinh erf erfc tgamma lgamma j0 j1 "
     "significand cyl_bessel_i0 cyl_bessel_i1",
     {{0.375}, {-1.25}, {2.75}}},
    {"sqrt rsqrt log log2 log10 y0 y1 acosh", {{1.25}, {7.5}}},
    {"asin acos asinpi acospi atanh log1p log2p1 log10p1", {{0.375}, {-0.75}}},
    {"fadd fsub fmul fdiv fmod remainder graft nextafter copysign fdim fmax fmin fmaximum fminimum "
     "fmaximum_num fminimum_num fmaxmag fminmag hypot atan2 atan2pi",
     {{2.75, 0.625}, {-0.375, 1.25}, {0.75, -1.625}, {-2.5, -0.75}}},
    {"pow powr", {{1.25, 2.5}, {0.375, -1.25}, {2.75, 0}, {2.5, 1}}},
    {"fma fmuladd remquo", {{2.75, -0.625, 1.5}}},
    {"powi pown compoundn ldexp scalbln", {{1.25, 3}, {-0.75, -2}, {0.375, 0}}},
    {"rootn scalb", {{1.25, 3}, {0.75, -2}}},
    {"frexp modf lgamma_r", {{2.75, 0}, {-0.375, 0}}},
    {"polygamma jn yn", {{0, 1.25}, {1, 2.75}, {3, 7.5}}},
    {"floor ceil trunc round roundeven rint nearbyint logb ilogb llogb lround llround lrint llrint",
     {{2.75}}},
};

void forEachSample(function_ref<void(const ScalarRule &, const Point &, unsigned Operand)> Check) {
  for (const auto &[Names, Points] : Samples)
    for (StringRef Name : split(Names, ' '))
      for (const Point &P : Points)
        for (auto [Operand, Kind] : enumerate(scalarRule(Name).operands())) {
          SCOPED_TRACE(Name.str() + testing::PrintToString(P) + " by " + std::to_string(Operand));
          if (Kind == 'f' && scalarRule(Name).result() == 'f')
            Check(scalarRule(Name), P, Operand);
          else
            EXPECT_FALSE(dependsOn(scalarRule(Name), Operand));
        }
}

/// The second operand of `scalb` must be whole, where the function jumps.
bool isSmoothIn(const ScalarRule &Rule, unsigned Operand) {
  return Rule.operands()[Operand] == 'f' && !(Rule.Name == "scalb" && Operand == 1);
}

TEST(ScalarRules, EveryRowHasASample) {
  for (const ScalarRule &Rule : scalarRules())
    EXPECT_TRUE(
        Rule.Name == "special" ||
        any_of(Samples, [&](auto &S) { return is_contained(split(S.first, ' '), Rule.Name); }))
        << Rule.Name.str();
}

TEST(ScalarRules, FirstDerivatives) {
  forEachSample([](const ScalarRule &Rule, const Point &P, unsigned Operand) {
    auto Value = [&](const Point &Q) { return evaluate(Rule, Q); };
    double Want = isSmoothIn(Rule, Operand) ? finiteDifference(Value, P, Operand) : 0;
    EXPECT_CLOSE(partial(Rule, Operand, P), Want, 1e-9);
  });
}

TEST(ScalarRules, SecondDerivatives) {
  forEachSample([](const ScalarRule &Rule, const Point &P, unsigned Operand) {
    auto First = [&](const Point &Q) { return partial(Rule, Operand, Q); };
    for (unsigned Second : seq<unsigned>(P.size())) {
      if (!isSmoothIn(Rule, Second))
        continue;
      double Want = finiteDifference(First, P, Second);
      EXPECT_CLOSE(differentiate(Rule, Operand, P, Second).Tangent, Want, 1e-8);
    }
  });
}

TEST(ScalarRules, SpecialPoints) {
  const struct {
    StringRef Name;
    Point At, Partials;
  } Cases[] = {
      {"fabs", {0.0}, {1}},
      {"fabs", {-0.0}, {1}},
      {"sqrt", {0}, {0}},
      {"log", {0}, {Inf}},
      {"acos", {1}, {-Inf}},
      {"hypot", {0, 0}, {0, 0}},
      {"atan2", {0, 0}, {0, 0}},
      {"fmax", {1, 1}, {1, 0}},
      {"fmin", {1, 1}, {0, 1}},
      {"fmax", {NaN, 1}, {0, 1}},
      {"fmin", {1, NaN}, {1, 0}},
      {"fmaximum", {NaN, 1}, {1, 0}},
      {"fminimum", {1, NaN}, {0, 1}},
      {"pow", {0, 2}, {0, 0}},
      {"pow", {0, 1}, {1, 0}},
      {"pow", {0, 0.5}, {Inf, 0}},
      {"pow", {0, 0}, {0, 0}},
      {"pow", {-2, 2}, {-4}},
      {"pow", {1e-200, 2}, {2e-200}},
      {"powi", {0, 0}, {0}},
      {"fmod", {4, 2}, {1, -2}},
      {"fmod", {1, 0.1}, {1, -9}},
      {"copysign", {0, -1}, {-1, 0}},
      {"j1", {0}, {0.5}},
      {"jn", {1, 0}, {0, 0.5}},
      {"frexp", {0, 0}, {1}},
      {"sinpi", {0.5}, {0}},
      {"cospi", {1e15}, {0}},
      {"atan2", {0, 1e200}, {1e-200}},
      {"atan2", {0, 1e-200}, {1e200}},
      {"asinh", {1e200}, {1e-200}},
      {"acosh", {1e200}, {1e-200}},
      {"expm1", {-50}, {exp(-50)}},
  };
  for (const auto &[Name, At, Partials] : Cases)
    for (auto [Operand, Want] : enumerate(Partials))
      EXPECT_DOUBLE_EQ(partial(scalarRule(Name), Operand, At), Want)
          << Name.str() << testing::PrintToString(At);
}

TEST(ScalarRules, SecondDerivativesAtSpecialPoints) {
  const struct {
    StringRef Name;
    Point At;
    unsigned Operand;
    double Want;
  } Cases[] = {
      {"pow", {0, 0}, 0, 0},
      {"pow", {0, 1}, 0, 0},
      {"pow", {0, 2}, 0, 2},
      {"pow", {0, 3}, 0, 0},
      {"powi", {0, 0}, 0, 0},
      {"powi", {0, 1}, 0, 0},
      {"powi", {0, 2}, 0, 2},
      {"tanh", {1000}, 0, 0},
      {"sqrt", {0}, 0, 0},
      {"j0", {0}, 0, -0.5},
      {"j1", {0}, 0, 0},
      {"jn", {2, 0}, 1, 0.25},
      {"cospi", {0}, 0, -M_PI * M_PI},
  };
  for (const auto &[Name, At, Operand, Want] : Cases)
    for (bool KnowsConstants : {false, true})
      EXPECT_DOUBLE_EQ(
          differentiate(scalarRule(Name), Operand, At, Operand, KnowsConstants).Tangent, Want)
          << Name.str() << testing::PrintToString(At);
}

TEST(ScalarRules, ConstantExponentsAgreeWithTheGeneralRule) {
  for (double Y : {-3.0, -0.5, 0.0, 0.3, 0.5, 1.0, 1.5, 2.0, 2.5, 2.7, 7.0, 40.0})
    for (double X : {0.0, 1e-30, 0.75, 3.0}) {
      double Got = differentiate(scalarRule("pow"), 0, {X, Y}, std::nullopt, true).Value;
      double Want = partial(scalarRule("pow"), 0, {X, Y});
      EXPECT_TRUE(Got == Want || fabs(Got / Want - 1) < 1e-14) << X << "^" << Y;
    }
}

#if defined(__x86_64__)
using Quad = __float128;
#else
using Quad = long double;
#endif

/// A function of libm in quadruple precision.
template <class... Operands> Quad quad(StringRef Name, Operands... X) {
  return reinterpret_cast<Quad (*)(Operands...)>(findInLibm((Name + "f128").str()))(X...);
}

const Quad QuadPi = 4 * quad("atan", Quad(1));
const Quad QuadLn2 = quad("log", Quad(2)), QuadLn10 = quad("log", Quad(10));

Quad quadSinPi(Quad X) {
  Quad Whole = quad("rint", X);
  return (quad("fmod", Whole, Quad(2)) == 0 ? 1 : -1) * quad("sin", QuadPi * (X - Whole));
}
Quad quadCosPi(Quad X) { return quadSinPi(quad("fmod", X, Quad(2)) + 0.5); }
Quad square(Quad X) { return X * X; }

/// The first or second derivative of lgamma, by differences.
Quad quadPsi(int N, Quad X) {
  if (X < 0)
    return N ? square(QuadPi / quadSinPi(X)) - quadPsi(N, 1 - X)
             : quadPsi(N, 1 - X) - QuadPi * quadCosPi(X) / quadSinPi(X);
  if (N && (X < 1 || X > 1e9))
    return X < 1 ? quadPsi(N, X + 1) + 1 / square(X) : 1 / (X - 0.5);
  Quad Step = X * 0x1p-30, Above = quad("lgamma", X + Step), Below = quad("lgamma", X - Step);
  return N ? (Above - 2 * quad("lgamma", X) + Below) / square(Step) : (Above - Below) / (2 * Step);
}

#define IS(...) []([[maybe_unused]] Quad X, [[maybe_unused]] Quad Y) -> Quad { return __VA_ARGS__; }

/// Partials as textbooks give them, by the first two operands. Quadruple precision has the range and
/// the digits for that. The rows that are left out are piecewise linear, with slopes that are exact.
const struct {
  StringRef Names;
  Quad (*By[2])(Quad, Quad);
} Textbook[] = {
    {"fdiv", {IS(1 / Y), IS(-X / (Y * Y))}},
    {"fmod", {IS(1), IS(-quad("trunc", X / Y))}},
    {"remainder", {IS(1), IS(-quad("rint", X / Y))}},
    {"sqrt", {IS(0.5 / quad("sqrt", X))}},
    {"rsqrt", {IS(-0.5 / (X * quad("sqrt", X)))}},
    {"cbrt", {IS(quad("cbrt", X) / (3 * X))}},
    {"rootn", {IS(quad("pow", X, 1 / Y - 1) / Y)}},
    {"hypot", {IS(X / quad("hypot", X, Y)), IS(Y / quad("hypot", X, Y))}},
    {"pow powr", {IS(Y * quad("pow", X, Y) / X), IS(quad("pow", X, Y) * quad("log", X))}},
    {"powi pown", {IS(Y * quad("pow", X, Y - 1))}},
    {"compoundn", {IS(Y * quad("exp", (Y - 1) * quad("log1p", X)))}},
    {"exp expm1", {IS(quad("exp", X))}},
    {"exp2 exp2m1", {IS(QuadLn2 * quad("exp2", X))}},
    {"exp10 exp10m1", {IS(QuadLn10 * quad("exp10", X))}},
    {"log", {IS(1 / X)}},
    {"log2", {IS(1 / (QuadLn2 * X))}},
    {"log10", {IS(1 / (QuadLn10 * X))}},
    {"log1p", {IS(1 / (1 + X))}},
    {"log2p1", {IS(1 / (QuadLn2 * (1 + X)))}},
    {"log10p1", {IS(1 / (QuadLn10 * (1 + X)))}},
    {"sin", {IS(quad("cos", X))}},
    {"cos", {IS(-quad("sin", X))}},
    {"tan", {IS(1 / square(quad("cos", X)))}},
    {"asin", {IS(1 / quad("sqrt", 1 - X * X))}},
    {"acos", {IS(-1 / quad("sqrt", 1 - X * X))}},
    {"atan", {IS(1 / (1 + X * X))}},
    {"atan2", {IS(Y / (X * X + Y * Y)), IS(-X / (X * X + Y * Y))}},
    {"sinpi", {IS(QuadPi * quadCosPi(X))}},
    {"cospi", {IS(-QuadPi * quadSinPi(X))}},
    {"tanpi", {IS(QuadPi / square(quadCosPi(X)))}},
    {"asinpi", {IS(1 / (QuadPi * quad("sqrt", 1 - X * X)))}},
    {"acospi", {IS(-1 / (QuadPi * quad("sqrt", 1 - X * X)))}},
    {"atanpi", {IS(1 / (QuadPi * (1 + X * X)))}},
    {"atan2pi", {IS(Y / (X * X + Y * Y) / QuadPi), IS(-X / (X * X + Y * Y) / QuadPi)}},
    {"sinh", {IS(quad("cosh", X))}},
    {"cosh", {IS(quad("sinh", X))}},
    {"tanh", {IS(1 / square(quad("cosh", X)))}},
    {"asinh", {IS(1 / quad("sqrt", X *X + 1))}},
    {"acosh", {IS(1 / quad("sqrt", X *X - 1))}},
    {"atanh", {IS(1 / (1 - X * X))}},
    {"erf", {IS(2 * quad("exp", -X *X) / quad("sqrt", QuadPi))}},
    {"erfc", {IS(-2 * quad("exp", -X *X) / quad("sqrt", QuadPi))}},
    {"tgamma", {IS(quad("tgamma", X) * quadPsi(0, X))}},
    {"lgamma", {IS(quadPsi(0, X))}},
    {"polygamma", {nullptr, IS(X == 0 ? quadPsi(1, Y) : Quad(NaN))}},
    {"cyl_bessel_i0", {IS(besselI(1, X))}},
    {"cyl_bessel_i1", {IS((besselI(0, X) + besselI(2, X)) / 2)}},
    {"j0", {IS(-quad("j1", X))}},
    {"j1", {IS(quad("j0", X) - quad("j1", X) / X)}},
    {"jn", {nullptr, IS(quad("jn", int(X) - 1, Y) - X * quad("jn", int(X), Y) / Y)}},
    {"y0", {IS(-quad("y1", X))}},
    {"y1", {IS((quad("y0", X) - quad("yn", 2, X)) / 2)}},
    {"yn", {nullptr, IS((quad("yn", int(X) - 1, Y) - quad("yn", int(X) + 1, Y)) / 2)}},
    {"ldexp scalbln", {IS(quad("exp2", Y))}},
    {"significand", {IS(quad("exp2", -quad("logb", X)))}},
};

/// Normal numbers of all magnitudes, most of them moderate, and some close to 1/2 and 1.
std::vector<double> wholeRange(int Step) {
  std::vector<double> Numbers;
  for (int Exponent = -1020; Exponent < 1024; Exponent += Step)
    Numbers.push_back(ldexp(1.2345678901, Exponent));
  for (double X = 0.01; X < 1000; X *= 1 + Step / 50.0)
    Numbers.push_back(X);
  for (int Digits = 5; Digits < 53; Digits += Step)
    for (double Centre : {0.5, 1.0})
      Numbers.insert(Numbers.end(), {Centre - ldexp(1, -Digits), Centre + ldexp(1, -Digits)});
  for (size_t Index = 0, Count = Numbers.size(); Index < Count; Index++)
    Numbers.push_back(-Numbers[Index]);
  return Numbers;
}

std::vector<Point> pointsOverWholeRange(StringRef Kinds) {
  const std::vector<double> Integers = {-7, -1, 0, 1, 2, 3, 20};
  std::vector<Point> Points;
  auto Range = [&](char Kind) {
    return Kind == 'i' ? Integers : wholeRange(Kinds == "f" ? 7 : 44);
  };
  for (double X : Range(Kinds[0]))
    if (Kinds.size() == 1)
      Points.push_back({X});
    else
      for (double Y : Range(Kinds[1]))
        Points.push_back({X, Y});
  return Points;
}

/// The error in units of the last place, less what rounding the operands would explain. That
/// allowance is bounded, or it would excuse anything in the sine of a large number.
double excessError(double Got, Quad (*Reference)(Quad, Quad), const Point &P) {
  constexpr double Unit = 0x1p-52, MostAllowed = 2000;
  Quad X = P[0], Y = P.back(), Want = Reference(X, Y);
  auto Units = [&](Quad Other) { return fabs(double((Other - Want) / Want)) / Unit; };
  if (Units(Got) < 8)
    return 0;
  double Allowed = Units(Reference(X * (1 + Unit), Y));
  if (P.size() > 1)
    Allowed += Units(Reference(X, Y * (1 + Unit)));
  return Units(Got) - fmin(4 * Allowed, MostAllowed);
}

TEST(ScalarRules, AccuracyOverTheWholeRange) {
  for (const auto &[Names, By] : Textbook)
    for (StringRef Name : split(Names, ' ')) {
      const ScalarRule &Rule = scalarRule(Name);
      unsigned Checked = 0, Failed = 0;
      for (const Point &P : pointsOverWholeRange(Rule.operands()))
        for (auto [Operand, Reference] : enumerate(By)) {
          if (!Reference || Failed > 2 || !std::isnormal(evaluate(Rule, P)) ||
              !std::isnormal(double(Reference(P[0], P.back()))))
            continue;
          double Excess = excessError(partial(Rule, Operand, P), Reference, P);
          EXPECT_LT(Excess, 16) << Name.str() << testing::PrintToString(P) << " by " << Operand;
          Failed += !(Excess < 16);
          Checked++;
        }
      EXPECT_GT(Checked, 30U) << Name.str();
    }
}

TEST(ScalarRules, EveryCurvedRowIsInTheTextbook) {
  // `remquo` and `lgamma_r` share their formulas with other rows.
  for (const ScalarRule &Rule : scalarRules())
    if (isExpensive(Rule) && !is_contained({"special", "remquo", "lgamma_r"}, Rule.Name))
      EXPECT_TRUE(any_of(Textbook, [&](auto &Entry) {
        return is_contained(split(Entry.Names, ' '), Rule.Name);
      })) << Rule.Name.str();
}

TEST(Polygamma, KnownValues) {
  constexpr double Euler = 0.57721566490153286, Apery = 1.2020569031595943;
  EXPECT_CLOSE(polygamma(0, 1), -Euler, 1e-15);
  EXPECT_CLOSE(polygamma(0, -0.5), 2 - Euler - 2 * M_LN2, 1e-15);
  EXPECT_CLOSE(polygamma(0, -0.25), 4 - Euler + M_PI / 2 - 3 * M_LN2, 1e-15);
  EXPECT_CLOSE(polygamma(0, 1e300), log(1e300), 1e-15);
  EXPECT_CLOSE(polygamma(1, 1), M_PI * M_PI / 6, 1e-15);
  EXPECT_CLOSE(polygamma(1, -0.5), M_PI * M_PI / 2 + 4, 1e-15);
  EXPECT_CLOSE(polygamma(2, 0.5), -14 * Apery, 1e-15);
  EXPECT_CLOSE(polygamma(5, 1), 8 * pow(M_PI, 6) / 63, 1e-15);
  EXPECT_TRUE(std::isnan(polygamma(0, -2)));
  EXPECT_TRUE(std::isnan(polygamma(0, NaN)));
}

/// Emits a partial of a function that is like the operation, which exercises the operation too.
Partial emitPartialOfLookalike(IRBuilderBase &B, const ScalarRule &Rule, ArrayRef<Value *> Operands,
                               unsigned Operand) {
  auto *Ty = FunctionType::get(Operands[Operand]->getType(), /*isVarArg=*/true);
  CallInst *Call = B.CreateCall(Ty, PoisonValue::get(B.getPtrTy()), Operands);
  Partial Result = emitPartial(B, Rule, *Call, Operand);
  Call->eraseFromParent();
  return Result;
}

/// Defines `double Name(const double *P)`, which computes a partial in the type `Ty`.
void definePartial(Module &M, const Twine &Name, const ScalarRule &Rule, unsigned Operand,
                   Type *Ty) {
  IRBuilder<> B(M.getContext());
  Function *F = Function::Create(FunctionType::get(B.getDoubleTy(), B.getPtrTy(), false),
                                 GlobalValue::ExternalLinkage, Name, M);
  B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", F));
  SmallVector<Value *> Operands;
  for (auto [Index, Kind] : enumerate(Rule.operands())) {
    Value *V =
        B.CreateLoad(B.getDoubleTy(), B.CreateConstGEP1_32(B.getDoubleTy(), F->getArg(0), Index));
    V = Kind == 'i' ? B.CreateFPToSI(V, B.getIntNTy(Rule.Name == "scalbln" ? 64 : 32))
                    : B.CreateFPCast(V, Ty->getScalarType());
    bool IsVector = Ty->isVectorTy() && (Kind != 'i' || Rule.Name == "ldexp");
    Operands.push_back(IsVector ? B.CreateVectorSplat(2, V) : V);
  }
  auto [Kind, V, IsSingular] = emitPartialOfLookalike(B, Rule, Operands, Operand);
  if (Kind == Partial::One || Kind == Partial::MinusOne)
    V = ConstantFP::get(Ty, Kind == Partial::One ? 1 : -1);
  else if (Kind == Partial::Over)
    V = B.CreateFDiv(ConstantFP::get(Ty, 1), V);
  else if (Kind == Partial::Where)
    V = B.CreateUIToFP(V, Ty);
  B.CreateRet(B.CreateFPCast(Ty->isVectorTy() ? B.CreateExtractElement(V, 1) : V, B.getDoubleTy()));
}

void checkEmittedPartials(StringRef TypeName, double Tolerance) {
  Jit Program;
  Module &M = Program.module();
  SMDiagnostic Error;
  Type *Ty = parseType(TypeName, Error, M);
  auto NameOf = [](const ScalarRule &Rule, unsigned Operand) {
    return (Rule.Name + "." + Twine(Operand)).str();
  };
  auto CanRun = [IsQuad = Ty->isFP128Ty()](const ScalarRule &Rule, unsigned Operand) {
    bool Exists =
        (Rule.Traits & ScalarRule::NotInLibm || findInLibm(Rule.Name)) && Rule.Name != "special";
    return Exists && dependsOn(Rule, Operand) && !Rule.operands().contains('p') &&
           !(IsQuad && is_contained({"scalb", "significand"}, Rule.Name));
  };
  for (const ScalarRule &Rule : scalarRules())
    for (unsigned Operand : seq<unsigned>(Rule.operands().size()))
      if (CanRun(Rule, Operand))
        definePartial(M, NameOf(Rule, Operand), Rule, Operand, Ty);
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      EXPECT_TRUE(!isa<CallInst>(I) || (findScalarRule(I) && !I.mayHaveSideEffects()))
          << F.getName().str();
  lowerIntrinsics(M);
  linkMathRuntime(M);
  forEachSample([&](const ScalarRule &Rule, const Point &P, unsigned Operand) {
    if (!CanRun(Rule, Operand))
      return;
    auto *Emitted = Program.lookup<double(const double *)>(NameOf(Rule, Operand));
    EXPECT_CLOSE(Emitted(P.data()), partial(Rule, Operand, P), Tolerance);
  });
}

TEST(IRRules, Float) { checkEmittedPartials("float", 1e-5); }
TEST(IRRules, Double) { checkEmittedPartials("double", 1e-14); }
TEST(IRRules, Vector) { checkEmittedPartials("<2 x double>", 1e-14); }
#if defined(__x86_64__)
TEST(IRRules, Half) { checkEmittedPartials("half", 1e-2); }
TEST(IRRules, LongDouble) { checkEmittedPartials("x86_fp80", 1e-14); }
TEST(IRRules, Quad) { checkEmittedPartials("fp128", 1e-14); }
#endif

TEST(IRRules, RecognisesCallsByNameAndSignature) {
  Jit Program(R"(
    declare float @__expf_finite(float)
    declare float @lgammaf_r(float, ptr)
    declare double @scalbn(double, i32)
    declare float @sin(float)
    declare double @y1(i32)
    declare double @fadd(double, double)
    define double @cos(double %x) { ret double %x }
    define double @rough(double %x) "kinase-like"="log1p" { ret double %x }
    define void @f(float %s, double %d) {
      %exp = call float @__expf_finite(float %s)
      %lgamma_r = call float @lgammaf_r(float %s, ptr null)
      %ldexp = call double @scalbn(double %d, i32 1)
      %log1p = call double @rough(double %d)
      %fmod = frem double %d, %d
      call float @sin(float %s)
      call double @y1(i32 0)
      call double @fadd(double %d, double %d)
      call double @cos(double %d)
      ret void
    })");
  for (Instruction &I : instructions(Program.module().getFunction("f"))) {
    const ScalarRule *Rule = findScalarRule(I);
    EXPECT_EQ(Rule ? Rule->Name.str() : "", I.getName().str());
  }
}

} // namespace
