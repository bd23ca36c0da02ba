#include "Differentiate/Libraries.h"

#include "Library/Blas/Blas.h"
#include "Library/Eigen/Eigen.h"
#include "Library/Fftw/Fftw.h"
#include "Library/Implicit/Implicit.h"
#include "Library/Mpi/Mpi.h"
#include "Library/Mpi/Session.h"
#include "Library/Threads/Threads.h"
#include "Rules/Models.h"
#include "Support/Bitcode.h"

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
  static constexpr LibraryHooks Table[] = {
      {nullptr, nullptr, nullptr, [](ModuleContext &C) { expandThreads(C.M, C.Analyses); }},
      {addBlasRules},
      {[](Module &, Registry &Registered) { addEigenRules(Registered); }, nullptr, nullptr,
       [](ModuleContext &C) { defineEigenPrimitives(C.M); }},
      {nullptr, nullptr, nullptr, [](ModuleContext &C) { linkMathRuntime(C.M); }},
      {addFftwRules, prepareFftw, nullptr, [](ModuleContext &C) { linkFftwRuntime(C.M); }},
      {expandSolves, prepareImplicit},
      {addMpiRules, nullptr, repairMpi, [](ModuleContext &C) { linkMpiRuntime(C.M, C.Analyses); }},
  };
  return Table;
}

void linkRuntimes(ModuleContext &C) {
  for (const LibraryHooks &Library : libraries())
    if (Library.Link)
      Library.Link(C);
  // The bitcode for the functions with each prefix. It may need that of the rows after it.
  static constexpr std::pair<StringLiteral, StringLiteral> Runtimes[] = {
      {"kinase_thread_", "threadReversal"},    {"kinase_thread_", "threadStarts"},
      {"kinase_once_", "onceRuntime"},         {"kinase_team_", "teamPlans"},
      {"kinase_team_", "teamRuntime"},         {"kinase_counted_", "countedBlocks"},
      {"kinase_implicit_", "implicitRuntime"}, {"kinase_journal_", "journal"},
      {"kinase_handover_", "handoverRuntime"}};
  for (const auto &Row : Runtimes)
    if (any_of(C.M, [&](Function &F) {
          return F.isDeclaration() && F.getName().starts_with(Row.first);
        }))
      linkBitcode(C.M, Row.second);
  if (C.Machine)
    C.Machine->linkRuntime();
}

} // namespace kinase
