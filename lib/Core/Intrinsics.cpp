#include "Core/Intrinsics.h"

#include "Support/Compat.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral DetachPrefix = "kinase.detach.";
static constexpr StringLiteral GraftPrefix = "kinase.graft.";
static constexpr StringLiteral StandInPrefix = "kinase.standin.";
static constexpr StringLiteral PinName = "kinase.pin";
static constexpr StringLiteral EchoScope = "kinase.echo";

/// Calls the overload of a pure operation whose result has the type of its operands.
static Value *createPureCall(IRBuilderBase &B, StringRef Prefix, ArrayRef<Value *> Operands) {
  Type *Ty = Operands.front()->getType();
  std::string Name = Prefix.str();
  raw_string_ostream(Name) << *Ty;
  FunctionCallee Callee = B.GetInsertBlock()->getModule()->getOrInsertFunction(
      Name, FunctionType::get(Ty, SmallVector<Type *, 2>(Operands.size(), Ty), false));
  auto *F = cast<Function>(Callee.getCallee());
  F->setDoesNotAccessMemory();
  F->setDoesNotThrow();
  F->setWillReturn();
  F->setSpeculatable();
  return B.CreateCall(Callee, Operands);
}

static bool callsOverloadOf(const Value &V, StringRef Prefix) {
  const auto *Call = dyn_cast<CallInst>(&V);
  return Call && Call->getCalledOperand()->getName().starts_with(Prefix);
}

Value *createDetach(IRBuilderBase &B, Value *V) { return createPureCall(B, DetachPrefix, {V}); }

Value *createGraft(IRBuilderBase &B, Value *Exact, Value *Model) {
  return createPureCall(B, GraftPrefix, {Exact, Model});
}

Value *createStandIn(IRBuilderBase &B, Value *Pointer) {
  return createPureCall(B, StandInPrefix, {Pointer});
}

void createPin(IRBuilderBase &B, Value &Address) {
  FunctionCallee Callee = B.GetInsertBlock()->getModule()->getOrInsertFunction(
      PinName, B.getVoidTy(), Address.getType());
  auto *F = cast<Function>(Callee.getCallee());
  F->setOnlyAccessesInaccessibleMemory();
  F->setDoesNotThrow();
  F->setWillReturn();
  F->addParamAttr(0, noCapture(B.getContext()));
  B.CreateCall(Callee, &Address);
}

void createEcho(IRBuilderBase &B, Value *V, Value *Pointer, Align Alignment) {
  // No pass drops a scope, as it may drop metadata.
  B.CreateAlignedStore(V, Pointer, Alignment, /*isVolatile=*/true)
      ->setAtomic(AtomicOrdering::Monotonic, B.getContext().getOrInsertSyncScopeID(EchoScope));
}

static void eraseEchoes(Module &M) {
  SyncScope::ID Echo = M.getContext().getOrInsertSyncScopeID(EchoScope);
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (isa<StoreInst>(I) && cast<StoreInst>(I).getSyncScopeID() == Echo)
        I.eraseFromParent();
}

void markInactive(CallBase &Call) {
  Call.addFnAttr(Attribute::get(Call.getContext(), InactiveAttribute));
}

void markInactive(Function &F) { F.addFnAttr(InactiveAttribute); }

bool isMarkedInactive(const CallBase &Call) { return Call.hasFnAttr(InactiveAttribute); }

bool isMarkedInactive(const Function &F) { return F.hasFnAttribute(InactiveAttribute); }

bool isDetach(const Value &V) { return callsOverloadOf(V, DetachPrefix); }

bool isStandIn(const Value &V) { return callsOverloadOf(V, StandInPrefix); }

bool isPin(const Value &V) { return callsOverloadOf(V, PinName); }

bool isGraft(const Value &V) { return callsOverloadOf(V, GraftPrefix); }

void lowerIntrinsics(Module &M) {
  eraseEchoes(M);
  for (Function &F : make_early_inc_range(M)) {
    auto Names = [&](StringRef Prefix) { return F.getName().starts_with(Prefix); };
    if (!Names(DetachPrefix) && !Names(GraftPrefix) && !Names(StandInPrefix) && !Names(PinName))
      continue;
    for (User *U : make_early_inc_range(F.users())) {
      auto *Call = cast<CallInst>(U);
      if (!Call->use_empty())
        Call->replaceAllUsesWith(Call->getArgOperand(0));
      Call->eraseFromParent();
    }
    F.eraseFromParent();
  }
}

} // namespace kinase
