#include "NormalForm/Terms.h"

#include "NormalForm/PrivateCopy.h"
#include "Support/Functions.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

/// Of a term, with the number of its sums; and of a call that is to be rerun.
static constexpr StringLiteral TermAttribute = "kinase-term", RerunAttribute = "kinase-rerun";

bool isTerm(const Function &F) { return F.hasFnAttribute(TermAttribute); }

bool callsTerm(const Instruction &I) {
  const Function *Callee = isa<CallInst>(I) ? cast<CallInst>(I).getCalledFunction() : nullptr;
  return Callee && isTerm(*Callee);
}

Timing timingOfTerm(const Instruction &I) {
  if (!callsTerm(I))
    return Timing::Taped;
  return cast<CallBase>(I).hasFnAttr(RerunAttribute) ? Timing::Rerun : Timing::Early;
}

unsigned sumCountOf(const CallBase &Call) {
  return Call.getCalledFunction()->getFnAttributeAsParsedInteger(TermAttribute);
}

BasicBlock *exitOf(const Loop &L) {
  Instruction *Test = L.getLoopLatch()->getTerminator();
  return Test->getSuccessor(Test->getSuccessor(0) == L.getHeader());
}

bool canOutline(const Loop &L, const BlockSet &Live) {
  if (!L.isLoopSimplifyForm() || !L.isLoopExiting(L.getLoopLatch()) ||
      !isa<BranchInst>(L.getLoopLatch()->getTerminator()) || !Live.contains(exitOf(L)))
    return false;
  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  return count_if(Exits, [&](Loop::Edge Exit) { return Live.contains(Exit.second); }) == 1 &&
         none_of(L.blocks(), [](BasicBlock *Block) { return any_of(*Block, IsaPred<AllocaInst>); });
}

static const SCEV *ifKnownOnEntry(const SCEV *S, const Loop &L, ScalarEvolution &SE) {
  return !isa<SCEVCouldNotCompute>(S) &&
                 SCEVExpander(SE, "").isSafeToExpandAt(S, L.getLoopPreheader()->getTerminator())
             ? S
             : nullptr;
}

static const SCEV *stepOf(PHINode &Phi, const Loop &L, ScalarEvolution &SE) {
  const SCEVAddRecExpr *Steps = inductionOf(Phi, SE);
  return Steps ? ifKnownOnEntry(Steps->getOperand(1), L, SE) : nullptr;
}

static const SCEV *lastOf(const Loop &L, ScalarEvolution &SE) {
  return ifKnownOnEntry(SE.getExitCount(&L, L.getLoopLatch()), L, SE);
}

static Value *nextOf(PHINode *Phi, const Loop &L) {
  return Phi->getIncomingValueForBlock(L.getLoopLatch());
}

bool carriesOnlySums(const Loop &L, ArrayRef<PHINode *> Sums, ScalarEvolution &SE) {
  auto IsTotal = [&](PHINode &Result) {
    return any_of(Sums, [&](PHINode *Sum) { return nextOf(Sum, L) == Result.getIncomingValue(0); });
  };
  return lastOf(L, SE) && all_of(exitOf(L)->phis(), IsTotal) &&
         all_of(L.getHeader()->phis(),
                [&](PHINode &Phi) { return is_contained(Sums, &Phi) || stepOf(Phi, L, SE); });
}

SmallSetVector<BasicBlock *, 16> regionOf(const Loop &L) {
  SmallSetVector<BasicBlock *, 16> Region(L.block_begin(), L.block_end());
  for (size_t Next = 0; Next < Region.size(); Next++)
    if (Region[Next] != L.getLoopLatch())
      Region.insert(succ_begin(Region[Next]), succ_end(Region[Next]));
  return Region;
}

static void addInputs(const Loop &L, SmallSetVector<Value *, 16> &Inputs) {
  SmallSetVector<BasicBlock *, 16> Region = regionOf(L);
  for (BasicBlock *Block : Region)
    for (Instruction &I : *Block)
      for (Use &U : I.operands()) {
        auto *Defined = dyn_cast<Instruction>(U);
        if ((Defined ? !Region.contains(Defined->getParent()) : isa<Argument>(U)) &&
            (!isa<PHINode>(I) || Region.contains(cast<PHINode>(I).getIncomingBlock(U))))
          Inputs.insert(U);
      }
}

static Function &createTerm(const Loop &L, const Term &T) {
  Function &F = *L.getHeader()->getParent();
  auto TypesOf = [](ArrayRef<Value *> List) {
    return SmallVector<Type *>(map_range(List, [](Value *V) { return V->getType(); }));
  };
  Function &New = createCopyLike(
      F, FunctionType::get(packedType(F.getContext(), TypesOf(T.Outputs.getArrayRef())),
                           TypesOf(T.Inputs.getArrayRef()), false));
  New.addFnAttr(TermAttribute, std::to_string(T.SumCount));
  ValueToValueMapTy Map;
  for (Argument &A : F.args())
    Map[&A] = T.Inputs.contains(&A) ? T.inside(New, &A) : PoisonValue::get(A.getType());
  copyBody(F, New, Map);
  for (auto [Input, Parameter] : zip(T.Inputs, New.args()))
    if (auto *Copy = dyn_cast<Instruction>(Map[Input])) {
      Copy->replaceAllUsesWith(&Parameter);
      if (L.contains(cast<Instruction>(Input)))
        Copy->eraseFromParent();
    }

  auto *Latch = cast<BasicBlock>(Map[L.getLoopLatch()]);
  Latch->getTerminator()->eraseFromParent();
  IRBuilder<> B(Latch);
  createReturn(B, Values(map_range(T.Outputs, [&](Value *V) -> Value * {
                 return isa<Constant>(V) ? V : &*Map[V];
               })));
  auto *Exit = cast<BasicBlock>(Map[exitOf(L)]);
  for (PHINode &Phi : make_early_inc_range(Exit->phis()))
    Phi.removeIncomingValue(Latch);
  B.SetInsertPoint(BasicBlock::Create(F.getContext(), "", &New, &New.front()));
  B.CreateBr(cast<BasicBlock>(Map[L.getHeader()]));
  EliminateUnreachableBlocks(New);
  return New;
}

Value *Term::inside(Function &Like, Value *V) const {
  return isa<Constant>(V) ? V : Like.getArg(find(Inputs, V) - Inputs.begin());
}

Term extractTerm(const Loop &L, ArrayRef<PHINode *> Sums, ArrayRef<Value *> Extras,
                 ScalarEvolution &SE) {
  SCEVExpander Expander(SE, "term");
  auto Expand = [&](const SCEV *S) {
    return S ? Expander.expandCodeFor(S, nullptr, L.getLoopPreheader()->getTerminator()) : nullptr;
  };
  Term T;
  T.SumCount = Sums.size();
  T.Inputs.insert(Sums.begin(), Sums.end());
  for (PHINode &Phi : L.getHeader()->phis())
    T.Inputs.insert(&Phi);
  for (Value *Phi : T.Inputs) {
    T.Steps.push_back(Expand(stepOf(*cast<PHINode>(Phi), L, SE)));
    if (!T.Steps.back())
      T.Outputs.insert(nextOf(cast<PHINode>(Phi), L));
  }
  for (PHINode &Result : exitOf(L)->phis())
    T.Outputs.insert(Result.getIncomingValue(0));
  Type *Int64 = Type::getInt64Ty(SE.getContext());
  if (const SCEV *Last = lastOf(L, SE))
    T.Trips = Expand(SE.getAddExpr(SE.getTruncateOrZeroExtend(Last, Int64), SE.getOne(Int64)));
  else
    T.Outputs.insert(cast<BranchInst>(L.getLoopLatch()->getTerminator())->getCondition());

  addInputs(L, T.Inputs);
  for (ArrayRef<Value *> List : {ArrayRef<Value *>(T.Steps), Extras, T.Outputs.getArrayRef()})
    for (Value *V : List)
      if (V && !isa<Constant>(V) && L.isLoopInvariant(V))
        T.Inputs.insert(V);
  T.F = &createTerm(L, T);
  return T;
}

/// Emits a loop of one block around a call, and leaves the builder after it. `Carried` goes from
/// the header phis' first values to their last. Returns the last results.
static Values emitCalls(IRBuilderBase &B, const Loop &L, const Term &T, Batch Callee, Timing When,
                        Value *Trips, Values &Carried) {
  BasicBlock *Before = B.GetInsertBlock();
  auto *Body = BasicBlock::Create(B.getContext(), "terms", Before->getParent(), exitOf(L));
  auto *After = BasicBlock::Create(B.getContext(), "", Before->getParent(), exitOf(L));
  Values Strides(map_range(T.Steps, [&](Value *Step) {
    return Step && Callee.Size > 1
               ? B.CreateMul(Step, B.CreateZExtOrTrunc(B.getInt64(Callee.Size), Step->getType()))
               : Step;
  }));
  B.CreateBr(Body);
  B.SetInsertPoint(Body);
  auto Carry = [&](Value *Start) {
    PHINode *Phi = B.CreatePHI(Start->getType(), 2);
    Phi->addIncoming(Start, Before);
    return Phi;
  };
  PHINode *Counter = Carry(B.getInt64(0));
  Values Arguments(T.Inputs.getArrayRef());
  transform(Carried, Arguments.begin(), Carry);
  CallInst *Call = B.CreateCall(Callee.F, Arguments);
  if (When == Timing::Rerun)
    Call->addFnAttr(Attribute::get(B.getContext(), RerunAttribute));
  Values Results = unpack(B, Call);
  auto ResultFor = [&](Value *Output) {
    return Results[find(T.Outputs, Output) - T.Outputs.begin()];
  };

  for (auto [Next, Phi, Old, Stride] : zip(Carried, Arguments, T.Inputs, Strides)) {
    Next = !Stride                         ? ResultFor(nextOf(cast<PHINode>(Old), L))
           : Phi->getType()->isPointerTy() ? B.CreatePtrAdd(Phi, Stride)
                                           : B.CreateAdd(Phi, Stride);
    cast<PHINode>(Phi)->addIncoming(Next, Body);
  }
  Value *Done = B.CreateNUWAdd(Counter, B.getInt64(1));
  Counter->addIncoming(Done, Body);
  auto *Test = cast<BranchInst>(L.getLoopLatch()->getTerminator());
  if (Trips)
    B.CreateCondBr(B.CreateICmpNE(Done, Trips), Body, After);
  else if (Test->getSuccessor(0) == L.getHeader())
    B.CreateCondBr(ResultFor(Test->getCondition()), Body, After);
  else
    B.CreateCondBr(ResultFor(Test->getCondition()), After, Body);
  B.SetInsertPoint(After);
  return Results;
}

/// The same, for a number of calls that may be zero.
static void emitCallsIfAny(IRBuilderBase &B, const Loop &L, const Term &T, Batch Callee,
                           Timing When, Value *Trips, Values &Carried) {
  BasicBlock *Fork = B.GetInsertBlock();
  auto *Some = BasicBlock::Create(B.getContext(), "", Fork->getParent(), exitOf(L));
  auto *Join = BasicBlock::Create(B.getContext(), "", Fork->getParent(), exitOf(L));
  B.CreateCondBr(B.CreateIsNull(Trips), Join, Some);
  B.SetInsertPoint(Some);
  Values Before = Carried;
  emitCalls(B, L, T, Callee, When, Trips, Carried);
  BasicBlock *After = B.GetInsertBlock();
  B.CreateBr(Join);
  B.SetInsertPoint(Join);
  for (auto [Now, Earlier] : zip(Carried, Before)) {
    PHINode *Phi = B.CreatePHI(Now->getType(), 2);
    Phi->addIncoming(Earlier, Fork);
    Phi->addIncoming(std::exchange(Now, Phi), After);
  }
}

void callTerms(const Loop &L, const Term &T, Batch Several, const Summation &S) {
  Timing When = S.When;
  BasicBlock *Preheader = L.getLoopPreheader(), *Exit = exitOf(L);
  Values Carried;
  for (Value *Phi : T.Inputs.getArrayRef().take_front(T.Steps.size()))
    Carried.push_back(cast<PHINode>(Phi)->getIncomingValueForBlock(Preheader));
  IRBuilder<> B(BasicBlock::Create(Exit->getContext(), "", Exit->getParent(), Exit));
  B.SetCurrentDebugLocation(L.getStartLoc());
  BasicBlock *Start = B.GetInsertBlock();

  Values Results;
  if (Several.F) {
    Value *Size = B.getInt64(Several.Size);
    emitCallsIfAny(B, L, T, Several, When, B.CreateUDiv(T.Trips, Size), Carried);
    emitCallsIfAny(B, L, T, {T.F, 1}, When, B.CreateURem(T.Trips, Size), Carried);
    Results = Carried;
  } else {
    Results = emitCalls(B, L, T, {T.F, 1}, When, T.Trips, Carried);
  }
  for (PHINode &Result : Exit->phis())
    Result.addIncoming(Results[find(T.Outputs, Result.getIncomingValue(0)) - T.Outputs.begin()],
                       B.GetInsertBlock());
  B.CreateBr(Exit);
  if (S.MostTaped) {
    Instruction *Entry = Preheader->getTerminator();
    B.SetInsertPoint(Entry);
    B.CreateCondBr(B.CreateICmpULE(T.Trips, B.getInt64(S.MostTaped)), L.getHeader(), Start);
    return void(Entry->eraseFromParent());
  }
  L.getHeader()->removePredecessor(Preheader, /*KeepOneInputPHIs=*/true);
  Preheader->getTerminator()->replaceSuccessorWith(L.getHeader(), Start);
}

} // namespace kinase
