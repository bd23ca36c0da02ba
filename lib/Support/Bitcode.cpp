// Clones bodies from embedded bitcode. LLVM's linker is of no use here, because it replaces the
// declarations that callers hold pointers to, and merges module flags.

#include "Support/Bitcode.h"

#include "Support/Compat.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase {

/// EmbedBitcode.cmake defines this.
StringRef embeddedBitcode(StringRef Name);

namespace {

/// Copies definitions from one module to another, and then the globals that they mention.
class Importer final : ValueMaterializer {
public:
  Importer(Module &Target, const Twine &Bitcode)
      : Target(Target),
        Source(cantFail(parseBitcodeFile(MemoryBufferRef(embeddedBitcode(Bitcode.str()), "kinase"),
                                         Target.getContext()))) {}

  const Module &source() const { return *Source; }

  /// Arranges for `Copy` to get the body or the initialiser of `Original`.
  void schedule(const GlobalObject &Original, GlobalObject &Copy) {
    Map[&Original] = &Copy;
    Pending.emplace_back(&Original, &Copy);
  }

  void run();
  /// Returns the declarations that it has defined.
  SmallVector<Function *> link(bool MayDeclare);

private:
  Value *materialize(Value *V) override;
  GlobalObject *declare(const GlobalObject &Original);
  void defineFunction(const Function &Original, Function &Copy);
  void defineVariable(const GlobalVariable &Original, GlobalVariable &Copy);

  Module &Target;
  std::unique_ptr<Module> Source;
  ValueToValueMapTy Map;
  SmallVector<std::pair<const GlobalObject *, GlobalObject *>> Pending;
};

} // namespace

void Importer::run() {
  while (!Pending.empty()) {
    auto [Original, Copy] = Pending.pop_back_val();
    if (const auto *F = dyn_cast<Function>(Original))
      defineFunction(*F, cast<Function>(*Copy));
    else
      defineVariable(cast<GlobalVariable>(*Original), cast<GlobalVariable>(*Copy));
  }
  // Cloning across modules makes this list even if it has nothing to put there.
  if (NamedMDNode *Units = Target.getNamedMetadata("llvm.dbg.cu");
      Units && !Units->getNumOperands())
    Units->eraseFromParent();
}

Value *Importer::materialize(Value *V) {
  const auto *Original = dyn_cast<GlobalObject>(V);
  if (!Original)
    return nullptr;
  GlobalValue *Namesake =
      Original->hasLocalLinkage() ? nullptr : Target.getNamedValue(Original->getName());
  if (Namesake && Namesake->hasLocalLinkage() && Original->isDeclaration())
    Namesake->setName(Original->getName() + ".local"); // It only shares a library symbol's name.
  else if (Namesake)
    return Namesake;

  GlobalObject *Copy = declare(*Original);
  if (!Original->isDeclaration())
    schedule(*Original, *Copy);
  return Copy;
}

static void dropTargetAttributes(Function &F) {
  for (StringRef Name : {"target-cpu", "target-features", "tune-cpu"})
    F.removeFnAttr(Name);
}

GlobalObject *Importer::declare(const GlobalObject &Original) {
  GlobalValue::LinkageTypes Linkage =
      Original.isDeclaration() ? Original.getLinkage() : GlobalValue::ExternalLinkage;
  if (const auto *F = dyn_cast<Function>(&Original)) {
    Function *Copy = Function::Create(F->getFunctionType(), Linkage, F->getName(), Target);
    Copy->setAttributes(F->getAttributes());
    dropTargetAttributes(*Copy);
    return Copy;
  }
  const auto &Variable = cast<GlobalVariable>(Original);
  auto *Copy = new GlobalVariable(Target, Variable.getValueType(), Variable.isConstant(), Linkage,
                                  nullptr, Variable.getName());
  Copy->copyAttributesFrom(&Variable);
  return Copy;
}

void Importer::defineFunction(const Function &Original, Function &Copy) {
  for (auto [From, To] : zip_equal(Original.args(), Copy.args()))
    Map[&From] = &To;
  Copy.clearMetadata();
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(&Copy, &Original, Map, CloneFunctionChangeType::DifferentModule, Returns, "",
                    nullptr, nullptr, this);
  Copy.setLinkage(GlobalValue::InternalLinkage);
  dropTargetAttributes(Copy);
}

void Importer::defineVariable(const GlobalVariable &Original, GlobalVariable &Copy) {
  Copy.setInitializer(MapValue(Original.getInitializer(), Map, RF_None, nullptr, this));
  Copy.setLinkage(Original.isWeakForLinker() ? Original.getLinkage()
                                             : GlobalValue::InternalLinkage);
  if (Original.hasComdat() && tripleOf(Target).supportsCOMDAT())
    Copy.setComdat(Target.getOrInsertComdat(Copy.getName()));
}

SmallVector<Function *> Importer::link(bool MayDeclare) {
  SmallVector<Function *> Defined;
  for (const Function &Original : *Source) {
    if (Original.isDeclaration() || Original.hasLocalLinkage())
      continue;
    if (MayDeclare)
      Target.getOrInsertFunction(Original.getName(), Original.getFunctionType());
    if (Function *F = Target.getFunction(Original.getName());
        F && F->isDeclaration() && F->getFunctionType() == Original.getFunctionType())
      schedule(Original, *Defined.emplace_back(F));
  }
  run();
  return Defined;
}

void linkBitcode(Module &M, const Twine &Bitcode) {
  Importer(M, Bitcode).link(/*MayDeclare=*/false);
}

void interposeBitcode(Module &M, const Twine &Bitcode) {
  for (Function *F : Importer(M, Bitcode).link(/*MayDeclare=*/true)) {
    F->setLinkage(GlobalValue::WeakAnyLinkage);
    F->setDSOLocal(false);
  }
}

Function *importFunction(Module &M, const Twine &Bitcode, StringRef Name, const Twine &NewName,
                         FunctionType *Expected) {
  Importer Import(M, Bitcode);
  const Function *Original = Import.source().getFunction(Name);
  assert(Original && !Original->isDeclaration() && "the bitcode lacks the function");
  if (Original->getFunctionType() != Expected)
    return nullptr;
  Function *Copy = Function::Create(Expected, GlobalValue::ExternalLinkage, NewName, M);
  Import.schedule(*Original, *Copy);
  Import.run();
  return Copy;
}

} // namespace kinase
