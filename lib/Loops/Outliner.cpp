#include "Loops/Outliner.h"

#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

bool canOutline(const LoopSummary &Summary, const BlockSet &Live) {
  SmallVector<Loop::Edge> Exits;
  Summary.L.getExitEdges(Exits);
  return Live.contains(Summary.Exit) &&
         count_if(Exits, [&](Loop::Edge Exit) { return Live.contains(Exit.second); }) == 1 &&
         none_of(Summary.L.blocks(),
                 [](BasicBlock *Block) { return any_of(*Block, IsaPred<AllocaInst>); });
}

IterationBlocks regionOf(const Loop &L) {
  IterationBlocks Blocks(L.block_begin(), L.block_end());
  for (BasicBlock *Block : Blocks)
    if (Block != L.getLoopLatch())
      insertAll(Blocks, successors(Block));
  return Blocks;
}

bool isUsedIn(const IterationBlocks &Blocks, const Use &Operand) {
  const auto *Phi = dyn_cast<PHINode>(Operand.getUser());
  return !Phi || Blocks.contains(Phi->getIncomingBlock(Operand));
}

/// Adds the header phis, and what the loop uses from outside.
static void addInputs(const Loop &L, SmallSetVector<Value *, 16> &Inputs) {
  insertAll(Inputs, make_pointer_range(L.getHeader()->phis()));
  IterationBlocks Blocks = regionOf(L);
  for (BasicBlock *Block : Blocks)
    for (Instruction &I : *Block)
      for (Use &U : I.operands()) {
        auto *Defined = dyn_cast<Instruction>(U);
        if ((Defined ? !Blocks.contains(Defined->getParent()) : isa<Argument>(U)) &&
            isUsedIn(Blocks, U))
          Inputs.insert(U);
      }
}

/// Copies the whole function, and cuts off all but one way from the loop's header to its latch.
static Function &outline(const LoopSummary &Summary, ArrayRef<Value *> Inputs,
                         ArrayRef<Value *> Outputs, ValueToValueMapTy &Map) {
  const Loop &L = Summary.L;
  Function &F = *L.getHeader()->getParent();
  Function &New = createCopyLike(
      F, typeOfCall(packedType(F.getContext(), typeOfCall(F.getReturnType(), Outputs)->params()),
                    Inputs));
  for (Argument &A : F.args())
    Map[&A] = PoisonValue::get(A.getType());
  for (auto [Input, Parameter] : zip(Inputs, New.args()))
    if (isa<Argument>(Input))
      Map[Input] = &Parameter;
  copyBody(F, New, Map);
  for (auto [Input, Parameter] : zip(Inputs, New.args()))
    if (auto *Copy = dyn_cast<Instruction>(Map[Input])) {
      Copy->replaceAllUsesWith(&Parameter);
      if (L.contains(cast<Instruction>(Input)))
        Copy->eraseFromParent();
    }

  auto *Latch = cast<BasicBlock>(Map[L.getLoopLatch()]);
  Latch->getTerminator()->eraseFromParent();
  IRBuilder<> B(Latch);
  createReturn(B, Values(map_range(Outputs, [&](Value *V) { return MapValue(V, Map); })));
  for (PHINode &Phi : make_early_inc_range(cast<BasicBlock>(Map[Summary.Exit])->phis()))
    Phi.removeIncomingValue(Latch);
  B.SetInsertPoint(BasicBlock::Create(F.getContext(), "", &New, &New.front()));
  B.CreateBr(cast<BasicBlock>(Map[L.getHeader()]));
  EliminateUnreachableBlocks(New);
  return New;
}

Outliner::Outliner(const LoopSummary &Summary, ArrayRef<PHINode *> Reductions,
                   ArrayRef<Value *> Extras)
    : Summary(Summary), Inputs(Reductions.begin(), Reductions.end()) {
  const Loop &L = Summary.L;
  ScalarEvolution &SE = Summary.SE;
  insertAll(Inputs, make_pointer_range(L.getHeader()->phis()));
  Values Invariants(Extras);
  for (Value *Phi : Inputs)
    if (const SCEV *Step = Summary.Inductions.lookup(cast<PHINode>(Phi)))
      Invariants.push_back(Steps[Phi] = Summary.expand(Step));
    else
      Outputs.insert(Summary.nextOf(cast<PHINode>(Phi)));
  for (PHINode &Result : Summary.Exit->phis())
    Outputs.insert(Result.getIncomingValue(0));
  Type *Int64 = Type::getInt64Ty(SE.getContext());
  if (Summary.isCounted())
    Trips = Summary.expand(
        SE.getAddExpr(SE.getTruncateOrZeroExtend(Summary.Last, Int64), SE.getOne(Int64)));
  else
    Outputs.insert(cast<BranchInst>(L.getLoopLatch()->getTerminator())->getCondition());

  addInputs(L, Inputs);
  append_range(Invariants, Outputs);
  for (Value *V : Invariants)
    if (!isa<Constant>(V) && L.isLoopInvariant(V))
      Inputs.insert(V);
}

Function &Outliner::createIteration(ValueToValueMapTy &Map) const {
  return outline(Summary, Inputs.getArrayRef(), Outputs.getArrayRef(), Map);
}

Value *Outliner::resultFor(const Value *Output, ArrayRef<Value *> Results) const {
  return Results[find(Outputs, Output) - Outputs.begin()];
}

/// Emits a loop of one block around a call that does `Size` iterations, and leaves the builder
/// after it. `Carried` goes from the header phis' first values to their last. Returns the last
/// results.
Values Outliner::emitCalls(IRBuilderBase &B, Function &Callee, unsigned Size, Value *Calls,
                           Values &Carried) const {
  BasicBlock *Before = B.GetInsertBlock();
  auto *Body = BasicBlock::Create(B.getContext(), "calls", Before->getParent(), Summary.Exit);
  auto *After = BasicBlock::Create(B.getContext(), "", Before->getParent(), Summary.Exit);
  B.CreateBr(Body);
  B.SetInsertPoint(Body);
  auto Carry = [&](Value *Start) {
    PHINode *Phi = B.CreatePHI(Start->getType(), 2);
    Phi->addIncoming(Start, Before);
    return Phi;
  };
  PHINode *Counter = Carry(B.getInt64(0));
  Values Arguments(Inputs.getArrayRef());
  transform(Carried, Arguments.begin(), Carry);
  Values Results = unpack(B, B.CreateCall(&Callee, Arguments));
  for (auto [Next, Phi, Old] : zip(Carried, Arguments, Inputs)) {
    Next = stepOf(Old) ? advance(B, Phi, stepOf(Old), B.getInt64(Size))
                       : resultFor(Summary.nextOf(cast<PHINode>(Old)), Results);
    cast<PHINode>(Phi)->addIncoming(Next, Body);
  }
  Value *Done = B.CreateNUWAdd(Counter, B.getInt64(1));
  Counter->addIncoming(Done, Body);
  auto *Test = cast<BranchInst>(Summary.L.getLoopLatch()->getTerminator());
  BranchInst *Back = B.CreateCondBr(
      Calls ? B.CreateICmpNE(Done, Calls) : resultFor(Test->getCondition(), Results), Body, After);
  if (!Calls && Test->getSuccessor(0) == Summary.Exit)
    Back->swapSuccessors();
  B.SetInsertPoint(After);
  return Results;
}

/// `Emit` is given the first values of the header phis, and returns the last results.
void Outliner::replaceLoop(uint64_t MostKept,
                           function_ref<Values(IRBuilderBase &, Values &)> Emit) const {
  BasicBlock *Header = Summary.L.getHeader(), *Exit = Summary.Exit;
  Instruction *Entry = Summary.entry();
  Values Carried;
  for (auto [Input, Unused] : zip(Inputs, Header->phis()))
    Carried.push_back(Summary.firstOf(cast<PHINode>(Input)));
  auto *Start = BasicBlock::Create(Exit->getContext(), "", Exit->getParent(), Exit);
  IRBuilder<> B(Start);
  B.SetCurrentDebugLocation(Summary.L.getStartLoc());
  Values Results = Emit(B, Carried);
  for (PHINode &Result : Exit->phis())
    Result.addIncoming(resultFor(Result.getIncomingValue(0), Results), B.GetInsertBlock());
  B.CreateBr(Exit);

  B.SetInsertPoint(Entry);
  if (MostKept) {
    B.CreateCondBr(B.CreateICmpULE(Trips, B.getInt64(MostKept)), Header, Start);
  } else {
    Header->removePredecessor(Entry->getParent(), /*KeepOneInputPHIs=*/true);
    B.CreateBr(Start);
  }
  Entry->eraseFromParent();
  EliminateUnreachableBlocks(*Exit->getParent(), nullptr, /*KeepOneInputPHIs=*/true);
}

void Outliner::callEach(Function &Iteration, uint64_t MostKept) const {
  replaceLoop(MostKept, [&](IRBuilderBase &B, Values &Carried) {
    return emitCalls(B, Iteration, 1, Trips, Carried);
  });
}

void Outliner::callInBatches(Function &Batch, unsigned Size, Function &Iteration) const {
  replaceLoop(0, [&](IRBuilderBase &B, Values &Carried) {
    auto EmitCallsIfAny = [&](Function &Callee, unsigned Each, Value *Calls) {
      BasicBlock *Fork = B.GetInsertBlock();
      auto *Some = BasicBlock::Create(B.getContext(), "", Fork->getParent(), Summary.Exit);
      auto *Join = BasicBlock::Create(B.getContext(), "", Fork->getParent(), Summary.Exit);
      B.CreateCondBr(B.CreateIsNull(Calls), Join, Some);
      B.SetInsertPoint(Some);
      Values Before = Carried;
      emitCalls(B, Callee, Each, Calls, Carried);
      BasicBlock *After = B.CreateBr(Join)->getParent();
      B.SetInsertPoint(Join);
      for (auto [Now, Earlier] : zip(Carried, Before)) {
        PHINode *Phi = B.CreatePHI(Now->getType(), 2);
        Phi->addIncoming(Earlier, Fork);
        Phi->addIncoming(std::exchange(Now, Phi), After);
      }
    };
    EmitCallsIfAny(Batch, Size, B.CreateUDiv(Trips, B.getInt64(Size)));
    EmitCallsIfAny(Iteration, 1, B.CreateURem(Trips, B.getInt64(Size)));
    return Carried;
  });
}

Value *recomputeInIteration(IRBuilderBase &B, const LoopSummary &Summary, Value *Number,
                            Value *Wanted, ArrayRef<Instruction *> Carried) {
  SmallSetVector<Value *, 16> Inputs;
  addInputs(Summary.L, Inputs);
  Values Arguments(Inputs.getArrayRef());
  for (auto [Phi, Argument] : zip(Summary.L.getHeader()->phis(), Arguments))
    if (const SCEV *Step = Summary.Inductions.lookup(&Phi))
      Argument = advance(B, Summary.firstOf(&Phi), Summary.expand(Step), Number);
    else
      Argument = PoisonValue::get(Phi.getType());

  ValueToValueMapTy Map;
  Function &Iteration = outline(Summary, Inputs.getArrayRef(), Wanted, Map);
  for (Instruction *I : Carried)
    if (auto *Copy = dyn_cast<Instruction>(Map[I])) {
      Copy->replaceAllUsesWith(PoisonValue::get(I->getType()));
      Copy->eraseFromParent();
    }
  Instruction *Next = &*B.GetInsertPoint();
  CallInst *Call = B.CreateCall(&Iteration, Arguments);
  // Inlining hands the result only to the call's users.
  auto *Holder = cast<Instruction>(B.CreateFreeze(Call));
  inlineCall(*Call);
  Iteration.eraseFromParent();
  Value *Result = Holder->getOperand(0);
  Holder->eraseFromParent();
  B.SetInsertPoint(Next->getParent(), Next->getIterator());
  return Result;
}

} // namespace kinase
