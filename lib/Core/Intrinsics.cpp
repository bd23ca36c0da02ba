#include "Core/Intrinsics.h"

#include "Support/Compat.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

namespace {
/// A family of declarations, whose names are the prefix and the types that they work on.
struct Operation {
  StringLiteral Prefix;
  /// What the optimiser may do with a call: anything, drop or merge it, keep it in its order, or
  /// also leave it to the same threads.
  enum Freedom : uint8_t { Speculatable, Pure, Ordered, Convergent } Is;

  CallInst *call(IRBuilderBase &B, Type *Result, ArrayRef<Value *> Operands) const;
  bool isDeclaredBy(const Value &Callee) const { return Callee.getName().starts_with(Prefix); }
  bool isCalledBy(const Value &V) const {
    return isa<CallInst>(V) && isDeclaredBy(*cast<CallInst>(V).getCalledOperand());
  }
};

namespace op {
constexpr Operation Detach = {"kinase.detach.", Operation::Speculatable};
constexpr Operation Graft = {"kinase.graft.", Operation::Speculatable};
constexpr Operation StandIn = {"kinase.standin.", Operation::Speculatable};
constexpr Operation View = {"kinase.view.", Operation::Pure};
constexpr Operation Distance = {"kinase.distance.", Operation::Speculatable};
constexpr Operation SharedColumn = {"kinase.column.", Operation::Ordered};
constexpr Operation Pin = {"kinase.pin.", Operation::Ordered};
constexpr Operation ShadowTest = {"kinase.shadowed.", Operation::Pure};
constexpr Operation OuterTest = {"kinase.varies.", Operation::Speculatable};
constexpr Operation Iterations = {"kinase.iterations.", Operation::Pure};
constexpr Operation Exchange = {"kinase.exchange.", Operation::Convergent};
constexpr Operation Join = {"kinase.directions.join.", Operation::Pure};
constexpr Operation Split = {"kinase.directions.split.", Operation::Pure};
constexpr Operation First = {"kinase.directions.first.", Operation::Pure};
} // namespace op
} // namespace

static constexpr StringLiteral EchoScope = "kinase.echo";

CallInst *Operation::call(IRBuilderBase &B, Type *Result, ArrayRef<Value *> Operands) const {
  SmallVector<Type *> Types(map_range(Operands, [](Value *V) { return V->getType(); }));
  std::string Name = Prefix.str();
  raw_string_ostream(Name) << *Types.front();
  if (Result != Types.front())
    raw_string_ostream(Name) << "." << *Result;
  if (this == &op::View)
    raw_string_ostream(Name) << "." << *Types[1];
  FunctionCallee Callee = B.GetInsertBlock()->getModule()->getOrInsertFunction(
      Name, FunctionType::get(Result, Types, false));
  auto *F = cast<Function>(Callee.getCallee());
  F->setMemoryEffects(Is < Ordered ? MemoryEffects::none() : MemoryEffects::inaccessibleMemOnly());
  F->setDoesNotThrow();
  F->addFnAttr(Is == Convergent ? Attribute::Convergent : Attribute::WillReturn);
  if (Is == Speculatable)
    F->setSpeculatable();
  return B.CreateCall(Callee, Operands);
}

bool isDetach(const Value &V) { return op::Detach.isCalledBy(V); }
bool isGraft(const Value &V) { return op::Graft.isCalledBy(V); }
bool isStandIn(const Value &V) { return op::StandIn.isCalledBy(V); }
bool isView(const Value &V) { return op::View.isCalledBy(V); }
bool isDistance(const Value &V) { return op::Distance.isCalledBy(V); }
bool isSharedColumn(const Value &V) { return op::SharedColumn.isCalledBy(V); }
bool isPin(const Value &V) { return op::Pin.isCalledBy(V); }
bool isShadowTest(const Value &V) { return op::ShadowTest.isCalledBy(V); }
bool isOuterTest(const Value &V) { return op::OuterTest.isCalledBy(V); }
bool isIterationCount(const Value &V) { return op::Iterations.isCalledBy(V); }
bool isExchange(const Value &V) { return op::Exchange.isCalledBy(V); }

Value *createDetach(IRBuilderBase &B, Value *V) { return op::Detach.call(B, V->getType(), V); }

Value *createGraft(IRBuilderBase &B, Value *Exact, Value *Model) {
  return op::Graft.call(B, Exact->getType(), {Exact, Model});
}

Value *createStandIn(IRBuilderBase &B, Value *Pointer) {
  return op::StandIn.call(B, Pointer->getType(), Pointer);
}

Value *createView(IRBuilderBase &B, Value *Base, Type *Element, Value *First, Value *End) {
  return op::View.call(B, Base->getType(), {Base, Constant::getNullValue(Element), First, End});
}

const Value *viewOf(const Value *Address) {
  SmallVector<const Value *, 1> Objects;
  getUnderlyingObjects(Address, Objects, nullptr, /*MaxLookup=*/0);
  return Objects.size() == 1 && isView(*Objects.front()) ? Objects.front() : nullptr;
}

Value *createSharedColumn(IRBuilderBase &B, Value *Column, Value *Bytes, Value *Row, Value *Arena) {
  CallInst *Call = op::SharedColumn.call(
      B, B.getPtrTy(), {Column, Bytes, B.CreatePointerCast(Row, B.getPtrTy()), Arena});
  Call->getCalledFunction()->setMemoryEffects(MemoryEffects::unknown());
  return Call;
}

Value *createDistance(IRBuilderBase &B, Value *To, Value *From) {
  return op::Distance.call(B, B.getInt64Ty(), {To, From});
}

void createPin(IRBuilderBase &B, Value &Address) {
  CallInst *Call = op::Pin.call(B, B.getVoidTy(), &Address);
  Call->getCalledFunction()->addParamAttr(0, noCapture(B.getContext()));
}

void createEcho(IRBuilderBase &B, Value *V, Value *Pointer, Align Alignment) {
  // No pass drops a scope, as it may drop metadata.
  B.CreateAlignedStore(V, Pointer, Alignment, /*isVolatile=*/true)
      ->setAtomic(AtomicOrdering::Monotonic, B.getContext().getOrInsertSyncScopeID(EchoScope));
}

Value *createShadowTest(IRBuilderBase &B, Value *Pointer) {
  return op::ShadowTest.call(B, B.getInt1Ty(), Pointer);
}

Value *createOuterTest(IRBuilderBase &B, Value *V) {
  return op::OuterTest.call(B, B.getInt1Ty(), V);
}

Value *createIterationCount(IRBuilderBase &B, Value *Count, Value *Extra) {
  return op::Iterations.call(B, B.getInt64Ty(), {Count, Extra});
}

bool isTrial(const Value &V) {
  const auto *Call = dyn_cast<CallInst>(&V);
  return isOuterTest(V) || (Call && marks::Trial.isOn(*Call) && !marks::Inactive.isOn(*Call));
}

static void eraseEchoes(Module &M) {
  SyncScope::ID Echo = M.getContext().getOrInsertSyncScopeID(EchoScope);
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (isa<StoreInst>(I) && cast<StoreInst>(I).getSyncScopeID() == Echo)
        I.eraseFromParent();
}

static Value *meaningOf(CallInst &Call) {
  IRBuilder<> B(&Call);
  if (isDistance(Call))
    return B.CreatePtrDiff(B.getInt8Ty(), Call.getArgOperand(0), Call.getArgOperand(1));
  return isShadowTest(Call) || isOuterTest(Call) ? B.getInt1(isShadowTest(Call))
                                                 : Call.getArgOperand(0);
}

static void lower(Module &M, ArrayRef<Operation> Lowered) {
  for (Function &F : make_early_inc_range(M)) {
    if (none_of(Lowered, [&](const Operation &Each) { return Each.isDeclaredBy(F); }))
      continue;
    for (User *U : make_early_inc_range(F.users())) {
      auto *Call = cast<CallInst>(U);
      if (!Call->use_empty())
        Call->replaceAllUsesWith(meaningOf(*Call));
      Call->eraseFromParent();
    }
    F.eraseFromParent();
  }
}

void lowerViews(Module &M) { lower(M, op::View); }

void lowerIntrinsics(Module &M, bool IsFinal) {
  eraseEchoes(M);
  if (IsFinal)
    for (Function &F : M)
      if (op::SharedColumn.isDeclaredBy(F))
        F.setName("kinase_share_column");
  lower(M, {op::Detach, op::Graft, op::StandIn, op::Distance, op::SharedColumn, op::Pin,
            op::ShadowTest, op::OuterTest, op::Iterations});
}

SyncScope::ID pendingScope(LLVMContext &Context) {
  return Context.getOrInsertSyncScopeID("kinase");
}

bool isTake(const Value &V) {
  const auto *Update = dyn_cast<AtomicRMWInst>(&V);
  return Update && Update->getOperation() == AtomicRMWInst::Xchg &&
         Update->getSyncScopeID() == pendingScope(V.getContext());
}

bool isAtomicSum(const Value &V) {
  const auto *Update = dyn_cast<AtomicRMWInst>(&V);
  return Update && (Update->getOperation() == AtomicRMWInst::FAdd ||
                    Update->getOperation() == AtomicRMWInst::FSub);
}

Value *createExchange(IRBuilderBase &B, Value *V, ArrayRef<Value *> Route) {
  SmallVector<Value *> Operands = {V, B.getFalse()};
  append_range(Operands, Route);
  return op::Exchange.call(B, V->getType(), Operands);
}

Value *createTransposedExchange(IRBuilderBase &B, Value *V, const CallInst &Exchange) {
  SmallVector<Value *> Operands = {V, B.CreateNot(Exchange.getArgOperand(1))};
  append_range(Operands, drop_begin(Exchange.args(), 2));
  return op::Exchange.call(B, V->getType(), Operands);
}

Value *markPerDirection(Value *V, unsigned Width) {
  if (Width == 1)
    return V;
  if (auto *Global = dyn_cast<GlobalVariable>(V))
    marks::PerDirection.set(*Global);
  else
    marks::PerDirection.set(*cast<Instruction>(V));
  return V;
}

DirectionOperation directionOperationOf(const Value &V) {
  return op::Join.isCalledBy(V)    ? DirectionOperation::Join
         : op::Split.isCalledBy(V) ? DirectionOperation::Split
         : op::First.isCalledBy(V) ? DirectionOperation::First
                                   : DirectionOperation::None;
}

Value *createJoin(IRBuilderBase &B, Value *V, unsigned Width) {
  auto *Vector = dyn_cast<FixedVectorType>(V->getType());
  unsigned Elements = Width * (Vector ? Vector->getNumElements() : 1);
  return op::Join.call(B, FixedVectorType::get(V->getType()->getScalarType(), Elements), V);
}

Value *createSplit(IRBuilderBase &B, Value *Joined, Type *Ty) {
  return op::Split.call(B, Ty, Joined);
}

Value *createFirstDirection(IRBuilderBase &B, Value *V) {
  return op::First.call(B, V->getType(), V);
}

Value *createDirectionNumber(IRBuilderBase &B, unsigned Width) {
  if (Width == 1)
    return B.getInt64(0);
  return createSplit(B, B.CreateStepVector(FixedVectorType::get(B.getInt64Ty(), Width)),
                     B.getInt64Ty());
}

} // namespace kinase
