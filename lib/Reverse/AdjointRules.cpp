#include "Reverse/AdjointRules.h"

#include "Core/Intrinsics.h"
#include "Reverse/ThreadOrder.h"
#include "Rules/BitOperations.h"
#include "Rules/ChainRule.h"
#include "Shadow/Sums.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"

using namespace llvm;

namespace kinase {

AdjointRules::AdjointRules(const Emission &E, ShadowedBody &Body, Adjoints &Sums, IRBuilderBase &B)
    : E(E), Facts(*E.Key.Facts), Body(Body), Sums(Sums), B(B),
      Extremes(Facts, [&Body](const Value *Old) { return Body.primal(Old); }) {
  for (const Instruction *Old : Body.order())
    if (Extremes.followsPole(Old))
      Sums.keepFlag(Old);
}

/// Any value may turn out to be unused, so each product is masked. Where the seed is a constant and
/// nothing on the way can drop the value, the flag is a constant too, and LLVM removes the mask.
Change AdjointRules::pullBack(const Use &Operand, Change Adjoint, Partial P) {
  Change Term = Extremes.apply(B, Adjoint, Operand, P, /*Masked=*/true);
  if (!hasTail(Operand) || !passesFlags(Facts, *Operand))
    return Term;
  if (!Extremes.followsPole(Operand))
    return Term.V;
  Value *Vanishes = Extremes.unlessAtPole(B, withFlag(B, Term.V).Idle, Operand);
  return {Term.V, B.CreateOr(withFlag(B, Term).Idle, Vanishes)};
}

void AdjointRules::emitScalar(Instruction &Old, const ScalarRule &Rule, Change Adjoint) {
  auto &New = *cast<Instruction>(Body.primal(&Old));
  IRBuilder<> Forward(Old.getContext());
  setInsertPointAfter(Forward, New);
  // A square takes one product, with a doubled adjoint that a sum of squares shares.
  bool IsSquare = isProduct(Old) && Old.getOperand(0) == Old.getOperand(1);
  Partials All = emitPartials(Forward, Rule, New, [&](unsigned Index) {
    return isActive(Old.getOperand(Index)) && !(IsSquare && Index == 0);
  });
  Adjoint = applyPartial(B, Adjoint, All.Common, /*Masked=*/true);
  if (Facts.StrongZero)
    Adjoint.Idle = nullptr;
  for (auto [Index, P] : All.ByOperand) {
    Value *Given = IsSquare && Index == 1 ? B.CreateFAdd(Adjoint.V, Adjoint.V) : Adjoint.V;
    Sums.add(Old.getOperand(Index), pullBack(Old.getOperandUse(Index), {Given, Adjoint.Idle}, P));
  }
}

void AdjointRules::emitBits(BinaryOperator &Old, Value *Adjoint) {
  auto &New = *cast<BinaryOperator>(Body.primal(&Old));
  for (Use &Operand : Old.operands()) {
    Type *FloatTy = Facts[Operand].Carried.FloatTy;
    unsigned Index = Operand.getOperandNo();
    BitEffect Effect = FloatTy ? effectOnFloats(Old, Index, FloatTy) : BitEffect::Drops;
    if (Effect == BitEffect::Moves && Old.isShift()) {
      auto Back = Old.getOpcode() == Instruction::Shl ? Instruction::LShr : Instruction::Shl;
      Sums.add(Operand, B.CreateBinOp(Back, Adjoint, Old.getOperand(1)));
    } else if (Effect == BitEffect::Moves) {
      Sums.add(Operand, B.CreateAnd(Adjoint, passingBits(Old, Index)));
    } else if (Effect == BitEffect::Scales) {
      IRBuilder<> Forward(Old.getContext());
      setInsertPointAfter(Forward, New);
      Value *Term = B.CreateBitCast(Adjoint, floatsIn(Old.getType(), FloatTy, Old.getDataLayout()));
      for (Partial P : emitScaling(Forward, New, Index, FloatTy))
        Term = applyPartial(B, Term, P, /*Masked=*/true).V;
      Sums.add(Operand, B.CreateBitCast(Term, Old.getType()));
    }
  }
}

/// Adds up the lanes by halves.
static Value *sumOfLanes(IRBuilderBase &B, Value *Vector) {
  for (unsigned Half = cast<FixedVectorType>(Vector->getType())->getNumElements() / 2; Half;
       Half /= 2)
    Vector = createSum(B, B.CreateShuffleVector(Vector, createSequentialMask(0, Half, 0)),
                       B.CreateShuffleVector(Vector, createSequentialMask(Half, Half, 0)));
  return B.CreateExtractElement(Vector, uint64_t(0));
}

/// A lane that the shuffle repeats gets one term from each round.
void AdjointRules::emitShuffle(ShuffleVectorInst &Old, Value *Adjoint) {
  if (Value *Scalar = getSplatValue(&Old); Scalar && isPowerOf2_32(Old.getShuffleMask().size()) &&
                                           Facts[&Old].Carried.FloatTy == Scalar->getType() &&
                                           Scalar->getType()->isFloatingPointTy() &&
                                           Facts[Scalar].Carried.FloatTy == Scalar->getType())
    return Sums.add(Scalar, sumOfLanes(B, Adjoint));
  int Lanes = cast<FixedVectorType>(Old.getOperand(0)->getType())->getNumElements();
  int Zero = Old.getShuffleMask().size();
  for (Use &Operand : Old.operands()) {
    SmallVector<SmallVector<int>, 1> Rounds;
    SmallVector<unsigned> Repeats(Lanes, 0);
    for (auto [To, Chosen] : enumerate(Old.getShuffleMask())) {
      int From = Chosen - static_cast<int>(Operand.getOperandNo()) * Lanes;
      if (Chosen < 0 || From < 0 || From >= Lanes || !isActive(Operand))
        continue;
      if (Repeats[From] == Rounds.size())
        Rounds.emplace_back(Lanes, Zero);
      Rounds[Repeats[From]++][From] = To;
    }
    for (ArrayRef<int> Mask : Rounds)
      Sums.add(Operand,
               B.CreateShuffleVector(Adjoint, Constant::getNullValue(Old.getType()), Mask));
  }
}

void AdjointRules::emitMove(Instruction &Old, Change Whole) {
  Value *First = Old.getOperand(0), *Adjoint = Whole.V;
  auto Zero = [](Value *Like) { return Constant::getNullValue(Like->getType()); };
  auto Primal = [&](unsigned Index) { return Body.primal(Old.getOperand(Index)); };
  auto Add = [&](unsigned Index, function_ref<Change()> Term) {
    if (isActive(Old.getOperand(Index)))
      Sums.add(Old.getOperand(Index), Term());
  };
  switch (Old.getOpcode()) {
  case Instruction::Select:
    Add(1, [&] { return gate(B, Whole, Primal(0), /*Passes=*/true); });
    return Add(2, [&] { return gate(B, Whole, Primal(0), /*Passes=*/false); });
  case Instruction::ExtractElement:
    return Sums.addToElement(First, Primal(1), Adjoint);
  case Instruction::InsertElement:
    Add(0, [&] { return B.CreateInsertElement(Adjoint, Zero(Old.getOperand(1)), Primal(2)); });
    return Add(1, [&] { return B.CreateExtractElement(Adjoint, Primal(2)); });
  case Instruction::FPExt:
  case Instruction::FPTrunc:
    return Add(0, [&] { return Change(B.CreateFPCast(Adjoint, First->getType()), Whole.Idle); });
  case Instruction::Freeze:
    return Sums.add(First, Whole);
  case Instruction::Trunc:
  case Instruction::ZExt:
    return Add(0, [&] { return B.CreateZExtOrTrunc(Adjoint, First->getType()); });
  case Instruction::BitCast:
    // As bits, a negative zero would not be zero.
    if (Facts[&Old].Carried.FloatTy != Facts[First].Carried.FloatTy &&
        Facts[&Old].Carried.FloatTy == Old.getType()->getScalarType() &&
        Old.getType()->isFPOrFPVectorTy())
      Adjoint = B.CreateFAdd(Adjoint, Zero(Adjoint));
    [[fallthrough]];
  default:
    if (!movedOperands(Old).empty())
      Add(0, [&] { return reinterpret(B, Adjoint, First->getType()); });
  }
}

void AdjointRules::emitLoad(LoadInst &Old, Value *Adjoint) {
  Type *FloatTy = Facts[&Old].Carried.FloatTy;
  if (Body.isInterleaved(Old))
    return Body.storeShadow(B, Old, createSum(B, Body.loadShadow(B, Old), Adjoint));
  if (addsByPlan(E.Key, Old))
    return addByPlan(B, E.Key, Body, Old, Adjoint);
  if (Facts[&Old].Contended)
    return Summer(B, E.Machine, Old)
        .addAtomically(Body.writableShadow(B, Old), Adjoint, FloatTy,
                       Body.scopes().shadow(Facts[&Old].Region));
  if (Old.getType()->getScalarType() == FloatTy && FloatTy->isFloatingPointTy() &&
      !Facts[&Old].Carried.hasPointer())
    return E.Machine.accumulate(B, Body.writableShadow(B, Old), shadowAlignment(Old), Adjoint,
                                Body.scopes().shadow(Facts[&Old].Region), Concurrency::Serial);
  Value *Sum = Summer(B, E.Machine, Old).addWhereNonZero(Body.loadShadow(B, Old), Adjoint, FloatTy);
  Body.storeShadow(B, Old, Sum);
}

void AdjointRules::emitWrite(Instruction &Old, Value *Record) {
  const Layout &Written = Facts[&Old].Written;
  Value *Stored = isa<StoreInst>(Old) ? Old.getOperand(0) : nullptr;
  Constant *Zero = Stored ? Constant::getNullValue(Stored->getType()) : nullptr;
  if (isUniformStore(Old, Written)) {
    const Run &Only = Written.Runs.front();
    if (Only.K == Run::Float && Only.Carries && Facts[&Old].Contended &&
        Only.FloatTy->isFloatingPointTy())
      return Sums.add(Stored, Body.takeShadow(B, Old, Only.FloatTy));
    if (Only.K == Run::Float && Only.Carries)
      Sums.add(Stored, Body.loadShadow(B, Old));
    return Body.storeShadow(B, Old, Zero);
  }
  Transfer T = Body.transferOf(B, Old);
  T.Record = Record;
  if (Stored) {
    T.From = markPerDirection(storeInLocal(B, Zero), E.Key.Width);
    T.FromIsActive = B.getTrue();
  }
  emitTransfer(B, E.Machine, Old, Written, Sweep::Reverse, T);
  if (Stored)
    Sums.add(Stored, B.CreateLoad(Stored->getType(), T.From));
}

/// Of several threads that store one value, those that come later find it there already. They put
/// nothing back.
void AdjointRules::emitUndo(StoreInst &Old) {
  auto &New = *cast<StoreInst>(Body.primal(&Old));
  IRBuilder<> Forward(&New);
  Type *Ty = getLoadStoreType(&New);
  Value *Address = New.getPointerOperand(),
        *Former = Forward.CreateAlignedLoad(Ty, Address, New.getAlign());
  if (Facts[&Old].Contended && Ty->isFloatingPointTy()) {
    auto BitsOf = [&](Value *V) {
      return Forward.CreateBitCast(Forward.CreateFreeze(createDetach(Forward, V)),
                                   B.getIntNTy(Ty->getScalarSizeInBits()));
    };
    // Another thread may be storing the same value meanwhile. Either outcome will do.
    cast<LoadInst>(Former)->setAtomic(AtomicOrdering::Unordered);
    Value *Differs = Forward.CreateICmpNE(BitsOf(Former), BitsOf(New.getValueOperand()));
    Address = B.CreateSelect(
        Differs, Address, B.CreateAddrSpaceCast(createLocal(B, Ty, "spare"), Address->getType()));
    marks::ActivityTest.set(*cast<Instruction>(Address));
  }
  B.CreateAlignedStore(Former, Address, New.getAlign());
}

void AdjointRules::emitAtomicSum(AtomicRMWInst &Old) {
  Value *Adjoint = Body.loadShadow(B, Old);
  Sums.add(Old.getValOperand(),
           Old.getOperation() == AtomicRMWInst::FSub ? B.CreateFNeg(Adjoint) : Adjoint);
}

/// A thread takes part even if it has nothing to give.
void AdjointRules::emitExchange(CallInst &Old) {
  Type *FloatsTy = floatsIn(Old.getType(), Facts[&Old].Carried.FloatTy, Old.getDataLayout());
  Value *Sum = createTransposedExchange(B, reinterpret(B, Sums.takeOrZero(&Old), FloatsTy),
                                        *cast<CallInst>(Body.primal(&Old)));
  Sums.add(Old.getArgOperand(0), reinterpret(B, Sum, Old.getType()));
}

void AdjointRules::emitCall(CallBase &Old, Value *Frame) {
  DerivativeKey Key = E.Key.forCall(Old);
  Signature Adjoint(Key, Signature::Adjoint);
  Bundle Given = {nullptr, Key.Facts->Catchable ? B.CreateLoad(B.getPtrTy(), Frame) : Frame};
  for (auto [Result, L] : zip(receivedLeaves(&Old), leavesOf(Old.getType())))
    Given.Floats.push_back(Result ? Sums.takeOrZero(Result) : Constant::getNullValue(L.Ty));
  Value *Call = B.CreateCall(E.Provider.derivativeOf(Key).Second, Adjoint.flattenArguments(Given));
  for (auto [Argument, Gradient] : zip(suppliedLeaves(Old), Adjoint.results(B, Call).Floats))
    Sums.add(Argument, Gradient);
}

/// Takes the whole gradient of an iteration, with an arena that lasts only as long.
void AdjointRules::emitRerun(CallBase &Old) {
  DerivativeKey Key = E.Key.forCall(Old);
  Signature Whole = firstSignature(Key);
  Bundle Given = {E.Machine.openArenaBeside(B, Body.arguments().Arena, Facts)};
  for (Value *Sum : receivedLeaves(&Old))
    Given.Floats.push_back(Sums.takeOrZero(Sum));
  for (auto [Index, V] : enumerate(Old.args())) {
    // No derivative depends on what the sums have come to.
    Given.Primals.push_back(Index < Given.Floats.size() ? Constant::getNullValue(V->getType())
                                                        : Body.primal(V));
    Given.Shadows.push_back(Key.Facts->Parameters[Index].hasPointer() ? Body.shadowToPass(V)
                                                                      : nullptr);
  }
  Value *Call = B.CreateCall(E.Provider.derivativeOf(Key).First, Whole.flattenArguments(Given));
  E.Machine.closeArena(B, Given.Arena);
  for (auto [Argument, Gradient] : zip(Old.args(), Whole.results(B, Call).Floats))
    Sums.add(Argument, Gradient);
}

/// The tape would save `inside ? x[i] : 0`, which is a phi. As one load from either place it needs
/// only the test and the address. Null for any other value.
Value *AdjointRules::reloadGuarded(const Value &Old) {
  const auto *Phi = dyn_cast<PHINode>(&Old);
  if (!Phi || Phi->getNumIncomingValues() != 2)
    return nullptr;
  unsigned Side = isa<Constant>(Phi->getIncomingValue(0));
  auto *Load = dyn_cast<LoadInst>(Phi->getIncomingValue(Side));
  auto *Padding = dyn_cast<Constant>(Phi->getIncomingValue(1 - Side));
  BasicBlock *Inside = Phi->getIncomingBlock(Side), *Outside = Phi->getIncomingBlock(1 - Side);
  BasicBlock *Fork = Inside->getSinglePredecessor();
  auto *Test = Fork ? dyn_cast<BranchInst>(Fork->getTerminator()) : nullptr;
  if (!Load || !Padding || !Test || !Test->isConditional() || !Inside->getSingleSuccessor() ||
      (Outside != Fork && Outside->getSinglePredecessor() != Fork) || !Load->isSimple() ||
      Load->getParent() != Inside || Facts[Load].Overwritten || Facts[Load].Substitute ||
      Load->getPointerAddressSpace() != 0)
    return nullptr;
  // The address is worked out whatever the test says.
  for (Instruction &I : drop_end(*Inside))
    if (&I != Load && !isSafeToSpeculativelyExecute(&I))
      return nullptr;
  auto *Spare = new GlobalVariable(*B.GetInsertBlock()->getModule(), Phi->getType(),
                                   /*isConstant=*/true, GlobalValue::PrivateLinkage, Padding);
  Spare->setAlignment(Load->getAlign());
  Value *Places[] = {Body.primal(Load->getPointerOperand()), Spare};
  unsigned First = Test->getSuccessor(0) != Inside;
  return B.CreateAlignedLoad(
      Phi->getType(),
      B.CreateSelect(Body.primal(Test->getCondition()), Places[First], Places[1 - First]),
      Load->getAlign());
}

void AdjointRules::emitRefill(const StoreInst &Old) {
  auto *Forward = cast<Instruction>(Body.primal(&Old));
  Instruction *Again = Forward->clone();
  if (Value *Reloaded = reloadGuarded(*Old.getValueOperand()))
    Again->setOperand(0, Reloaded);
  B.Insert(Again);
  marks::Refilled.set(*Forward);
}

void AdjointRules::emit(Instruction &Old, Value *Left) {
  if (isa<PHINode, ExtractValueInst>(Old) || !Facts.hasReverse(Old))
    return;
  B.SetCurrentDebugLocation(Body.locationOf(Old));
  if (Facts[&Old].Undone)
    emitUndo(cast<StoreInst>(Old));
  for (const Value *Fill : Facts[&Old].Refills)
    emitRefill(cast<StoreInst>(*Fill));
  if (Facts[&Old].When == Timing::Rerun)
    return Facts[&Old].Callee ? emitRerun(cast<CallBase>(Old)) : void();
  if (Facts[&Old].Callee)
    return emitCall(cast<CallBase>(Old), Left);
  if (!Facts[&Old].Written.Runs.empty())
    return emitWrite(Old, Left);
  if (marks::Barrier.isOn(Old))
    return void(B.Insert(cast<Instruction>(Body.primal(&Old))->clone()));
  if (isExchange(Old))
    return emitExchange(cast<CallInst>(Old));
  if (isAtomicSum(Old))
    return emitAtomicSum(cast<AtomicRMWInst>(Old));
  if (isTake(Old))
    return Body.storeShadow(B, Old, Sums.takeOrZero(&Old));
  Change Adjoint = Sums.take(&Old);
  if (!Adjoint)
    return;
  if (passesFlags(Facts, Old))
    Adjoint = withFlag(B, Adjoint);
  if (auto *Load = dyn_cast<LoadInst>(&Old))
    return emitLoad(*Load, Adjoint.V);
  if (const ScalarRule *Rule = findScalarRule(Old))
    return emitScalar(Old, *Rule, Adjoint);
  if (auto *Bits = dyn_cast<BinaryOperator>(&Old))
    return emitBits(*Bits, Adjoint.V);
  if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(&Old))
    return emitShuffle(*Shuffle, Adjoint.V);
  if (!isa<CallBase>(Old))
    emitMove(Old, Adjoint);
}

} // namespace kinase
