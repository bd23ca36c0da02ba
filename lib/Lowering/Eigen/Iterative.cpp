// Eigen's iterative solvers. The iterations stop when the solution is good, however bad its traced
// derivative is by then. So they run as an inactive call, and the derivative is that of the exact
// solution, which takes one more solve and no tape. Neither the guess nor the preconditioner
// counts.
#include "Core/Intrinsics.h"
#include "Lowering/Eigen/Algorithms.h"
#include "Lowering/Eigen/Factors.h"
#include "Lowering/Eigen/Primitives.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase::eigen {

namespace {
/// The parameters that all the solvers start with. The first three have template parameters.
enum SolverParameter { TheMatrix, TheLoad, TheSolution, ThePreconditioner, TheIterations };

struct Load {
  Value *Data, *Step;
  /// The vector that holds it, if it is an expression.
  Value *Evaluated = nullptr;
};
} // namespace

static constexpr StringLiteral SolverCure =
    "give the solver a stored matrix of real numbers, or call it through kinase::linear_solve";

void refuseIterativeSolver(Body &In) {
  In.refuse("this iterative solver has no rule, and its iterations would give a wrong derivative",
            "use GMRES or BiCGSTAB");
}

/// A solver holds a `Ref` of its matrix. One of a sparse vector would point into itself for the
/// starts of its columns, and the analyses would then take the whole solver for an array of those.
void modelSparseReference(Body &In) {
  SmallVector<CallBase *> Starts = In.callsTo("outerIndexPtr");
  if (Starts.empty() || plainTypeOf(In.Name[0]).name() != "SparseMatrix")
    return;
  for (User *Test : Starts[0]->users())
    if (isa<ICmpInst>(Test))
      Test->replaceAllUsesWith(In.B.getFalse());
}

static KinaseEigenMethod methodOf(StringRef Solver) {
  return Solver == "conjugate_gradient"                ? ByConjugateGradients
         : Solver == "least_square_conjugate_gradient" ? ByNormalEquations
                                                       : ByBiconjugateGradients;
}

static Value *stepOf(Body &In, const Dense &Vector) {
  return In.B.CreateSelect(In.B.CreateICmpEQ(Vector.Columns, In.number(1)), Vector.Down,
                           Vector.Across);
}

/// The function by which the first residual, `rhs - mat * x`, is set to `rhs`.
static Function *findEvaluation(const Body &In) {
  for (Function *F : functionsNamed(In.M, "call_assignment_no_alias"))
    if (Spelling Name(*F);
        Name[1] == In.Name[TheLoad] && Name[2].name() == "assign_op" &&
        Name[0].text() == "Eigen::Matrix<" + Name[2][0].text() + ", -1, 1, 0, -1, 1>")
      return F;
  return nullptr;
}

static std::optional<Load> viewLoad(Body &In) {
  if (std::optional<Dense> Stored = In.viewDense(In.Name[TheLoad], In.argument(TheLoad)))
    return Load{Stored->Data, stepOf(In, *Stored)};
  Function *Evaluate = findEvaluation(In);
  if (!Evaluate || !findResize(In.M, In.Types.Real))
    return std::nullopt;
  IRBuilder<> &B = In.B;
  auto *Ty = StructType::get(B.getPtrTy(), B.getInt64Ty());
  Value *Vector = createLocal(B, Ty);
  B.CreateStore(In.null(), Vector);
  B.CreateStore(In.number(0), B.CreateStructGEP(Ty, Vector, 1));
  B.CreateCall(Evaluate, {Vector, In.argument(TheLoad), createLocal(B, B.getInt8Ty())});
  return Load{B.CreateLoad(B.getPtrTy(), Vector), In.number(1), Vector};
}

static Values followedBy(Values First, ArrayRef<Value *> Rest) {
  append_range(First, Rest);
  return First;
}

/// Runs the solver, and then gives the solution its derivative.
static Value *solveInactively(Body &In, const Operator &A, const Load &Given, const Dense &X) {
  IRBuilder<> &B = In.B;
  Value *Error = In.argument(TheIterations + (In.Name.name() == "gmres" ? 2 : 1));
  Value *Tolerance = createDetach(B, B.CreateLoad(In.realType(), Error));
  // The low half of an `Index` will do, whichever width the program has chosen for that.
  Value *Limit = B.CreateLoad(B.getInt32Ty(), In.argument(TheIterations));
  CallInst *Result = In.callSource(Values(make_pointer_range(In.Copy.args())));
  Body::hide(*Result);
  Value *Message = In.message(
      "an iterative solver did not converge, for the system or for its derivative, or the solution "
      "is not unique",
      "allow more iterations, or use a direct solver; make a singular matrix regular");
  Values Arguments = followedBy({In.number(methodOf(In.Name.name()))}, In.patternOf(A));
  In.callModel("iterated",
               followedBy(Arguments, {A.Entries, Tolerance, B.CreateZExt(Limit, B.getInt64Ty()),
                                      createDetach(B, B.CreateLoad(In.realType(), Error)),
                                      consequenceOfFailure(In, "IterativeSolverBase"), Message,
                                      Given.Data, Given.Step, X.Data, stepOf(In, X)}));
  return Result;
}

void modelIterativeSolver(Body &In) {
  std::optional<Operator> A;
  std::optional<Dense> X;
  if (!In.takeVariantFrom(In.Name[TheMatrix]) ||
      !(A = In.viewOperator(In.Name[TheMatrix], In.argument(TheMatrix))))
    return In.refuse("an iterative solver has no derivative for this type of matrix", SolverCure);
  std::optional<Load> Given;
  if (!(X = In.viewDense(In.Name[TheSolution], In.argument(TheSolution))) ||
      !(Given = viewLoad(In)))
    return In.refuse("an iterative solver has no derivative for these types of vectors",
                     "pass a plain vector, and assign the solution to one");
  In.dropRest();
  Load Solved = *Given;
  if (methodOf(In.Name.name()) == ByNormalEquations) {
    Values Arguments = followedBy(In.patternOf(*A), {A->Entries, Given->Data, Given->Step});
    Solved = {In.callModel("project", Arguments, In.B.getPtrTy()), In.number(1)};
  }
  Value *Result = solveInactively(In, *A, Solved, *X);
  if (Solved.Data != Given->Data)
    In.callModel("release", Solved.Data);
  if (Given->Evaluated)
    In.B.CreateCall(findResize(In.M, In.Types.Real), {Given->Evaluated, In.number(0)});
  createReturn(In.B, unpack(In.B, Result));
}

} // namespace kinase::eigen
