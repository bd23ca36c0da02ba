// Sends the launch of a known kernel to its launcher: see Library/Cuda/Launchers.h.
#include "Lowering/Families.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase::lowering {

/// Clang gives a stub's table of arguments a length, and LLVM promotes only locals that have none.
static void giveArrayType(AllocaInst &Table) {
  const auto *Length = dyn_cast<ConstantInt>(Table.getArraySize());
  if (!Length || Length->isOne())
    return;
  Table.setAllocatedType(ArrayType::get(Table.getAllocatedType(), Length->getZExtValue()));
  Table.setOperand(0, ConstantInt::get(Length->getType(), 1));
}

bool lowerLaunch(CallBase &Call) {
  const auto *Stub = calledSymbol(Call) == "cudaLaunchKernel"
                         ? dyn_cast<Function>(Call.getArgOperand(0))
                         : nullptr;
  if (!Stub)
    return false;
  // The line to report is that of the call to the stub.
  if (const DILocation *At = Call.getDebugLoc();
      At && sourceSymbol(*Call.getCaller()) == Stub->getName())
    Call.setDebugLoc(DILocation::get(Call.getContext(), 0, 0, At->getScope(), At->getInlinedAt()));
  std::optional<StringRef> Launcher = marks::Launcher.get(*Stub);
  if (!Launcher)
    return false;
  for (Value *Argument : Call.args())
    if (auto *Table = dyn_cast<AllocaInst>(Argument))
      giveArrayType(*Table);
  Call.setCalledFunction(Call.getModule()->getFunction(*Launcher));
  Call.setArgOperand(0, PoisonValue::get(Stub->getType()));
  Call.setAttributes(AttributeList());
  return true;
}

} // namespace kinase::lowering
