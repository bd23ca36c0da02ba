#include "Canonicalize/MemoryCalls.h"

#include "Rules/IROperations.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <cerrno>

using namespace llvm;

namespace kinase {

using Operands = ArrayRef<Value *>;

static Value *callLibc(IRBuilderBase &B, StringRef Name, Type *Result, Operands Arguments) {
  SmallVector<Type *, 2> Types(map_range(Arguments, [](Value *V) { return V->getType(); }));
  Module &M = *B.GetInsertBlock()->getModule();
  CallInst *Call =
      B.CreateCall(M.getOrInsertFunction(Name, FunctionType::get(Result, Types, false)), Arguments);
  Call->setDoesNotThrow();
  return Call;
}

static Value *reallocate(IRBuilderBase &B, Operands A) {
  Value *Old = A[0], *Size = A.size() == 2 ? A[1] : B.CreateMul(A[1], A[2]);
  Value *New = callLibc(B, "malloc", B.getPtrTy(), {Size});
  Value *Failed = B.CreateIsNull(New);
  Value *Kept = B.CreateBinaryIntrinsic(Intrinsic::umin, Size,
                                        callLibc(B, "malloc_usable_size", Size->getType(), {Old}));
  B.CreateMemCpy(New, Align(1), Old, Align(1),
                 B.CreateSelect(Failed, Constant::getNullValue(Size->getType()), Kept));
  callLibc(B, "free", B.getVoidTy(),
           {B.CreateSelect(Failed, Constant::getNullValue(Old->getType()), Old)});
  return New;
}

static Value *allocateAligned(IRBuilderBase &B, Operands A) {
  Value *Block = callLibc(B, "memalign", B.getPtrTy(), {A[1], A[2]});
  B.CreateStore(Block, A[0]);
  return B.CreateSelect(B.CreateIsNull(Block), B.getInt32(ENOMEM), B.getInt32(0));
}

static Value *copy(IRBuilderBase &B, Operands A) {
  B.CreateMemCpy(A[0], Align(1), A[1], Align(1), A[2]);
  return A[0];
}

static Value *copyToEnd(IRBuilderBase &B, Operands A) { return B.CreatePtrAdd(copy(B, A), A[2]); }

static Value *move(IRBuilderBase &B, Operands A) {
  B.CreateMemMove(A[0], Align(1), A[1], Align(1), A[2]);
  return A[0];
}

static Value *fill(IRBuilderBase &B, Operands A) {
  B.CreateMemSet(A[0], B.CreateTrunc(A[1], B.getInt8Ty()), A[2], Align(1));
  return A[0];
}

static Value *clear(IRBuilderBase &B, Operands A) { return fill(B, {A[0], B.getInt8(0), A[1]}); }

namespace {
struct Rewrite {
  StringLiteral Name;
  unsigned Arity;
  Value *(*Emit)(IRBuilderBase &, Operands);
};
} // namespace

static constexpr Rewrite Rewrites[] = {
    {"realloc", 2, reallocate},
    {"reallocarray", 3, reallocate},
    {"posix_memalign", 3, allocateAligned},
    {"memcpy", 3, copy},
    {"__memcpy_chk", 4, copy},
    {"mempcpy", 3, copyToEnd},
    {"memmove", 3, move},
    {"__memmove_chk", 4, move},
    {"memset", 3, fill},
    {"__memset_chk", 4, fill},
    {"bzero", 2, clear},
    {"explicit_bzero", 2, clear},
};

static const Rewrite *findRewrite(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = Call ? getLibraryCallee(*Call) : nullptr;
  if (Callee)
    for (const Rewrite &R : Rewrites)
      if (R.Name == Callee->getName() && R.Arity == Call->arg_size())
        return &R;
  return nullptr;
}

bool lowerMemoryCalls(Function &F) {
  SmallVector<std::pair<CallBase *, const Rewrite *>> Found;
  for (Instruction &I : instructions(F))
    if (const Rewrite *R = findRewrite(I))
      Found.emplace_back(cast<CallBase>(&I), R);
  for (auto [Old, R] : Found) {
    CallInst *Call = dropUnwindEdge(*Old);
    IRBuilder<> B(Call);
    Value *Result = R->Emit(B, Values(Call->args()));
    if (!Call->getType()->isVoidTy())
      Call->replaceAllUsesWith(Result);
    Call->eraseFromParent();
  }
  return !Found.empty();
}

} // namespace kinase
