// Householder reflections of a column that is zero below its first element.
//
// Eigen skips the reflection H = I - tau v v^T there, and stores tau = 0. No change of tau and v
// can then say how the column turns. Nearby columns get tau close to 2, and an H close to the flip
// F of the first row. So the smooth continuation of the identity is F H, and that is what is
// computed:
//
//  - Making the reflection takes the general formula, and stores tau - 2, whose value is still 0.
//  - Applying one whose tau is 0 applies H with tau + 2, and also F. The two flips cancel
//    exactly, so the values are Eigen's.
//
// F H is not symmetric. A *reduction*, which computes Q^T A or A Q, applies H first. Its inverse
// applies F first. A flip commutes with all later reflections, so the same holds for a block.
#include "Core/Intrinsics.h"
#include "Lowering/Eigen/Algorithms.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase::eigen {

/// The source skips if `tailSqNorm <= tol && abs2(imag(c0)) <= tol`. With `c0` for its imaginary
/// part, it skips only a column that is all zeros.
void modelMakingReflection(Body &In) {
  SmallVector<CallBase *> Imaginary = In.callsTo("imag");
  auto IsTest = [](Instruction &I) {
    return isa<FCmpInst>(I) && cast<FCmpInst>(I).getPredicate() == CmpInst::FCMP_OLE;
  };
  auto Test = find_if(instructions(In.Copy), IsTest);
  if (!In.takeVariantFrom(In.Name.scope()[0]) || Imaginary.size() != 1 || Test == inst_end(In.Copy))
    return;
  IRBuilder<> &B = In.B;
  Type *Real = In.realType();
  Value *HasNoTail = &*Test, *Tau = In.argument(2), *Beta = In.argument(3);
  B.SetInsertPoint(Imaginary[0]);
  Imaginary[0]->replaceAllUsesWith(B.CreateLoad(Real, Imaginary[0]->getArgOperand(0)));

  In.moveToReturn();
  Value *General = B.CreateLoad(Real, Tau), *One = ConstantFP::get(Real, 1);
  In.emitIf(B.CreateAnd(HasNoTail, B.CreateFCmpOGT(General, One)), [&] {
    B.CreateStore(createGraft(B, ConstantFP::getZero(Real), General), Tau);
    B.CreateStore(B.CreateFNeg(B.CreateLoad(Real, Beta)), Beta);
  });
}

/// Puts the flips before or after the call that applies H.
static void addFlips(Body &In, CallBase &Call, Value *FlipsFirst, const Values &Arguments) {
  auto Flip = [&] { In.callModel("flip_skipped", Arguments); };
  In.emitIf(FlipsFirst, Flip);
  In.moveAfter(Call);
  In.emitIf(In.B.CreateNot(FlipsFirst), Flip);
}

/// The call is `matrix.applyHouseholderOnTheLeft(essential, tau, workspace)`, or that on the right.
static void completeReflection(Body &In, CallBase &Call, Value *FlipsFirst) {
  Spelling Name(*Call.getCalledFunction()), Type = Name.scope()[0];
  IRBuilder<> &B = In.B;
  B.SetInsertPoint(&Call);
  std::optional<Dense> A = In.viewDense(Type, Call.getArgOperand(0));
  if (!A || !In.takeVariantFrom(Type))
    return;
  if (Name.name().ends_with("Right"))
    A = Dense{A->Data, A->Columns, A->Rows, A->Across, A->Down};
  Value *Tau = B.CreateLoad(In.realType(), Call.getArgOperand(2));
  Value *Restored = In.callModel("restored", {Tau, A->Rows}, In.realType());
  Call.setArgOperand(2, storeInLocal(B, Restored));
  addFlips(In, Call, FlipsFirst,
           {storeInLocal(B, Tau), In.number(1), A->Data, A->Rows, A->Columns, A->Down, A->Across});
}

/// A copy of a block of a vector that has other elements. It starts with the pointer to them.
static Value *withElements(Body &In, CallBase &Call, unsigned Argument, Value *Elements) {
  IRBuilder<> &B = In.B;
  uint64_t Bytes = Call.getCalledFunction()->getParamDereferenceableBytes(Argument);
  AllocaInst *Block = createLocal(B, ArrayType::get(B.getInt64Ty(), divideCeil(Bytes, 8)));
  B.CreateMemCpy(Block, Align(8), Call.getArgOperand(Argument), Align(8), Bytes);
  B.CreateStore(Elements, Block);
  return Block;
}

/// The call is `apply_block_householder_on_the_left(matrix, vectors, coefficients, forward)`.
static void completeBlock(Body &In, CallBase &Call) {
  Spelling Name(*Call.getCalledFunction());
  IRBuilder<> &B = In.B;
  B.SetInsertPoint(&Call);
  std::optional<Dense> A = In.viewDense(Name[0], Call.getArgOperand(0));
  std::optional<Dense> Tau = In.viewDense(Name[2], Call.getArgOperand(2));
  if (!A || !Tau || !In.takeVariantFrom(Name[0]))
    return;
  Value *Count = B.CreateMul(Tau->Rows, Tau->Columns);
  Value *Restored = In.callModel("all_restored", {Tau->Data, Count, A->Rows}, B.getPtrTy());
  Call.setArgOperand(2, withElements(In, Call, 2, Restored));
  addFlips(In, Call, Call.getArgOperand(3),
           {Tau->Data, Count, A->Data, A->Rows, A->Columns, A->Down, A->Across});
  In.callModel("release", Restored);
}

static void completeReflections(Body &In, Value *FlipsFirst) {
  for (StringRef Name : {"applyHouseholderOnTheLeft", "applyHouseholderOnTheRight"})
    for (CallBase *Call : In.callsTo(Name))
      completeReflection(In, *Call, FlipsFirst);
  for (CallBase *Call : In.callsTo("apply_block_householder_on_the_left"))
    completeBlock(In, *Call);
}

void modelReduction(Body &In) { completeReflections(In, In.B.getFalse()); }

void modelInverseOfReduction(Body &In) { completeReflections(In, In.B.getTrue()); }

/// A sequence is Q, or Q^T if its third member, `m_reverse`, is set.
void modelSequence(Body &In) {
  StructType *Layout = structOf(In.Source, "HouseholderSequence");
  if (!Layout || (In.callsTo("applyHouseholderOnTheLeft").empty() &&
                  In.callsTo("applyHouseholderOnTheRight").empty()))
    return;
  IRBuilder<> &B = In.B;
  Value *IsTransposed = B.CreateIsNotNull(B.CreateLoad(B.getInt8Ty(), In.member(*Layout, 2)));
  bool IsOnLeft = In.Name.name() == "applyThisOnTheLeft";
  completeReflections(In, IsOnLeft ? B.CreateNot(IsTransposed) : IsTransposed);
}

/// Whether any but the solver's own code asks for Q or R.
static bool readsSparseFactors(Body &In) {
  return any_of(ArrayRef<StringRef>({"matrixQ", "matrixR"}), [&](StringRef Name) {
    Function *Accessor = findMember(In.M, In.Name.scope(), Name);
    return Accessor && any_of(Accessor->users(), [](const User *U) {
             const Function *Caller = isa<CallBase>(U) ? cast<CallBase>(U)->getCaller() : nullptr;
             return !Caller || !isOfEigen(*Caller);
           });
  });
}

/// `SparseQR` has a test of its own, `sqrNorm == 0 && imag(c0) == 0`, which loses a derivative if
/// the sum has terms. The general formula changes only the signs of Q and R, and no solution shows
/// those.
void modelSparseQr(Body &In) {
  SmallVector<CallBase *> Imaginary = In.callsTo("imag"), Squares = In.callsTo("abs2");
  if (!In.takeVariantFrom(In.Name.scope()[0]) || Imaginary.size() != 1 || Squares.empty())
    return;
  IRBuilder<> &B = In.B;
  Value *First = Imaginary[0]->getArgOperand(0);
  if (!readsSparseFactors(In)) {
    B.SetInsertPoint(Imaginary[0]);
    Imaginary[0]->replaceAllUsesWith(B.CreateLoad(In.realType(), First));
    return;
  }
  // The first element is stored once for each column, just before the sum.
  Value *HasTerms = storeInLocal(B, B.getFalse());
  for (User *U : First->users())
    if (auto *Store = dyn_cast<StoreInst>(U))
      IRBuilder<>(Store).CreateStore(B.getFalse(), HasTerms);
  IRBuilder<>(Squares[0]).CreateStore(B.getTrue(), HasTerms);
  B.SetInsertPoint(Imaginary[0]);
  stopIf(In, B.CreateLoad(B.getInt1Ty(), HasTerms), First,
         "the factors of SparseQR have no derivative where a column has only stored zeros below "
         "the diagonal",
         "use only its solve, or a dense QR decomposition");
}

} // namespace kinase::eigen
