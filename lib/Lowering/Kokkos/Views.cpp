// The lives of views and of execution spaces, and copies between views.
#include "Core/Intrinsics.h"
#include "Lowering/Kokkos/Kokkos.h"
#include "Rules/KokkosRoutines.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Functions.h"

#include "llvm/Analysis/Utils/Local.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

using namespace kokkos;

SmallVector<CallBase *> kokkos::callsNamed(Function &F, ArrayRef<StringRef> Names) {
  return callsIn(F, [&](CallBase &Call) { return is_contained(Names, nameOfCallee(Call)); });
}

void kokkos::redirectToModel(CallBase &Call, StringRef Name) {
  if (Function *Model = findModel(*Call.getModule(), Name, Call.getFunctionType()))
    Call.setCalledFunction(Model);
}

/// In a member of the class of owners, the record that is counted is that of `this`.
static void nameOwner(Function &Member) {
  Value *Owner = Member.getArg(0);
  for (CallBase *Call : callsNamed(Member, {"Impl::SharedAllocationRecord::increment"})) {
    IRBuilder<> B(Call);
    callRoutine(B, RetainName, B.getVoidTy(), Owner);
    eraseCall(*Call);
  }
  for (CallBase *Call : callsNamed(Member, {"Impl::SharedAllocationRecord::decrement"})) {
    IRBuilder<> B(Call);
    callRoutine(B, DestroyName, B.getVoidTy(), callRoutine(B, DropName, B.getPtrTy(), Owner));
    eraseCall(*Call);
  }
}

/// The shadow of a view that owns nothing may well own something.
static void checkAssignment(Function &Member, StringRef Name) {
  Name = Name.rsplit("::").second;
  if (!is_contained({"operator=", "assign_direct", "assign_force_disable"}, Name))
    return;
  IRBuilder<> B(&*Member.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  auto CallModel = [&](StringRef Model) {
    auto *Ty = FunctionType::get(B.getVoidTy(), B.getPtrTy(), false);
    B.CreateCall(findModel(*Member.getParent(), Model, Ty), Member.getArg(0))->setDoesNotThrow();
  };
  CallModel("prepare_assignment");
  for (BasicBlock &Block : Member)
    if (Name == "assign_direct" && isa<ReturnInst>(Block.getTerminator())) {
      B.SetInsertPoint(Block.getTerminator());
      CallModel("finish_assignment");
    }
}

static void lowerMoves(Function &Copy) {
  for (Instruction &I : instructions(Copy)) {
    StringRef Member = calledSymbol(I);
    if (!Member.consume_front("_ZN6Kokkos4Impl23SharedAllocationTracker"))
      continue;
    if (Member == "C1EOS1_" || Member == "C2EOS1_")
      redirectToModel(cast<CallBase>(I), "move_owner");
    else if (Member == "aSEOS1_")
      redirectToModel(cast<CallBase>(I), "swap_owners");
  }
}

static void hide(Use &Pointer) {
  IRBuilder<> B(cast<Instruction>(Pointer.getUser()));
  Pointer.set(createStandIn(B, Pointer));
}

/// Whether the functor that constructs the elements of a view is for plain numbers, among which it
/// can leave no pointer.
static bool constructsNumbers(const CallBase &Constructor) {
  std::string Signature = demangle(calledSymbol(Constructor));
  return any_of(ArrayRef<StringRef>{"double", "float", "int", "long"}, [&](StringRef Number) {
    return any_of(ArrayRef<StringRef>{"(", " "}, [&](StringRef Before) {
      return StringRef(Signature).contains((Before + Number + "*, unsigned long").str());
    });
  });
}

/// A record ends with a functor that constructs and destroys the elements. It runs unseen and
/// leaves constants, so to a derivative the new block is simply cleared.
static void lowerAllocations(Function &Copy) {
  bool Allocates = false;
  for (CallBase *Call : callsNamed(Copy, {"Impl::SharedAllocationRecord::allocate"})) {
    const LibraryFunction *Known = findLibraryFunction(*Call);
    if (!Known)
      continue;
    Allocates = true;
    IRBuilder<> B(Copy.getContext());
    setInsertPointAfter(B, *Call);
    Value *Block = B.CreateLoad(B.getPtrTy(), B.CreatePtrAdd(Call, B.getInt64(BlockOffset)));
    B.CreateMemSet(B.CreatePtrAdd(Block, B.getInt64(headerBytes(*Copy.getParent()))), B.getInt8(0),
                   Call->getArgOperand(Known->First), Align(8));
  }
  if (!Allocates)
    return;
  for (Instruction &I : instructions(Copy))
    if (auto *Member = dyn_cast<GetElementPtrInst>(&I))
      if (auto *Class = dyn_cast<StructType>(Member->getSourceElementType());
          Class && Class->hasName() &&
          Class->getName().starts_with("class.Kokkos::Impl::SharedAllocationRecord"))
        hide(Member->getOperandUse(0));
  for (CallBase *Call : callsNamed(Copy, {"Impl::ViewValueFunctor::ViewValueFunctor"}))
    if (constructsNumbers(*Call))
      hide(Call->getArgOperandUse(Call->arg_size() - 3));
}

/// The type of the header would be taken for a part of what the block holds.
static void skipHeaderInBytes(Function &Copy) {
  for (Instruction &I : make_early_inc_range(instructions(Copy)))
    if (auto *Step = dyn_cast<GetElementPtrInst>(&I); Step && Step->getNumIndices() == 1) {
      IRBuilder<> B(Step);
      Step->replaceAllUsesWith(
          B.CreatePtrAdd(Step->getPointerOperand(), emitGEPOffset(&B, Copy.getDataLayout(), Step)));
      Step->eraseFromParent();
    }
}

static void lowerDeepCopies(Function &Copy) {
  for (CallBase *Call : callsNamed(Copy, {"Impl::hostspace_parallel_deepcopy",
                                          "Impl::hostspace_parallel_deepcopy_async"})) {
    ArrayRef<Use> Operands = ArrayRef(Call->arg_begin(), Call->arg_end()).take_back(3);
    IRBuilder<>(Call).CreateMemCpy(Operands[0], MaybeAlign(), Operands[1], MaybeAlign(),
                                   Operands[2]);
    eraseCall(*Call);
  }
}

/// An execution space lies beside views, in closures. Where the library writes to one, it gets a
/// copy, so that those views are not taken to change too.
static void isolateSpaces(Function &Copy) {
  for (CallBase *Call :
       callsNamed(Copy, {"Serial::Serial", "OpenMP::OpenMP", "Impl::HostSharedPtr::cleanup"})) {
    uint64_t Bytes = Call->getParamDereferenceableBytes(0);
    if (Bytes < sizeof(uint64_t))
      continue;
    IRBuilder<> B(Call);
    Value *Space = Call->getArgOperand(0);
    AllocaInst *Local = createLocal(B, ArrayType::get(B.getPtrTy(), divideCeil(Bytes, 8)));
    if (nameOfCallee(*Call).ends_with("cleanup"))
      B.CreateMemCpy(Local, Align(8), Space, Align(8), Bytes);
    Call->setArgOperand(0, Local);
    setInsertPointAfter(B, *Call);
    B.CreateMemCpy(Space, Align(8), Local, Align(8), Bytes);
  }
}

/// The code that reports to a profiler is larger than most kernels.
static void dropProfiling(Function &Copy) {
  for (CallBase *Call :
       callsNamed(Copy, {"Tools::profileLibraryLoaded", "Profiling::profileLibraryLoaded"}))
    eraseCall(*Call, Constant::getNullValue(Call->getType()));
  for (CallBase *Call : callsNamed(Copy, {"Tools::Experimental::get_callbacks"}))
    if (Type *Callbacks = Call->getParamStructRetType(0)) {
      IRBuilder<> B(Call);
      B.CreateMemSet(Call->getArgOperand(0), B.getInt8(0),
                     Copy.getDataLayout().getTypeAllocSize(Callbacks), MaybeAlign());
      eraseCall(*Call);
    }
}

void lowerKokkos(Function &Copy, const Function &Source) {
  StringRef Name = nameOf(Source.getName());
  if (Name.empty() &&
      none_of(instructions(Copy), [](Instruction &I) { return !nameOfCallee(I).empty(); }))
    return;
  if (isMemberOfOwner(Source.getName())) {
    nameOwner(Copy);
    checkAssignment(Copy, Name);
  }
  if (Name == "Impl::SharedAllocationRecord::data")
    skipHeaderInBytes(Copy);
  dropProfiling(Copy);
  lowerMoves(Copy);
  lowerAllocations(Copy);
  lowerDeepCopies(Copy);
  isolateSpaces(Copy);
  lowerScratch(Copy);
}

} // namespace kinase
