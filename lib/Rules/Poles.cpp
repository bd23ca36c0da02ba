#include "Rules/Poles.h"

#include "Rules/Masks.h"
#include "Support/Functions.h"
#include "Support/NameTable.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

namespace {
/// What an operation does at the extremes of one operand.
enum Extreme : unsigned { PoleAtZero = 1, PoleAtUnit = 2, Cusp = 4, Tail = 8 };
} // namespace

/// For all operands of a row of the scalar rule table. Quotients and powers differ by the operand.
static unsigned extremesOfRow(StringRef Name) {
  static constexpr Family<unsigned> Rows[] = {
      {PoleAtZero, "log log2 log10 tgamma lgamma lgamma_r y0 y1 yn"},
      {PoleAtZero | Cusp, "cbrt rootn"},
      {PoleAtZero | Tail, "rsqrt"},
      {PoleAtUnit, "log1p log2p1 log10p1 atanh"},
      {PoleAtUnit | Cusp, "asin acos asinpi acospi acosh"},
      {Tail, "exp exp2 exp10 expm1 exp2m1 exp10m1 tanh atan atanpi erf erfc"},
  };
  static const NameTable<unsigned> ByName(Rows);
  const unsigned *Extremes = ByName.find(Name);
  return Extremes ? *Extremes : 0;
}

static unsigned extremesOfPower(Value *Exponent) {
  const APFloat *Known;
  if (!match(Exponent, m_APFloat(Known)))
    return PoleAtZero | Tail | (Exponent->getType()->isFPOrFPVectorTy() ? Cusp : 0U);
  if (Known->isNegative())
    return PoleAtZero | Tail;
  return Known->isZero() || ilogb(*Known) >= 0 ? 0 : PoleAtZero | Cusp;
}

static unsigned extremesOfOperation(const Use &Operand) {
  auto &I = *cast<Instruction>(Operand.getUser());
  const ScalarRule *Rule = findScalarRule(I);
  if (!Rule || !dependsOn(*Rule, Operand.getOperandNo()))
    return 0;
  bool IsFirst = Operand.getOperandNo() == 0;
  if (is_contained({"pow", "powr", "powi", "pown"}, Rule->Name))
    return IsFirst ? extremesOfPower(I.getOperand(1)) : Tail;
  if (I.getOpcode() == Instruction::FDiv)
    return IsFirst ? 0 : PoleAtZero | Tail;
  return extremesOfRow(Rule->Name);
}

static unsigned extremesOf(const Use &Operand) {
  unsigned Extremes = extremesOfOperation(Operand);
  return (Extremes & PoleAtZero) && staysAboveZero(Operand) ? Extremes & Tail : Extremes;
}

bool hasPole(const Use &Operand) { return extremesOf(Operand) & (PoleAtZero | PoleAtUnit); }
bool hasTail(const Use &Operand) { return extremesOf(Operand) & Tail; }

static bool isActiveFloat(const FunctionFacts &Facts, const Value &V) {
  return V.getType()->isFPOrFPVectorTy() &&
         Facts[&V].Carried.FloatTy == V.getType()->getScalarType();
}

bool passesFlags(const FunctionFacts &Facts, const Value &V) {
  const auto *I = dyn_cast<Instruction>(&V);
  return I && isActiveFloat(Facts, V) && !Facts[I].Callee &&
         (isa<PHINode, SelectInst, FPExtInst, FPTruncInst, FreezeInst>(I) || findScalarRule(*I));
}

Poles::Poles(const FunctionFacts &Facts, std::function<Value *(const Value *)> Primal)
    : Facts(Facts), Primal(std::move(Primal)) {
  // Every zero is idle then, and outweighs every pole.
  if (Facts.StrongZero)
    return;
  for (Instruction &I : instructions(*Facts.F))
    for (const Use &Operand : I.operands())
      if (isActiveFloat(Facts, *Operand) && passesFlags(Facts, I) && hasPole(Operand)) {
        surround(Operand, AnyKind);
        if (extremesOf(Operand) & Cusp)
          surround(Operand, Cusps);
      }
}

void Poles::surround(const Use &Pole, Surroundings &Found) const {
  for (SmallVector<const Value *> Work = {Pole.get()}; !Work.empty();)
    if (const Value *V = Work.pop_back_val();
        isActiveFloat(Facts, *V) && Found.Before.insert(V).second && passesFlags(Facts, *V))
      append_range(Work, cast<Instruction>(V)->operand_values());
  for (SmallVector<const Value *> Work = {Pole.getUser()}; !Work.empty();)
    if (const Value *V = Work.pop_back_val();
        passesFlags(Facts, *V) && Found.After.insert(V).second)
      append_range(Work, V->users());
}

/// Near enough for a slope to overflow.
static Value *createTestForPole(IRBuilderBase &B, Value *Operand, unsigned Extremes) {
  Type *Ty = Operand->getType();
  Value *Size = B.CreateUnaryIntrinsic(Intrinsic::fabs, Operand);
  if (Extremes & PoleAtUnit)
    return B.CreateFCmpOEQ(Size, ConstantFP::get(Ty, 1));
  const fltSemantics &Format = Ty->getScalarType()->getFltSemantics();
  APFloat Tiny = scalbn(APFloat(Format, 1), APFloat::semanticsMinExponent(Format) / 2,
                        APFloat::rmNearestTiesToEven);
  return B.CreateFCmpOLT(Size, ConstantFP::get(Ty, Tiny));
}

Value *Poles::isAtPole(PHINode &Old) {
  auto &New = *cast<PHINode>(Primal(&Old));
  PHINode *Phi = PHINode::Create(flagTypeFor(Old.getType()), Old.getNumIncomingValues(), "",
                                 New.getParent()->begin());
  AtPole[&Old] = Phi;
  for (auto [Incoming, From] : zip(Old.incoming_values(), New.blocks()))
    Phi->addIncoming(isAtPole(Incoming), From);
  return Phi;
}

/// The tests stand beside the values that they are about, and are made only on demand.
Value *Poles::isAtPole(Value *Old) {
  Value *Result = ConstantInt::getFalse(flagTypeFor(Old->getType()));
  if (!followsPole(Old))
    return Result;
  if (Value *Known = AtPole.lookup(Old))
    return Known;
  if (auto *Phi = dyn_cast<PHINode>(Old))
    return isAtPole(*Phi);
  auto &New = *cast<Instruction>(Primal(Old));
  IRBuilder<> B(New.getContext());
  setInsertPointAfter(B, New);
  if (auto *Select = dyn_cast<SelectInst>(Old)) {
    Value *IfTrue = isAtPole(Select->getTrueValue());
    return AtPole[Old] =
               B.CreateSelect(New.getOperand(0), IfTrue, isAtPole(Select->getFalseValue()));
  }
  for (const Use &Operand : cast<Instruction>(Old)->operands()) {
    if (!isActiveFloat(Facts, *Operand))
      continue;
    Result = B.CreateOr(isAtPole(Operand), Result);
    if (hasPole(Operand))
      Result = B.CreateOr(
          createTestForPole(B, New.getOperand(Operand.getOperandNo()), extremesOf(Operand)),
          Result);
  }
  return AtPole[Old] = Result;
}

Value *Poles::unlessAtPole(IRBuilderBase &B, Value *Condition, Value *Old) {
  return followsPole(Old) ? B.CreateAnd(Condition, B.CreateNot(isAtPole(Old))) : Condition;
}

Value *Poles::isLevel(IRBuilderBase &B, const Use &Operand, Partial P) {
  Type *Ty = P.V->getType();
  Constant *Zero = Constant::getNullValue(Ty);
  bool IsQuotient = isa<BinaryOperator>(Operand.getUser());
  // Of a quotient's slope -r / y, the partial is only the first factor; the other is as small.
  Value *Level = P.K == Partial::Over ? B.CreateFCmpOEQ(P.V, ConstantFP::getInfinity(Ty))
                 : IsQuotient         ? createTestForPole(B, P.V, PoleAtZero)
                                      : B.CreateFCmpOEQ(P.V, Zero);
  // A power may be level at zero too, which is no tail.
  if (!IsQuotient && hasPole(Operand))
    Level = B.CreateAnd(Level, B.CreateFCmpUNE(Primal(Operand), Zero));
  return unlessAtPole(B, Level, Operand);
}

/// Null if it never does.
Value *Poles::outweighsCusp(IRBuilderBase &B, const Use &Operand, Partial P) {
  auto &I = *cast<Instruction>(Operand.getUser());
  if (P.K != Partial::Times || !(leadsToCusp(&I) || Cusps.After.contains(Operand)))
    return nullptr;
  bool IsConstantFactor =
      isProduct(I) && !Facts[I.getOperand(1 - Operand.getOperandNo())].Carried.hasFloat();
  if (!IsConstantFactor && !hasTail(Operand))
    return nullptr;
  Value *IsZero = B.CreateFCmpOEQ(P.V, Constant::getNullValue(P.V->getType()));
  return IsConstantFactor ? IsZero : B.CreateAnd(IsZero, isLevel(B, Operand, P));
}

Change Poles::apply(IRBuilderBase &B, Change C, const Use &Operand, Partial P, bool Masked) {
  Value *Outweighs = outweighsCusp(B, Operand, P);
  if (!Outweighs || match(Outweighs, m_Zero()))
    return applyPartial(B, C, P, Masked);
  Value *Idle = B.CreateOr(withFlag(B, C).Idle, Outweighs);
  return {createMask(B, Idle, applyPartial(B, C, P, /*Masked=*/false).V), Idle};
}

} // namespace kinase
