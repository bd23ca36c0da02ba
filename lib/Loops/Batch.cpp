// An outlined iteration is rewritten as the code of one lane, which knows its number, and the
// widener does the rest. Where the lanes' floats lie next to each other, the lane takes its part of
// one vector.
#include "Loops/Batch.h"

#include "Core/Derivative.h"
#include "Core/Interleaving.h"
#include "Core/Intrinsics.h"
#include "Loops/Temporaries.h"
#include "Loops/Widener.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

/// Gives the uses that `Old` has so far to what `Make` computes from it.
static void replaceThrough(Value *Old, function_ref<Value *()> Make) {
  SmallVector<Use *> Uses(make_pointer_range(Old->uses()));
  Value *New = Make();
  for (Use *U : Uses)
    U->set(New);
}

/// Turns the access of one float into that of a vector, at the address of the first lane.
static void accessAsVector(Instruction &Access, Value *Address, unsigned Size) {
  IRBuilder<> B(&Access);
  LanePlace Place = {Address, getLoadStoreAlignment(&Access), Size};
  if (isa<StoreInst>(Access))
    Place.store(B, Access.getOperand(0));
  else
    Access.replaceAllUsesWith(Place.load(B, Access.getType()));
  Access.eraseFromParent();
}

/// Makes all sizes and offsets in private memory `Size` times as large, and gives the lane its
/// place there. `I` is the copy of `Old`.
static void rewriteForLane(Instruction &Old, Instruction &I, const Lanes &Across, Value *Lane,
                           unsigned Size) {
  IRBuilder<> B(&I);
  auto Scale = [&](unsigned Index) {
    I.setOperand(Index, createScaledSize(B, I.getOperand(Index), Size));
  };
  Value *Address = getLoadStorePointerOperand(&I);
  if (Across.isPrivateDistance(&Old)) {
    setInsertPointAfter(B, I);
    replaceThrough(&I, [&] { return B.CreateExactSDiv(&I, ConstantInt::get(I.getType(), Size)); });
  } else if (Across.isConsecutive(Old)) {
    accessAsVector(I, createFirstDirection(B, Address), Size);
  } else if (isa<CallBase>(I) && Across.isPrivate(&Old)) {
    Scale(0);
  } else if (!Across.usesPrivate(Old)) {
    return;
  } else if (auto *GEP = dyn_cast<GetElementPtrInst>(&I)) {
    GEP->replaceAllUsesWith(createScaledAddress(B, *GEP, GEP->getPointerOperand(), Size));
    GEP->eraseFromParent();
  } else if (Address && Across.varies(getLoadStorePointerOperand(&Old))) {
    I.setOperand(isa<StoreInst>(I), B.CreateGEP(getLoadStoreType(&I), Address, Lane));
  } else if (Address) {
    accessAsVector(I, Address, Size);
  } else if (isa<MemSetInst>(I) || (isa<CallBase>(I) && isSizedDelete(cast<CallBase>(I)))) {
    Scale(isa<MemSetInst>(I) ? 2 : 1);
  }
}

/// Each lane sums from zero, and their parts are added to the parameters in the end.
static void addPartsInOrder(Function &F, unsigned Size) {
  for (Argument &Sum : make_range(F.arg_begin(), F.arg_begin() + returnedLeaves(F).size()))
    Sum.replaceAllUsesWith(ConstantFP::getNegativeZero(Sum.getType()));
  Values Totals = returnedLeaves(F);
  ReturnInst *Return = findReturn(F);
  IRBuilder<> B(Return);
  for (auto [Total, Sum] : zip(Totals, F.args())) {
    Value *Parts = createJoin(B, std::exchange(Total, &Sum), Size);
    for (unsigned Lane : seq(Size))
      Total = B.CreateFAdd(Total, B.CreateExtractElement(Parts, Lane));
  }
  createReturn(B, Totals);
  Return->eraseFromParent();
}

Expected<Function *> createBatch(const Lanes &Across, const Outliner &Outline,
                                 ArrayRef<Value *> ScratchBytes, unsigned Size,
                                 FunctionAnalysisManager &Analyses) {
  ValueToValueMapTy Map;
  Function &F = Outline.createIteration(Map);
  IRBuilder<> First(&F.getEntryBlock().front());
  Value *Lane = createDirectionNumber(First, Size);
  for (PHINode *Phi : make_first_range(Across.Summary.Inductions))
    replaceThrough(Map[Phi], [&] {
      return advance(First, Map[Phi], MapValue(Outline.stepOf(Phi), Map), Lane);
    });
  BlockSet Live = findLiveBlocks(F);
  for (auto [Block, Bytes] : zip(Across.Scratches, ScratchBytes)) {
    Value *Own = createTemporary(First, First.CreateMul(MapValue(Bytes, Map), First.getInt64(Size)),
                                 TemporaryKind::Scratch);
    releaseTemporary(*findReturn(F), Own);
    for (Value *Start : Block.Starts)
      if (auto *Parameter = dyn_cast_or_null<Argument>(Map.lookup(Start)))
        Parameter->replaceUsesWithIf(Own, [&](Use &U) {
          return Live.contains(cast<Instruction>(U.getUser())->getParent());
        });
  }
  for (BasicBlock *Block : Across.Blocks)
    for (Instruction &Old : *Block)
      if (auto *Copy = dyn_cast_or_null<Instruction>(Map.lookup(&Old)); Copy && !isa<PHINode>(Old))
        rewriteForLane(Old, *Copy, Across, Lane, Size);
  addPartsInOrder(F, Size);

  setVaryingSignature(
      F, {SmallBitVector(F.arg_size()), SmallBitVector(leavesOf(F.getReturnType()).size())});
  Expected<Function *> Wide = widen(F, Size);
  if (!Wide)
    return Wide;
  marks::PrivateCopy.set(**Wide, F.getName());
  ADCEPass().run(**Wide, Analyses);
  EliminateUnreachableBlocks(**Wide);
  closeLoops(**Wide, Analyses);
  return Wide;
}

} // namespace kinase
