#include "Differentiate/Libraries.h"

#include "Library/Blas/Blas.h"
#include "Library/Eigen/Eigen.h"
#include "Library/Fftw/Fftw.h"
#include "Library/Implicit/Implicit.h"
#include "Library/Mpi/Mpi.h"
#include "Library/Mpi/Session.h"
#include "Library/OpenMP/OpenMP.h"
#include "Library/Threads/Threads.h"
#include "Rules/KokkosRoutines.h"
#include "Rules/Models.h"

using namespace llvm;

namespace kinase {

static Expected<Function *> prepareFftw(Primal &P) {
  ModuleContext &C = P.context();
  return exposeTransforms(P.function(), P.config(), C.Registered, *C.Normal, C.Analyses);
}

static Expected<Function *> prepareImplicit(Primal &P) {
  if (Error E = checkSolvers(P.function(), P.config(), P.context().Registered, *P.context().Normal))
    return E;
  return nullptr;
}

static Expected<Function *> repairMpi(Primal &P) {
  return mpi::openSession(P.activity(), P.context().Analyses);
}

ArrayRef<LibraryHooks> libraries() {
  // The run-time support of each may need that of those after it.
  static constexpr LibraryHooks Table[] = {
      {nullptr, nullptr, nullptr, [](ModuleContext &C) { expandSpawns(C.M); }},
      {nullptr, nullptr, nullptr, [](ModuleContext &C) { expandOpenMP(C.M, C.Analyses); }},
      {addBlasRules},
      {[](Module &, Registry &Registered) { addEigenRules(Registered); }, nullptr, nullptr,
       [](ModuleContext &C) { defineEigenPrimitives(C.M); }},
      {nullptr, nullptr, nullptr, [](ModuleContext &C) { linkMathRuntime(C.M); }},
      {nullptr, nullptr, nullptr, [](ModuleContext &C) { kokkos::linkRuntime(C.M); }},
      {addFftwRules, prepareFftw, nullptr, [](ModuleContext &C) { linkFftwRuntime(C.M); }},
      {expandSolves, prepareImplicit, nullptr, [](ModuleContext &C) { linkImplicitRuntime(C.M); }},
      {addMpiRules, nullptr, repairMpi, [](ModuleContext &C) { linkMpiRuntime(C.M, C.Analyses); }},
  };
  return Table;
}

} // namespace kinase
