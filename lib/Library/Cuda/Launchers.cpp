#include "Library/Cuda/Launchers.h"

#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase::cuda {

/// After the kernel come two extents, in as many registers as the ABI likes, and then these three.
enum : uint8_t { ArgumentsFromEnd = 3, BytesFromEnd = 2, StreamFromEnd = 1 };

/// The stub stores the address of each argument in turn.
static std::optional<SmallVector<Type *>> parametersOf(CallBase &Launch) {
  const Value *Table = Launch.getArgOperand(Launch.arg_size() - ArgumentsFromEnd);
  SmallVector<Type *> Types;
  for (Instruction &I : instructions(*Launch.getFunction())) {
    if (!isa<StoreInst>(I) || getUnderlyingObject(I.getOperand(1)) != getUnderlyingObject(Table))
      continue;
    Value *Place = I.getOperand(0);
    Types.push_back(isa<AllocaInst>(Place) ? cast<AllocaInst>(Place)->getAllocatedType()
                    : isa<Argument>(Place) ? cast<Argument>(Place)->getParamByValType()
                                           : nullptr);
  }
  return is_contained(Types, nullptr) ? std::nullopt : std::optional(Types);
}

static void appendExtent(IRBuilderBase &B, ArrayRef<Argument *> Registers, Values &Arguments) {
  Value *Local = createLocal(B, ArrayType::get(B.getInt64Ty(), 2));
  for (auto [Index, Register] : enumerate(Registers))
    B.CreateStore(Register, B.CreateConstGEP1_32(B.getInt64Ty(), Local, Index));
  for (unsigned Axis : seq(3U))
    Arguments.push_back(
        B.CreateLoad(B.getInt32Ty(), B.CreateConstGEP1_32(B.getInt32Ty(), Local, Axis)));
}

std::optional<Launcher> createLauncher(Function &Stub) {
  SmallVector<CallBase *> Launches =
      callsIn(Stub, [](CallBase &Call) { return calledSymbol(Call) == "cudaLaunchKernel"; });
  auto Parameters = Launches.size() == 1 ? parametersOf(*Launches[0]) : std::nullopt;
  if (!Parameters)
    return std::nullopt;
  Function &F = *createFunctionLike(Stub, Launches[0]->getFunctionType(), ".launcher");
  F.addFnAttr(Attribute::AlwaysInline);
  marks::Launcher.set(Stub, F.getName());
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  SmallVector<Argument *> Extents(
      make_pointer_range(drop_begin(drop_end(F.args(), ArgumentsFromEnd))));
  Values Arguments;
  appendExtent(B, ArrayRef(Extents).take_front(Extents.size() / 2), Arguments);
  appendExtent(B, ArrayRef(Extents).drop_front(Extents.size() / 2), Arguments);
  Arguments.append({F.arg_end() - BytesFromEnd, F.arg_end() - StreamFromEnd});
  SmallVector<Scalar> Scalars = scalarsOf(*Parameters, F.getDataLayout());
  for (const Scalar &Each : Scalars) {
    Value *Entry =
        B.CreateConstGEP1_32(B.getPtrTy(), F.arg_end() - ArgumentsFromEnd, Each.Parameter);
    Value *Address = B.CreatePtrAdd(B.CreateLoad(B.getPtrTy(), Entry), B.getInt64(Each.Offset));
    Arguments.push_back(B.CreateAlignedLoad(Each.Ty, Address, Align(1)));
  }
  CallInst *Call =
      callRoutine(B, ("kinase_cuda_launch." + Stub.getName()).str(), F.getReturnType(), Arguments);
  B.CreateRet(Call);
  return Launcher{Call->getCalledFunction(), Scalars};
}

void eraseLaunchers(Module &M) {
  SmallVector<Function *> Unused;
  for (Function &Stub : M)
    if (std::optional<StringRef> Name = marks::Launcher.get(Stub)) {
      Unused.push_back(M.getFunction(*Name));
      marks::Launcher.clear(Stub);
    }
  for (Function *F : Unused)
    if (F && F->use_empty())
      F->eraseFromParent();
}

} // namespace kinase::cuda
