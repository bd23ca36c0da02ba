#include "Reverse/Split/Captures.h"

#include "Rules/OpenMPRoutines.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

/// Loads, with their distances from an address.
using MemberLoads = SmallVector<std::pair<LoadInst *, uint64_t>>;

/// False if the address has another use, or the loads may leave its first `Size` bytes.
static bool findLoads(Value &Address, uint64_t Offset, uint64_t Size, MemberLoads &Loads) {
  return all_of(Address.users(), [&](User *U) {
    const DataLayout &DL = cast<Instruction>(U)->getDataLayout();
    if (auto *Load = dyn_cast<LoadInst>(U)) {
      Loads.emplace_back(Load, Offset);
      return Load->isSimple() && Offset < Size &&
             Offset + DL.getTypeStoreSize(Load->getType()) <= Size;
    }
    APInt Step(DL.getIndexTypeSizeInBits(Address.getType()), 0);
    auto *Member = dyn_cast<GetElementPtrInst>(U);
    return Member && Member->accumulateConstantOffset(DL, Step) &&
           findLoads(*Member, Offset + Step.getZExtValue(), Size, Loads);
  });
}

static Argument &parameterFor(const Use &Passed) {
  return *cast<CallBase>(Passed.getUser())->getCalledFunction()->getArg(Passed.getOperandNo());
}

/// Whether only the function's own instructions write the local, and only the forks see it
/// otherwise.
static bool isOnlyReadByRegions(const Value &Address, uint64_t Size, ArrayRef<CallBase *> Forks) {
  return all_of(Address.uses(), [&](const Use &U) {
    const auto *I = cast<Instruction>(U.getUser());
    MemberLoads Loads;
    if (is_contained(Forks, I))
      return isa<AllocaInst>(Address) && findLoads(parameterFor(U), 0, Size, Loads);
    if (isa<GetElementPtrInst>(I))
      return isOnlyReadByRegions(*I, Size, Forks);
    return isa<LoadInst, MemIntrinsic>(I) || I->isLifetimeStartOrEnd() ||
           (isa<StoreInst>(I) && U.getOperandNo() == 1);
  });
}

static void passByValue(CallBase &Fork, const DenseMap<const Value *, uint64_t> &Sizes) {
  IRBuilder<> B(&Fork);
  Values Arguments(Fork.args());
  SmallVector<LoadInst *> Replaced;
  for (Use &Passed : Fork.args()) {
    MemberLoads Loads;
    if (!Sizes.contains(Passed) || !findLoads(parameterFor(Passed), 0, Sizes.lookup(Passed), Loads))
      continue;
    for (auto [Load, Offset] : Loads) {
      Replaced.push_back(Load);
      Arguments.push_back(B.CreateAlignedLoad(
          Load->getType(), B.CreatePtrAdd(Passed, B.getInt64(Offset)), Align(1)));
    }
    Arguments[Passed.getOperandNo()] = Constant::getNullValue(Passed->getType());
  }
  Function &Old = *Fork.getCalledFunction();
  Function &New = *createFunctionLike(Old, typeOfCall(B.getVoidTy(), Arguments), "");
  ValueToValueMapTy Map;
  copyBody(Old, New, Map);
  for (auto [Load, Parameter] : zip(Replaced, drop_begin(New.args(), Old.arg_size()))) {
    auto *Copy = cast<Instruction>(Map[Load]);
    Copy->replaceAllUsesWith(&Parameter);
    Copy->eraseFromParent();
  }
  markFork(*B.CreateCall(&New, Arguments));
  Fork.eraseFromParent();
}

void passMembersByValue(ArrayRef<CallBase *> Forks) {
  DenseMap<const Value *, uint64_t> Sizes;
  for (const CallBase *Fork : Forks)
    for (const Value *Passed : Fork->args())
      if (const auto *Local = dyn_cast<AllocaInst>(Passed))
        if (std::optional<TypeSize> Size = Local->getAllocationSize(Local->getDataLayout());
            Size && isOnlyReadByRegions(*Local, *Size, Forks))
          Sizes[Local] = *Size;
  for (CallBase *Fork : Forks)
    passByValue(*Fork, Sizes);
}

} // namespace kinase
