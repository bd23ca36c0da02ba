#include "Requests/Interface.h"

#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Marks.h"
#include "Support/Records.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;

namespace kinase {

static constexpr std::pair<StringLiteral, EntryPoint> EntryPoints[] = {
    {"__enzyme_autodiff", EntryPoint::Reverse},
    {"__enzyme_fwddiff", EntryPoint::Forward},
    {"__enzyme_ignore_derivatives", EntryPoint::IgnoreDerivatives},
    {"__enzyme_batch", EntryPoint::Batch},
    {"__enzyme_augmentfwd", EntryPoint::AugmentedPrimal},
    {"__enzyme_augmentsize", EntryPoint::TapeSize},
    {"__enzyme_reverse", EntryPoint::SplitAdjoint},
    {"__enzyme_fwdsplit", EntryPoint::SplitTangent},
    {"__enzyme_double", EntryPoint::HintDouble},
    {"__enzyme_float", EntryPoint::HintFloat},
    {"__enzyme_integer", EntryPoint::HintInteger},
    {"__enzyme_pointer", EntryPoint::HintPointer},
    {"__enzyme_call_inactive", EntryPoint::CallInactive},
    {"__enzyme_iter", EntryPoint::ExtraIterations},
    {"__enzyme_virtualreverse", EntryPoint::ShadowOfCode},
    {"__enzyme_implicit", EntryPoint::Solve},
};

EntryPoint entryPointCalled(StringRef Symbol) {
  if (Symbol.contains("__enzyme_"))
    for (auto [Name, Kind] : EntryPoints)
      if (Symbol.contains(Name))
        return Kind;
  return EntryPoint::None;
}

EntryPoint entryPointOf(const Function &F) {
  return F.isDeclaration() ? entryPointCalled(F.getName()) : EntryPoint::None;
}

bool isRequest(const Value &V) {
  const auto *Call = dyn_cast<CallBase>(&V);
  const auto *Callee = Call ? dyn_cast<Function>(Call->getCalledOperand()) : nullptr;
  return Callee && makesRequests(entryPointOf(*Callee));
}

SmallVector<CallBase *> requestsIn(Function &F) { return callsIn(F, isRequest); }

SmallVector<Function *> functionsIn(ArrayRef<Constant *> Tables) {
  Worklist<Value *> Parts(Tables.begin(), Tables.end());
  SmallVector<Function *> Result;
  for (Value *Part : Parts)
    if (auto *F = dyn_cast<Function>(Part))
      Result.push_back(F);
    else if (isa<ConstantAggregate, ConstantExpr, GlobalAlias>(Part))
      insertAll(Parts, cast<User>(Part)->operand_values());
  return Result;
}

unsigned targetOperand(const CallBase &Request) {
  return typeReturnedInMemory(Request.getAttributes()) ? 1 : 0;
}

Value *targetOf(const CallBase &Request) {
  unsigned Position = targetOperand(Request);
  return Position < Request.arg_size() ? Request.getArgOperand(Position) : nullptr;
}

CallBase &versionRequest(CallBase &Request, unsigned Operand, Constant &Value) {
  // Versioning compares the callee, so the operand stands in for that for a moment.
  llvm::Value *Entry = Request.getCalledOperand();
  Request.setCalledOperand(Request.getArgOperand(Operand));
  CallBase &Copy = versionCallSite(Request, &Value, nullptr);
  Request.setCalledOperand(Entry);
  Copy.setCalledOperand(Entry);
  Copy.setArgOperand(Operand, &Value);
  return Copy;
}

void noteStructsInRegisters(CallBase &Request) {
  auto StructOf = [&](unsigned Index) -> const Value * {
    auto *Load = dyn_cast<LoadInst>(Request.getArgOperand(Index));
    bool IsPiece = Load && !Request.paramHasAttr(Index, Attribute::NoUndef);
    return IsPiece ? Load->getPointerOperand()->stripInBoundsConstantOffsets() : nullptr;
  };
  for (unsigned Index = 1; Index < Request.arg_size(); Index++)
    if (StructOf(Index) && StructOf(Index) == StructOf(Index - 1) &&
        !marks::ContinuesStruct.isOn(Request, Index - 1))
      marks::ContinuesStruct.set(Request, Index);
}

static std::pair<Marker, std::string> markerCalled(StringRef Name) {
  if (!Name.starts_with("enzyme_"))
    return {Marker::None, ""};
  Marker Kind = StringSwitch<Marker>(Name.drop_front(strlen("enzyme_")))
                    .Case("const", Marker::Const)
                    .Case("dup", Marker::Dup)
                    .Case("dupnoneed", Marker::DupNoNeed)
                    .Case("out", Marker::Out)
                    .Case("dupv", Marker::DupStrided)
                    .Case("dupnoneedv", Marker::DupNoNeedStrided)
                    .Case("byref", Marker::ByReference)
                    .Case("scalar", Marker::Scalar)
                    .Case("vector", Marker::Vector)
                    .Case("buffer", Marker::Buffer)
                    .Case("primal_return", Marker::PrimalReturn)
                    .Case("const_return", Marker::ConstReturn)
                    .Case("noret", Marker::NoReturn)
                    .Case("width", Marker::Width)
                    .Case("interleave", Marker::Interleave)
                    .Case("trace", Marker::Trace)
                    .Case("strong_zero", Marker::StrongZero)
                    .Case("allocated", Marker::Allocated)
                    .Case("tape", Marker::Tape)
                    .Case("nofree", Marker::NoFree)
                    .Case("budget", Marker::Budget)
                    .Case("runtime_activity", Marker::Redundant)
                    .Case("active_return", Marker::Redundant)
                    .Case("dup_return", Marker::Redundant)
                    .Case("not_overwritten", Marker::Redundant)
                    .Default(Marker::Unknown);
  return {Kind, Name.str()};
}

std::pair<Marker, std::string> markerOf(const GlobalVariable &G) {
  if (!G.getName().contains("enzyme_") || !G.getValueType()->isIntegerTy())
    return {Marker::None, ""};
  std::string Name = readableName(G);
  return markerCalled(StringRef(Name).substr(Name.rfind(':') + 1));
}

std::pair<Marker, std::string> markerIn(Value *Operand) {
  if (auto *Wrapped = dyn_cast<MetadataAsValue>(Operand))
    if (auto *Text = dyn_cast<MDString>(Wrapped->getMetadata()))
      return markerCalled(Text->getString());
  if (isa<AllocaInst>(Operand))
    if (auto Named = markerCalled(Operand->getName().rtrim("0123456789"));
        Named.first > Marker::Unknown)
      return Named;
  Value *V = lookThroughCopies(Operand);
  if (isa<SExtInst, ZExtInst>(V))
    V = lookThroughCopies(cast<Instruction>(V)->getOperand(0));
  if (auto *Load = dyn_cast<LoadInst>(V))
    V = lookThroughCopies(Load->getPointerOperand());
  if (auto *G = dyn_cast<GlobalVariable>(V))
    return markerOf(*G);
  return {Marker::None, ""};
}

StoreInst *onlyAssignmentOf(AllocaInst &Local) {
  StoreInst *Only = nullptr;
  for (Use &U : Local.uses()) {
    auto *User = cast<Instruction>(U.getUser());
    if (isa<LoadInst>(User) || User->isLifetimeStartOrEnd())
      continue;
    if (Only || !isa<StoreInst>(User) || U.getOperandNo() != StoreInst::getPointerOperandIndex())
      return nullptr;
    Only = cast<StoreInst>(User);
  }
  return Only;
}

/// What a load gives, if that is always the same.
static Value *contentsOf(LoadInst &Load) {
  Value *Place = Load.getPointerOperand();
  if (auto *Local = dyn_cast<AllocaInst>(Place)) {
    StoreInst *Only = onlyAssignmentOf(*Local);
    return Only && getLoadStoreType(Only) == Load.getType() ? Only->getValueOperand() : nullptr;
  }
  auto *G = dyn_cast<GlobalVariable>(Place);
  if (!isa<Constant>(Place) || (G && markerOf(*G).first != Marker::None))
    return nullptr;
  GlobalStatus Status;
  if (G && G->hasLocalLinkage() && G->getValueType() == Load.getType() &&
      !GlobalStatus::analyzeGlobal(G, Status) && Status.StoredType == GlobalStatus::NotStored)
    return G->getInitializer();
  return ConstantFoldLoadFromConstPtr(cast<Constant>(Place), Load.getType(), Load.getDataLayout());
}

Value *lookThroughCopies(Value *V) {
  SmallPtrSet<Value *, 4> Seen;
  while (Seen.insert(V = V->stripPointerCastsAndAliases()).second) {
    if (Value *Contents = isa<LoadInst>(V) ? contentsOf(*cast<LoadInst>(V)) : nullptr)
      V = Contents;
  }
  return V;
}

} // namespace kinase
