#include "Support/Linking.h"

#include "Support/Compat.h"
#include "Support/Marks.h"

#include "llvm/Analysis/TargetLibraryInfo.h"

using namespace llvm;

namespace kinase {

/// A guess from the name, which decides nothing but the wording of a cure.
static bool isPackaged(const Function &F) {
  static constexpr StringLiteral Prefixes[] = {
      "_ZSt",     "_ZNSt",   "_ZNKSt", "_ZNSo",    "_ZNSi", "_ZN9__gnu_cxx", "__cxa_",
      "_Fortran", "__kmpc_", "omp_",   "pthread_", "MPI_",  "cblas_",        "LAPACKE_",
      "gsl_",     "fftw_",   "fftwf_", "CVode",    "N_V"};
  LibFunc Which = {};
  return any_of(Prefixes, [&](StringRef Prefix) { return F.getName().starts_with(Prefix); }) ||
         TargetLibraryInfoImpl(tripleOf(*F.getParent())).getLibFunc(F.getName(), Which);
}

StringRef adviceOnOtherFiles(const Function &F) {
  const Module &M = *F.getParent();
  if (marks::LostMarks.isOn(F))
    return "; to use its body, compile its file with Kinase and -mllvm -kinase-whole-program, as "
           "kinase-cc -flto and CMake's Kinase::LTO do";
  if (!F.isDeclaration())
    return "";
  if (isPackaged(F))
    return isForFullLTO(M) ? "; -flto does not reach into a packaged library" : "";
  if (isSanitized(M))
    return "; with a sanitizer, no derivative can reach another source file";
  return isForFullLTO(M)
             ? "; if it is in another source file of yours, compile that with -flto too, or in "
               "CMake link its target to Kinase::LTO"
             : "; if it is in another source file of yours, compile both with -flto=full and link "
               "with -fuse-ld=lld -Wl,--load-pass-plugin=Kinase.so, or in CMake link both targets "
               "to Kinase::LTO";
}

} // namespace kinase
