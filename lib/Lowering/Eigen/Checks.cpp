// Algorithms of Eigen that have no rule, and are right to trace at most points. At the others they
// skip work on a zero, and would lose its derivative. There the program stops, if the data is
// active.
#include "Lowering/Eigen/Algorithms.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase::eigen {

/// Sets the variant, and returns the number of floats in an element: 1, 2, or 0 if that fails.
static int64_t takeParts(Body &In, const Spelling &Type) {
  Spelling Element = plainTypeOf(Type)[0];
  bool IsComplex = Element.name() == "complex";
  Spelling Reals("Matrix<" + (IsComplex ? Element[0] : Element).text() + ">");
  return In.takeVariantFrom(Reals) ? 1 + IsComplex : 0;
}

void stopIf(Body &In, Value *Condition, Value *Data, const Twine &Cause, const Twine &Cure) {
  In.emitIf(Condition, [&] { In.callPrimitive("checked", {In.message(Cause, Cure), Data}); });
}

/// Calls a model that answers yes or no.
static Value *ask(Body &In, StringRef Model, ArrayRef<Value *> Arguments) {
  return In.B.CreateIsNotNull(In.callModel(Model, Arguments, In.B.getInt32Ty()));
}

static void stopIfDecoupled(Body &In, Value *Condition, Value *Data) {
  stopIf(In, Condition, Data,
         "this decomposition skips the zeros of a matrix that is diagonal, triangular or in "
         "blocks, and so has no derivative there",
         "use a QR decomposition, an SVD or SelfAdjointEigenSolver::compute on real numbers, or "
         "register a rule for the function that calls it");
}

static Spelling classOf(const CallBase &Call) {
  return Spelling(*Call.getCalledFunction()).scope()[0];
}

/// Tests the square matrix that the call, of a member without parameters, is made on.
static void checkCouplings(Body &In, CallBase &Call, bool IsHessenberg) {
  Spelling Type = classOf(Call);
  In.B.SetInsertPoint(&Call);
  std::optional<Dense> A = In.viewDense(Type, Call.getArgOperand(Call.arg_size() - 1));
  if (int64_t Parts = takeParts(In, Type); A && Parts) {
    Values Arguments = {
        In.number(IsHessenberg), In.number(Parts), A->Data, A->Rows, A->Down, A->Across};
    stopIfDecoupled(In, ask(In, "is_decoupled", Arguments), A->Data);
  }
}

/// These functions come just before the iterations, and start by asking for the matrix's size.
void checkHessenberg(Body &In) {
  if (SmallVector<CallBase *> Calls = In.callsTo("cols"); !Calls.empty())
    checkCouplings(In, *Calls.front(), /*IsHessenberg=*/true);
}

void checkJacobiSweeps(Body &In) {
  if (SmallVector<CallBase *> Calls = In.callsTo("cwiseAbs");
      In.Name.scope().name() == "JacobiSVD" && !Calls.empty())
    checkCouplings(In, *Calls.back(), /*IsHessenberg=*/false);
}

void checkTridiagonal(Body &In) {
  std::optional<Dense> Main = In.viewDense(In.Name[1], In.argument(0));
  std::optional<Dense> Below = In.viewDense(In.Name[2], In.argument(1));
  if (Main && Below && In.takeVariantFrom(In.Name[1]))
    stopIfDecoupled(In, ask(In, "is_split", {Main->Data, Below->Data, Main->Rows}), Main->Data);
}

/// The real part of a complex tau is zero only if the reflection is skipped.
void checkComplexReflection(Body &In) {
  if (takeParts(In, In.Name.scope()[0]) != 2)
    return;
  In.moveToReturn();
  stopIfDecoupled(In, ask(In, "is_zero", In.argument(2)), In.argument(3));
}

/// Tests a real reflection of the rows or the columns of a matrix. One of a single row has nothing
/// to turn.
static void checkReflection(Body &In, const Spelling &Type, Value *Length, Value *Tau,
                            Value *Data) {
  if (!Length || takeParts(In, Type) != 1)
    return;
  Value *Turns = In.B.CreateICmpSGT(Length, In.number(1));
  stopIfDecoupled(In, In.B.CreateAnd(Turns, ask(In, "is_zero", Tau)), Data);
}

/// Of Eigen's real reflections, only those that nobody has completed come here with a tau of zero.
void checkApplyingReflection(Body &In) {
  Spelling Type = In.Name.scope()[0];
  Value *Length = In.get(Type, In.Name.name().ends_with("Left") ? "rows" : "cols", In.argument(0));
  checkReflection(In, Type, Length, In.argument(2), In.argument(2));
}

/// It applies its reflections by a formula of its own.
void checkTridiagonalisation(Body &In) {
  for (CallBase *Call : In.callsTo("makeHouseholderInPlace")) {
    In.moveAfter(*Call);
    Value *Length = In.get(classOf(*Call), "rows", Call->getArgOperand(0));
    checkReflection(In, classOf(*Call), Length, Call->getArgOperand(1), Call->getArgOperand(2));
  }
}

/// Elimination passes over a column of zeros. Only for the last one is that harmless.
void checkDeterminant(Body &In) {
  Spelling Type = In.Name.scope()[0];
  if (takeParts(In, Type) != 1)
    return;
  In.moveToReturn();
  std::optional<Dense> Factors = In.viewDense(Type, In.argument(0));
  if (!Factors)
    return;
  IRBuilder<> &B = In.B;
  Instruction &Return = *B.GetInsertPoint();
  Values Diagonal = {Factors->Data, Factors->Rows, B.CreateAdd(Factors->Down, Factors->Across)};
  Value *Result = storeInLocal(B, Return.getOperand(0));
  stopIf(In, ask(In, "skips_pivot", Diagonal), Result,
         "partial pivoting loses the derivative of this singular matrix's determinant",
         "use fullPivLu().determinant()");
  Return.setOperand(0, B.CreateLoad(In.realType(), Result));
}

} // namespace kinase::eigen
