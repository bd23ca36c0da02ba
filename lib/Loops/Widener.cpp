// The control flow and all uniform instructions are copied as they are. A varying instruction takes
// one of two forms:
//  - arithmetic becomes one instruction on vectors;
//  - all else is repeated for each lane: addresses, loads, stores, calls, and what is a vector
//    already. The lanes' memory may lie anywhere. Where it is interleaved, the code for one lane
//    already has an access to a vector.
// Arithmetic on integers takes both, as addresses want scalars, and the unused form is dead code.
// A vector is built once, where its lanes are defined, and taken apart wherever one is needed.
#include "Loops/Widener.h"

#include "Core/Intrinsics.h"
#include "Loops/Counterparts.h"
#include "Loops/Variance.h"
#include "Rules/Masks.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace kinase {

static bool isVectorFloat(const Type *Ty) {
  return Ty->isFloatingPointTy() && Ty->getPrimitiveSizeInBits() <= 64;
}

namespace {
/// *Narrow* values are those of the function for one lane. The wide function starts as its copy,
/// from which the varying instructions are removed in the end.
class Widener {
public:
  Widener(Function &Narrow, const Variance &Lanes, unsigned Width)
      : Width(Width), Narrow(Narrow), Wide(wideOf(Narrow, Width)),
        Own(varyingSignatureOf(Narrow).value_or(VaryingSignature())), Lanes(Lanes),
        B(Narrow.getContext()) {}
  void run();

private:
  Value *uniform(Value *V) const { return isa<Instruction, Argument>(V) ? &*Copies.lookup(V) : V; }
  Instruction &copyOf(Instruction &I) const { return *cast<Instruction>(uniform(&I)); }
  Value *inLane(Value *V, unsigned Lane);
  Value *asVector(Value *V);
  void bind(Value &V, ArrayRef<Value *> Spread);

  bool suitsVectors(const Instruction &I) const;
  Value *vectorize(Instruction &I);
  void repeat(ArrayRef<Instruction *> Sequence);
  void startPhi(PHINode &Phi);
  void finishPhi(PHINode &Phi);
  void emitCall(CallBase &Call, const VaryingSignature &Callee);
  void emitDirectionOperation(Instruction &I, DirectionOperation Operation);
  void emit(Instruction &I);

  unsigned Width;
  Function &Narrow, &Wide;
  VaryingSignature Own;
  const Variance &Lanes;
  IRBuilder<> B;
  ValueToValueMapTy Copies;
  /// By narrow value, its wide form.
  DenseMap<const Value *, Value *> Vectors;
  DenseMap<const Value *, Values> Scalars;
  SmallVector<Instruction *> Replaced;
};
} // namespace

Value *Widener::inLane(Value *V, unsigned Lane) {
  if (!Lanes.varies(V))
    return uniform(V);
  if (auto *C = dyn_cast<Constant>(V))
    return constantInDirection(*C, Lane, Width);
  auto Found = Scalars.find(V);
  return Found != Scalars.end() ? Found->second[Lane]
                                : B.CreateExtractElement(Vectors.lookup(V), Lane);
}

Value *Widener::asVector(Value *V) {
  if (Value *Vector = Vectors.lookup(V))
    return Vector;
  Values Parts(map_range(seq(Width), [&](unsigned Lane) { return inLane(V, Lane); }));
  IRBuilderBase::InsertPointGuard Back(B);
  if (!isa<Constant>(Parts.back()))
    setInsertPointAfter(B, *Parts.back());
  Value *Vector = nullptr;
  if (V->getType()->isVectorTy()) {
    Vector = concatenateVectors(B, Parts);
  } else if (!Lanes.varies(V)) {
    Vector = B.CreateVectorSplat(Width, Parts.front());
  } else {
    Vector = Constant::getNullValue(FixedVectorType::get(V->getType(), Width));
    for (auto [Lane, Part] : enumerate(Parts))
      Vector = B.CreateInsertElement(Vector, Part, Lane);
  }
  return isa<Constant>(Parts.back()) ? Vector : Vectors[V] = Vector;
}

/// Takes one value if `V` is uniform, else one for each lane.
void Widener::bind(Value &V, ArrayRef<Value *> Spread) {
  if (Lanes.varies(&V))
    Scalars[&V].assign(Spread.begin(), Spread.end());
  else
    uniform(&V)->replaceAllUsesWith(Spread.front());
}

static bool isIndexArithmetic(const Instruction &I) {
  return isa<BinaryOperator, CastInst, ICmpInst>(I) && I.getType()->isIntegerTy() &&
         I.getOperand(0)->getType()->isIntegerTy();
}

bool Widener::suitsVectors(const Instruction &I) const {
  auto IsElement = [](const Value *V) {
    return isVectorFloat(V->getType()) || V->getType()->isIntegerTy();
  };
  if (const auto *Call = dyn_cast<CallInst>(&I))
    return IsElement(Call) &&
           all_of(Call->args(), [&](Value *V) { return V->getType() == I.getType(); }) &&
           (isTriviallyVectorizable(Call->getIntrinsicID()) ||
            (isGraft(I) && !marks::TwinRead.isOn(I)));
  // A test of each lane's pointer stays where `versionOnActivity` can find it.
  return isa<UnaryOperator, BinaryOperator, CastInst, CmpInst, SelectInst, FreezeInst>(I) &&
         IsElement(&I) && all_of(I.operands(), IsElement) &&
         !(marks::ActivityTest.isOn(I) && Lanes.varies(I.getOperand(0)));
}

Value *Widener::vectorize(Instruction &I) {
  Type *Ty = FixedVectorType::get(I.getType(), Width);
  if (auto *Call = dyn_cast<CallInst>(&I)) {
    Values Arguments(map_range(Call->args(), [&](Value *V) { return asVector(V); }));
    return isGraft(I) ? createGraft(B, Arguments[0], Arguments[1])
                      : B.CreateIntrinsic(Ty, Call->getIntrinsicID(), Arguments,
                                          isa<FPMathOperator>(I) ? Call : nullptr);
  }
  Instruction *New = copyOf(I).clone();
  New->dropUnknownNonDebugMetadata(I.getContext().getMDKindID(marks::Mask.Name));
  for (Use &Operand : I.operands()) {
    bool Chooses = isa<SelectInst>(I) && Operand.getOperandNo() == 0;
    New->setOperand(Operand.getOperandNo(),
                    Chooses && !Lanes.varies(Operand) ? uniform(Operand) : asVector(Operand));
  }
  New->mutateType(Ty);
  return B.Insert(New);
}

/// Emits the whole sequence for one lane after the other.
void Widener::repeat(ArrayRef<Instruction *> Sequence) {
  for (unsigned Lane : seq(Width))
    for (Instruction *I : Sequence) {
      Instruction *New = copyOf(*I).clone();
      marks::PerDirection.clear(*New);
      for (Use &Operand : I->operands())
        if (Lanes.varies(Operand))
          New->setOperand(Operand.getOperandNo(), inLane(Operand, Lane));
      B.Insert(New);
      Constant *Folded =
          isIndexArithmetic(*I) ? ConstantFoldInstruction(New, I->getDataLayout()) : nullptr;
      Scalars[I].push_back(Folded ? cast<Value>(Folded) : New);
    }
}

/// The three instructions of `*p += x`, if `I` is the first, else `I` alone. They stay together, so
/// that lanes which were given one shadow all add to it.
static SmallVector<Instruction *, 3> sequenceFrom(Instruction &I) {
  Instruction *Sum = I.getNextNode();
  auto *Store = dyn_cast_or_null<StoreInst>(Sum ? Sum->getNextNode() : nullptr);
  if (Store && isa<LoadInst>(I) && Sum->getOpcode() == Instruction::FAdd &&
      Sum->getOperand(0) == &I && Store->getValueOperand() == Sum &&
      Store->getPointerOperand() == I.getOperand(0))
    return {&I, Sum, Store};
  return {&I};
}

void Widener::startPhi(PHINode &Phi) {
  Type *Ty = Phi.getType();
  if (isVectorFloat(Ty) || (Ty->isIntegerTy() && none_of(Phi.users(), [](const User *U) {
                              return marks::ActivityTest.isOn(*U);
                            }))) {
    Vectors[&Phi] = B.CreatePHI(FixedVectorType::get(Ty, Width), Phi.getNumIncomingValues());
    return;
  }
  for (Values &Each = Scalars[&Phi]; Each.size() < Width;)
    Each.push_back(B.CreatePHI(Ty, Phi.getNumIncomingValues()));
}

void Widener::finishPhi(PHINode &Phi) {
  for (auto [Incoming, NarrowBlock] : zip(Phi.incoming_values(), Phi.blocks())) {
    auto *From = cast<BasicBlock>(Copies.lookup(NarrowBlock));
    B.SetInsertPoint(From->getTerminator());
    auto Add = [&](Value *To, function_ref<Value *()> Make) {
      auto *New = cast<PHINode>(To);
      int Same = New->getBasicBlockIndex(From);
      New->addIncoming(Same < 0 ? Make() : New->getIncomingValue(Same), From);
    };
    Value *V = Incoming;
    if (!Scalars.contains(&Phi))
      Add(Vectors.lookup(&Phi), [&] { return asVector(V); });
    else
      for (unsigned Lane : seq(Width))
        Add(Scalars[&Phi][Lane], [&] { return inLane(V, Lane); });
  }
}

void Widener::emitCall(CallBase &Call, const VaryingSignature &Callee) {
  Values Arguments =
      spreadOverDirections(Callee.Parameters, Width, [&](unsigned Index, unsigned Lane) {
        return inLane(Call.getArgOperand(Index), Lane);
      });
  CallBase *New = createCallInPlaceOf(cast<CallBase>(copyOf(Call)),
                                      &wideOf(*Call.getCalledFunction(), Width), Arguments);
  if (isFork(Call))
    markFork(*New);
  if (std::optional<Launch> When = launchOf(Call))
    markSpawn(*New, *When);
  setInsertPointAfter(B, *New);
  Values Results = unpack(B, New);
  auto Bind = [&](Value &V, unsigned Index) {
    bind(V, directionsAt(Results, Callee.Results, Width, Index));
  };
  if (Callee.Results.size() == 1)
    return Bind(Call, 0);
  for (User *U : Call.users()) {
    Replaced.push_back(&copyOf(*cast<Instruction>(U)));
    Bind(*U, cast<ExtractValueInst>(U)->getIndices().front());
  }
}

void Widener::emitDirectionOperation(Instruction &I, DirectionOperation Operation) {
  Value *Operand = I.getOperand(0);
  if (Operation != DirectionOperation::Split)
    return bind(I, Operation == DirectionOperation::Join ? asVector(Operand) : inLane(Operand, 0));
  auto *Vector = dyn_cast<FixedVectorType>(I.getType());
  if (!Vector)
    Vectors[&I] = uniform(Operand);
  unsigned Count = Vector ? Vector->getNumElements() : 1;
  for (unsigned Lane : seq(Width))
    Scalars[&I].push_back(
        Vector
            ? B.CreateShuffleVector(uniform(Operand), createSequentialMask(Lane * Count, Count, 0))
            : B.CreateExtractElement(uniform(Operand), Lane));
}

void Widener::emit(Instruction &I) {
  std::optional<VaryingSignature> Callee = varyingSignatureOfCall(I);
  DirectionOperation Operation = directionOperationOf(I);
  bool IsResult = isa<ExtractValueInst>(I) && varyingSignatureOfCall(*I.getOperand(0));
  if (IsResult ||
      !(Lanes.varies(&I) || Callee || Operation != DirectionOperation::None || isa<ReturnInst>(I)))
    return;
  Replaced.push_back(&copyOf(I));
  B.SetInsertPoint(Replaced.back());
  if (Callee) {
    emitCall(cast<CallBase>(I), *Callee);
  } else if (Operation != DirectionOperation::None) {
    emitDirectionOperation(I, Operation);
  } else if (isa<ReturnInst>(I)) {
    Values Leaves = I.getNumOperands() ? suppliedLeaves(I.getOperand(0)) : Values();
    createReturn(B, spreadOverDirections(Own.Results, Width, [&](unsigned Index, unsigned Lane) {
                   return inLane(Leaves[Index], Lane);
                 }));
  } else if (auto *Phi = dyn_cast<PHINode>(&I)) {
    startPhi(*Phi);
  } else if (Scalars.contains(&I)) {
    // It has been emitted as part of a sequence.
  } else if (suitsVectors(I)) {
    Value *Vector = vectorize(I);
    Vectors[&I] = Vector;
    if (isIndexArithmetic(I))
      repeat(&I);
  } else {
    repeat(sequenceFrom(I));
  }
}

void Widener::run() {
  Values Arguments(make_pointer_range(Wide.args()));
  for (Argument &Parameter : Narrow.args()) {
    ArrayRef<Value *> Spread = directionsAt(Arguments, Own.Parameters, Width, Parameter.getArgNo());
    Copies[&Parameter] = Spread.front();
    if (Lanes.varies(&Parameter))
      bind(Parameter, Spread);
    else if (Parameter.hasNoAliasAttr())
      cast<Argument>(Spread.front())->addAttr(Attribute::NoAlias);
  }
  copyBody(Narrow, Wide, Copies);
  ReversePostOrderTraversal<Function *> Order(&Narrow);
  for (BasicBlock *Block : Order)
    for (Instruction &I : *Block)
      emit(I);
  for (Instruction *I : Replaced) {
    I->replaceAllUsesWith(PoisonValue::get(I->getType()));
    I->eraseFromParent();
  }
  for (BasicBlock *Block : Order)
    for (PHINode &Phi : Block->phis())
      if (Lanes.varies(&Phi))
        finishPhi(Phi);
}

/// Puts adjoints and the like in registers, where it shows whether they vary.
static void prepare(Function &F) {
  removeUnreachableBlocks(F);
  SmallVector<AllocaInst *> Locals;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Local = dyn_cast<AllocaInst>(&I); Local && isAllocaPromotable(Local))
      Locals.push_back(Local);
  DominatorTree Dominators(F);
  PromoteMemToReg(Locals, Dominators);
  // The result of an invoke can't be made a vector on the edge that defines it.
  for (BasicBlock &Block : F)
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator())) {
      SplitCriticalEdge(Invoke, 0);
      FoldSingleEntryPHINodes(Invoke->getNormalDest());
    }
}

static Error refuseConflict(const Instruction &Conflict) {
  const auto *Call = dyn_cast<CallBase>(&Conflict);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return refuse("the derivative of " + inQuotes(*Conflict.getFunction()) + " has " +
                    (Callee ? "a call to " + inQuotes(*Callee) : "an effect") +
                    " that can't be shared between the lanes of a width",
                "make one request for each direction, without enzyme_width");
}

Expected<Function *> widen(Function &Narrow, unsigned Width) {
  if (Width == 1)
    return &Narrow;
  prepare(Narrow);
  Variance Lanes(Narrow);
  if (const Instruction *Conflict = Lanes.findConflict())
    return refuseConflict(*Conflict);
  Widener(Narrow, Lanes, Width).run();
  return &wideOf(Narrow, Width);
}

} // namespace kinase
