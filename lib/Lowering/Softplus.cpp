// log(a + exp(z)) has the slope of z where z is large. The chain rule gets there by way of
// exp(z) / exp(z), which overflows: first in the tangent, and then in the value too.

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Rules/IROperations.h"
#include "Support/Functions.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::lowering {

static bool performs(const Value *V, StringRef Name) {
  const ScalarRule *Rule = isa<CallInst>(V) ? findOperation(*cast<CallInst>(V)) : nullptr;
  return Rule && Rule->Name == Name;
}

/// Whether the power is huge, and the rest is lost in the rounding of their sum.
static Value *createTestForDominance(IRBuilderBase &B, Value *Power, Value *Rest) {
  const fltSemantics &Format = Power->getType()->getScalarType()->getFltSemantics();
  auto TwoTo = [&](int Exponent) {
    return ConstantFP::get(Power->getType(),
                           scalbn(APFloat(Format, 1), Exponent, APFloat::rmNearestTiesToEven));
  };
  int Huge = APFloat::semanticsMaxExponent(Format) / 2;
  int Lost = Huge - static_cast<int>(APFloat::semanticsPrecision(Format));
  Value *IsHuge = B.CreateFCmpOGT(Power, TwoTo(Huge));
  return B.CreateAnd(IsHuge,
                     B.CreateFCmpOLT(createOperation(B, scalarRule("fabs"), Rest), TwoTo(Lost)));
}

bool lowerSoftplus(CallBase &Call) {
  Value *Left = nullptr, *Right = nullptr;
  if (performs(&Call, "log1p")) {
    Left = Call.getArgOperand(0);
    Right = ConstantFP::get(Call.getType(), 1);
  } else if (!performs(&Call, "log") ||
             !match(Call.getArgOperand(0), m_FAdd(m_Value(Left), m_Value(Right)))) {
    return false;
  }
  if ((!performs(Left, "exp") && !performs(Right, "exp")) || Call.use_empty() ||
      any_of(Call.users(), [](User *U) { return isGraft(*U); }))
    return false;

  wrapUses(Call, [&](IRBuilderBase &B) {
    Value *Model = &Call;
    for (auto [Power, Rest] : {std::pair(Left, Right), std::pair(Right, Left)})
      if (performs(Power, "exp"))
        Model = B.CreateSelect(createTestForDominance(B, Power, Rest),
                               cast<CallInst>(Power)->getArgOperand(0), Model);
    return createGraft(B, &Call, Model);
  });
  return true;
}

} // namespace kinase::lowering
