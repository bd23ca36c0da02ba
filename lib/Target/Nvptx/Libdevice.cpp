// Clang links only those functions of libdevice that the program calls, and the backend has no
// `sin` or `exp` of its own. The slope of a sine needs a cosine, so Kinase links libdevice again.
#include "Lowering/Lowering.h"
#include "Rules/IROperations.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace llvm;

namespace kinase::nvptx {

static cl::opt<std::string> LibdevicePath("kinase-libdevice",
                                          cl::desc("The CUDA toolkit's libdevice.10.bc"));

static constexpr StringLiteral FileName = "libdevice.10.bc";

/// First the file that Clang's driver gave this compiler, then that of the usual toolkit.
static std::string findLibdevice() {
  if (!LibdevicePath.empty())
    return LibdevicePath;
  if (auto CommandLine = MemoryBuffer::getFileAsStream("/proc/self/cmdline"))
    for (StringRef Argument : split((*CommandLine)->getBuffer(), '\0'))
      if (Argument.ends_with(FileName) && sys::fs::exists(Argument))
        return Argument.str();
  SmallVector<std::string> Toolkits;
  if (std::optional<std::string> Named = sys::Process::GetEnv("CUDA_PATH"))
    Toolkits.push_back(*Named);
  if (ErrorOr<std::string> Assembler = sys::findProgramByName("ptxas"))
    Toolkits.emplace_back(sys::path::parent_path(sys::path::parent_path(*Assembler)));
  Toolkits.append({"/usr/local/cuda", "/usr/lib/cuda"});
  for (const std::string &Toolkit : Toolkits)
    if (std::string Path = (Toolkit + "/nvvm/libdevice/" + FileName).str(); sys::fs::exists(Path))
      return Path;
  return "";
}

static StringRef notedSymbol(const User &U) { return marks::Libdevice.get(U).value_or(""); }

/// Empty for a call that the backend knows. The slope of a fast sine is a fast cosine.
static std::string symbolFor(const CallBase &Call) {
  if (!notedSymbol(Call).empty())
    return notedSymbol(Call).str();
  const ScalarRule *Rule = findOperation(Call);
  const Function *Callee = Call.getCalledFunction();
  if (!Rule || Callee->getName().starts_with("kinase"))
    return "";
  if (!Callee->isIntrinsic())
    return (LibdevicePrefix + Callee->getName()).str();
  Value *X = Call.getArgOperand(0);
  if ((!isExpensive(*Rule) && Rule->Name != "ldexp") || Rule->Name == "sqrt" ||
      !(X->getType()->isFloatTy() || X->getType()->isDoubleTy()))
    return "";
  bool IsFast = is_contained({"sin", "cos"}, Rule->Name) && !isa<Constant>(X) &&
                any_of(X->users(), [](const User *U) {
                  return is_contained({"__nv_fast_sinf", "__nv_fast_cosf"}, notedSymbol(*U));
                });
  return (LibdevicePrefix + (IsFast ? "fast_" : "") + Rule->Name +
          (X->getType()->isFloatTy() ? "f" : ""))
      .str();
}

/// Answers libdevice's questions about the compilation, as LLVM did before Kinase ran.
static void answerReflection(Module &M) {
  Function *Reflect = M.getFunction("__nvvm_reflect");
  if (!Reflect)
    return;
  for (User *U : make_early_inc_range(Reflect->users())) {
    auto *Call = cast<CallInst>(U);
    StringRef Query;
    getConstantStringInfo(Call->getArgOperand(0)->stripPointerCasts(), Query);
    StringRef Flag = Query == "__CUDA_FTZ" ? "nvvm-reflect-ftz" : "nvvm-reflect-prec-sqrt";
    const auto *Set = mdconst::extract_or_null<ConstantInt>(M.getModuleFlag(Flag));
    unsigned Answer = Set ? Set->getZExtValue() : 0;
    if (Query == "__CUDA_ARCH")
      Answer = 10 * architectureOf(M);
    eraseCall(*Call, ConstantInt::get(Call->getType(), Answer));
  }
}

unsigned architectureOf(const Module &M) {
  for (const Function &F : M) {
    StringRef Name = F.getFnAttribute("target-cpu").getValueAsString();
    if (unsigned Number = 0; Name.consume_front("sm_") && !Name.consumeInteger(10, Number))
      return Number;
  }
  return 0;
}

static bool link(Module &M) {
  SMDiagnostic Ignored;
  std::string Path = findLibdevice();
  std::unique_ptr<Module> Library =
      Path.empty() ? nullptr : getLazyIRFileModule(Path, Ignored, M.getContext());
  if (!Library)
    return false;
  setTriple(*Library, tripleOf(M));
  Library->setDataLayout(M.getDataLayout());
  auto Hide = [](Module &Linked, const StringSet<> &Added) {
    internalizeModule(Linked, [&](const GlobalValue &G) { return !Added.contains(G.getName()); });
  };
  if (Linker::linkModules(M, std::move(Library), Linker::LinkOnlyNeeded, Hide))
    return false;
  answerReflection(M);
  return true;
}

/// A derivative, or a part of the one special function that Kinase computes itself.
static bool isOurs(const Function &F) {
  const Function *Special = F.getParent()->getFunction("kinase_polygamma");
  return isMadeByKinase(F) || (Special && reaches(*Special, [&](const Instruction &I) {
                                 return I.getFunction() == &F;
                               }));
}

void linkLibdevice(Module &M) {
  // A program that is compiled with -nocudalib links libdevice later, by itself.
  bool LinksItself = any_of(M, [](const Function &F) {
    return F.isDeclaration() && F.getName().starts_with(LibdevicePrefix);
  });
  SmallVector<std::pair<CallBase *, std::string>> Calls;
  for (Function &F : make_filter_range(M, isOurs))
    for (CallBase *Call : callsIn(F))
      if (std::string Symbol = symbolFor(*Call); !Symbol.empty())
        Calls.emplace_back(Call, Symbol);
  auto IsMissing = [](const auto &Entry) {
    return Entry.first->getCalledFunction()->isDeclaration();
  };
  for (auto &[Call, Symbol] : Calls) {
    Call->setCalledFunction(M.getOrInsertFunction(Symbol, Call->getFunctionType()));
    marks::Libdevice.clear(*Call);
  }
  if (LinksItself || none_of(Calls, IsMissing))
    return;
  bool Linked = link(M);
  if (auto *Missing = find_if(Calls, IsMissing); Missing != Calls.end())
    reportLate(*Missing->first,
               "the derivative needs '" + Missing->second + "', but libdevice " +
                   (Linked ? "lacks it" : "was not found"),
               "set CUDA_PATH to the toolkit, or name the file with -mllvm -kinase-libdevice=PATH");
}

} // namespace kinase::nvptx
