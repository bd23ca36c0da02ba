// Eigen's sparse Cholesky solvers, where the factor serves only to solve.
//
// The factor is constant. A solve passes the derivative straight to the matrix, for the price of
// one more substitution. But the matrix may be gone by then, so the solver has to hold a copy. It
// has no member for that: the values go behind D in the block of `m_diag`, and the pattern behind
// the counts in that of `m_nonZerosPerCol`, which are scratch. Eigen frees both with the solver.
// A negative first count marks the copy. A solver that was factorised by a plain call has none,
// and its matrix is constant.
//
// If the program reads the factor, as for a determinant, or shifts the diagonal, all is traced.
#include "Lowering/Eigen/Algorithms.h"
#include "Lowering/Eigen/Factors.h"
#include "Lowering/Eigen/Primitives.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase::eigen {

namespace {
/// The last members of `SimplicialCholeskyBase`.
enum SimplicialMember {
  Factor = -8,
  Diagonal,
  Parents,
  Counts,
  Permutation,
  Inverse,
  Shift,
  Scale
};

/// What the three rewrites share. They apply either all or not at all.
struct Simplicial {
  StructType &Layout;
  Spelling MatrixType;
  bool IsRowMajor;
  KinaseEigenPart Part;
  Function &ResizeReals, &ResizeIndices;
};
} // namespace

static std::optional<Simplicial> recognise(Body &In) {
  Spelling Solver = solverOf(In.Name);
  StructType *Layout = nullptr;
  for (Function *F : functionsNamed(In.M, "factorize_preordered"))
    if (solverOf(Spelling(*F)) == Solver)
      Layout = structOf(*F, "SimplicialCholeskyBase");
  if (!Layout || !In.takeVariantFrom(Solver[0]) || Solver[0].name() != "SparseMatrix" ||
      !servesOnlySolves(In.M, *Layout, {Factor, Diagonal, Shift, Scale}) ||
      !canViewSolutions(In.M, Solver))
    return std::nullopt;
  Function *Reals = findResize(In.M, In.Types.Real), *Indices = findResize(In.M, In.Types.Index);
  if (!Reals || !Indices)
    return std::nullopt;
  bool IsRowMajor = Solver[0][1].number() & 1, IsLower = Solver[1].number() == 1;
  KinaseEigenPart Part = IsLower != IsRowMajor ? InnerFromOuter : InnerUpToOuter;
  return Simplicial{*Layout, Solver[0], IsRowMajor, Part, *Reals, *Indices};
}

static Value *addressOfSize(Body &In, Value *Vector) {
  return In.B.CreateConstInBoundsGEP1_64(In.B.getInt64Ty(), Vector, 1);
}

/// Gives a vector the size that Eigen will ask for, and room for more behind that.
static void reserve(Body &In, Function &Resize, Value *Vector, Value *Size, Value *More) {
  In.B.CreateCall(&Resize, {Vector, In.B.CreateAdd(Size, More)});
  In.B.CreateStore(Size, addressOfSize(In, Vector));
}

void modelSimplicialAnalysis(Body &In) {
  if (!recognise(In))
    return;
  In.dropRest();
  runInactively(In);
  In.B.CreateRetVoid();
}

void modelSimplicialFactorisation(Body &In) {
  std::optional<Simplicial> S = recognise(In);
  if (!S)
    return;
  In.dropRest();
  IRBuilder<> &B = In.B;
  Operator A = *In.viewOperator(S->MatrixType, In.argument(1));
  A.Part = S->Part;
  Type *Index = In.Types.indexType(In.M);
  Value *Entries =
      B.CreateSExt(B.CreateLoad(Index, B.CreateGEP(Index, A.Starts, A.Outer)), B.getInt64Ty());
  Value *Reals = In.member(S->Layout, Diagonal), *Indices = In.member(S->Layout, Counts);
  Value *DiagonalSize = In.Name[0].number() ? A.Outer : In.number(0);
  reserve(In, S->ResizeReals, Reals, DiagonalSize, Entries);
  reserve(In, S->ResizeIndices, Indices, A.Outer,
          B.CreateAdd(Entries, B.CreateAdd(A.Outer, In.number(1))));
  runInactively(In);
  Values Arguments = In.patternOf(A);
  Arguments.push_back(dataOf(In, Indices));
  In.callModel("remember_pattern", Arguments);
  In.callModel("remember_values",
               {Entries, A.Entries, B.CreateGEP(In.realType(), dataOf(In, Reals), DiagonalSize)});
  B.CreateRetVoid();
}

static void declareSubstituted(Body &In, const Simplicial &S) {
  Operator L = *In.viewOperator(byColumns(S.MatrixType), In.member(S.Layout, Factor));
  Dense X = *In.viewDense(In.Name[1], In.argument(2));
  Value *Reals = In.member(S.Layout, Diagonal);
  In.callModel("substituted",
               {L.Outer, In.number(S.IsRowMajor), In.number(S.Part),
                dataOf(In, In.member(S.Layout, Counts)),
                dataOf(In, In.member(S.Layout, Permutation)), L.Starts, L.Indices, L.Entries,
                dataOf(In, Reals), In.B.CreateLoad(In.B.getInt64Ty(), addressOfSize(In, Reals)),
                X.Data, X.Columns, X.Down, X.Across});
}

/// The source permutes the right-hand side into the result, substitutes there, and permutes back.
/// Only the first step is traced.
void modelSimplicialSolve(Body &In) {
  std::optional<Simplicial> S = solvesDensely(In.Source) ? recognise(In) : std::nullopt;
  if (!S)
    return;
  for (CallBase *Substitution : In.callsTo("solveInPlace"))
    Body::hide(*Substitution);
  // The last two assignments divide by D, and permute.
  SmallVector<CallBase *> Assignments = In.callsTo("operator=");
  for (CallBase *Assignment : ArrayRef(Assignments).take_back(2))
    Body::hide(*Assignment);

  IRBuilder<> &B = In.B;
  Value *HasSolved = storeInLocal(B, B.getFalse());
  B.SetInsertPoint(In.callsTo("size").back());
  B.CreateStore(B.getTrue(), HasSolved);
  In.moveToReturn();
  In.emitIf(B.CreateLoad(B.getInt1Ty(), HasSolved), [&] { declareSubstituted(In, *S); });
}

} // namespace kinase::eigen
