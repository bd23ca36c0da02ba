#include "Analysis/Escapes.h"

#include "NormalForm/IndirectCalls.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

using NameList = Worklist<const Value *>;

/// Whether the function is one of the program's own, and not the subject.
static bool isBeside(const Function &F, const Function &Subject) {
  return sourceSymbol(F) == F.getName() && F.getName() != sourceSymbol(Subject);
}

static bool callsInterface(const Value &V) {
  return isa<CallBase>(V) && cast<CallBase>(V).getCalledOperand()->getName().contains("__enzyme_");
}

/// Whether another file may call the function, directly or not. It is taken not to call back into
/// the subject, nor into a function that makes a request.
static bool isCallableFromOutside(const Function &F, const Function &Subject) {
  Worklist<const Function *> Callers(&F);
  for (const Function *Caller : Callers) {
    if (!isBeside(*Caller, Subject) || Caller->getName() == "main" ||
        any_of(instructions(*Caller), callsInterface))
      continue;
    if (!Caller->isDiscardableIfUnused() || mayBeCalledIndirectly(*Caller))
      return true;
    for (const User *U : Caller->users())
      if (const auto *Call = dyn_cast<CallBase>(U))
        Callers.insert(Call->getFunction());
  }
  return false;
}

/// Adds the values that a use gives an address to: a result, a parameter, or the loads from a
/// local. Says whether it goes nowhere else.
static bool passOn(const Use &U, NameList &Found) {
  const User *By = U.getUser();
  if (isa<GEPOperator, CastInst, PHINode, SelectInst>(By)) {
    Found.insert(By);
    return true;
  }
  if (const Function *Callee = calledFunction(*By); Callee && !Callee->isDeclaration()) {
    if (U.getOperandNo() < Callee->arg_size())
      Found.insert(Callee->getArg(U.getOperandNo()));
    return true;
  }
  const auto *Local = isa<StoreInst>(By) && U.getOperandNo() == 0
                          ? dyn_cast<AllocaInst>(getUnderlyingObject(By->getOperand(1)))
                          : nullptr;
  if (!Local || !Local->getAllocatedType()->isPointerTy())
    return false;
  for (const User *Access : Local->users())
    if (isa<LoadInst>(Access))
      Found.insert(Access);
  return all_of(Local->users(), [](const User *Access) {
    return isa<LoadInst, StoreInst>(Access) || (isa<IntrinsicInst>(Access) && Access->use_empty());
  });
}

/// Whether a use that does not just pass an address on lets it out. Otherwise adds what may hold
/// it.
static bool letsOut(const Use &U, NameList &Found) {
  const Value *Holder = U.getUser();
  if (const Function *Callee = calledFunction(*Holder)) {
    if (Callee->isIntrinsic() && Holder->getType()->isPointerTy())
      Found.insert(Holder);
    return !Callee->isIntrinsic();
  }
  if (isa<StoreInst>(Holder) && U.getOperandNo() == 0)
    Holder = getUnderlyingObject(U.getUser()->getOperand(1));
  else if (isa<Instruction>(Holder))
    return false;
  if (isa<GlobalAlias>(Holder))
    Holder = getUnderlyingObject(Holder);
  const auto *Global = dyn_cast<GlobalVariable>(Holder);
  if (isa<ConstantData>(Holder) || (Global && Global->getName().starts_with("llvm.")))
    return false;
  Found.insert(Holder);
  return Global && !Global->hasLocalLinkage();
}

static bool keepsNothing(const CallBase &Call, const Use &U) {
  return !Call.getCalledFunction() || !Call.isArgOperand(&U) ||
         findLibraryFunction(*Call.getCalledFunction()) ||
         (marks::Inactive.isOn(Call) && !marks::HandsOut.isOn(Call));
}

/// `IsStatic` says that the address has a name, which any function may use.
static bool escapes(const Value &Address, const Function &Subject, bool IsStatic) {
  NameList Found(&Address);
  for (const Value *Name : Found)
    for (const Use &U : Name->uses()) {
      const auto *I = dyn_cast<Instruction>(U.getUser());
      if (I && (callsInterface(*I) || !isBeside(*I->getFunction(), Subject)))
        continue;
      if (I && IsStatic && isa<Constant>(Name) && isCallableFromOutside(*I->getFunction(), Subject))
        return true;
      const auto *Call = dyn_cast_or_null<CallBase>(I);
      if (!(Call && keepsNothing(*Call, U)) && !passOn(U, Found) && letsOut(U, Found))
        return true;
    }
  return false;
}

bool isHandedOut(const Value &Pointer, const Function &Subject) {
  const Value &Object = *getUnderlyingObject(&Pointer);
  return !isa<ConstantData>(Object) && escapes(Object, Subject, /*IsStatic=*/false);
}

bool isKnownOutside(const GlobalVariable &G, const Function &Subject) {
  return !G.hasLocalLinkage() || escapes(G, Subject, /*IsStatic=*/true);
}

bool isStoredByCaller(const GlobalVariable &G, const StringSet<> &Differentiated) {
  NameList Found(&G);
  for (const Value *Name : Found)
    for (const Use &U : Name->uses()) {
      const auto *I = dyn_cast<Instruction>(U.getUser());
      if (I && isa<Constant>(Name) && Differentiated.contains(sourceSymbol(*I->getFunction())))
        continue;
      if (!passOn(U, Found) && (!I || (isa<StoreInst>(I) && U.getOperandNo() == 0)))
        return true;
    }
  return false;
}

bool isUsedOnlyUnder(const GlobalVariable &G, const Function &Subject) {
  NameList Found(&G);
  for (const Value *Name : Found) {
    if (isa<GlobalValue>(Name) && !cast<GlobalValue>(Name)->hasLocalLinkage())
      return false;
    for (const Use &U : Name->uses()) {
      const auto *I = dyn_cast<Instruction>(U.getUser());
      if (isa<ConstantExpr>(U.getUser()))
        Found.insert(U.getUser());
      else if (!I ||
               (isa<Function>(Name) && !(isa<CallBase>(I) && cast<CallBase>(I)->isCallee(&U))))
        return false;
      else if (isBeside(*I->getFunction(), Subject))
        Found.insert(I->getFunction());
    }
  }
  return true;
}

} // namespace kinase
