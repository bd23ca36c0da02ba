#include "Reverse/EarlyAdjoints.h"

#include "Rules/ChainRule.h"
#include "Support/Functions.h"
#include "Tape/Iterations.h"

using namespace llvm;

namespace kinase {

void EarlyAdjoints::takeSeeds() {
  BasicBlock &Entry = *Body.block(&Facts.F->getEntryBlock());
  IRBuilder<> B(&Entry, Entry.getFirstNonPHIOrDbgOrAlloca());
  for (Instruction *Old : reverse(Body.order())) {
    const ValueFacts &About = Facts[Old];
    if (!About.Late || About.Written.Runs.empty())
      continue;
    Body.hoistAddress(B, *Old->getOperand(1));
    Due[Old].emplace_back(Old->getOperand(0), Body.loadShadow(B, *Old));
    Body.storeShadow(B, *Old, Constant::getNullValue(Old->getOperand(0)->getType()));
  }
}

/// Computes the value ahead of its time if the call comes first.
Value *EarlyAdjoints::factorAt(IRBuilderBase &B, Value *Old, const Instruction &Call) {
  if (!Dominators)
    Dominators.emplace(*Facts.F);
  if (!isa<Instruction>(Old) || Dominators->dominates(Old, &Call))
    return Body.primal(Old);
  Instruction *Copy = cast<Instruction>(Body.primal(Old))->clone();
  for (auto [Operand, Source] : zip(Copy->operands(), cast<Instruction>(Old)->operands()))
    Operand.set(factorAt(B, Source, Call));
  return B.Insert(Copy);
}

Value *EarlyAdjoints::adjointOf(IRBuilderBase &B, const SeedPath &Path, const Instruction &Call) {
  Value *Adjoint = Path.Result ? Body.arguments().Floats[*Path.Result] : nullptr;
  if (Due.contains(Path.Store))
    Adjoint = Due[Path.Store].front().second;
  if (!Adjoint)
    return nullptr;
  for (const Use *U : reverse(Path.Scalings)) {
    auto &I = *cast<Instruction>(U->getUser());
    if (isa<CastInst>(I))
      Adjoint = B.CreateFPCast(Adjoint, U->get()->getType());
    else if (isa<SelectInst>(I))
      Adjoint = gate(B, Adjoint, factorAt(B, I.getOperand(0), Call), U->getOperandNo() == 1).V;
    else if (isa<UnaryOperator>(I) || I.getOpcode() == Instruction::FSub)
      Adjoint = B.CreateFNeg(Adjoint);
    else
      Adjoint = applyPartial(B, Adjoint,
                             {I.getOpcode() == Instruction::FDiv ? Partial::Over : Partial::Times,
                              factorAt(B, I.getOperand(1 - U->getOperandNo()), Call)},
                             /*Masked=*/true)
                    .V;
  }
  return Adjoint;
}

/// What all iterations of a loop give one argument is added up as they run, and is due after the
/// loop.
void EarlyAdjoints::sumOverIterations(CallBase &Old, Value *Argument, Value *Gradient) {
  BasicBlock *Loop = Body.block(Old.getParent());
  IRBuilder<> B(Loop, Loop->begin());
  PHINode *SoFar = B.CreatePHI(Gradient->getType(), 2);
  B.SetInsertPoint(Loop->getTerminator());
  Value *Sum = createSum(B, SoFar, Gradient);
  for (BasicBlock *From : predecessors(Loop))
    SoFar->addIncoming(From == Loop ? Sum : ConstantFP::getNegativeZero(Sum->getType()), From);
  BasicBlock *Exit =
      *find_if(successors(Old.getParent()), [&](BasicBlock *To) { return To != Old.getParent(); });
  Due[Exit->getTerminator()].emplace_back(Argument, createExitValue(Sum, Body.block(Exit)));
}

void EarlyAdjoints::emitCall(CallBase &Old) {
  IRBuilder<> B(cast<Instruction>(Body.primal(&Old)));
  Values Seeds;
  for (auto [Path, Result] : zip(Facts[&Old].Seeds, leavesOf(Old.getType()))) {
    Value *Adjoint = adjointOf(B, Path, Old);
    Seeds.push_back(Adjoint ? Adjoint : Constant::getNullValue(Result.Ty));
  }
  Values Arguments = suppliedLeaves(Old), Gradients = Body.emit(Old, Seeds).Tangents;
  size_t Sums = Facts.reductionsOf(Old);
  for (auto [Argument, Gradient] : zip(drop_begin(Arguments, Sums), drop_begin(Gradients, Sums)))
    if (Gradient && Sums &&
        Facts[Argument].Carried.FloatTy == Gradient->getType()->getScalarType() &&
        Gradient->getType()->isFPOrFPVectorTy())
      sumOverIterations(Old, Argument, Gradient);
    else if (Gradient)
      Due[&Old].emplace_back(Argument, Gradient);
}

bool EarlyAdjoints::handOver(Instruction &Old, Adjoints &Sums) const {
  const ValueFacts &About = Facts[&Old];
  bool IsEarly = About.Callee && About.When == Timing::Early;
  // The adjoints of an early call's results are spent, but an iteration passes those of its sums
  // on.
  if (IsEarly)
    for (auto [Index, Result] : enumerate(receivedLeaves(&Old))) {
      Change Adjoint = Result ? Sums.take(Result) : Change();
      if (Index < Facts.reductionsOf(Old))
        Sums.add(Old.getOperand(Index), Adjoint);
    }
  for (auto [V, Term] : Due.lookup(&Old))
    if (!About.Late || About.Written.Runs.front().Carries)
      Sums.add(V, Term);
  return IsEarly || About.Late;
}

void EarlyAdjoints::finishLateStores(Instruction &End) const {
  for (Instruction *Old : Body.order())
    if (Facts[Old].Late && !Facts[Old].Unneeded)
      cast<Instruction>(Body.primal(Old))->moveBefore(*End.getParent(), End.getIterator());
}

} // namespace kinase
