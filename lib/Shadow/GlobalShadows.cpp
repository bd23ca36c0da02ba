#include "Shadow/GlobalShadows.h"

#include "Analysis/GlobalLinks.h"
#include "Core/Intrinsics.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static uint64_t sizeOf(const GlobalVariable &G) {
  return G.getDataLayout().getTypeAllocSize(G.getValueType());
}

GlobalVariable &GlobalShadows::of(GlobalVariable &Global) {
  if (GlobalVariable *Named = namedShadowOf(Global))
    return *Named;
  GlobalVariable *&Shadow = Shadows[&Global];
  if (!Shadow) {
    Type *Ty = Global.getValueType();
    Shadow = new GlobalVariable(*Global.getParent(), Ty, false, GlobalValue::InternalLinkage,
                                Constant::getNullValue(Ty), Global.getName() + ".shadow", nullptr,
                                Global.getThreadLocalMode(), Global.getAddressSpace());
    Shadow->setAlignment(std::max(Global.getDataLayout().getPreferredAlign(&Global), Align(8)));
    markPerDirection(Shadow, Width);
  }
  return *Shadow;
}

void GlobalShadows::emitReset(IRBuilderBase &B, const Target &Machine) const {
  SmallSetVector<std::pair<GlobalVariable *, int64_t>, 4> Pointers;
  SmallSetVector<GlobalVariable *, 4> Targets;
  for (auto [Global, Shadow] : Shadows) {
    Machine.clearShadow(B, *Shadow);
    for (const GlobalLink &Link : linksFrom(*Global))
      if (Shadows.contains(Link.Target)) {
        Pointers.insert({Global, Link.Offset});
        Targets.insert(Link.Target);
      }
  }
  for (auto [Holder, Offset] : Pointers) {
    Value *Current = B.CreateLoad(B.getPtrTy(), B.CreatePtrAdd(Holder, B.getInt64(Offset)));
    Value *Shadow = Constant::getNullValue(B.getPtrTy());
    // A pointer may be to the end of its target, unless that is the start of another.
    for (CmpInst::Predicate Within : {CmpInst::ICMP_EQ, CmpInst::ICMP_ULT})
      for (GlobalVariable *Target : Targets) {
        Value *Distance = B.CreatePtrDiff(B.getInt8Ty(), Current, Target);
        Shadow = B.CreateSelect(B.CreateICmp(Within, Distance, B.getInt64(sizeOf(*Target))),
                                B.CreatePtrAdd(Shadows.lookup(Target), Distance), Shadow);
      }
    B.CreateStore(Shadow, B.CreatePtrAdd(Shadows.lookup(Holder), B.getInt64(Offset)));
  }
}

} // namespace kinase
