#include "Differentiate/Libraries.h"

#include "Library/Blas/Blas.h"
#include "Library/Cuda/Cuda.h"
#include "Library/Eigen/Eigen.h"
#include "Library/Fftw/Fftw.h"
#include "Library/Implicit/Implicit.h"
#include "Library/Mpi/Mpi.h"
#include "Library/Threads/Threads.h"
#include "Rules/Models.h"
#include "Support/Bitcode.h"

using namespace llvm;

namespace kinase {

void addLibraryRules(Module &M, Registry &Registered) {
  addBlasRules(M, Registered);
  cuda::addRules(M, Registered);
  addEigenRules(Registered);
  addFftwRules(M, Registered);
  expandSolves(M, Registered);
  addMpiRules(M, Registered);
}

void linkRuntimes(ModuleContext &C) {
  expandThreads(C.M, C.Analyses);
  defineEigenPrimitives(C.M);
  linkMathRuntime(C.M);
  cuda::linkRuntime(C.M);
  linkFftwRuntime(C.M);
  linkMpiRuntime(C.M, C.Analyses);
  // The bitcode for the functions with each prefix. It may need that of the rows after it.
  static constexpr std::pair<StringLiteral, StringLiteral> Runtimes[] = {
      {"kinase_thread_", "threadReversal"},    {"kinase_thread_", "threadStarts"},
      {"kinase_once_", "onceRuntime"},         {"kinase_team_", "teamPlans"},
      {"kinase_team_", "teamRuntime"},         {"kinase_counted_", "countedBlocks"},
      {"kinase_implicit_", "implicitRuntime"}, {"kinase_sparse_", "sparseRuntime"},
      {"kinase_journal_", "journal"},          {"kinase_checkpoint_", "checkpointRuntime"},
      {"kinase_stack_", "largeStack"},         {"kinase_budget_", "budgetRuntime"},
      {"kinase_handover_", "handoverRuntime"}, {"kinase_report_", "tapeReport"},
      {"kinase_share_", "sharedColumns"}};
  for (const auto &Row : Runtimes)
    if (any_of(C.M, [&](Function &F) {
          return F.isDeclaration() && F.getName().starts_with(Row.first);
        }))
      linkBitcode(C.M, Row.second);
  if (C.Machine)
    C.Machine->linkRuntime();
}

} // namespace kinase
