// C's complex functions keep the library's value, and take the derivative of a model in real
// arithmetic.
//
// A model has to be smooth wherever the function is, the axes included. On a branch cut it follows
// the sign of zero, as the library does, and so has the derivative of the side that the value is
// on.

#include "Canonicalize/Lowering/Families.h"
#include "Canonicalize/Lowering/Rewrite.h"
#include "Core/Intrinsics.h"
#include "Rules/IRRules.h"

using namespace llvm;

namespace kinase::formula {
namespace {

struct Complex {
  Real Re, Im;
};

Complex operator-(Complex Z) { return {-Z.Re, -Z.Im}; }
Complex operator+(Complex Z, double X) { return {Z.Re + X, Z.Im}; }
Complex operator+(Complex Z, Complex W) { return {Z.Re + W.Re, Z.Im + W.Im}; }
Complex operator-(Complex Z, Complex W) { return {Z.Re - W.Re, Z.Im - W.Im}; }
Complex operator*(Operand X, Complex Z) { return {X * Z.Re, X * Z.Im}; }
Complex operator/(Complex Z, Operand X) { return {Z.Re / X, Z.Im / X}; }
Complex operator*(Complex Z, Complex W) {
  return {Z.Re * W.Re - Z.Im * W.Im, Z.Re * W.Im + Z.Im * W.Re};
}
Complex select(Condition C, Complex Z, Complex W) {
  return {select(C, Z.Re, W.Re), select(C, Z.Im, W.Im)};
}

Complex fromReal(Real X) { return {X, constantLike(X, 0)}; }
Complex timesI(Complex Z) { return {-Z.Im, Z.Re}; }
Complex overI(Complex Z) { return {Z.Im, -Z.Re}; }

Complex cidentity(Complex Z) { return Z; }
Complex creal(Complex Z) { return fromReal(Z.Re); }
Complex cimag(Complex Z) { return fromReal(Z.Im); }
Complex conj(Complex Z) { return {Z.Re, -Z.Im}; }
Complex cabs(Complex Z) { return fromReal(hypot(Z.Re, Z.Im)); }
Complex carg(Complex Z) { return fromReal(atan2(Z.Im, Z.Re)); }

Complex cmul(Complex Z, Complex W) { return Z * W; }

Complex cdiv(Complex Z, Complex W) {
  // The scale keeps the squares in range. It cancels, so it needs no derivative.
  Real Scale = binary("graft", 1 / (fabs(W.Re) + fabs(W.Im)), 0);
  Complex U = Scale * W;
  return Scale / (U.Re * U.Re + U.Im * U.Im) * (Z * conj(U));
}

Complex csqrt(Complex Z) {
  Real Larger = sqrt(0.5 * fabs(Z.Re) + 0.5 * cabs(Z).Re);
  Real Smaller = 0.5 * Z.Im / select(Larger == 0, 1, Larger);
  return select(Z.Re < 0, copysign(1, Z.Im) * Complex{Smaller, Larger}, Complex{Larger, Smaller});
}

Complex cexp(Complex Z) { return exp(Z.Re) * Complex{cos(Z.Im), sin(Z.Im)}; }
Complex clog(Complex Z) { return {log(cabs(Z).Re), carg(Z).Re}; }
Complex clog10(Complex Z) { return clog(Z) / Ln10; }

Complex cpow(Complex Z, Complex W) {
  // The logarithm fails at zero, where only z and z^2 have a first or second derivative other than
  // 0.
  Condition AtZero = Z.Re == 0 && Z.Im == 0;
  auto IfExponentIs = [&](double N) { return select(W.Re == N && W.Im == 0, 1, 0); };
  Complex Small = select(AtZero, Z, fromReal(constantLike(Z.Re, 0)));
  return select(AtZero, IfExponentIs(1) * Small + IfExponentIs(2) * (Small * Small),
                cexp(W * clog({select(AtZero, 1, Z.Re), Z.Im})));
}

Complex csinh(Complex Z) { return {sinh(Z.Re) * cos(Z.Im), cosh(Z.Re) * sin(Z.Im)}; }
Complex ccosh(Complex Z) { return {cosh(Z.Re) * cos(Z.Im), sinh(Z.Re) * sin(Z.Im)}; }
Complex ctanh(Complex Z) {
  Real T = call("tanh", Z.Re), U = call("tan", Z.Im);
  return cdiv({T, U}, {constantLike(T, 1), T * U});
}

Complex casinh(Complex Z) {
  // The function is odd, and the sum does not cancel in the right half-plane.
  Real Sign = copysign(1, Z.Re);
  Complex Right = Sign * Z;
  return Sign * clog(Right + csqrt(Right * Right + 1));
}
Complex cacosh(Complex Z) { return clog(Z + csqrt(Z + 1) * csqrt(Z + -1)); }
Complex catanh(Complex Z) { return 0.5 * (clog(Z + 1) - clog(-Z + 1)); }

Complex csin(Complex Z) { return overI(csinh(timesI(Z))); }
Complex ccos(Complex Z) { return ccosh(timesI(Z)); }
Complex ctan(Complex Z) { return overI(ctanh(timesI(Z))); }
Complex casin(Complex Z) { return overI(casinh(timesI(Z))); }
Complex cacos(Complex Z) { return fromReal(0.5 * constantLike(Z.Re, Pi)) - casin(Z); }
Complex catan(Complex Z) { return overI(catanh(timesI(Z))); }

struct ComplexFunction {
  StringLiteral Name;
  Complex (*Unary)(Complex) = nullptr;
  Complex (*Binary)(Complex, Complex) = nullptr;
};

constexpr ComplexFunction ComplexFunctions[] = {
    {"cabs", cabs},
    {"cacos", cacos},
    {"cacosh", cacosh},
    {"carg", carg},
    {"casin", casin},
    {"casinh", casinh},
    {"catan", catan},
    {"catanh", catanh},
    {"ccos", ccos},
    {"ccosh", ccosh},
    {"cexp", cexp},
    {"cimag", cimag},
    {"clog", clog},
    {"clog10", clog10},
    {"conj", conj},
    {"cproj", cidentity},
    {"creal", creal},
    {"csin", csin},
    {"csinh", csinh},
    {"csqrt", csqrt},
    {"ctan", ctan},
    {"ctanh", ctanh},
    {"cpow", nullptr, cpow},
    {"__mulsc3", nullptr, cmul},
    {"__muldc3", nullptr, cmul},
    {"__mulxc3", nullptr, cmul},
    {"__divsc3", nullptr, cdiv},
    {"__divdc3", nullptr, cdiv},
    {"__divxc3", nullptr, cdiv},
};

} // namespace
} // namespace kinase::formula

namespace kinase::lowering {

using formula::Complex;
using formula::ComplexFunction;

static const ComplexFunction *findComplexFunction(StringRef Name) {
  for (const ComplexFunction &Function : formula::ComplexFunctions)
    if (StringRef Suffix = Name;
        Suffix.consume_front(Function.Name) && is_contained({"", "f", "l"}, Suffix))
      return &Function;
  return nullptr;
}

/// The ABI passes a complex number as two scalars, a vector, an aggregate or a `byval` aggregate.
static SmallVector<Type *, 2> getPartTypes(Type *Ty) {
  if (auto *VectorTy = dyn_cast<FixedVectorType>(Ty))
    return SmallVector<Type *, 2>(VectorTy->getNumElements(), VectorTy->getElementType());
  if (Ty->isStructTy() && Ty->getStructNumElements() == 2)
    return SmallVector<Type *, 2>(Ty->subtypes());
  return {Ty};
}

static Type *getPassedType(const CallBase &Call, unsigned Index) {
  return Call.isByValArgument(Index) ? Call.getParamByValType(Index)
                                     : Call.getArgOperand(Index)->getType();
}

/// The type of the real parts, if the call passes and returns as many as it should.
static Type *matchSignature(const CallBase &Call, const ComplexFunction &Function) {
  SmallVector<Type *, 6> Parts;
  for (unsigned Index : seq(Call.arg_size()))
    Parts.append(getPartTypes(getPassedType(Call, Index)));
  SmallVector<Type *, 2> Results = getPartTypes(Call.getType());
  if (Parts.size() != (Function.Unary ? 2 : 4) || Results.empty() || Results.size() > 2)
    return nullptr;
  Parts.append(Results);
  return all_equal(Parts) && Parts[0]->isFloatingPointTy() ? Parts[0] : nullptr;
}

static void appendParts(IRBuilderBase &B, Value *V, SmallVectorImpl<Value *> &Parts) {
  Type *Ty = V->getType();
  if (Ty->isFloatingPointTy())
    return Parts.push_back(V);
  for (unsigned Index : seq<unsigned>(getPartTypes(Ty).size()))
    Parts.push_back(Ty->isVectorTy() ? B.CreateExtractElement(V, Index)
                                     : B.CreateExtractValue(V, Index));
}

static SmallVector<Value *, 4> readOperands(Rewrite &R, Type *RealTy) {
  SmallVector<Value *, 4> Parts;
  for (unsigned Index : seq(R.Call.arg_size())) {
    if (!R.Call.isByValArgument(Index)) {
      appendParts(R.B, R.operand(Index), Parts);
      continue;
    }
    for (unsigned Part : seq<unsigned>(getPartTypes(getPassedType(R.Call, Index)).size()))
      Parts.push_back(
          R.B.CreateLoad(RealTy, R.B.CreateConstGEP1_32(RealTy, R.operand(Index), Part)));
  }
  return Parts;
}

static void describeEffects(CallInst &Call) {
  if (observesMathEffects(*Call.getFunction()))
    return;
  markPure(Call);
  if (Call.hasByValArgument())
    Call.setMemoryEffects(MemoryEffects::argMemOnly(ModRefInfo::Ref));
}

bool lowerComplex(CallBase &Call) {
  const ComplexFunction *Function = findComplexFunction(Call.getCalledOperand()->getName());
  Type *RealTy = Function ? matchSignature(Call, *Function) : nullptr;
  if (!RealTy)
    return false;

  Rewrite R(Call);
  IRFormulaBuilder Formulas(R.B, RealTy);
  SmallVector<Value *, 4> Operands = readOperands(R, RealTy);
  auto At = [&](unsigned Index) {
    return Complex{Formulas.wrap(Operands[Index]), Formulas.wrap(Operands[Index + 1])};
  };
  Complex Model = Function->Unary ? Function->Unary(At(0)) : Function->Binary(At(0), At(2));

  SmallVector<Value *, 2> Results;
  appendParts(R.B, &R.Call, Results);
  for (auto [Result, Part] : zip_first(Results, std::array{Model.Re, Model.Im}))
    Result = createGraft(R.B, Result, IRFormulaBuilder::unwrap(Part));
  describeEffects(R.Call);
  R.wrapIn(R.assemble(Results));
  return true;
}

} // namespace kinase::lowering
