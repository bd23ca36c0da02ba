// Links the kernels that derivatives of special functions call.

#include "Rules/IROperations.h"
#include "Rules/Models/Special/Selector.h"
#include "Rules/SpecialFunctions.h"
#include "Support/Bitcode.h"
#include "Support/Marks.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral KernelNames[] = {
#define KERNEL(Name) #Name,
#include "Rules/Models/Special/Kernels.def"
};

/// Null if there is none for so high an order.
static Function *importKernel(Function &Operation, int Selector, StringMap<Function *> &Imported) {
  unsigned Order = 0;
  for (unsigned Operand : seq(selector::MostOperands))
    Order += selector::orderBy(Selector, Operand);
  // Each bitcode has the derivatives up to an order that is a power of two. A higher one costs
  // more.
  constexpr unsigned HighestOrder = 4;
  if (Order > HighestOrder)
    return nullptr;
  std::string Library = std::to_string(llvm::bit_ceil(Order));
  std::string Symbol = ("kinase_kernel_" + KernelNames[selector::kernelOf(Selector)]).str();
  std::string Name = Symbol + "." + Library;
  Function *&Kernel = Imported[Name];
  if (Kernel)
    return Kernel;
  bool IsDouble = Operation.getReturnType()->isDoubleTy();
  Kernel = importFunction(*Operation.getParent(), (IsDouble ? "kernels" : "kernelsLong") + Library,
                          Symbol, Name, Operation.getFunctionType());
  // A derivative taken later, in the linker, should use the rule and not this body.
  if (Kernel)
    marks::Like.set(*Kernel, Operation.getName());
  return Kernel;
}

/// The values of most models are not used, and nothing else would remove them at -O0.
static void eraseUnusedModels(Function &Operation) {
  SmallPtrSet<Function *, 8> Callers;
  for (User *U : Operation.users())
    Callers.insert(cast<Instruction>(U)->getFunction());
  SmallVector<WeakTrackingVH> Unused;
  for (Function *Caller : Callers)
    for (BasicBlock &Block : *Caller)
      append_range(Unused, make_pointer_range(Block));
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
}

void linkSpecialKernels(Module &M) {
  for (StringRef Name : {"kinase_special", "kinase_speciall"}) {
    Function *Operation = M.getFunction(Name);
    if (!Operation)
      continue;
    eraseUnusedModels(*Operation);
    StringMap<Function *> Imported;
    for (User *U : make_early_inc_range(Operation->users())) {
      auto &Call = *cast<CallBase>(U);
      int Selector = cast<ConstantInt>(Call.getArgOperand(0))->getSExtValue();
      if (Function *Kernel = importKernel(*Operation, Selector, Imported))
        Call.setCalledFunction(Kernel);
      else
        return M.getContext().diagnose(DiagnosticInfoUnsupported(
            *Call.getFunction(),
            "kinase: a special function is differentiated more than four times\n"
            "  cure: nest fewer requests, or register a rule for the function",
            Call.getDebugLoc()));
    }
  }
}

} // namespace kinase
