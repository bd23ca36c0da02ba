#include "Analysis/Media.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

/// The standard streams count as memory, as a buffer may be put in the terminal's place.
static constexpr Medium Memory = {true, false};

static Medium fileNamed(const Value *Name) {
  Medium File = {false, true};
  if (Name && !getConstantStringInfo(Name, File.Path))
    File.Path = "";
  return File;
}

static Medium mediumOfLocal(const AllocaInst &Local) {
  const auto *Class = dyn_cast<StructType>(Local.getAllocatedType());
  StringRef Name = Class && Class->hasName() ? Class->getName() : "";
  if (!Name.contains("fstream"))
    return Name.contains("stringstream") ? Memory : Medium();
  SmallVector<const Value *, 1> Paths;
  for (const User *U : Local.users())
    if (const auto *Call = dyn_cast<CallBase>(U); Call && Call->arg_size() > 1) {
      std::string Member = readableName(Call->getCalledOperand()->getName());
      if (StringRef(Member).ends_with("fstream") || StringRef(Member).ends_with("::open") ||
          !findLibraryFunction(*Call))
        Paths.push_back(Call->getArgOperand(1));
    }
  return fileNamed(Paths.size() == 1 ? Paths.front() : nullptr);
}

static Medium mediumOfResult(Site S) {
  const auto &Call = cast<CallBase>(S.instruction());
  if (const Instance *Callee = S.callee();
      Callee && Callee->IsClosed && !Callee->Code.Results.empty())
    return mediumOf(*Callee, Callee->Code.Results.front());
  char First = S.library() ? S.library()->Uses.front() : LibraryFunction::Nothing;
  if (First == LibraryFunction::Out || First == LibraryFunction::In)
    return mediumOf(*S.In, Call.getArgOperand(0));
  if (First == LibraryFunction::Path)
    return fileNamed(Call.arg_empty() ? nullptr : Call.getArgOperand(0));
  return {};
}

Medium mediumOf(const Instance &In, const Value *Stream) {
  Stream = getUnderlyingObject(Stream);
  if (const auto *Number = dyn_cast<ConstantInt>(Stream); Number && Number->getValue().ule(2))
    return {false, false};
  if (const auto *Local = dyn_cast<AllocaInst>(Stream))
    return mediumOfLocal(*Local);
  if (const auto *Call = dyn_cast<CallBase>(Stream))
    return mediumOfResult({&In, In.Code.Numbers.lookup(Call)});
  if (const auto *Given = dyn_cast<Argument>(Stream); Given && In.Id && In.Callers.size() == 1)
    return mediumOf(*In.Callers[0].In, In.Callers[0].instruction().getOperand(Given->getArgNo()));
  const Value *Global = isa<LoadInst>(Stream) ? getLoadStorePointerOperand(Stream) : Stream;
  bool IsStandard =
      isa<GlobalVariable>(Global) &&
      is_contained({"stdin", "stdout", "stderr", "_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog",
                    "_ZNSt3__13cinE", "_ZNSt3__14coutE", "_ZNSt3__14cerrE", "_ZNSt3__14clogE"},
                   Global->getName());
  return IsStandard ? Memory : Medium();
}

} // namespace kinase
