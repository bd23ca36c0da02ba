#include "Analysis/GlobalLinks.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace kinase {

using Links = SmallVector<GlobalLink, 0>;

static std::pair<GlobalVariable *, int64_t> splitAddress(Value *Pointer, const DataLayout &DL) {
  APInt Offset(DL.getIndexTypeSizeInBits(Pointer->getType()), 0);
  Value *Base = Pointer->stripAndAccumulateConstantOffsets(DL, Offset, true);
  return {dyn_cast<GlobalVariable>(Base), Offset.getSExtValue()};
}

static void addLinks(Value *Contents, int64_t Offset, const DataLayout &DL, Links &Result) {
  Type *Ty = Contents->getType();
  if (Ty->isPointerTy()) {
    auto [Target, Into] = splitAddress(Contents, DL);
    if (Target && !Target->isConstant() && !Target->isThreadLocal())
      Result.push_back({Offset, Target, Into});
  } else if (auto *Aggregate = dyn_cast<ConstantAggregate>(Contents)) {
    for (auto [Index, Member] : enumerate(Aggregate->operand_values())) {
      uint64_t At = Ty->isStructTy()
                        ? DL.getStructLayout(cast<StructType>(Ty))->getElementOffset(Index)
                        : DL.getTypeAllocSize(Member->getType()) * Index;
      addLinks(Member, Offset + static_cast<int64_t>(At), DL, Result);
    }
  }
}

static void addAssignments(Value &Place, const DataLayout &DL, Links &Result) {
  for (User *U : Place.users())
    if (isa<GEPOperator>(U) && cast<GEPOperator>(U)->hasAllConstantIndices())
      addAssignments(*U, DL, Result);
    else if (isa<StoreInst>(U) && U->getOperand(1) == &Place)
      addLinks(U->getOperand(0), splitAddress(&Place, DL).second, DL, Result);
}

Links linksFrom(GlobalVariable &Holder) {
  Links Result;
  if (Holder.isThreadLocal())
    return Result;
  if (Holder.hasInitializer())
    addLinks(Holder.getInitializer(), 0, Holder.getDataLayout(), Result);
  addAssignments(Holder, Holder.getDataLayout(), Result);
  return Result;
}

GlobalVariable *namedShadowOf(const GlobalVariable &G) {
  const MDNode *Node = G.getMetadata("enzyme_shadow");
  return Node && Node->getNumOperands() == 1
             ? mdconst::dyn_extract_or_null<GlobalVariable>(Node->getOperand(0))
             : nullptr;
}

} // namespace kinase
