#include "Loops/Extents.h"

#include "Support/Worklist.h"

#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

namespace {
/// Works on the expressions of one access, whose innermost loop is `Where`.
struct Solver {
  const Loop &Nest, &Where;
  ScalarEvolution &SE;
  SmallVector<Premise, 0> Premises = {};

  const SCEV *word(int64_t Value) const {
    return SE.getConstant(Type::getInt64Ty(SE.getContext()), Value, /*isSigned=*/true);
  }
  /// `Sum += Factor * Term`
  void add(AffineForm &Sum, const SCEV *Factor, const AffineForm &Term) const;
  std::optional<AffineForm> formOf(const SCEV *S);
  std::optional<AffineForm> extend(const SCEV *Narrow, bool IsSigned);
  std::optional<AffineForm> lastOf(const Loop &L);
  /// The greatest or the least value. Null if a loop is not counted.
  const SCEV *bound(AffineForm Form, bool IsUpper);
};
} // namespace

void Solver::add(AffineForm &Sum, const SCEV *Factor, const AffineForm &Term) const {
  Sum.Start = SE.getAddExpr(Sum.Start, SE.getMulExpr(Factor, Term.Start));
  for (auto [L, Step] : Term.Steps) {
    const SCEV *&Own = Sum.Steps.insert({L, word(0)}).first->second;
    Own = SE.getAddExpr(Own, SE.getMulExpr(Factor, Step));
  }
}

/// The form of a narrow expression is right modulo its width.
std::optional<AffineForm> Solver::formOf(const SCEV *S) {
  if (isa<SCEVCouldNotCompute>(S) || !S->getType()->isIntegerTy() ||
      S->getType()->getIntegerBitWidth() > 64)
    return std::nullopt;
  if (isKnownOnEntry(S, Nest, SE))
    return AffineForm{SE.getNoopOrSignExtend(S, word(0)->getType())};
  if (isa<SCEVSignExtendExpr, SCEVZeroExtendExpr>(S))
    return extend(S->operands().front(), isa<SCEVSignExtendExpr>(S));
  if (!isa<SCEVAddExpr, SCEVMulExpr, SCEVAddRecExpr, SCEVTruncateExpr>(S))
    return std::nullopt;

  SmallVector<AffineForm, 2> Parts;
  for (const SCEV *Operand : S->operands())
    if (std::optional<AffineForm> Part = formOf(Operand))
      Parts.push_back(*Part);
    else
      return std::nullopt;
  AffineForm Result = Parts.front();
  if (const auto *Steps = dyn_cast<SCEVAddRecExpr>(S)) {
    if (!Steps->isAffine() || !Parts[1].Steps.empty() || !Nest.contains(Steps->getLoop()) ||
        !Steps->getLoop()->contains(&Where))
      return std::nullopt;
    Result.Steps[Steps->getLoop()] = Parts[1].Start;
    return Result;
  }
  for (AffineForm &Part : drop_begin(Parts)) {
    if (isa<SCEVAddExpr>(S)) {
      add(Result, word(1), Part);
      continue;
    }
    if (!Result.Steps.empty())
      std::swap(Result, Part);
    if (!Result.Steps.empty())
      return std::nullopt;
    const SCEV *Factor = std::exchange(Result.Start, word(0));
    add(Result, Factor, Part);
  }
  return Result;
}

std::optional<AffineForm> Solver::extend(const SCEV *Narrow, bool IsSigned) {
  unsigned Bits = Narrow->getType()->getIntegerBitWidth();
  std::optional<AffineForm> Form = formOf(Narrow);
  const SCEV *Least = Form ? bound(*Form, false) : nullptr;
  if (!Least)
    return std::nullopt;
  Premises.push_back({word(IsSigned ? minIntN(Bits) : 0), Least});
  Premises.push_back({bound(*Form, true), word(maxIntN(Bits + !IsSigned))});
  return Form;
}

std::optional<AffineForm> Solver::lastOf(const Loop &L) {
  const SCEV *Last = LoopSummary(L, SE).Last;
  if (!Last || Last->getType()->getIntegerBitWidth() > 64)
    return std::nullopt;
  return formOf(SE.getNoopOrZeroExtend(Last, word(0)->getType()));
}

const SCEV *Solver::bound(AffineForm Form, bool IsUpper) {
  for (const Loop *L = &Where; Nest.contains(L); L = L->getParentLoop()) {
    const SCEV *Step = Form.Steps.lookup(L);
    if (!Step)
      continue;
    std::optional<AffineForm> Last = lastOf(*L);
    if (!Last)
      return nullptr;
    add(Form, IsUpper ? SE.getSMaxExpr(Step, word(0)) : SE.getSMinExpr(Step, word(0)), *Last);
  }
  return Form.Start;
}

/// The one pointer from outside the nest that an address is computed from, or null.
static Value *baseOutside(Value *Address, const Loop &Nest) {
  Value *Base = nullptr;
  Worklist<Value *> Chain(Address);
  for (Value *V : Chain) {
    if (Nest.isLoopInvariant(V)) {
      if (std::exchange(Base, V))
        return nullptr;
    } else if (auto *Offset = dyn_cast<GetElementPtrInst>(V)) {
      Chain.insert(Offset->getPointerOperand());
    } else if (auto *Phi = dyn_cast<PHINode>(V)) {
      insertAll(Chain, Phi->incoming_values());
    } else {
      return nullptr;
    }
  }
  return Base;
}

bool runsToItsEnd(const Loop &Nest) {
  return all_of(Nest.getLoopsInPreorder(),
                [](const Loop *L) {
                  return L->isLoopSimplifyForm() && L->getExitingBlock() == L->getLoopLatch();
                }) &&
         all_of(Nest.blocks(), [](const BasicBlock *Block) {
           return isGuaranteedToTransferExecutionToSuccessor(Block);
         });
}

std::optional<Extent> extentOf(Instruction &Access, const Loop &Nest,
                               FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Access.getFunction());
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(*Access.getFunction());
  auto *Bulk = dyn_cast<MemIntrinsic>(&Access);
  Value *Address = Bulk ? Bulk->getRawDest() : getLoadStorePointerOperand(&Access);
  Value *Base = Address ? baseOutside(Address, Nest) : nullptr;
  if (!Base || Base->getType()->getPointerAddressSpace() != 0)
    return std::nullopt;
  Solver S = {Nest, *Loops[Access.getParent()], SE};
  std::optional<AffineForm> Offset =
      S.formOf(SE.getMinusSCEV(SE.getSCEVAtScope(Address, &S.Where), SE.getSCEV(Base)));
  std::optional<AffineForm> End =
      S.formOf(Bulk ? SE.getNoopOrZeroExtend(SE.getSCEV(Bulk->getLength()), S.word(0)->getType())
                    : SE.getStoreSizeOfExpr(S.word(0)->getType(), getLoadStoreType(&Access)));
  if (!Offset || !End)
    return std::nullopt;
  S.add(*End, S.word(1), *Offset);
  Extent Result = {Base, *Offset, S.bound(*Offset, false), S.bound(*End, true), S.word(1), {}};
  for (const Loop *L = &S.Where; Nest.contains(L); L = L->getParentLoop()) {
    AffineForm Trips = {S.word(1)};
    Trips.Steps[L] = S.word(1);
    const SCEV *Most = S.bound(Trips, true);
    if (!Most)
      return std::nullopt;
    Result.Count = SE.getMulExpr(Result.Count, Most);
  }
  Result.Premises = std::move(S.Premises);
  return Result;
}

std::optional<SmallVector<Guard>> guardsOf(const BasicBlock &Block, const Loop &Nest,
                                           FunctionAnalysisManager &Analyses) {
  Function &F = *Nest.getHeader()->getParent();
  const DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  const PostDominatorTree &PostDominators = Analyses.getResult<PostDominatorTreeAnalysis>(F);
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  SmallVector<Guard> Guards;
  for (const BasicBlock *Current = &Block, *Above = nullptr; Current != Nest.getHeader();
       Current = Above) {
    Above = Dominators[Current]->getIDom()->getBlock();
    if (PostDominators.dominates(Current, Above))
      continue;
    const auto *Branch = dyn_cast<BranchInst>(Above->getTerminator());
    if (!Branch || !Current->getSinglePredecessor())
      return std::nullopt;
    bool Outcome = Branch->getSuccessor(0) == Current;
    const auto *Compare = dyn_cast<ICmpInst>(Branch->getCondition());
    if (!Compare || !SE.isKnownPredicate(
                        Outcome ? Compare->getPredicate() : Compare->getInversePredicate(),
                        SE.getSCEV(Compare->getOperand(0)), SE.getSCEV(Compare->getOperand(1))))
      Guards.insert(Guards.begin(), {Branch->getCondition(), Outcome});
  }
  return Guards;
}

std::optional<SmallVector<Guard>> fixedGuardsOf(const Instruction &I, const Loop &Nest,
                                                FunctionAnalysisManager &Analyses) {
  std::optional<SmallVector<Guard>> Guards = guardsOf(*I.getParent(), Nest, Analyses);
  return Guards && all_of(*Guards, [&](Guard G) { return Nest.isLoopInvariant(G.first); })
             ? Guards
             : std::nullopt;
}

} // namespace kinase
