// Moves the exit test of a `while` loop to its latch, where the other passes look for it. Unlike
// LLVM's pass, this leaves a bounds check in the header: at the latch it would test the indices of
// the next iteration, and tangle the exit with the carry.

#include "Broadcast/Indices.h"

#include "llvm/Analysis/SimplifyQuery.h"
#include "llvm/Transforms/Utils/LoopRotationUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

constexpr unsigned MaxHeaderSize = 16;

bool rotateLoop(Loop &L, LoopAnalyses &A) {
  BasicBlock *Header = L.getHeader();
  if (L.isRotatedForm() || !exitOutcome(*Header, L) || !branchesOnIndices(*Header, L, A.LI) ||
      exitsToDeadEnd(*Header, L))
    return false;
  bool Changed = formLCSSARecursively(*L.getOutermostLoop(), A.DT, &A.LI, &A.SE);
  return LoopRotation(&L, &A.LI, &A.TTI, &A.AC, &A.DT, &A.SE, /*MSSAU=*/nullptr,
                      SimplifyQuery(Header->getDataLayout()), /*RotationOnly=*/true, MaxHeaderSize,
                      /*IsUtilMode=*/false) ||
         Changed;
}

} // namespace kinase
