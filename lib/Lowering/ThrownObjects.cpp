#include "Lowering/ThrownObjects.h"

#include "Core/Intrinsics.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

/// How many of the latest exceptions can be caught with their derivatives.
static constexpr unsigned Remembered = 8;

bool givesCaughtObject(const Value &V) {
  return is_contained({"__cxa_begin_catch", "__cxa_get_exception_ptr"}, calledSymbol(V));
}

/// The standard library's exceptions hold only text.
static bool throwsOwnType(const Value *V) {
  if (calledSymbol(*V) != "__cxa_throw")
    return false;
  const Value *Destructor = cast<CallBase>(V)->getArgOperand(2);
  return !isa<Function>(Destructor) || !findLibraryFunction(*cast<Function>(Destructor));
}

/// The latest comes first.
static SmallVector<Value *> rememberedPlaces(IRBuilderBase &B) {
  Module &M = *B.GetInsertBlock()->getModule();
  Type *Ty = ArrayType::get(B.getPtrTy(), Remembered);
  Value *List = B.CreateThreadLocalAddress(M.getOrInsertGlobal("kinase.thrown", Ty, [&] {
    return new GlobalVariable(M, Ty, false, GlobalValue::InternalLinkage,
                              Constant::getNullValue(Ty), "kinase.thrown", nullptr,
                              GlobalValue::GeneralDynamicTLSModel);
  }));
  return SmallVector<Value *>(map_range(seq(Remembered), [&](unsigned Index) {
    return B.CreateConstInBoundsGEP1_32(B.getPtrTy(), List, Index);
  }));
}

static void remember(CallBase &Throw) {
  IRBuilder<> B(&Throw);
  Value *Object = Throw.getArgOperand(0);
  // A handler gets a pointer itself, and not its address.
  if (Throw.getArgOperand(1)->getName().starts_with("_ZTIP"))
    Object = B.CreateLoad(B.getPtrTy(), Object);
  for (Value *Place : rememberedPlaces(B)) {
    Value *Older = B.CreateLoad(B.getPtrTy(), Place);
    B.CreateStore(std::exchange(Object, Older), Place);
  }
}

static Value *recall(IRBuilderBase &B, CallBase &Catch) {
  constexpr uint64_t HeaderBytes = 32;
  // Only a class with several bases is caught at another address than it was thrown with.
  bool MayShift = Catch.getModule()->getNamedValue("_ZTVN10__cxxabiv121__vmi_class_type_infoE");
  Value *Start = B.CreatePtrAdd(Catch.getArgOperand(0), B.getInt64(HeaderBytes));
  Value *Caught = createDetach(B, &Catch), *Result = &Catch;
  for (SmallVector<Value *> Places = rememberedPlaces(B); !Places.empty();) {
    Value *Thrown = B.CreateLoad(B.getPtrTy(), Places.pop_back_val());
    if (MayShift)
      Result = B.CreateSelect(B.CreateICmpEQ(Thrown, Start),
                              B.CreatePtrAdd(Thrown, B.CreatePtrDiff(B.getInt8Ty(), Caught, Start)),
                              Result);
    Result = B.CreateSelect(B.CreateICmpEQ(Thrown, Caught), Thrown, Result);
  }
  return Result;
}

void relayThrownObjects(Function &F) {
  Function *Throw = F.getParent()->getFunction("__cxa_throw");
  for (CallBase *Call : callsIn(F)) {
    bool Catches = givesCaughtObject(*Call) && !Call->use_empty() && isa<CallInst>(Call) && Throw &&
                   any_of(Throw->users(), throwsOwnType);
    if ((Catches || throwsOwnType(Call)) && !marks::Relayed.isOn(*Call)) {
      marks::Relayed.set(*Call);
      Catches ? wrapUses(*Call, [&](IRBuilderBase &B) { return recall(B, *Call); })
              : remember(*Call);
    }
  }
}

} // namespace kinase
