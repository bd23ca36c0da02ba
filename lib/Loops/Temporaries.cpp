#include "Loops/Temporaries.h"

#include "Rules/LibraryFunctions.h"
#include "Support/Calls.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

using PointerSet = Worklist<Value *>;

bool isHeapAllocation(const Value &V) {
  const LibraryFunction *Known =
      isa<CallBase>(V) ? findLibraryFunction(cast<CallBase>(V)) : nullptr;
  return Known && Known->K == LibraryFunction::Allocate;
}

/// Whether the phi or select yields nothing but these pointers and null.
template <class Set> static bool choosesAmong(const Instruction &I, const Set &Pointers) {
  return isa<PHINode, SelectInst>(I) &&
         all_of(drop_begin(I.operands(), isa<SelectInst>(I)),
                [&](Value *V) { return Pointers.contains(V) || isa<ConstantPointerNull>(V); });
}

/// Whether a user of one of the pointers neither accesses the block nor lets it escape.
static bool isBookkeeping(Instruction &I, const PointerSet &Pointers) {
  if (isa<PtrToIntInst>(I))
    return all_of(I.users(), [&](User *U) {
      Value *To = nullptr, *From = nullptr;
      return match(U, m_Sub(m_PtrToInt(m_Value(To)), m_PtrToInt(m_Value(From)))) &&
             Pointers.contains(To) && Pointers.contains(From);
    });
  const LibraryFunction *Known =
      isa<CallBase>(I) ? findLibraryFunction(cast<CallBase>(I)) : nullptr;
  return isa<GetElementPtrInst, ICmpInst>(I) || choosesAmong(I, Pointers) ||
         (Known && Known->K == LibraryFunction::Release);
}

std::optional<BlockUses> findBlockUses(CallBase &Allocation, const LoopInfo &Loops) {
  BlockUses Found;
  Found.Starts.insert(&Allocation);
  PointerSet Pointers(&Allocation);
  for (Value *Pointer : Pointers)
    for (User *U : Pointer->users())
      if (isa<GetElementPtrInst, PHINode, SelectInst>(U)) {
        Pointers.insert(U);
        if (choosesAmong(*cast<Instruction>(U), Found.Starts))
          Found.Starts.insert(U);
      }

  for (Value *Pointer : Pointers)
    for (User *U : Pointer->users()) {
      auto &I = *cast<Instruction>(U);
      bool GoesRound = isa<PHINode>(I) && Loops.isLoopHeader(I.getParent()) &&
                       Loops[I.getParent()]->contains(&Allocation);
      if (GoesRound || I.isVolatile() || I.isAtomic())
        return std::nullopt;
      if (isa<LoadInst>(I))
        Found.Reads.push_back(&I);
      else if (isa<MemSetInst>(I))
        Found.Clears.push_back(&I);
      else if (isa<StoreInst>(I) && !Pointers.contains(I.getOperand(0)))
        (isa<Constant>(I.getOperand(0)) ? Found.Clears : Found.Fills).push_back(&I);
      else if (!isBookkeeping(I, Pointers))
        return std::nullopt;
    }
  return Found;
}

/// A loop with a call that may not return can lose its trip count.
static CallInst *alwaysReturning(CallInst *Call) {
  Call->setDoesNotThrow();
  Call->addFnAttr(Attribute::WillReturn);
  return Call;
}

CallInst *createTemporary(IRBuilderBase &B, Value *Bytes, TemporaryKind Kind) {
  CallInst *Block = alwaysReturning(callRoutine(B, "malloc", B.getPtrTy(), Bytes));
  marks::Temporary.set(*Block, Kind);
  return Block;
}

void releaseTemporary(Instruction &Before, Value *Block) {
  IRBuilder<> B(&Before);
  alwaysReturning(callRoutine(B, "free", B.getVoidTy(), Block));
}

} // namespace kinase
