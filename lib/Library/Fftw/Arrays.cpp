#include "Library/Fftw/Arrays.h"

#include "NormalForm/PrivateCopy.h"
#include "Rules/OpenMPRoutines.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/MemoryBuiltins.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;

namespace kinase::fftw {

namespace {
/// What is reached from a value by loading a pointer at each of some offsets in turn.
struct AccessPath {
  Value *Root;
  SmallVector<int64_t, 2> Loads = {};

  bool operator==(const AccessPath &Other) const {
    return Root == Other.Root && Loads == Other.Loads;
  }
};

struct Place {
  AccessPath Object;
  /// The pointer to the object that the place was computed from.
  Value *Pointer;
  int64_t Offset = 0;
  bool IsIndexed = false;
};

/// How the code uses one object.
struct Usage {
  AccessPath Object;
  SmallSetVector<Value *, 2> Pointers = {};
  /// Whether it may hold the plan's type of float, and whether it holds something else.
  bool HasReals = false, HasOthers = false;
  /// The largest offset that is used, and those from which floats are indexed.
  int64_t Reach = 0;
  SmallSetVector<int64_t, 2> Members = {};
};

class Survey {
public:
  Survey(Function &Root, Type *Real);

  /// `Passed` is what the arguments of a callee point to.
  Place placeOf(Value *Pointer, ArrayRef<Place> Passed = {});
  Usage &usageOf(const Place &P);

  SmallVector<Usage> Objects;

private:
  void noteMembers(Type *Ty, const Place &Start);
  Place placeOfMerge(PHINode &Merge, ArrayRef<Place> Passed);
  void visit(Function &F, ArrayRef<Place> Passed);
  void visitCall(CallBase &Call, ArrayRef<Place> Passed);

  const DataLayout &DL;
  Type *Real;
  SmallPtrSet<const Function *, 8> Entered;
  SmallPtrSet<const PHINode *, 8> Merging;
  unsigned CallsLeft = 1000;
};
} // namespace

Survey::Survey(Function &Root, Type *Real) : DL(Root.getDataLayout()), Real(Real) {
  // The plan may be all that uses an argument.
  for (Argument &A : Root.args())
    if (A.getType()->isPointerTy())
      usageOf(placeOf(&A)).HasReals = A.use_empty();
  visit(Root, {});
  for (size_t Index : seq(Objects.size()))
    if (AccessPath Object = Objects[Index].Object; Object.Loads.empty())
      if (auto *Global = dyn_cast<GlobalVariable>(Object.Root))
        noteMembers(Global->getValueType(), {Object, Global});
}

Place Survey::placeOf(Value *Pointer, ArrayRef<Place> Passed) {
  if (auto *Step = dyn_cast<GEPOperator>(Pointer)) {
    Place P = placeOf(Step->getPointerOperand(), Passed);
    APInt Offset(DL.getIndexTypeSizeInBits(Step->getType()), 0);
    Step->accumulateConstantOffset(DL, Offset,
                                   [&](Value &, APInt &) { return P.IsIndexed = true; });
    P.Offset += Offset.getSExtValue();
    return P;
  }
  if (auto *Parameter = dyn_cast<Argument>(Pointer); Parameter && !Passed.empty())
    return Passed[Parameter->getArgNo()];
  if (auto *Load = dyn_cast<LoadInst>(Pointer))
    if (Place From = placeOf(Load->getPointerOperand(), Passed); !From.IsIndexed) {
      From.Object.Loads.push_back(From.Offset);
      return {From.Object, Pointer};
    }
  return isa<PHINode>(Pointer) ? placeOfMerge(*cast<PHINode>(Pointer), Passed)
                               : Place{{Pointer}, Pointer};
}

/// Looks through a pointer that walks over an array, or that is loaded anew in each iteration.
Place Survey::placeOfMerge(PHINode &Merge, ArrayRef<Place> Passed) {
  SmallVector<const Value *, 2> Sources;
  SmallVector<Place, 2> Places;
  if (Merging.insert(&Merge).second) {
    getUnderlyingObjects(&Merge, Sources);
    for (const Value *Source : Sources)
      Places.push_back(placeOf(const_cast<Value *>(Source), Passed));
    Merging.erase(&Merge);
  }
  if (Places.empty() ||
      !all_of(Places, [&](const Place &P) { return P.Object == Places.front().Object; }))
    return {{&Merge}, &Merge};
  Places.front().IsIndexed |= !all_of(Merge.incoming_values(), IsaPred<LoadInst>);
  return Places.front();
}

Usage &Survey::usageOf(const Place &P) {
  auto *Known = find_if(Objects, [&](const Usage &U) { return U.Object == P.Object; });
  Usage &U = Known != Objects.end() ? *Known : Objects.emplace_back(Usage{P.Object});
  U.Pointers.insert(P.Pointer);
  if (!P.IsIndexed)
    U.Reach = std::max(U.Reach, P.Offset);
  return U;
}

/// Notes the arrays of floats in a struct, which an unrolled loop does not index.
void Survey::noteMembers(Type *Ty, const Place &Start) {
  auto *Record = dyn_cast<StructType>(Ty);
  if (!Record || Start.IsIndexed)
    return;
  for (auto [Index, Member] : enumerate(Record->elements())) {
    Place Inner = Start;
    Inner.Offset += DL.getStructLayout(Record)->getElementOffset(Index);
    Type *Element = Member;
    while (Element->isAggregateType() && Element->getNumContainedTypes() > 0)
      Element = Element->getContainedType(0);
    if (Member->isArrayTy() && Element == Real)
      usageOf(Inner).Members.insert(Inner.Offset);
    noteMembers(Member, Inner);
  }
}

void Survey::visit(Function &F, ArrayRef<Place> Passed) {
  if (!Entered.insert(&F).second)
    return;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block) {
      if (auto *Call = dyn_cast<CallBase>(&I))
        visitCall(*Call, Passed);
      if (auto *Step = dyn_cast<GetElementPtrInst>(&I))
        noteMembers(Step->getSourceElementType(), placeOf(Step->getPointerOperand(), Passed));
      if (!isa<LoadInst, StoreInst>(I))
        continue;
      Place P = placeOf(getLoadStorePointerOperand(&I), Passed);
      Usage &U = usageOf(P);
      bool IsReal = getLoadStoreType(&I)->getScalarType() == Real;
      (IsReal ? U.HasReals : U.HasOthers) = true;
      if (IsReal && P.IsIndexed)
        U.Members.insert(P.Offset);
    }
  Entered.erase(&F);
}

void Survey::visitCall(CallBase &Call, ArrayRef<Place> Passed) {
  SmallVector<Place> Given(map_range(Call.args(), [&](Value *V) { return placeOf(V, Passed); }));
  if (Function *Callee = Call.getCalledFunction(); Callee && isPrivateCopy(*Callee) && CallsLeft) {
    CallsLeft--;
    return visit(*Callee, Given);
  }
  StringRef Symbol = calledSymbol(Call);
  bool IsPlanner = Symbol.starts_with("fftw") && Symbol.contains("_plan_");
  if (!isa<MemIntrinsic>(Call) && !IsPlanner && !Symbol.starts_with("cblas_"))
    return;
  for (auto [P, V] : zip(Given, Call.args()))
    if (V->getType()->isPointerTy()) {
      usageOf(P).HasReals = true;
      if (IsPlanner)
        usageOf(P).Members.insert(P.Offset);
    }
}

/// A planner can't have been given an array whose address goes nowhere.
static bool mayBePlanned(const AccessPath &Object) {
  auto *Global = dyn_cast<GlobalVariable>(Object.Root);
  GlobalStatus Status;
  return !Object.Loads.empty() || !Global || !Global->hasLocalLinkage() ||
         GlobalStatus::analyzeGlobal(Global, Status);
}

/// Whether a pointer can be loaded from the object whenever the plan is executed.
static bool isSureToExist(const AccessPath &Object, const AccessPath &Plan) {
  const auto *Parameter = dyn_cast<Argument>(Object.Root);
  if (Object.Loads.empty() && (isa<GlobalVariable, AllocaInst>(Object.Root) ||
                               (Parameter && Parameter->getDereferenceableBytes())))
    return true;
  return Object.Root == Plan.Root && Object.Loads.size() < Plan.Loads.size() &&
         std::equal(Object.Loads.begin(), Object.Loads.end(), Plan.Loads.begin());
}

/// A pointer to the object at the execution, or null if there is none.
static Value *pointerTo(const Usage &U, IRBuilderBase &B, const AccessPath &Plan,
                        function_ref<bool(Value *)> IsAvailable) {
  AccessPath Holder = {U.Object.Root, {U.Object.Loads.begin(), U.Object.Loads.end()}};
  if (!Holder.Loads.empty())
    Holder.Loads.pop_back();
  if (U.Object.Loads.empty() || !IsAvailable(Holder.Root) || !isSureToExist(Holder, Plan)) {
    auto Latest = find_if(reverse(U.Pointers), IsAvailable);
    return Latest == U.Pointers.rend() ? nullptr : *Latest;
  }
  Value *Pointer = Holder.Root;
  for (int64_t Offset : U.Object.Loads)
    Pointer = B.CreateLoad(B.getPtrTy(), B.CreatePtrAdd(Pointer, B.getInt64(Offset)));
  return Pointer;
}

ArraysInReach::ArraysInReach(IRBuilderBase &B, CallBase &Execution, Type *Real) : B(B), Real(Real) {
  Function &F = *Execution.getFunction();
  DominatorTree Dominators(F);
  auto IsAvailable = [&](Value *V) {
    if (auto *Parameter = dyn_cast<Argument>(V))
      return Parameter->getParent() == &F;
    auto *I = dyn_cast<Instruction>(V);
    auto *Global = dyn_cast<GlobalVariable>(V);
    return I ? I->getFunction() == &F && Dominators.dominates(I, &Execution)
             : Global && !Global->isConstant() && !Global->isThreadLocal();
  };
  Survey Uses(F, Real);
  AccessPath Plan = Uses.placeOf(Execution.getArgOperand(0)).Object;
  for (const Usage &U : Uses.Objects) {
    bool IsCandidate = (U.HasOthers ? !U.Members.empty() : U.HasReals) && mayBePlanned(U.Object);
    Value *Start = IsCandidate ? pointerTo(U, B, Plan, IsAvailable) : nullptr;
    if (!Start)
      continue;
    if (auto *Parameter = dyn_cast<Argument>(U.Object.Root))
      for (Attribute::AttrKind Kind :
           {Attribute::ReadNone, Attribute::ReadOnly, Attribute::WriteOnly})
        Parameter->removeAttr(Kind);
    uint64_t Size = 0;
    if (!U.HasOthers)
      Arrays.push_back({U.Object.Root, Start,
                        getObjectSize(Start, Size, F.getDataLayout(), nullptr) && Size
                            ? Size - 1
                            : static_cast<uint64_t>(U.Reach)});
    else
      for (int64_t Offset : U.Members)
        Arrays.push_back({U.Object.Root, B.CreatePtrAdd(Start, B.getInt64(Offset)), 0});
  }
}

ArraysInReach::Choice ArraysInReach::find(Value *Address) {
  uint64_t Size = B.GetInsertBlock()->getDataLayout().getTypeAllocSize(Real);
  MapVector<Value *, Value *> ByRoot;
  for (const Array &A : Arrays)
    ByRoot.insert({A.Root, nullptr});
  Value *Index = B.getInt32(ByRoot.size());
  for (auto [Root, Start, Reach] : Arrays) {
    Value *Offset = B.CreateSub(B.CreatePtrToInt(Address, B.getInt64Ty()),
                                B.CreatePtrToInt(Start, B.getInt64Ty()));
    Value *IsInside = B.CreateICmpULE(Offset, B.getInt64(Reach));
    Value *Same =
        Reach < Size ? Start : B.CreateGEP(Real, Start, B.CreateUDiv(Offset, B.getInt64(Size)));
    auto *Shared = ByRoot.find(Root);
    Shared->second = Shared->second ? B.CreateSelect(IsInside, Same, Shared->second) : Same;
    Index = B.CreateSelect(IsInside, B.getInt32(Shared - ByRoot.begin()), Index);
  }
  return {SmallVector<Value *>(make_second_range(ByRoot)), Index};
}

} // namespace kinase::fftw
