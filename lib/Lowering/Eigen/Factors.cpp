#include "Lowering/Eigen/Factors.h"

#include "Core/Intrinsics.h"
#include "Lowering/Eigen/Primitives.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase::eigen {

static constexpr StringLiteral DirectSolvers[] = {
    "PartialPivLU", "LLT", "LDLT", "SparseLU", "SimplicialCholeskyBase", "SimplicialCholesky"};

static bool isPartOfSolving(const Function &F) {
  if (F.getName().contains('.'))
    return true; // Kinase has made it from a function that is asked too.
  Spelling Member(F), Class = Member.scope();
  StringRef Name = Member.name();
  if (is_contained({"matrixL", "matrixU", "vectorD"}, Name))
    return all_of(F.users(), [](const User *U) {
      return isa<CallBase>(U) && isPartOfSolving(*cast<CallBase>(U)->getCaller());
    });
  if (!isOfEigen(F) || !is_contained(DirectSolvers, Class.name()))
    return false;
  if (Name == "_solve_impl_transposed")
    return Class.name() != "PartialPivLU";
  return Name.ltrim('~') == Class.name() ||
         is_contained({"operator=", "rows", "cols", "compute", "analyzePattern", "factorize",
                       "analyzePattern_preordered", "factorize_preordered", "_solve_impl"},
                      Name);
}

bool servesOnlySolves(Module &M, StructType &Layout, ArrayRef<int> Members) {
  auto NamesMember = [&](const Instruction &I) {
    const auto *Address = dyn_cast<GetElementPtrInst>(&I);
    return Address && Address->getSourceElementType() == &Layout && Address->getNumIndices() > 1 &&
           any_of(Members, [&](int Member) {
             return cast<ConstantInt>(Address->getOperand(2))->equalsInt(indexOf(Layout, Member));
           });
  };
  return all_of(
      M, [&](Function &F) { return none_of(instructions(F), NamesMember) || isPartOfSolving(F); });
}

Spelling solverOf(const Spelling &Member) {
  Spelling Class = Member.scope();
  return Class.name() == "SimplicialCholeskyBase" ? Class[0] : Class;
}

bool solvesDensely(const Function &Solve) { return Solve.getName().contains("10MatrixBase"); }

bool canViewSolutions(Module &M, const Spelling &Solver) {
  return all_of(functionsNamed(M, "_solve_impl"), [&](Function *F) {
    Spelling Solve(*F);
    return !(solverOf(Solve) == Solver) || !solvesDensely(*F) || hasDenseView(M, Solve[1]);
  });
}

Spelling byColumns(const Spelling &Sparse) {
  return Spelling("Eigen::SparseMatrix<" + Sparse[0].text() + ", 0, " + Sparse[2].text() + ">");
}

Value *dataOf(Body &In, Value *Vector) { return In.B.CreateLoad(In.B.getPtrTy(), Vector); }

void runInactively(Body &In) {
  Values Arguments(make_pointer_range(In.Copy.args()));
  Arguments[1] = createStandIn(In.B, Arguments[1]);
  In.callSource(Arguments);
}

Value *consequenceOfFailure(Body &In, StringRef Class) {
  bool Asks = any_of(functionsNamed(In.M, "info"),
                     [&](Function *F) { return Spelling(*F).scope().name() == Class; });
  return In.number(Asks ? FailureGivesNan : FailureStops);
}

} // namespace kinase::eigen
