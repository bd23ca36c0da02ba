#include "Lowering/Eigen/Variants.h"

#include "Support/Bitcode.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase::eigen {

std::string Variant::symbol(const Twine &Name) const {
  return (SymbolPrefix + Name + "_" + Twine(Real) + Twine(Index)).str();
}

Type *Variant::realType(const Module &M) const {
  LLVMContext &Context = M.getContext();
  return Real == 'f'   ? Type::getFloatTy(Context)
         : Real == 'd' ? Type::getDoubleTy(Context)
                       : Type::getX86_FP80Ty(Context);
}

IntegerType *Variant::indexType(const Module &M) const {
  return IntegerType::get(M.getContext(), Index == 'i' ? 32 : 64);
}

Function &Variant::link(Module &M, StringRef Bitcode, const Twine &Name, FunctionType *Ty) const {
  auto &F = *cast<Function>(M.getOrInsertFunction(symbol(Name), Ty).getCallee());
  if (!F.isDeclaration())
    return F;
  linkBitcode(M, Bitcode + "_" + Twine(Real) + Twine(Index));
  assert(!F.isDeclaration() && "the bitcode has no function of this name and type");
  for (Function &Each : M)
    if (StringRef Rest = Each.getName();
        Rest.consume_front(SymbolPrefix) && Rest.starts_with("plain_"))
      marks::Inactive.set(Each);
  return F;
}

} // namespace kinase::eigen
