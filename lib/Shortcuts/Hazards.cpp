#include "Shortcuts/Hazards.h"

#include "Analysis/Activity.h"
#include "Core/Intrinsics.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/IROperations.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/SpecialFunctions.h"
#include "Rules/ThreadRoutines.h"
#include "Shortcuts/Sides.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Worklist.h"

#include "llvm/ADT/SetOperations.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase::shortcuts {

LoopInfo &Hazards::loopsOf(const Function &F) const {
  return Analyses.getResult<LoopAnalysis>(const_cast<Function &>(F));
}

DominatorTree &Hazards::dominatorsOf(const Function &F) const {
  return Analyses.getResult<DominatorTreeAnalysis>(const_cast<Function &>(F));
}

BasicBlock *Hazards::joinOf(BranchInst &Branch) const {
  auto [Entry, IsNew] = Joins.try_emplace(&Branch);
  if (IsNew)
    Entry->second = findJoin(Branch, loopsOf(*Branch.getFunction()));
  return Entry->second;
}

/// An index that is loaded twice may look like two.
bool Hazards::areApart(Instruction &A, Instruction &B) const {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*A.getFunction());
  const SCEV *Gap = SE.getMinusSCEV(SE.getSCEV(getLoadStorePointerOperand(&A)),
                                    SE.getSCEV(getLoadStorePointerOperand(&B)));
  if (isa<SCEVCouldNotCompute>(Gap) || Gap->isZero())
    return false;
  unsigned Loaded = 0;
  return !SCEVExprContains(Gap, [&](const SCEV *Term) {
    return isa<SCEVUnknown>(Term) && !isa<Argument>(cast<SCEVUnknown>(Term)->getValue()) &&
           ++Loaded > 1;
  });
}

/// The pointers through which an instruction itself reads or writes.
static Values accessedBy(Instruction &I) {
  Values Pointers;
  for (const Value *Pointer : {sourceOf(I), destinationOf(I)})
    if (Pointer)
      Pointers.push_back(const_cast<Value *>(Pointer));
  return Pointers;
}

const CallRule *Hazards::measuringRuleOf(const CallBase &Call) const {
  const CallRule *Rule = Registered.ruleFor(calledSymbol(Call), M);
  return Rule && Rule->knowsExtents(Call) ? Rule : nullptr;
}

static bool isOnStack(const Value *Pointer) {
  return isa<AllocaInst>(getUnderlyingObject(Pointer));
}

/// Whether it calls a special function that reports its errors, if any, by throwing. GSL's stop the
/// program, and so do the others where exceptions are turned off.
static bool isCatchableSpecial(const CallBase &Call) {
  const Function &Callee = *Call.getCalledFunction();
  return !Callee.isDeclaration() && findSpecialFunction(Callee) &&
         (!Call.doesNotThrow() || !reaches(Callee, IsaPred<UnreachableInst>));
}

bool Hazards::isReversible(const Instruction &I) const {
  if (I.isVolatile() || I.isEHPad() || isa<ResumeInst, UnreachableInst, CallBrInst>(I))
    return false;
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return isa<LoadInst>(I) || (isa<StoreInst>(I) && !I.isAtomic()) ||
           (isAtomicSum(I) && I.use_empty()) || !I.mayReadOrWriteMemory();
  const Function *Callee = Call->getCalledFunction();
  if (!Callee || isFork(I) || isSpawn(I))
    return false;
  if (findScalarRule(I))
    return all_of(Call->args(),
                  [](const Value *V) { return !V->getType()->isPointerTy() || isOnStack(V); });
  if (const LibraryFunction *Known = findLibraryFunction(*Call))
    if (Known->K == LibraryFunction::Allocate || Known->K == LibraryFunction::Release)
      return true;
  return isPrivateCopy(*Callee) || measuringRuleOf(*Call) || isPin(I) || isa<MemIntrinsic>(I) ||
         isAssumeLikeIntrinsic(&I) || isCatchableSpecial(*Call) ||
         is_contained({Intrinsic::stacksave, Intrinsic::stackrestore, Intrinsic::prefetch},
                      Call->getIntrinsicID()) ||
         (Call->doesNotAccessMemory() && Call->doesNotThrow() && Call->willReturn() &&
          !Call->isConvergent());
}

/// Strides and loop counters are left out: they describe an array, and select nothing from it.
void Hazards::findTerms(Value *V, Values &Terms, unsigned Depth) const {
  constexpr unsigned Deepest = 8;
  auto *I = dyn_cast<Instruction>(V);
  auto Follow = [&](auto &&Operands) {
    for (Value *Operand : Operands)
      findTerms(Operand, Terms, Depth + 1);
  };
  if (isa<Constant>(V) || Depth == Deepest)
    return;
  if (isa<Argument, LoadInst, FPToSIInst, FPToUIInst>(V)) {
    if (V->getType()->isIntegerTy() && !is_contained(Terms, V))
      Terms.push_back(V);
  } else if (isa<SelectInst>(I)) {
    Follow(drop_begin(I->operands()));
  } else if (isa<PHINode>(I) && loopsOf(*I->getFunction()).isLoopHeader(I->getParent())) {
    const BasicBlock *Before = loopsOf(*I->getFunction())[I->getParent()]->getLoopPreheader();
    if (Before && I->getType()->isPointerTy())
      Follow(ArrayRef<Value *>(cast<PHINode>(I)->getIncomingValueForBlock(Before)));
  } else if (isa<GetElementPtrInst, PHINode, SExtInst, ZExtInst, TruncInst, FreezeInst>(I) ||
             I->getOpcode() == Instruction::Add) {
    Follow(I->operands());
  } else if (I->getOpcode() == Instruction::Sub) {
    Follow(ArrayRef<Value *>(I->getOperand(0)));
  } else if (is_contained({Instruction::Mul, Instruction::Shl}, I->getOpcode())) {
    if (any_of(I->operands(), IsaPred<Constant>))
      Follow(I->operands());
  }
}

/// The parameters that the function itself adds to an address.
static bool indexesBy(Function &F, const Argument &Parameter, const Hazards &Known) {
  return Parameter.getType()->isIntegerTy() && any_of(instructions(F), [&](Instruction &I) {
           return !accessedBy(I).empty() && is_contained(Known.indicesOf(I), &Parameter);
         });
}

Values Hazards::indicesOf(Instruction &I) const {
  Values Terms;
  for (Value *Pointer : accessedBy(I))
    findTerms(Pointer, Terms, 0);
  if (Function *Callee = calledFunction(I); Callee && isPrivateCopy(*Callee))
    for (auto [Given, Parameter] : zip(I.operands(), Callee->args())) {
      Values Own;
      findTerms(Given, Own, 0);
      if (!Own.empty() && (Given->getType()->isPointerTy() || indexesBy(*Callee, Parameter, *this)))
        append_range(Terms, Own);
    }
  return Terms;
}

/// Whether the address is that of a variable or a member, and not of an element of an array.
static bool isFixed(const Value *Pointer) {
  const Value *Base = Pointer->stripInBoundsConstantOffsets();
  return isa<Argument, AllocaInst, Constant>(Base) ||
         (isa<LoadInst>(Base) && isFixed(cast<LoadInst>(Base)->getPointerOperand()));
}

static bool isTableEntry(const Value *V) {
  return isa<LoadInst>(V) && !isFixed(cast<LoadInst>(V)->getPointerOperand());
}

/// The integer, and the nearest integers and addresses that are computed from it.
static Worklist<const Value *> derivedFrom(const Value &Index) {
  constexpr size_t MostFollowed = 64;
  Worklist<const Value *> Derived(&Index);
  for (const Value *V : Derived.first(MostFollowed))
    for (const User *U : V->users())
      if (isa<CastInst, BinaryOperator, GetElementPtrInst>(U))
        Derived.insert(U);
  return Derived;
}

bool Hazards::isUsedBefore(Value &Index, const Instruction &Test) const {
  return any_of(derivedFrom(Index), [&](const Value *Address) {
    return any_of(Address->users(), [&](const User *U) {
      const auto &I = *cast<Instruction>(U);
      return (sourceOf(I) == Address || destinationOf(I) == Address) &&
             dominatorsOf(*I.getFunction()).dominates(&I, &Test);
    });
  });
}

/// The block may load it for itself.
bool Hazards::isUsedIn(LoadInst &Index, BasicBlock &Block) const {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Block.getParent());
  auto IsSame = [&](Value *Other) {
    return isa<LoadInst>(Other) &&
           SE.getSCEV(getPointerOperand(Other)) == SE.getSCEV(Index.getPointerOperand());
  };
  return any_of(Block, [&](Instruction &I) {
    return !accessedBy(I).empty() && any_of(indicesOf(I), IsSame);
  });
}

static SmallVector<Value *> exitConditionsOf(const Loop &L) {
  SmallVector<BasicBlock *> Exiting;
  L.getExitingBlocks(Exiting);
  SmallVector<Value *> Conditions;
  for (BasicBlock *Block : Exiting)
    if (isa<BranchInst, SwitchInst>(Block->getTerminator()))
      Conditions.push_back(Block->getTerminator()->getOperand(0));
  return Conditions;
}

bool endsByFloatsAlone(const Loop &L) { return all_of(exitConditionsOf(L), IsaPred<FCmpInst>); }

bool Hazards::hasLoadedLength(const Loop &L) const {
  Values Bounds;
  for (Value *Condition : exitConditionsOf(L))
    if (auto *Comparison = dyn_cast<ICmpInst>(Condition))
      for (Value *Operand : Comparison->operands())
        findTerms(Operand, Bounds, 0);
  return any_of(Bounds, isTableEntry);
}

/// Whether the load may read the index that goes with a weight of zero, as in a padded sparse row.
/// A list that has a length of its own needs no padding, and nor does one that is skipped whole.
bool Hazards::isPadding(const LoadInst &Index, const Instruction *Test) const {
  const LoopInfo &Loops = loopsOf(*Index.getFunction());
  auto SkippedLoopOf = [&](const Instruction &I) -> const Loop * {
    const Loop *L = Loops[I.getParent()];
    return L && !(Test && L->contains(Test)) ? L : nullptr;
  };
  if (const Loop *Row = SkippedLoopOf(Index))
    return !hasLoadedLength(*Row) && (!Test || Loops[Test->getParent()]);
  auto StartsList = [&](const User *U) {
    const Loop *Row = isa<PHINode>(U) ? SkippedLoopOf(*cast<PHINode>(U)) : nullptr;
    return Row && hasLoadedLength(*Row);
  };
  return none_of(derivedFrom(Index),
                 [&](const Value *V) { return any_of(V->users(), StartsList); });
}

/// The nearest floats that a number or a condition is computed from.
static SmallPtrSet<const Value *, 8> floatsBehind(const Value &V) {
  constexpr size_t MostFollowed = 32;
  Worklist<const Value *> Sources(&V);
  for (const Value *Source : Sources.first(MostFollowed))
    if (isa<Instruction>(Source) && !isa<LoadInst, PHINode>(Source))
      insertAll(Sources, make_filter_range(cast<User>(Source)->operand_values(),
                                           IsaPred<Instruction, Argument>));
  Sources.remove_if([](const Value *Source) { return !Source->getType()->isFloatingPointTy(); });
  return {Sources.begin(), Sources.end()};
}

/// Whether the index is rounded from what is tested. It may then be that of the last entry of a
/// table, where an interpolation must not go on to the next.
static bool mayBeLastKnot(const Value &Index, const Instruction *Test) {
  return isa<CastInst>(Index) &&
         (!Test || !set_intersection(floatsBehind(Index), floatsBehind(*Test)).empty());
}

bool Hazards::mayStray(Instruction &I, const Instruction *Test, BasicBlock *Instead) const {
  const Loop *L = loopsOf(*I.getFunction())[I.getParent()];
  bool IsSearch = L && !(Test && L->contains(Test)) && endsByFloatsAlone(*L);
  if (IsSearch && any_of(accessedBy(I), [&](Value *At) { return !L->isLoopInvariant(At); }))
    return true;
  return any_of(indicesOf(I), [&](Value *Index) {
    return mayBeLastKnot(*Index, Test) ||
           (isTableEntry(Index) && isPadding(*cast<LoadInst>(Index), Test) &&
            !(Test && (isUsedBefore(*Index, *Test) || isUsedIn(*cast<LoadInst>(Index), *Instead))));
  });
}

Values Hazards::mustBeValidFor(Instruction &I) const {
  Values Needed;
  Values Pointers = accessedBy(I);
  if (auto *Call = dyn_cast<CallBase>(&I); Call && measuringRuleOf(*Call))
    append_range(Pointers, make_filter_range(Call->args(),
                                             [](Value *V) { return V->getType()->isPointerTy(); }));
  for (Value *Pointer : Pointers)
    if (Value *Base = getUnderlyingObject(Pointer); !isa<AllocaInst, GlobalValue>(Base))
      Needed.push_back(Base);
  for (Value *Index : indicesOf(I)) {
    bool HasSign =
        Index->getType()->getIntegerBitWidth() >= 32 || any_of(Index->users(), IsaPred<SExtInst>);
    if (HasSign && dominatorsOf(*I.getFunction()).dominates(Index, &I))
      Needed.push_back(Index);
  }
  return Needed;
}

uint64_t Hazards::fuelFor(const BasicBlock &From, const BasicBlock &To) const {
  constexpr uint64_t PerTestOfFloats = 256;
  auto &F = const_cast<Function &>(*From.getParent());
  if (!dominatorsOf(F).dominates(&To, &From))
    return 0;
  const Loop &L = *loopsOf(F)[&To];
  if (!isa<SCEVCouldNotCompute>(
          Analyses.getResult<ScalarEvolutionAnalysis>(F).getSymbolicMaxBackedgeTakenCount(&L)))
    return 0;
  return endsByFloatsAlone(L) ? PerTestOfFloats : 1;
}

} // namespace kinase::shortcuts
