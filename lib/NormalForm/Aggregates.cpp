#include "NormalForm/Aggregates.h"

#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/CodeGen/Analysis.h"

using namespace llvm;

namespace kinase {

static bool isAggregate(const Value *V) { return V->getType()->isAggregateType(); }

namespace {
class Splitter {
public:
  explicit Splitter(Function &F) : F(F), B(F.getContext()) {}
  void run();

private:
  Values leaves(Value *V);
  Value *addressOf(const Leaf &L, Instruction &Access);
  bool split(Instruction &I, Values &Result);
  void visit(Instruction &I);

  Function &F;
  IRBuilder<> B;
  DenseMap<Value *, Values> Leaves;
  SmallVector<Instruction *> Replaced;
};
} // namespace

Values Splitter::leaves(Value *V) {
  if (!isAggregate(V))
    return {V};
  return isa<Constant>(V) ? unpack(B, V) : Leaves.lookup(V);
}

Value *Splitter::addressOf(const Leaf &L, Instruction &Access) {
  uint64_t Offset = offsetOf(L, getLoadStoreType(&Access), F.getDataLayout());
  return B.CreatePtrAdd(getLoadStorePointerOperand(&Access), B.getInt64(Offset));
}

/// Computes the leaves of `I` from those of its operands, if it is an operation that can be split.
bool Splitter::split(Instruction &I, Values &Result) {
  if (auto *Extract = dyn_cast<ExtractValueInst>(&I)) {
    Value *Whole = Extract->getAggregateOperand();
    append_range(Result, ArrayRef(leaves(Whole))
                             .slice(ComputeLinearIndex(Whole->getType(), Extract->getIndices()),
                                    leavesOf(I.getType()).size()));
  } else if (auto *Insert = dyn_cast<InsertValueInst>(&I)) {
    Result = leaves(Insert->getAggregateOperand());
    copy(leaves(Insert->getInsertedValueOperand()),
         Result.begin() + ComputeLinearIndex(I.getType(), Insert->getIndices()));
  } else if (isa<StoreInst>(I) && isAggregate(I.getOperand(0))) {
    for (auto [L, V] : zip(leavesOf(I.getOperand(0)->getType()), leaves(I.getOperand(0))))
      B.CreateAlignedStore(V, addressOf(L, I), Align(1));
  } else if (isAggregate(&I) && isa<LoadInst, PHINode, SelectInst, FreezeInst>(I)) {
    for (auto [Index, L] : enumerate(leavesOf(I.getType()))) {
      if (isa<LoadInst>(I))
        Result.push_back(B.CreateAlignedLoad(L.Ty, addressOf(L, I), Align(1)));
      else if (isa<PHINode>(I))
        Result.push_back(B.CreatePHI(L.Ty, I.getNumOperands()));
      else if (isa<FreezeInst>(I))
        Result.push_back(B.CreateFreeze(leaves(I.getOperand(0))[Index]));
      else
        Result.push_back(B.CreateSelect(I.getOperand(0), leaves(I.getOperand(1))[Index],
                                        leaves(I.getOperand(2))[Index]));
    }
  } else {
    return false;
  }
  return true;
}

void Splitter::visit(Instruction &I) {
  B.SetInsertPoint(&I);
  Values Result;
  if (split(I, Result)) {
    if (isAggregate(&I))
      Leaves[&I] = Result;
    else if (!Result.empty())
      I.replaceAllUsesWith(Result.front());
    Replaced.push_back(&I);
    return;
  }
  for (Use &Operand : I.operands())
    if (isAggregate(Operand) && !isa<Constant>(Operand))
      Operand.set(pack(B, Operand->getType(), leaves(Operand)));
  if (isAggregate(&I)) {
    setInsertPointAfter(B, I);
    Leaves[&I] = unpack(B, &I);
  }
}

void Splitter::run() {
  SmallVector<Instruction *> Order;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    append_range(Order, make_pointer_range(*Block));
  for (Argument &Parameter : F.args())
    if (isAggregate(&Parameter)) {
      setInsertPointAfter(B, Parameter);
      Leaves[&Parameter] = unpack(B, &Parameter);
    }
  for (Instruction *I : Order)
    visit(*I);
  for (Instruction *I : Replaced)
    if (auto *Phi = dyn_cast<PHINode>(I))
      for (auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks()))
        for (auto [New, V] : zip(leaves(Phi), leaves(Incoming)))
          cast<PHINode>(New)->addIncoming(V, From);
  for (Instruction *I : Replaced)
    I->dropAllReferences();
  for (Instruction *I : Replaced)
    I->eraseFromParent();
}

void splitAggregates(Function &F) { Splitter(F).run(); }

} // namespace kinase
