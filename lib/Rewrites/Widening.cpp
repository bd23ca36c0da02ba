// A value that varies has two forms, each made only when something asks for it: one vector, and one
// scalar for each lane. Arithmetic asks for vectors, and addresses for scalars. The old instruction
// marks the place of both until the end.
#include "Rewrites/Widening.h"

#include "Core/Intrinsics.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Scalar/ADCE.h"

using namespace llvm;

namespace kinase {

namespace {

class TermWidener {
public:
  TermWidener(Function &F, const Variation &Lanes, ArrayRef<Value *> Steps, unsigned Width,
              ScalarEvolution &SE)
      : F(F), Lanes(Lanes), Steps(Steps), Width(Width),
        Consecutive(Lanes.findConsecutiveLoads(Steps, SE)) {}

  void run();

private:
  Type *widened(Type *Ty) const { return FixedVectorType::get(Ty, Width); }
  void placeAt(IRBuilderBase &B, Value &V) const;
  Value *vectorOf(Value *V);
  Value *createVector(IRBuilderBase &B, Instruction &I);
  Value *laneOf(Value *V, unsigned Lane);
  Value *createLane(IRBuilderBase &B, Instruction &I, unsigned Lane);
  Value *addressInLane(IRBuilderBase &B, Instruction &Access, unsigned Lane);
  void emitStore(StoreInst &Store);
  void emitReturn();

  Function &F;
  const Variation &Lanes;
  ArrayRef<Value *> Steps;
  unsigned Width;
  /// Marks the place of the parameters' forms.
  Instruction *First = &*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  LoadSet Consecutive;
  DenseMap<Value *, Value *> Vectors;
  DenseMap<std::pair<Value *, unsigned>, Value *> Scalars;
  /// Phis whose vectors get their operands last, so that a cycle asks for no value twice.
  SmallVector<PHINode *> Unfilled;
};

} // namespace

void TermWidener::placeAt(IRBuilderBase &B, Value &V) const {
  if (isa<PHINode>(V))
    setInsertPointAfter(B, V);
  else
    B.SetInsertPoint(isa<Argument>(V) ? First : cast<Instruction>(&V));
}

/// Whether the instruction has a form that works on vectors.
static bool isVectorOperation(const Instruction &I) {
  if (I.getType()->isPointerTy() || isa<PHINode, LoadInst>(I))
    return false;
  const auto *Call = dyn_cast<CallInst>(&I);
  if (!Call)
    return none_of(I.operands(), [](const Value *V) { return V->getType()->isPointerTy(); });
  return (isGraft(I) && !marks::TwinRead.isOn(I)) ||
         (isTriviallyVectorizable(Call->getIntrinsicID()) && I.getType()->isFloatingPointTy() &&
          all_of(Call->args(), [&](const Value *V) { return V->getType() == I.getType(); }));
}

Value *TermWidener::vectorOf(Value *V) {
  if (Value *Known = Vectors.lookup(V))
    return Known;
  if (auto *Fixed = dyn_cast<Constant>(V))
    return ConstantVector::getSplat(ElementCount::getFixed(Width), Fixed);
  IRBuilder<> B(F.getContext());
  if (!Lanes.varies(V)) {
    setInsertPointAfter(B, *V);
    return Vectors[V] = B.CreateVectorSplat(Width, V);
  }
  if (auto *Parameter = dyn_cast<Argument>(V); Parameter && !Steps[Parameter->getArgNo()])
    return ConstantFP::getNegativeZero(widened(V->getType()));

  placeAt(B, *V);
  Value *Vector = isa<Instruction>(V) ? createVector(B, *cast<Instruction>(V)) : nullptr;
  if (!Vector) {
    Vector = Constant::getNullValue(widened(V->getType()));
    for (unsigned Lane : seq(Width))
      Vector = B.CreateInsertElement(Vector, laneOf(V, Lane), Lane);
  }
  return Vectors[V] = Vector;
}

/// Null for what has to be done lane by lane.
Value *TermWidener::createVector(IRBuilderBase &B, Instruction &I) {
  Type *Ty = widened(I.getType());
  if (auto *Phi = dyn_cast<PHINode>(&I)) {
    Unfilled.push_back(Phi);
    return PHINode::Create(Ty, Phi->getNumIncomingValues(), "", Phi->getIterator());
  }
  if (auto *Load = dyn_cast<LoadInst>(&I)) {
    Value *Pointer = Load->getPointerOperand();
    return Lanes.varies(Pointer) && !Consecutive.contains(Load)
               ? nullptr
               : B.CreateAlignedLoad(Ty, laneOf(Pointer, 0), Load->getAlign());
  }
  if (!isVectorOperation(I))
    return nullptr;

  auto *Call = dyn_cast<CallInst>(&I);
  Values Operands(
      map_range(Call ? Call->args() : I.operands(), [&](Value *V) { return vectorOf(V); }));
  if (isGraft(I))
    return createGraft(B, Operands[0], Operands[1]);
  if (Call)
    return B.CreateIntrinsic(Ty, Call->getIntrinsicID(), Operands,
                             isa<FPMathOperator>(I) ? &I : nullptr);
  Instruction *Copy = B.Insert(I.clone());
  Copy->mutateType(Ty);
  Copy->dropUnknownNonDebugMetadata();
  for (auto [Operand, Vector] : zip(Copy->operands(), Operands))
    Operand.set(Vector);
  return Copy;
}

Value *TermWidener::laneOf(Value *V, unsigned Lane) {
  if (!Lanes.varies(V))
    return V;
  if (Value *Known = Scalars.lookup({V, Lane}))
    return Known;
  IRBuilder<> B(F.getContext());
  placeAt(B, *V);
  Value *Scalar = nullptr;
  if (auto *Parameter = dyn_cast<Argument>(V)) {
    Value *Step = Steps[Parameter->getArgNo()];
    Value *Distance = B.CreateMul(Step, ConstantInt::get(Step->getType(), Lane));
    Scalar = V->getType()->isPointerTy() ? B.CreatePtrAdd(V, Distance) : B.CreateAdd(V, Distance);
  } else {
    Scalar = createLane(B, *cast<Instruction>(V), Lane);
  }
  return Scalars[{V, Lane}] = Scalar;
}

Value *TermWidener::addressInLane(IRBuilderBase &B, Instruction &Access, unsigned Lane) {
  Value *Pointer = getLoadStorePointerOperand(&Access);
  return Lanes.isPrivate(Pointer)
             ? B.CreateConstGEP1_32(getLoadStoreType(&Access), laneOf(Pointer, Lane), Lane)
             : laneOf(Pointer, Lane);
}

Value *TermWidener::createLane(IRBuilderBase &B, Instruction &I, unsigned Lane) {
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return B.CreateAlignedLoad(I.getType(), addressInLane(B, I, Lane), Load->getAlign());
  bool IsIndex = I.getType()->isIntegerTy() && isa<BinaryOperator, CastInst>(I) &&
                 I.getOperand(0)->getType()->isIntOrPtrTy();
  if (!IsIndex && (isVectorOperation(I) || (isa<PHINode>(I) && !I.getType()->isPointerTy())))
    return B.CreateExtractElement(vectorOf(&I), Lane);
  Instruction *Copy = I.clone();
  Copy->insertBefore(I.getIterator());
  Scalars[{&I, Lane}] = Copy;
  for (Use &Operand : Copy->operands())
    Operand.set(laneOf(Operand, Lane));
  return Copy;
}

void TermWidener::emitStore(StoreInst &Store) {
  IRBuilder<> B(&Store);
  Value *V = Store.getValueOperand();
  if (!Lanes.varies(Store.getPointerOperand()))
    B.CreateAlignedStore(vectorOf(V), Store.getPointerOperand(), Store.getAlign());
  else
    for (unsigned Lane : seq(Width))
      B.CreateAlignedStore(laneOf(V, Lane), addressInLane(B, Store, Lane), Store.getAlign());
}

void TermWidener::emitReturn() {
  IRBuilder<> B(findReturn(F));
  Values Totals = returnedLeaves(F);
  for (auto [Total, Sum] : zip(Totals, F.args())) {
    Value *Parts = vectorOf(std::exchange(Total, &Sum));
    for (unsigned Lane : seq(Width))
      Total = B.CreateFAdd(Total, B.CreateExtractElement(Parts, Lane));
  }
  createReturn(B, Totals);
}

void TermWidener::run() {
  SmallVector<Instruction *> Old(make_pointer_range(instructions(F)));

  for (Instruction *I : Old)
    if (isa<StoreInst>(I) && Lanes.varies(I))
      emitStore(*cast<StoreInst>(I));
  emitReturn();
  while (!Unfilled.empty()) {
    PHINode *Phi = Unfilled.pop_back_val();
    for (auto [V, From] : zip(Phi->incoming_values(), Phi->blocks())) {
      Value *Incoming = vectorOf(V);
      cast<PHINode>(Vectors[Phi])->addIncoming(Incoming, From);
    }
  }
  for (Instruction *I : Old)
    if (Lanes.varies(I)) {
      if (!I->getType()->isVoidTy())
        I->replaceAllUsesWith(PoisonValue::get(I->getType()));
      I->eraseFromParent();
    }
}

/// The type analysis reads strides from the types of offsets, so each index keeps one of its own.
static void scaleOffsets(GetElementPtrInst &GEP, unsigned Width) {
  IRBuilder<> B(&GEP);
  OffsetTerms Indices;
  APInt Fixed(64, 0);
  GEP.collectOffset(GEP.getDataLayout(), 64, Indices, Fixed);
  Value *Address = GEP.getPointerOperand();
  bool InBounds = GEP.isInBounds() && Indices.size() + !Fixed.isZero() == 1;
  for (auto &[Index, Stride] : Indices)
    Address =
        B.CreateGEP(ArrayType::get(B.getInt8Ty(), Stride.getZExtValue() * Width), Address, Index,
                    "", InBounds ? GEPNoWrapFlags::inBounds() : GEPNoWrapFlags::none());
  GEP.replaceAllUsesWith(Fixed.isZero() ? Address
                                        : B.CreatePtrAdd(Address, B.getInt(Fixed * Width)));
  GEP.eraseFromParent();
}

/// Makes all sizes and offsets in private memory `Width` times as large.
static void scalePrivateMemory(Function &Term, unsigned Varying, unsigned Width) {
  Variation Lanes(Term, Varying);
  SmallVector<GetElementPtrInst *> Addresses;
  for (Instruction &I : make_early_inc_range(instructions(Term))) {
    IRBuilder<> B(&I);
    auto Scale = [&](unsigned Index) {
      Value *Bytes = I.getOperand(Index);
      I.setOperand(Index, B.CreateMul(Bytes, ConstantInt::get(Bytes->getType(), Width)));
    };
    auto *Call = dyn_cast<CallBase>(&I);
    if (Lanes.isPrivateDistance(&I)) {
      setInsertPointAfter(B, I);
      Value *Distance = B.CreateExactSDiv(&I, ConstantInt::get(I.getType(), Width));
      I.replaceUsesWithIf(Distance, [&](Use &U) { return U.getUser() != Distance; });
    } else if (Lanes.isPrivate(&I) && isa<GetElementPtrInst>(I)) {
      Addresses.push_back(cast<GetElementPtrInst>(&I));
    } else if (Call && Lanes.isPrivate(Call)) {
      Scale(0);
    } else if (Call && Lanes.isPrivate(I.getOperand(0)) &&
               (isa<MemSetInst>(I) || isSizedDelete(*Call))) {
      Scale(isa<MemSetInst>(I) ? 2 : 1);
    }
  }
  for (GetElementPtrInst *GEP : Addresses)
    scaleOffsets(*GEP, Width);
}

void widenTerm(Function &Term, ArrayRef<Value *> Steps, unsigned Width,
               FunctionAnalysisManager &Analyses) {
  scalePrivateMemory(Term, Steps.size(), Width);
  Analyses.invalidate(Term, PreservedAnalyses::none());
  Variation Lanes(Term, Steps.size());
  TermWidener(Term, Lanes, Steps, Width, Analyses.getResult<ScalarEvolutionAnalysis>(Term)).run();
  Analyses.invalidate(Term, PreservedAnalyses::none());
  FunctionPassManager Passes;
  Passes.addPass(ADCEPass());
  Passes.run(Term, Analyses);
  closeLoops(Term, Analyses);
}

} // namespace kinase
