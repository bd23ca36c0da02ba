// Eigen's `SparseLU`, where the factors serve only to solve. They are constant, as in
// Simplicial.cpp. This solver has a member for the matrix, which it needs only while it factorises.
// A traced copy is left there afterwards.
#include "Lowering/Eigen/Algorithms.h"
#include "Lowering/Eigen/Factors.h"

using namespace llvm;

namespace kinase::eigen {

namespace {
/// The last members of `SparseLU`, and the first of its `LU_GlobalLU_t`.
enum LuMember { OwnMatrix = -14, StoreOfL, StoreOfU, ColumnOrder, RowOrder, Arrays = -8 };
enum LuArray { LValues = 2, LIndices, LStarts, LIndexStarts, UValues = 8, UIndices, UStarts };
} // namespace

static StructType *recogniseLu(Body &In) {
  Spelling Solver = In.Name.scope();
  Function *Factorise = findMember(In.M, Solver, "factorize");
  StructType *Layout = Factorise ? structOf(*Factorise, "SparseLU") : nullptr;
  if (!Layout || Solver[0].name() != "SparseMatrix" || !In.takeVariantFrom(Solver[0]) ||
      !servesOnlySolves(In.M, *Layout, {OwnMatrix, StoreOfL, StoreOfU, Arrays}) ||
      !canViewSolutions(In.M, Solver))
    return nullptr;
  return Layout;
}

void modelLuAnalysis(Body &In) {
  if (!recogniseLu(In))
    return;
  In.dropRest();
  runInactively(In);
  In.B.CreateRetVoid();
}

/// The constructor without parameters, or the destructor, of a sparse matrix whose indices are in
/// columns.
static FunctionCallee specialMember(Body &In, StringRef Code) {
  return In.M.getFunction((Twine("_ZN5Eigen12SparseMatrixI") + Twine(In.Types.Real) + "Li0E" +
                           Twine(In.Types.Index) + "E" + Code + "Ev")
                              .str());
}

void modelLuFactorisation(Body &In) {
  StructType *Layout = recogniseLu(In);
  if (!Layout)
    return;
  Function *Assign = In.callsTo("operator=").front()->getCalledFunction();
  In.dropRest();
  runInactively(In);
  // That call has replaced the blocks, but not their shadows.
  Value *Matrix = In.member(*Layout, OwnMatrix);
  In.B.CreateCall(specialMember(In, "D2"), Matrix);
  In.B.CreateCall(specialMember(In, "C2"), Matrix);
  In.B.CreateCall(Assign, {Matrix, In.argument(1)});
  In.B.CreateRetVoid();
}

/// The source permutes the right-hand side into the result. The rest is hidden.
void modelLuSolve(Body &In) {
  StructType *Layout = recogniseLu(In);
  if (!Layout)
    return;
  for (CallBase *Substitution : In.callsTo("solveInPlace"))
    Body::hide(*Substitution);
  Body::hide(*In.callsTo("operator=").back());

  In.moveToReturn();
  IRBuilder<> &B = In.B;
  Operator A = *In.viewOperator(byColumns(In.Name.scope()[0]), In.member(*Layout, OwnMatrix));
  Dense X = *In.viewDense(In.Name[1], In.argument(2));
  auto &Store = *cast<StructType>(Layout->getElementType(indexOf(*Layout, Arrays)));
  Values Arguments = In.patternOf(A);
  Arguments.push_back(A.Entries);
  for (LuMember Order : {RowOrder, ColumnOrder})
    Arguments.push_back(dataOf(In, In.member(*Layout, Order)));
  for (LuArray Array : {LStarts, LIndexStarts, LIndices, LValues, UStarts, UIndices, UValues})
    Arguments.push_back(
        dataOf(In, B.CreateStructGEP(&Store, In.member(*Layout, Arrays), indexOf(Store, Array))));
  Arguments.append({X.Data, X.Columns, X.Down, X.Across});
  In.callModel("substituted_by_supernodes", Arguments);
}

} // namespace kinase::eigen
