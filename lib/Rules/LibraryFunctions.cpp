#include "Rules/LibraryFunctions.h"

#include "Rules/KokkosRoutines.h"
#include "Rules/LibraryTable.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Diagnostics.h"
#include "Support/Marks.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace kinase {

LibraryFunction::Use LibraryFunction::useOf(const CallBase &Call, unsigned Argument) const {
  if (Call.paramHasAttr(Argument, Attribute::StructRet))
    return Uses == "-" ? Nothing : K == Input ? WritesBytes : EditsText;
  StringRef Letters = Uses.rtrim('>');
  size_t Place = Argument - Call.hasStructRetAttr();
  return static_cast<Use>(Letters[std::min(Place, Letters.size() - 1)]);
}

std::optional<uint64_t> LibraryFunction::bytesAt(const CallBase &Call, unsigned Argument) const {
  if (uint64_t Referenced = Call.getParamDereferenceableBytes(Argument))
    return Referenced;
  if (useOf(Call, Argument) == Parses)
    return 1;
  std::optional<uint64_t> Product;
  for (unsigned Index : seq(Call.arg_size())) {
    if (useOf(Call, Index) != Length)
      continue;
    const auto *Factor = dyn_cast<ConstantInt>(Call.getArgOperand(Index));
    if (!Factor || Factor->getValue().getActiveBits() > 24)
      return std::nullopt;
    Product = Product.value_or(1) * Factor->getZExtValue();
  }
  return Product;
}

/// The scope and the name of a C++ function, as `rowForName` spells them.
static std::pair<std::string, std::string> tableName(StringRef Symbol) {
  std::string Name = readableName(Symbol);
  auto [Scopes, Operator] = StringRef(Name).split("::operator");
  SmallVector<std::string, 4> Parts;
  for (StringRef Part : split(Scopes, "::")) {
    Part = Part.split("[abi:").first;
    bool IsAbbreviated = is_contained({"ostream", "istream", "iostream", "string"}, Part);
    if (!is_contained({"__1", "__cxx11", "_V2", "__fs", "__exception_ptr"}, Part))
      Parts.push_back(((IsAbbreviated ? "basic_" : "") + Part).str());
  }
  if (!Operator.empty()) {
    StringRef Signs = Operator.take_front(2);
    Parts.push_back(
        ("operator" + (Signs.ends_with("<") && Signs != "<<" ? Signs.drop_back() : Signs)).str());
  }
  std::string Last = Parts.empty() ? "" : Parts.pop_back_val();
  return {join(Parts, "::"), Last};
}

namespace {
struct NamedRow {
  const LibraryFunction *Row = nullptr;
  /// Whether the row holds even where a header has given the function a body.
  bool OverridesBody = false;
};
} // namespace

/// The members of the classes of text are the same to Kinase whether or not it sees their bodies,
/// which depends on the optimisation level. So are those that call into any memory resource.
static NamedRow findByName(StringRef Symbol) {
  auto [Scope, Last] = tableName(Symbol);
  StringRef Class = Scope, Member = Last;
  const LibraryFunction *Row = rowForName(Scope + "::" + Last);
  // These operators are also those of types that hold no text.
  if (Class == "std" && Member.starts_with("operator"))
    return {Symbol.contains("basic_") ? Row : nullptr};
  if (!Row && Member != "resize_and_overwrite")
    Row = rowForName(Class);
  bool IsText = Class.starts_with("std::basic_") ||
                is_contained({"std::ios_base", "std::locale", "std::ctype"}, Class) ||
                (Class == "std" && is_contained({"to_string", "__put_character_sequence"}, Member));
  return {Row, IsText || (Class == "std::pmr::memory_resource" && Member.ends_with("allocate"))};
}

static const LibraryFunction *findCxxFunction(const Function &F) {
  // No listed name is longer, and demangling is slow.
  constexpr size_t LongestSymbol = 320;
  if (!F.getName().starts_with("_Z") || F.hasLocalLinkage() || F.getName().size() > LongestSymbol)
    return nullptr;
  static thread_local StringMap<NamedRow> Found;
  auto [Entry, IsNew] = Found.try_emplace(F.getName());
  if (IsNew)
    Entry->second = findByName(F.getName());
  return F.isDeclaration() || Entry->second.OverridesBody ? Entry->second.Row : nullptr;
}

using LF = LibraryFunction;

/// Whether the program's own function of a listed name is still the library's: it may replace the
/// allocator, but any other name of libc is free for it to use.
static bool mayBeDefined(const LibraryFunction &Known, const Function &F) {
  // The linker makes the compiler's own helpers local.
  if (F.hasAvailableExternallyLinkage() || F.hasLinkOnceLinkage() ||
      F.getName().starts_with("__clang_"))
    return true;
  return !F.hasLocalLinkage() && (Known.K == LF::Allocate || Known.K == LF::Release);
}

static constexpr LibraryFunction Observer = {LF::Observe};

static constexpr LibraryFunction Registered[] = {
    {LF::AllocateOwn, 0}, {LF::AllocateOwn, 1}, {LF::AllocateOwn, 2}, {LF::AllocateOwn, 3},
    {LF::AllocateOwn, 4}, {LF::AllocateOwn, 5}, {LF::Release, 0}};
static constexpr size_t RegisteredRelease = std::size(Registered) - 1;

bool markAllocator(Function &F, uint64_t Size) {
  if (Size < RegisteredRelease)
    marks::Allocator.set(F, Size);
  return Size < RegisteredRelease;
}

void markDeallocator(Function &F) { marks::Allocator.set(F, RegisteredRelease); }

const LibraryFunction *findLibraryFunction(const Function &F) {
  if (std::optional<size_t> Row = marks::Allocator.get(F))
    return &Registered[*Row];
  if (F.isDeclaration() && (findOpenMPRoutine(F.getName()) || findThreadRoutine(F.getName())))
    return &Observer;
  if (const LibraryFunction *Known = rowForSymbol(F.getName()))
    return F.isDeclaration() || mayBeDefined(*Known, F) ? Known : nullptr;
  if (!kokkos::nameOf(F.getName()).empty())
    return kokkos::findRow(F);
  return findCxxFunction(F);
}

const LibraryFunction *findLibraryFunction(const Value &Call) {
  static constexpr LibraryFunction DestroyOnClose = {LF::ReleaseCounted, 2};
  if (calledSymbol(Call) == "kinase_arena_defer" &&
      cast<CallBase>(Call).getArgOperand(1)->getName() == kokkos::DestroyName)
    return &DestroyOnClose;
  const Function *Callee = calledFunction(Call);
  const LibraryFunction *Known = Callee ? findLibraryFunction(*Callee) : nullptr;
  return Callee && !Known && findThreadRoutine(cast<CallBase>(Call)) ? &Observer : Known;
}

bool isSizedDelete(const CallBase &Call) {
  StringRef Name = Call.getCalledOperand()->getName();
  return Name.starts_with("_ZdlPvm") || Name.starts_with("_ZdaPvm");
}

} // namespace kinase
