#include "Loops/Lanes.h"

#include "Loops/Coverage.h"
#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Compat.h"

#include "llvm/Analysis/ScalarEvolutionNormalization.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static bool isLibraryCall(const Instruction &I, LibraryFunction::Kind K) {
  const LibraryFunction *Known =
      isa<CallBase>(I) ? findLibraryFunction(cast<CallBase>(I)) : nullptr;
  return Known && Known->K == K && Known->First == 0;
}

Lanes::Lanes(const LoopSummary &Summary, ArrayRef<Scratch> Scratches)
    : Summary(Summary), Scratches(Scratches), Blocks(regionOf(Summary.L)) {
  const Loop &L = Summary.L;
  auto UsersOf = [&](const Value *V) {
    SmallVector<const User *> Users(V->users());
    erase_if(Users, [&](const User *U) {
      return !Blocks.contains(const_cast<BasicBlock *>(cast<Instruction>(U)->getParent()));
    });
    return Users;
  };
  for (const Scratch &Block : Scratches)
    insertAll(Private, Block.Starts);
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (isLibraryCall(I, LibraryFunction::Allocate))
        Private.insert(&I);
  for (PHINode &Phi : L.getHeader()->phis())
    Varying.insert(&Phi);
  for (const Value *Pointer : Private)
    for (const User *U : UsersOf(Pointer)) {
      // The paths that throw still free the caller's block, and leave a lane's own to the arena.
      bool IsStart = any_of(
          Scratches, [&](const Scratch &Block) { return is_contained(Block.Starts, Pointer); });
      if (IsStart && !L.contains(cast<Instruction>(U)))
        continue;
      PrivateUsers.insert(U);
      if (isa<GetElementPtrInst, PHINode, SelectInst>(U))
        Private.insert(U);
      else if (isa<LoadInst, StoreInst>(U))
        Varying.insert(U);
    }
  for (const Value *V : Varying)
    insertAll(Varying, UsersOf(V));
}

bool Lanes::isPrivateDistance(const Value *V) const {
  const Value *To = nullptr, *From = nullptr;
  return match(V, m_Sub(m_PtrToInt(m_Value(To)), m_PtrToInt(m_Value(From)))) && isPrivate(To) &&
         isPrivate(From);
}

bool Lanes::isConsecutive(Instruction &I) const {
  if (!isa<LoadInst>(I) || usesPrivate(I) || !I.getType()->isFloatingPointTy())
    return false;
  ScalarEvolution &SE = Summary.SE;
  const SCEV *Address = SE.getSCEV(I.getOperand(0));
  if (SCEVExprContains(Address, [&](const SCEV *Part) {
        return isa<SCEVUnknown>(Part) && varies(cast<SCEVUnknown>(Part)->getValue());
      }))
    return false;
  const SCEV *Gap = SE.getMinusSCEV(denormalizeForPostIncUse(Address, {&Summary.L}, SE), Address);
  return isa<SCEVConstant>(Gap) && Gap == SE.getStoreSizeOfExpr(Gap->getType(), I.getType());
}

/// Whether the block's size is known, and the loop has no pointer into it but those to its start.
/// It comes by another when the start of a row is computed ahead of it.
bool Lanes::canReplace(const Scratch &Block) const {
  ScalarEvolution &SE = Summary.SE;
  if (Block.Starts.empty() || !Summary.isKnownOnEntry(bytesOf(*Block.Allocation, SE)) ||
      any_of(Block.Starts, [](Value *Start) { return !Start->getType()->isPointerTy(); }))
    return false;
  auto BaseOf = [&](Value *Pointer) { return SE.getPointerBase(SE.getSCEV(Pointer)); };
  for (BasicBlock *Part : Summary.L.blocks())
    for (Instruction &I : *Part)
      for (Value *V : I.operands())
        if (V->getType()->isPointerTy() && Summary.L.isLoopInvariant(V) &&
            !Block.Starts.contains(V) &&
            any_of(Block.Starts, [&](Value *Start) { return BaseOf(Start) == BaseOf(V); }))
          return false;
  return true;
}

/// Whether a user of a private pointer stays right when the offsets are scaled.
bool Lanes::keepsPrivate(const Instruction &I) const {
  if (isa<PHINode>(I) && I.getParent() == Summary.L.getHeader())
    return false;
  if (isa<PHINode, SelectInst, ICmpInst>(I))
    return all_of(I.operands(), [&](const Use &U) {
      return !U->getType()->isPointerTy() || isPrivate(U) || isa<ConstantPointerNull>(U) ||
             !isUsedIn(Blocks, U);
    });
  if (isa<PtrToIntInst>(I))
    return !varies(&I) && all_of(I.users(), [&](const User *U) { return isPrivateDistance(U); });
  if (isa<LoadInst, StoreInst>(I))
    return getLoadStoreType(&I)->isFloatingPointTy();
  return isa<GetElementPtrInst, MemSetInst>(I) || isLibraryCall(I, LibraryFunction::Release);
}

static bool canWiden(const Instruction &I) {
  Type *Ty = isa<StoreInst>(I) ? I.getOperand(0)->getType() : I.getType();
  if (!Ty->isFloatTy() && !Ty->isDoubleTy() && !Ty->isIntOrPtrTy())
    return false;
  if (const auto *Call = dyn_cast<CallInst>(&I))
    return !Call->mayReadOrWriteMemory() &&
           (findScalarRule(I) || isTriviallyVectorizable(Call->getIntrinsicID()));
  return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, PHINode, FreezeInst,
             GetElementPtrInst, LoadInst, StoreInst>(I) &&
         none_of(I.operands(), [](const Value *V) { return V->getType()->isVectorTy(); });
}

WhyNot Lanes::findObstacle() const {
  constexpr size_t MostInstructions = 1000;
  if (!all_of(Scratches, [&](const Scratch &Block) { return canReplace(Block); }))
    return "its scratch has no known size, or is reached by several pointers";
  SmallDenseSet<uint64_t, 2> ElementSizes;
  size_t Size = 0;
  for (BasicBlock *Block : Blocks)
    for (const Instruction &I : *Block) {
      if (&I == Summary.L.getLoopLatch()->getTerminator())
        continue;
      if (++Size > MostInstructions)
        return "it is too long to repeat for each lane";
      // A path that does not return is taken by the first lane already, and so only once.
      if (varies(&I) && (I.isTerminator() || !Summary.L.contains(Block)))
        return "its iterations may take different branches";
      if ((varies(&I) && !canWiden(I)) || I.isVolatile() ||
          (Summary.L.contains(Block) && I.mayWriteToMemory() && !usesPrivate(I) && !isPrivate(&I)))
        return "it has an operation that has no form for vectors";
      if (usesPrivate(I) && isa<LoadInst, StoreInst>(I))
        ElementSizes.insert(I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I)));
      if (usesPrivate(I) && (!keepsPrivate(I) || ElementSizes.size() > 1))
        return "its scratch is not just an array of one type of float";
    }
  return nullptr;
}

} // namespace kinase
