// Eigen's singular value decompositions and symmetric eigensolvers. Their iterations skip what is
// diagonal already, and with it its derivative. So they run as inactive calls, and the derivative
// follows from the result. That takes the vectors, which are therefore always computed.
#include "Core/Intrinsics.h"
#include "Lowering/Eigen/Algorithms.h"
#include "Lowering/Eigen/Primitives.h"

using namespace llvm;

namespace kinase::eigen {

namespace {
enum DecompositionOption { FullU = 4, ThinU = 8, FullV = 16, ThinV = 32, Eigenvectors = 128 };

/// A member function that reads the vectors: for a power of the matrix, or to hand them out.
struct VectorReader {
  StringLiteral Name;
  double Power = 0;
};

struct VectorUse {
  KinaseEigenUse Kind = VectorsUnread;
  double Power = 0;
};
} // namespace

static constexpr VectorReader VectorReaders[] = {{"matrixU"},
                                                 {"matrixV"},
                                                 {"_solve_impl", -1},
                                                 {"_solve_impl_transposed", -1},
                                                 {"eigenvectors"},
                                                 {"operatorSqrt", 0.5},
                                                 {"operatorInverseSqrt", -0.5}};

static VectorUse findUseOfVectors(Module &M, const Spelling &Class) {
  bool ReadsValues = findMember(M, Class, "singularValues") || findMember(M, Class, "eigenvalues");
  VectorUse Found;
  for (const VectorReader &Reader : VectorReaders) {
    if (!findMember(M, Class, Reader.Name))
      continue;
    if ((Reader.Power == 0 && ReadsValues) ||
        (Found.Kind == VectorsInPower && Found.Power != Reader.Power))
      return {VectorsInAnyWay};
    Found = {VectorsInPower, Reader.Power};
  }
  return Found;
}

/// The arguments that say how the vectors are used, and what to say where that has no derivative.
static Values describeUse(Body &In, const Spelling &Class, Value *AreWanted) {
  VectorUse Use = findUseOfVectors(In.M, Class);
  return {In.B.CreateSelect(AreWanted, In.number(Use.Kind), In.number(VectorsUnwanted)),
          ConstantFP::get(In.B.getDoubleTy(), Use.Power),
          In.message("the result depends on the vectors of repeated eigenvalues or singular "
                     "values, in a way that has no derivative or hides it",
                     "use only what is the same for every basis of those vectors; shift a repeated "
                     "value of zero by adding a multiple of the identity")};
}

static Value *hasOption(IRBuilderBase &B, Value *Options, unsigned Mask) {
  return B.CreateIsNotNull(B.CreateAnd(Options, Mask));
}

static Spelling denseType(const Spelling &Like, const Spelling &Rows, const Spelling &Most) {
  return Spelling("Eigen::Matrix<" + Like[0].text() + ", " + Rows.text() + ", " + Rows.text() +
                  ", " + Like[3].text() + ", " + Most.text() + ", " + Most.text() + ">");
}

/// The elements of a member that is a plain vector: its first word points to them, or they are it.
static Value *elementsOf(Body &In, StructType &Owner, int Member) {
  Type *Ty = Owner.getElementType(indexOf(Owner, Member));
  while (Ty->isStructTy())
    Ty = Ty->getStructElementType(0);
  Value *Address = In.member(Owner, Member);
  return Ty->isPointerTy() ? In.B.CreateLoad(Ty, Address) : Address;
}

/// The call is `allocate(rows, columns, options)`. Where Eigen has no thin U, a full one of many
/// rows would be far too large, so the model works out a thin one.
static Value *askForBothSides(Body &In, CallBase &Allocation) {
  constexpr int64_t Dynamic = -1, FullPivoting = 3;
  IRBuilder<> &B = In.B;
  B.SetInsertPoint(&Allocation);
  Spelling Solver = In.Name.scope();
  bool MayBeThin = Solver[0][2].number() == Dynamic && Solver[1].number() != FullPivoting;
  Value *Left = B.getInt32(MayBeThin ? ThinU : FullU),
        *Right = B.getInt32(MayBeThin ? ThinV : FullV);
  if (!MayBeThin && Solver[0][1].number() == Dynamic)
    Left = B.CreateSelect(B.CreateICmpSGT(Allocation.getArgOperand(1), Allocation.getArgOperand(2)),
                          B.getInt32(0), Left);
  Value *Options = In.argument(2);
  for (auto [Mask, Added] : {std::pair(FullU | ThinU, Left), {FullV | ThinV, Right}})
    Options = B.CreateSelect(hasOption(B, Options, Mask), Options, B.CreateOr(Options, Added));
  return Options;
}

void modelSvd(Body &In) {
  Spelling Solver = In.Name.scope(), Given = Solver[0];
  Spelling Left = denseType(Given, Given[1], Given[4]),
           Right = denseType(Given, Given[2], Given[5]);
  StructType *Layout = structOf(In.Source, "SVDBase");
  SmallVector<CallBase *> Allocations = In.callsTo("allocate");
  auto HasView = [&](const Spelling &Type) { return hasDenseView(In.M, Type); };
  if (Allocations.size() != 1 || !Layout || !In.takeVariantFrom(Given) ||
      !all_of(ArrayRef({Given, Left, Right}), HasView))
    return checkJacobiSweeps(In);
  // The results get their blocks from traced code, so that they have shadows.
  IRBuilder<> &B = In.B;
  Value *Options = askForBothSides(In, *Allocations[0]);
  Allocations[0]->setArgOperand(3, Options);
  In.moveAfter(*Allocations[0]);
  In.dropRest();
  In.callSource({In.argument(0), createStandIn(B, In.argument(1)), Options});

  Dense A = *In.viewDense(Given, In.argument(1));
  Dense U = *In.viewDense(Left, In.member(*Layout, 0));
  Dense V = *In.viewDense(Right, In.member(*Layout, 1));
  Values Arguments = describeUse(In, Spelling("Eigen::SVDBase<" + Solver.text() + ">"),
                                 hasOption(B, In.argument(2), FullU | ThinU | FullV | ThinV));
  Arguments.append({A.Rows, A.Columns, A.Data, A.Down, A.Across, U.Columns, U.Data, U.Down,
                    U.Across, V.Columns, V.Data, V.Down, V.Across, elementsOf(In, *Layout, 2)});
  In.callModel("factored", Arguments);
  B.CreateRet(In.argument(0));
}

static Spelling eigenvectorsType(const Spelling &Given) {
  return Spelling("Eigen::Matrix<" + Given[0].text() + ", " + Given[1].text() + ", " +
                  Given[1].text() + ", 0, " + Given[5].text() + ", " + Given[5].text() + ">");
}

/// `A` is null if the matrix was where the vectors are now.
static void declareDiagonalised(Body &In, StructType &Layout, Value *Options, const Dense *A) {
  Spelling Solver = In.Name.scope();
  Dense V = *In.viewDense(eigenvectorsType(Solver[0]), In.member(Layout, 0));
  A = A ? A : &V;
  Values Arguments = describeUse(In, Solver, hasOption(In.B, Options, Eigenvectors));
  Arguments.insert(Arguments.begin() + 1, In.number(0));
  Arguments.append({V.Rows, V.Rows, V.Rows, A->Data, A->Down, A->Across, In.null(), In.number(0),
                    In.number(0), V.Data, V.Down, V.Across, elementsOf(In, Layout, 1)});
  In.callPrimitive("decomposed", Arguments);
}

/// The source evaluates and scales the matrix in the place of the vectors, and that is traced.
void modelSymmetricEigensolver(Body &In) {
  SmallVector<CallBase *> Reductions = In.callsTo("tridiagonalization_inplace");
  SmallVector<CallBase *> Iterations = In.callsTo("computeFromTridiagonal_impl");
  StructType *Layout = structOf(In.Source, "SelfAdjointEigenSolver");
  Spelling Given = In.Name.scope()[0];
  if (Reductions.size() != 1 || Iterations.size() != 1 || !Layout || !In.takeVariantFrom(Given) ||
      !hasDenseView(In.M, eigenvectorsType(Given)))
    return;
  for (CallBase *Call : {Reductions[0], Iterations[0]}) {
    for (Use &Argument : Call->args())
      if (Argument->getType()->isIntegerTy(1))
        Argument = In.B.getTrue();
    Body::hide(*Call);
  }
  In.moveAfter(*Iterations[0]);
  declareDiagonalised(In, *Layout, In.argument(2), nullptr);
}

/// Other than small matrices go on to `compute`.
void modelDirectEigensolver(Body &In) {
  Spelling Given = In.Name.scope()[0];
  SmallVector<CallBase *> Formulas = In.callsTo("run");
  if (!is_contained({2, 3}, Given[1].number()) || Formulas.size() != 1 ||
      !In.takeVariantFrom(Given) || !hasDenseView(In.M, Given) ||
      !hasDenseView(In.M, eigenvectorsType(Given)))
    return;
  StructType *Layout = structOf(*Formulas[0]->getCalledFunction(), "SelfAdjointEigenSolver");
  if (!Layout)
    return;
  Formulas[0]->setArgOperand(2, In.B.getInt32(Eigenvectors));
  Body::hide(*Formulas[0]);
  In.moveAfter(*Formulas[0]);
  Dense A = *In.viewDense(Given, In.argument(1));
  declareDiagonalised(In, *Layout, In.argument(2), &A);
}

} // namespace kinase::eigen
