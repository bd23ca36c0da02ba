#include "Rules/KokkosRoutines.h"

#include "Rules/LibraryTable.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Bitcode.h"
#include "Support/Diagnostics.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

uint64_t kokkos::headerBytes(const Module &M) {
  constexpr uint64_t Usual = 128;
  StructType *Header =
      StructType::getTypeByName(M.getContext(), "class.Kokkos::Impl::SharedAllocationHeader");
  return Header && Header->isSized() ? M.getDataLayout().getTypeAllocSize(Header) : Usual;
}

bool kokkos::isOwner(const Type &Ty) {
  const auto *Union = dyn_cast<StructType>(&Ty);
  return Union && Union->hasName() &&
         Union->getName().starts_with("union.Kokkos::Impl::SharedAllocationTracker");
}

bool kokkos::isMemberOfOwner(StringRef Symbol) {
  return nameOf(Symbol).starts_with("Impl::SharedAllocationTracker::");
}

StringRef kokkos::nameOf(StringRef Symbol) {
  if (!Symbol.starts_with("_ZN6Kokkos") && !Symbol.starts_with("_ZNK6Kokkos"))
    return "";
  static thread_local StringMap<std::string> Names;
  auto [Entry, IsNew] = Names.try_emplace(Symbol);
  if (IsNew)
    Entry->second = readableName(Symbol);
  return StringRef(Entry->second).split("[abi:").first.split("::").second;
}

StringRef kokkos::nameOfCallee(const Value &V) { return nameOf(calledSymbol(V)); }

const LibraryFunction *kokkos::findRow(const Function &F) {
  // One overload takes an execution space first.
  static constexpr LibraryFunction Allocators[] = {{LibraryFunction::AllocateCounted, 2},
                                                   {LibraryFunction::AllocateCounted, 3}};
  StringRef Name = nameOf(F.getName());
  if (Name == "Impl::SharedAllocationRecord::allocate" &&
      F.getName().starts_with("_ZN6Kokkos4Impl22SharedAllocationRecordINS_9HostSpaceE"))
    return &Allocators[F.arg_size() > 3];
  return Name.empty() ? nullptr : rowForName(("Kokkos::" + Name).str());
}

Function *kokkos::findModel(Module &M, StringRef Name, FunctionType *Ty) {
  std::string Symbol = ("kinase.model.kokkos." + Name).str();
  Function *Existing = M.getFunction(Symbol);
  return Existing ? Existing : importFunction(M, "kokkosModels", Name, Symbol, Ty);
}

} // namespace kinase
