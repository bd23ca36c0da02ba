// Eigen's `PartialPivLU`, `LLT` and `LDLT` of dynamic size, where the factor serves only to solve.
//
// The factorisation works in place, out of the analyses' sight. So the shadow of the factor goes on
// holding the derivative of the matrix, which is all that the rule for a solve needs. A matrix of
// fixed size is small, and tracing it is faster. One whose factor is read is traced too.
#include "Lowering/Eigen/Algorithms.h"
#include "Lowering/Eigen/Factors.h"
#include "Lowering/Eigen/Primitives.h"

using namespace llvm;

namespace kinase::eigen {

static bool isLu(const Spelling &Solver) { return Solver.name() == "PartialPivLU"; }

/// The function that does the work of a solve. The other one is for the transposed matrix.
static StringRef substitutionOf(const Spelling &Solver) {
  return isLu(Solver) ? "_solve_impl" : "_solve_impl_transposed";
}

static Spelling resultOf(const Spelling &Solve) { return Solve[isLu(Solve.scope()) ? 1 : 2]; }

/// The solver's struct, if the rule applies.
static StructType *recogniseDense(Body &In) {
  constexpr int64_t Dynamic = -1;
  Spelling Solver = In.Name.scope(), Given = Solver[0];
  if (Given.name() != "Matrix" || Given[4].number() != Dynamic || !In.takeVariantFrom(Given) ||
      !hasDenseView(In.M, Given))
    return nullptr;
  StructType *Layout = nullptr;
  for (Function *F : functionsNamed(In.M, "compute"))
    if (!Layout && Spelling(*F).scope() == Solver)
      Layout = structOf(*F, Solver.name());
  for (Function *F : functionsNamed(In.M, substitutionOf(Solver)))
    if (Spelling Solve(*F); Solve.scope() == Solver && !hasDenseView(In.M, resultOf(Solve)))
      return nullptr;
  return Layout && servesOnlySolves(In.M, *Layout, 0) ? Layout : nullptr;
}

void modelDenseFactorisation(Body &In) {
  if (!recogniseDense(In))
    return;
  for (StringRef Kernel : {"partial_lu_inplace", "inplace_decomposition", "unblocked"})
    for (CallBase *Call : In.callsTo(Kernel))
      Body::hide(*Call);
}

/// The source puts the right-hand side into the result, with its rows permuted. The rest is hidden.
void modelDenseSolve(Body &In) {
  Spelling Solver = In.Name.scope();
  StructType *Layout = In.Name.name() == substitutionOf(Solver) ? recogniseDense(In) : nullptr;
  if (!Layout)
    return;
  SmallVector<CallBase *> Assignments = In.callsTo("operator=");
  for (CallBase *Call : drop_begin(Assignments))
    Body::hide(*Call);
  for (StringRef Step : {"solveInPlace", "operator/=", "setZero"})
    for (CallBase *Call : In.callsTo(Step))
      Body::hide(*Call);

  In.moveToReturn();
  IRBuilder<> &B = In.B;
  Dense A = *In.viewDense(Solver[0], In.member(*Layout, 0));
  Dense X = *In.viewDense(resultOf(In.Name), In.argument(2));
  bool IsRowMajor = Solver[0][3].number() & 1, IsLower = Solver[1].number() == 1;
  KinaseEigenMethod Method = isLu(Solver) ? ByLu : Solver.name() == "LLT" ? ByLlt : ByLdlt;
  KinaseEigenPart Part = IsLower != IsRowMajor ? InnerFromOuter : InnerUpToOuter;
  Value *Pivots =
      Method == ByLlt ? In.null() : dataOf(In, In.member(*Layout, Method == ByLu ? 1 : 2));
  Value *Status = Method == ByLu ? static_cast<Value *>(B.getInt32(0))
                                 : B.CreateLoad(B.getInt32Ty(), In.member(*Layout, -1));
  Value *Failure = B.CreateSelect(B.CreateIsNull(Status), In.number(HasNotFailed),
                                  consequenceOfFailure(In, Solver.name()));
  Value *Message =
      In.message("a Cholesky factorisation has failed, so its solution has no derivative",
                 "make the matrix positive definite, or use partialPivLu");
  In.callModel("substituted_densely",
               {In.number(Method), A.Rows, In.number(IsRowMajor),
                In.number(Method == ByLu ? AllEntries : Part), A.Data, Pivots, Failure, Message,
                X.Data, X.Columns, X.Down, X.Across});
}

} // namespace kinase::eigen
