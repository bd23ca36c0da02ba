// The variables in shared memory that only one request uses, which may therefore change them as
// Tiles.cpp does.
#include "Support/Leaves.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase::nvptx {

static bool mentions(const Value *V, const Value *Wanted) {
  return V == Wanted ||
         (isa<ConstantExpr>(V) && any_of(cast<User>(V)->operands(), [&](const Value *Operand) {
            return mentions(Operand, Wanted);
          }));
}

bool names(const Instruction &I, const Value *Wanted) {
  return any_of(I.operands(), [&](const Value *Operand) { return mentions(Operand, Wanted); });
}

void findScratch(Config &Q, Function &Normal, const CallBase &Request, const Function &Subject) {
  const Function &Kernel = *Request.getFunction();
  if (!isKernel(Kernel) || mayRepeat(Request))
    return;
  for (GlobalVariable &G : Normal.getParent()->globals()) {
    auto Names = [&](const Instruction &I) { return names(I, &G); };
    auto IsOtherUse = [&](const Instruction &I) {
      return Names(I) || (&I != &Request && names(I, &Subject)) ||
             (isa<CallBase>(I) && cast<CallBase>(I).isIndirectCall());
    };
    if (G.getAddressSpace() == SharedSpace && any_of(instructions(Normal), Names) &&
        !reaches(Kernel, IsOtherUse, &Subject))
      Q.Scratch.push_back(&G);
  }
}

/// The one type of all that the variable holds, if that is a float.
static Type *floatOf(const GlobalVariable &G) {
  Type *Element = G.getValueType();
  while (Element->isArrayTy())
    Element = Element->getArrayElementType();
  SmallVector<Type *> Types(map_range(leavesOf(Element), std::mem_fn(&Leaf::Ty)));
  return !Types.empty() && all_equal(Types) && Types[0]->isFloatingPointTy() ? Types[0] : nullptr;
}

void splitCopiesOfTiles(const Config &Q, Function &F) {
  constexpr uint64_t MostBytes = 64;
  for (CallBase *Call : callsIn(F, IsaPred<MemCpyInst>)) {
    auto &Copy = cast<MemCpyInst>(*Call);
    const auto *Tile = find_if(Q.Scratch, [&](const Value *G) {
      return getUnderlyingObject(Copy.getDest()) == G || getUnderlyingObject(Copy.getSource()) == G;
    });
    Type *Ty = Tile == Q.Scratch.end() ? nullptr : floatOf(**Tile);
    auto *Bytes = dyn_cast<ConstantInt>(Copy.getLength());
    uint64_t Size = Ty ? F.getDataLayout().getTypeAllocSize(Ty).getFixedValue() : 0;
    if (!Ty || !Bytes || Bytes->uge(MostBytes + 1) || Bytes->getZExtValue() % Size != 0 ||
        Copy.getDestAlign().valueOrOne() < Size || Copy.getSourceAlign().valueOrOne() < Size)
      continue;
    IRBuilder<> B(&Copy);
    for (uint64_t At = 0; At < Bytes->getZExtValue(); At += Size) {
      auto Part = [&](Value *Start) { return B.CreateInBoundsPtrAdd(Start, B.getInt64(At)); };
      Value *Float = B.CreateAlignedLoad(Ty, Part(Copy.getRawSource()),
                                         commonAlignment(*Copy.getSourceAlign(), At));
      B.CreateAlignedStore(Float, Part(Copy.getRawDest()),
                           commonAlignment(*Copy.getDestAlign(), At));
    }
    Copy.eraseFromParent();
  }
}

} // namespace kinase::nvptx
