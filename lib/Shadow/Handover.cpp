#include "Shadow/Handover.h"

#include "Rules/LibraryFunctions.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Marks.h"
#include "Target/Handover.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral TurnName = "kinase_handover_turn";

bool isHandoverTurn(const Instruction &I) { return calledSymbol(I) == TurnName; }

void HandoverEmitter::call(StringRef Name, ArrayRef<Value *> Arguments) const {
  Values All = {Arena};
  append_range(All, Arguments);
  if (!Machine.isGpu())
    callRoutine(B, Name, B.getVoidTy(), All);
}

void HandoverEmitter::note(StringRef What, ArrayRef<Value *> Arguments) const {
  call(((BesideCheckpoints ? "kinase_checkpoint_" : "kinase_handover_") + What).str(), Arguments);
}

/// As a `KinaseContents`.
Constant *HandoverEmitter::describe(const Contents &Holds, StringRef Message) const {
  Module &M = *B.GetInsertBlock()->getModule();
  auto Define = [&](Constant *Data) {
    auto *Global = new GlobalVariable(M, Data->getType(), /*isConstant=*/true,
                                      GlobalValue::PrivateLinkage, Data, "kinase.contents");
    Global->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
    return Global;
  };
  SmallVector<uint64_t> Table;
  for (const Run &R : Holds.Floats) {
    bool IsTyped = R.FloatTy && R.FloatTy->isFloatingPointTy();
    uint64_t Width = IsTyped ? M.getDataLayout().getTypeAllocSize(R.FloatTy) : MinAlign(R.Size, 8);
    Table.append({R.Offset, R.Size, R.Stride, R.Count, Width, IsTyped});
  }
  return Define(ConstantStruct::getAnon(
      {B.getInt64(Holds.HasPointers), B.getInt64(Holds.IsLinked), B.getInt64(Holds.Floats.size()),
       Define(ConstantDataArray::get(B.getContext(), Table)), Machine.text(B, Message)}));
}

Value *plainReleaseFor(IRBuilderBase &B, StringRef Allocator) {
  Module &M = *B.GetInsertBlock()->getModule();
  StringRef Name = StringSwitch<StringRef>(Allocator)
                       .Case("malloc", "free")
                       .Case("calloc", "free")
                       .Case("_Znwm", "_ZdlPv")
                       .Case("_Znam", "_ZdaPv")
                       .Default("");
  return Name.empty() ? nullptr
                      : M.getOrInsertFunction(Name, B.getVoidTy(), B.getPtrTy()).getCallee();
}

void HandoverEmitter::noteMade(const CallBase &Allocation, StringRef Allocator, Value *Shadow,
                               Value *Bytes, const Contents &Holds) const {
  std::string Message = runTimeMessage(
      {&Allocation,
       "this block replaces one of the caller's that has another size, and a seed or a gradient "
       "has no place in it",
       "give the block and its shadow the size of the result beforehand"});
  Value *Release = plainReleaseFor(B, Allocator);
  note("made", {Shadow, Bytes, describe(Holds, Message),
                Release ? Release : Constant::getNullValue(B.getPtrTy())});
}

void HandoverEmitter::noteFreed(const CallBase &Release, Value *Shadow,
                                const Contents &Holds) const {
  std::string Message = runTimeMessage(
      {&Release,
       "the function frees a block of the caller's whose shadow holds a seed or a gradient that "
       "no new block takes over",
       "write into the block instead of freeing it, or give it the size of the result beforehand"});
  if (Machine.isGpu())
    return Machine.failIf(B, B.CreateIsNotNull(Shadow), Message);
  Value *Bytes = B.getInt64(0);
  KinaseSize Size =
      marks::Allocator.isOn(*Release.getCalledFunction()) ? KinaseUnknown : KinaseAskMalloc;
  if (isSizedDelete(Release)) {
    Bytes = Release.getArgOperand(1);
    bool IsArray = Release.getCalledFunction()->getName().starts_with("_Zda");
    Size = isa<Constant>(Bytes) || IsArray ? KinaseExact : KinaseCapacity;
  }
  note("freed", {Shadow, Bytes, B.getInt32(Size), describe(Holds, Message)});
}

void HandoverEmitter::noteFreedView(const CallBase &Destroy, Value *Shadow, Value *Bytes,
                                    const Contents &Holds) const {
  std::string Message = runTimeMessage(
      {&Destroy,
       "the function frees a view of the caller's whose shadow holds a seed or a gradient that no "
       "new view takes over",
       "write into the view with deep_copy, or keep a copy of its shadow view"});
  note("freed", {Shadow, Bytes, B.getInt32(KinaseCounted), describe(Holds, Message)});
}

void HandoverEmitter::noteWrite(Value *Shadow, Value *Primal, Value *Bytes, bool WasRead) const {
  note("overwrite", {Shadow, Primal ? Primal : Constant::getNullValue(B.getPtrTy()), Bytes,
                     B.getInt32(WasRead)});
}

void HandoverEmitter::turn() const { call(TurnName, {}); }

void HandoverEmitter::finish(bool MayKeep) const {
  call("kinase_handover_finish", {B.getInt32(MayKeep)});
}

} // namespace kinase
