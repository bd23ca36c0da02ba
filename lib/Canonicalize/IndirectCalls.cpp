#include "Canonicalize/IndirectCalls.h"

#include "Canonicalize/Receivers.h"
#include "Canonicalize/TypeTags.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral GuessAttribute = "kinase-guess";
static constexpr StringLiteral LastArmAttribute = "kinase-last-arm";

bool isGuess(const CallBase &Call) { return Call.getAttributes().hasFnAttr(GuessAttribute); }

static bool isVirtualTable(const GlobalValue &G) {
  return G.getName().starts_with("_ZTV") || G.getName().starts_with("_ZTC");
}

/// Whether the program can get hold of the address, other than through a virtual table.
static bool isUsedAsPointer(const Constant &Address) {
  return any_of(Address.uses(), [](const Use &U) {
    if (const auto *Call = dyn_cast<CallBase>(U.getUser()))
      return !Call->isCallee(&U) &&
             !(U.getOperandNo() == 0 && Call->getCalledOperand()->getName().contains("__enzyme_"));
    if (const auto *G = dyn_cast<GlobalObject>(U.getUser()))
      return !isa<Function>(G) && !isVirtualTable(*G) && !G->getName().starts_with("llvm.");
    const auto *Holder = dyn_cast<Constant>(U.getUser());
    return !Holder || isUsedAsPointer(*Holder);
  });
}

bool mayBeCalledIndirectly(const Function &F) {
  return isUsedAsPointer(F) || any_of(F.users(), [](const User *Table) {
           return isa<ConstantArray>(Table) && !Table->user_empty();
         });
}

/// Slots count from the entry after the type information.
void CallTargets::addVirtualTable(Constant &Table) {
  std::optional<int64_t> First;
  for (auto [Index, Entry] : enumerate(Table.operands())) {
    if (Entry->getName().starts_with("_ZTI"))
      First = Index + 1;
    if (auto *F = dyn_cast<Function>(resolveAliases(Entry))) {
      First = First.value_or(Index);
      ByType[F->getFunctionType()][F].VirtualSlots.push_back(static_cast<int64_t>(Index) - *First);
    }
  }
}

CallTargets::CallTargets(Module &M) {
  for (Function &F : M)
    if (!F.isIntrinsic() && isUsedAsPointer(F))
      ByType[F.getFunctionType()][&F].AsPointer = true;
  for (GlobalVariable &G : M.globals())
    if (isVirtualTable(G) && G.hasInitializer())
      for (Value *Table : G.getInitializer()->operands())
        addVirtualTable(*cast<Constant>(Table));
}

SmallVector<Function *> CallTargets::candidates(const CallBase &Call) const {
  const DataLayout &DL = Call.getDataLayout();
  const Value *Callee = Call.getCalledOperand();
  APInt Offset(DL.getIndexTypeSizeInBits(Callee->getType()), 0);
  const Value *Table = nullptr;
  if (const auto *Load = dyn_cast<LoadInst>(Callee))
    Table = Load->getPointerOperand()->stripAndAccumulateConstantOffsets(DL, Offset, true);
  const auto *TableLoad = dyn_cast_or_null<LoadInst>(Table);
  bool SurelyVirtual = TableLoad && isVTableLoad(*TableLoad);
  bool KnownSlot = Table && !isa<GEPOperator>(Table);
  int64_t Slot = Offset.getSExtValue() / DL.getPointerSize();

  SmallVector<Function *> Result;
  auto Fitting = ByType.find(Call.getFunctionType());
  if (Fitting != ByType.end())
    for (const auto &[F, Used] : Fitting->second)
      if ((Used.AsPointer && !SurelyVirtual) ||
          (KnownSlot ? is_contained(Used.VirtualSlots, Slot)
                     : !Used.VirtualSlots.empty() && !isa<Argument>(Callee)))
        Result.push_back(F);
  erase_if(Result, [&](const Function *F) { return !fitsReceiver(Call, *F); });
  return Result;
}

bool CallTargets::guessCallees(Function &F) const {
  SmallVector<CallBase *> Indirect;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I))
      if (Call->isIndirectCall() && !Call->hasFnAttr(LastArmAttribute))
        Indirect.push_back(Call);
  for (CallBase *Call : Indirect) {
    for (Function *Candidate : candidates(*Call))
      promoteCallWithIfThenElse(*Call, Candidate)
          .addFnAttr(Attribute::get(F.getContext(), GuessAttribute));
    Call->addFnAttr(Attribute::get(F.getContext(), LastArmAttribute));
  }
  return !Indirect.empty();
}

} // namespace kinase
