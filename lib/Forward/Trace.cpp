#include "Forward/Trace.h"

#include "Rules/BitOperations.h"
#include "Rules/IROperations.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Calls.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase {

static constexpr unsigned SetBits = 32;

static unsigned lanesOf(const Type *Ty) {
  return Ty->isVectorTy() ? cast<FixedVectorType>(Ty)->getNumElements() : 1;
}

Value *createUnion(IRBuilderBase &B, Type *Ty, ArrayRef<Value *> Sets) {
  if (Sets.empty() || (Sets.size() == 1 && Sets.front()->getType() == Ty))
    return Sets.empty() ? nullptr : Sets.front();
  auto BitsOf = [&](Type *Of) { return B.getIntNTy(Of->getScalarSizeInBits()); };
  Value *Result = PoisonValue::get(Ty);
  for (unsigned Lane : seq(lanesOf(Ty))) {
    Value *Union = nullptr;
    for (Value *Set : Sets)
      for (unsigned Own : seq(lanesOf(Set->getType()))) {
        if (lanesOf(Set->getType()) == lanesOf(Ty) && Own != Lane)
          continue;
        Value *Part = Set->getType()->isVectorTy() ? B.CreateExtractElement(Set, Own) : Set;
        Part = B.CreateFreeze(B.CreateBitCast(Part, BitsOf(Part->getType())));
        Part = B.CreateZExtOrTrunc(Part, B.getIntNTy(SetBits));
        Union =
            Union ? callRoutine(B, "kinase_sparse_union", Part->getType(), {Union, Part}) : Part;
      }
    Union = B.CreateBitCast(B.CreateZExtOrTrunc(Union, BitsOf(Ty)), Ty->getScalarType());
    Result = Ty->isVectorTy() ? B.CreateInsertElement(Result, Union, Lane) : Union;
  }
  return Result;
}

bool callsRuleOfNumbers(const Instruction &I, const ValueFacts &About) {
  auto IsFloat = [](const Leaf &L) { return L.Ty->isFPOrFPVectorTy(); };
  return About.Callee && About.Callee->Rule && all_of(leavesOf(I.getType()), IsFloat) &&
         all_of(cast<CallBase>(I).args(), [](const Value *V) {
           return V->getType()->isFPOrFPVectorTy() || V->getType()->isIntegerTy();
         });
}

bool defeatsTrace(const Instruction &I, const FunctionFacts &Facts) {
  const ValueFacts &About = Facts[&I];
  if (About.Callee)
    return About.Callee->Rule ? !callsRuleOfNumbers(I, About) : isFork(I) || isSpawn(I);
  if (isAtomicSum(I))
    return true;
  if (!About.Carried.hasFloat())
    return false;
  if (I.getType()->isFPOrFPVectorTy())
    return I.getType()->getScalarSizeInBits() < SetBits;
  const auto *Bits = dyn_cast<BinaryOperator>(&I);
  return Bits && (marks::Merge.isOn(I) || any_of(I.operands(), [&](const Use &Operand) {
                    Type *FloatTy = Facts[Operand].Carried.FloatTy;
                    return FloatTy && effectOnFloats(*Bits, Operand.getOperandNo(), FloatTy) ==
                                          BitEffect::Scales;
                  }));
}

void createGiveUp(IRBuilderBase &B) { callRoutine(B, "kinase_sparse_give_up", B.getVoidTy(), {}); }

} // namespace kinase
