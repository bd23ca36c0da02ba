// The complex functions of C and C++ keep the library's value, and take the derivative of a model
// in real arithmetic.
//
// A model has to be smooth wherever the function is, the axes included. On a branch cut it follows
// the sign of zero, as the library does, and so has the derivative of the side that the value is
// on. Its derivative must not cancel in the tails, though its value may.

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"
#include "Rules/IRRules.h"
#include "Rules/SpecialFunctions.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/Spelling.h"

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
  Real Scale = graft(1 / (fabs(W.Re) + fabs(W.Im)), 0);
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
  // The logarithm fails at zero, where the k-th derivative is 0 for all whole powers but z^k.
  constexpr int HighestOrder = 4;
  Condition AtZero = Z.Re == 0 && Z.Im == 0;
  Complex Zero = fromReal(constantLike(Z.Re, 0));
  Complex Small = select(AtZero, Z, Zero), Polynomial = Zero;
  for (int K = HighestOrder; K > 0; K--)
    Polynomial = Small * (Polynomial + fromReal(select(W.Re == K && W.Im == 0, 1, 0)));
  return select(AtZero, Polynomial, cexp(W * clog({select(AtZero, 1, Z.Re), Z.Im})));
}

Complex csinh(Complex Z) { return {sinh(Z.Re) * cos(Z.Im), cosh(Z.Re) * sin(Z.Im)}; }
Complex ccosh(Complex Z) { return {cosh(Z.Re) * cos(Z.Im), sinh(Z.Re) * sin(Z.Im)}; }
Complex ctanh(Complex Z) {
  // The function is odd, and the exponential is small in the right half-plane.
  Real Sign = copysign(1, Z.Re);
  return Sign * (cdiv(fromReal(constantLike(Sign, 2)), cexp(-2 * Sign * Z) + 1) + -1);
}

Complex casinh(Complex Z) {
  // The function is odd, and the sum does not cancel in the right half-plane.
  Real Sign = copysign(1, Z.Re);
  Complex Right = Sign * Z;
  return Sign * clog(Right + csqrt(timesI(Right) + 1) * csqrt(overI(Right) + 1));
}
Complex cacosh(Complex Z) { return clog(Z + csqrt(Z + 1) * csqrt(Z + -1)); }
Complex catanh(Complex Z) {
  // The slopes of the logarithms cancel for a large z, where 1 / z gives the same up to a constant.
  Condition IsLarge = fabs(Z.Re) + fabs(Z.Im) > 2;
  Complex One = fromReal(constantLike(Z.Re, 1));
  Complex Small = select(IsLarge, cdiv(One, select(IsLarge, Z, One)), Z);
  Real Turn = select(IsLarge, copysign(Pi, Z.Im), 0);
  return 0.5 * (clog(Small + 1) - clog(-Small + 1) + timesI(fromReal(Turn)));
}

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

static Value *addressOfPart(IRBuilderBase &B, Type *RealTy, Value *Number, unsigned Part) {
  return B.CreateConstInBoundsGEP1_32(RealTy, Number, Part);
}

/// Reads a real or complex argument, and passes a constant copy. The original may then stay in
/// registers.
static void takeReferenced(CallInst &Call, unsigned Index, unsigned Count, Type *RealTy,
                           SmallVectorImpl<Value *> &Parts) {
  IRBuilder<> B(&Call);
  Value *Copy = createLocal(B, ArrayType::get(RealTy, 2));
  for (unsigned Part : seq(2U)) {
    Parts.push_back(
        Part < Count
            ? B.CreateLoad(RealTy, addressOfPart(B, RealTy, Call.getArgOperand(Index), Part))
            : cast<Value>(ConstantFP::getZero(RealTy)));
    B.CreateStore(createDetach(B, Parts.back()), addressOfPart(B, RealTy, Copy, Part));
  }
  Call.setArgOperand(Index, Copy);
}

/// Gives the result the derivative of the model. `Counts` has the number of reals that each
/// argument after the result's slot refers to, if it is in memory.
static void graftModel(Rewrite &R, const ComplexFunction &Function, Type *RealTy,
                       ArrayRef<unsigned> Counts) {
  bool InMemory = R.Call.hasStructRetAttr();
  SmallVector<Value *, 4> Operands, Results;
  for (unsigned Index : seq<unsigned>(InMemory, R.Call.arg_size()))
    if (R.operand(Index)->getType()->isPointerTy())
      takeReferenced(R.Call, Index, Counts[Index - InMemory], RealTy, Operands);
    else
      appendParts(R.B, R.operand(Index), Operands);
  Value *Output = R.operand(0);
  if (InMemory) {
    R.Call.setArgOperand(0, createLocal(R.B, R.Call.getParamStructRetType(0)));
    for (unsigned Part : seq(2U))
      Results.push_back(R.B.CreateLoad(RealTy, addressOfPart(R.B, RealTy, R.operand(0), Part)));
  } else {
    appendParts(R.B, &R.Call, Results);
  }
  IRFormulaBuilder Formulas(R.B, RealTy);
  auto At = [&](unsigned Index) {
    return Complex{Formulas.wrap(Operands[Index]), Formulas.wrap(Operands[Index + 1])};
  };
  Complex Model = Function.Unary ? Function.Unary(At(0)) : Function.Binary(At(0), At(2));
  for (auto [Part, Result] : enumerate(Results)) {
    Result = createGraft(R.B, Result, IRFormulaBuilder::unwrap(Part ? Model.Im : Model.Re));
    if (InMemory)
      R.B.CreateStore(Result, addressOfPart(R.B, RealTy, Output, Part));
  }
  R.wrapIn(R.assemble(Results));
}

bool lowerComplex(CallBase &Call) {
  const ComplexFunction *Function = findComplexFunction(Call.getCalledOperand()->getName());
  Type *RealTy = Function ? matchSignature(Call, *Function) : nullptr;
  if (!RealTy)
    return false;
  Rewrite R(Call);
  graftModel(R, *Function, RealTy, SmallVector<unsigned, 4>(R.Call.arg_size(), 2));
  if (observesMathEffects(*R.Call.getFunction()))
    return true;
  markPure(R.Call);
  if (R.Call.hasByValArgument())
    R.Call.setMemoryEffects(MemoryEffects::argMemOnly(ModRefInfo::Ref));
  return true;
}

/// The templates whose own code has shortcuts, or loses accuracy. The other functions of libstdc++
/// call those of C.
static const ComplexFunction *findComplexTemplate(StringRef Symbol) {
  static constexpr StringLiteral OfLibcxx[] = {"acos",  "acosh", "asin", "asinh", "atan",
                                               "atanh", "pow",   "sqrt", "tan",   "tanh"};
  StringRef Name = nameInNamespace(Symbol, "_ZNSt3__1");
  if (nameInNamespace(Symbol, "_ZSt") == "pow")
    Name = "pow";
  return is_contained(OfLibcxx, Name) ? findComplexFunction(("c" + Name).str()) : nullptr;
}

/// How many reals each parameter refers to. Empty unless they are all of one floating type, and
/// some are complex.
static SmallVector<unsigned, 2> countReferencedParts(const Function &F) {
  SmallVector<unsigned, 2> Counts;
  SmallVector<StringRef, 2> Reals;
  SmallVector<std::string> Spellings = spellParameters(F).value_or(SmallVector<std::string>());
  for (StringRef Spelling : Spellings) {
    if (!Spelling.consume_back(" const&"))
      return {};
    bool IsComplex =
        Spelling.consume_front("std::complex<") || Spelling.consume_front("std::__1::complex<");
    Counts.push_back(IsComplex ? 2 : 1);
    Reals.push_back(Spelling.drop_back(IsComplex));
  }
  bool Fits = is_contained(Counts, 2) && all_equal(Reals) &&
              is_contained({"float", "double", "long double"}, Reals[0]);
  return Fits ? Counts : SmallVector<unsigned, 2>();
}

bool lowerComplexTemplate(CallBase &Call) {
  const llvm::Function *Callee = Call.getCalledFunction();
  const ComplexFunction *Function = Callee ? findComplexTemplate(Callee->getName()) : nullptr;
  if (!Function || marks::UserRule.isOn(*Callee))
    return false;
  SmallVector<unsigned, 2> Counts = countReferencedParts(*Callee);
  unsigned First = Call.hasStructRetAttr();
  if (Counts.size() != (Function->Unary ? 1 : 2) || Call.arg_size() != First + Counts.size())
    return false;
  Type *RealTy = First ? Call.getParamStructRetType(0) : Call.getType();
  while (RealTy->getNumContainedTypes())
    RealTy = RealTy->getContainedType(0);
  if (!RealTy->isFloatingPointTy())
    return false;

  Rewrite R(Call);
  graftModel(R, *Function, RealTy, Counts);
  return true;
}

} // namespace kinase::lowering
