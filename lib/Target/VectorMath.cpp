#include "Target/VectorMath.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/VFABIDemangler.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace kinase {

static void offerWideVariant(IntrinsicInst &Call, const TargetLibraryInfo &Library) {
  constexpr unsigned WideBits = 512;
  unsigned Lanes = WideBits / Call.getType()->getScalarSizeInBits();
  StringRef Scalar = Call.getCalledFunction()->getName();
  StringRef Narrow = Library.getVectorizedFunction(Scalar, ElementCount::getFixed(Lanes / 2));
  if (!Narrow.consume_front("_ZGVdN" + std::to_string(Lanes / 2)))
    return;
  std::string Wide = ("_ZGVeN" + Twine(Lanes) + Narrow).str();
  Module &M = *Call.getModule();
  if (!M.getFunction(Wide)) {
    Type *Ty = FixedVectorType::get(Call.getType(), Lanes);
    Function *Declared =
        Function::Create(FunctionType::get(Ty, SmallVector<Type *, 2>(Call.arg_size(), Ty), false),
                         GlobalValue::ExternalLinkage, Wide, M);
    Declared->copyAttributesFrom(Call.getCalledFunction());
    appendToCompilerUsed(M, Declared);
  }
  VFABI::setVectorVariantNames(&Call, ("_ZGV_LLVM_N" + Twine(Lanes) + Narrow.split('_').first +
                                       "_" + Scalar + "(" + Wide + ")")
                                          .str());
}

void offerWideVectorMath(Function &F, const TargetLibraryInfo &Library) {
  if (!F.getFnAttribute("target-features").getValueAsString().contains("+avx512f"))
    return;
  for (Instruction &I : instructions(F))
    if (isa<IntrinsicInst>(I) && (I.getType()->isFloatTy() || I.getType()->isDoubleTy()))
      offerWideVariant(cast<IntrinsicInst>(I), Library);
}

} // namespace kinase
