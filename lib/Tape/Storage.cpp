// A saved value is stored where it is defined, in memory that belongs to its innermost loop:
//  - an innermost loop whose trip count is known on entry has a slab for each type, with a column
//    for each value, which the vectoriser can read and write, and one for each window;
//  - an outer such loop has one slab of records;
//  - any other loop chains one record for each iteration to the one before;
//  - values outside loops go in the frame.
// A column that repeats an earlier one is given back after its loop: see Target/SharedColumns.c.
// The address of a slab is itself saved, one level further out. So loops are laid out from the
// inside, and the address of each saved value is an ordinary expression of the forward sweep that
// the reverse sweep recomputes.
#include "Tape/Storage.h"

#include "Core/AliasScopes.h"
#include "Core/Intrinsics.h"
#include "Support/Functions.h"
#include "Support/Options.h"
#include "Tape/Remarks.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

/// Conditions are saved as bytes, as loops that store single bits are not vectorised.
static Type *storedType(const Value *V) {
  Type *Ty = V->getType();
  return Ty->isIntOrIntVectorTy(1) ? Ty->getWithNewBitWidth(8) : Ty;
}

namespace {
class TapeEmitter {
public:
  TapeEmitter(const Sweeps &S, const TapePlan &Plan, const TapeMemory &Memory)
      : S(S), Plan(Plan), Memory(Memory), DL(S.Forward.getDataLayout()), B(S.Forward.getContext()),
        ForwardDominators(S.Forward), ReverseDominators(S.Reverse),
        Exit(findReturn(S.Forward)->getParent()) {}
  Value *run();

private:
  struct Place {
    Value *Address;
    AAMDNodes Scopes;
  };

  void save(Value *V);
  Value *allocate(Type *Ty, Value *Count);
  void report(ArrayRef<Value *> Saved, Value *Count);
  void store(Value *V, Instruction *After, function_ref<Value *()> Address,
             AAMDNodes Column = AAMDNodes());
  StructType *recordFor(Values &Fields);
  void storeRecord(ArrayRef<Value *> Fields, StructType *Ty, Value *Start, Value *Index);
  void layOutWindow(const Loop &L, const Window &W, Value *Trips);
  void share(LoadInst &Load, Value *Slab, Value *Trips, BasicBlock &Exit);
  void layOutColumns(const Loop &L, ArrayRef<Value *> Saved, Value *Trips);
  void layOutChain(const Loop &L, Values Saved);
  void layOut(const Loop &L);
  Value *layOutFrame();

  AllocaInst *createVariable(Value *For);
  Instruction *hoist(Value *V, Instruction *User) const;
  Value *available(Value *V, Instruction *At);
  Value *rebuild(Value *V, Instruction *At);
  Value *resolve(Value *V, Instruction *User);

  const Sweeps &S;
  const TapePlan &Plan;
  const TapeMemory &Memory;
  const DataLayout &DL;
  IRBuilder<> B;
  DominatorTree ForwardDominators, ReverseDominators;
  BasicBlock *Exit;
  /// The values to save, by loop; null for those outside loops.
  DenseMap<const Loop *, Values> Pending;
  DenseMap<Value *, Place> Places;
  /// Locals that hold the current value of something in the reverse sweep.
  DenseMap<Value *, AllocaInst *> Variables;
  DenseMap<Value *, WeakVH> Rebuilt;
  /// Addresses that the forward sweep can't compute where they stand.
  SmallVector<Instruction *> OnlyForReverse;
  Value *Frame = nullptr;
};
} // namespace

void TapeEmitter::save(Value *V) {
  if (S.Split || S.loopOf(V))
    Pending[S.loopOf(V)].push_back(V);
}

Value *TapeEmitter::allocate(Type *Ty, Value *Count) {
  constexpr uint64_t CacheLine = 64;
  return Memory.Machine.allocate(
      B, Memory.Arena, B.CreateMul(Count, B.getInt64(DL.getTypeAllocSize(Ty))),
      B.getInt64(
          std::min(DL.getABITypeAlign(Ty), Align(Ty->isVectorTy() ? CacheLine : 8)).value()));
}

/// What a loop saves is counted for the loop's own line, as that is where it can be avoided.
void TapeEmitter::report(ArrayRef<Value *> Saved, Value *Count) {
  for (Value *V : options::TapeReport ? Saved : ArrayRef<Value *>()) {
    auto Found = Plan.Saved.find(V);
    if (Found == Plan.Saved.end())
      continue;
    const Loop *L = S.loopOf(V);
    Explanation Why = explain(Found->second);
    Memory.Machine.reportBytes(
        B, Memory.Arena,
        [&] { return B.CreateMul(Count, B.getInt64(DL.getTypeAllocSize(storedType(V)))); },
        nearestWithLine(L ? *L->getLoopLatch()->getTerminator() : *V, S.Forward),
        Twine(L ? "each iteration" : "each call") + " saves " + describeSaved(S, *V) +
            ", because " + Why.Cause,
        Why.Cure);
  }
}

static Align alignmentOnTape(Type *Ty, const DataLayout &DL) {
  return std::min(DL.getABITypeAlign(Ty), Align(8));
}

/// Stores `V` where it is defined, but not before `After`.
void TapeEmitter::store(Value *V, Instruction *After, function_ref<Value *()> Address,
                        AAMDNodes Column) {
  setInsertPointAfter(B, *V);
  if (After->getParent() == B.GetInsertBlock() && !After->comesBefore(&*B.GetInsertPoint()))
    B.SetInsertPoint(After->getParent(), std::next(After->getIterator()));
  Place &P = Places[V] = {Address(), AAMDNodes()};
  StoreInst *Store = B.CreateAlignedStore(B.CreateZExtOrBitCast(V, storedType(V)), P.Address,
                                          alignmentOnTape(storedType(V), DL));
  AliasScopes::add(*Store, Memory.Scopes);
  AliasScopes::add(*Store, Column);
  P.Scopes = Store->getAAMetadata();
}

StructType *TapeEmitter::recordFor(Values &Fields) {
  Values Ordered;
  for (uint64_t Alignment : {8, 4, 2, 1})
    copy_if(Fields, std::back_inserter(Ordered),
            [&](Value *V) { return alignmentOnTape(storedType(V), DL) == Alignment; });
  Fields = Ordered;
  return StructType::get(B.getContext(), SmallVector<Type *>(map_range(Fields, storedType)));
}

void TapeEmitter::storeRecord(ArrayRef<Value *> Fields, StructType *Ty, Value *Start,
                              Value *Index) {
  for (unsigned Field : seq<unsigned>(Fields.size()))
    store(Fields[Field], cast<Instruction>(Start),
          [&] { return B.CreateInBoundsGEP(Ty, Start, {Index, B.getInt32(Field)}); });
}

void TapeEmitter::layOutWindow(const Loop &L, const Window &W, Value *Trips) {
  Type *Ty = W.Loads.front().first->getType();
  B.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  Value *Length = B.CreateAdd(Trips, B.getInt64(W.Loads.back().second));
  Value *Slab = allocate(Ty, Length);
  report(W.Loads.front().first, Length);
  save(Slab);
  B.CreateMemCpy(Slab, alignmentOnTape(Ty, DL), W.Start, Align(1),
                 B.CreateMul(Length, B.getInt64(DL.getTypeAllocSize(Ty))));
  for (auto [Load, Distance] : W.Loads) {
    setInsertPointAfter(B, *Load);
    Value *Index = B.CreateNSWAdd(S.Counts.counterOf(&L), B.getInt64(Distance));
    Places[Load] = {B.CreateInBoundsGEP(Ty, Slab, Index), Memory.Scopes};
  }
}

/// The reverse sweep reads the column that is left after the loop. The last to be allocated is the
/// first to be offered, so that the arena can take each back.
void TapeEmitter::share(LoadInst &Load, Value *Slab, Value *Trips, BasicBlock &Exit) {
  Type *Ty = Load.getType();
  Value *Row = createExitValue(Load.getPointerOperand(), &Exit);
  B.SetInsertPoint(&Exit, Exit.getFirstInsertionPt());
  Value *Kept = createSharedColumn(B, Slab, B.CreateMul(Trips, B.getInt64(DL.getTypeAllocSize(Ty))),
                                   Row, Memory.Arena);
  if (options::TapeReport)
    report(&Load, B.CreateSelect(B.CreateICmpEQ(Kept, Slab), Trips, B.getInt64(0)));
  save(Kept);
  setInsertPointAfter(B, Load);
  Value *Address = B.CreateInBoundsGEP(Ty, Kept, S.Counts.counterOf(S.loopOf(&Load)));
  OnlyForReverse.push_back(cast<Instruction>(Address));
  Places[&Load] = {Address, Memory.Scopes};
}

void TapeEmitter::layOutColumns(const Loop &L, ArrayRef<Value *> Saved, Value *Trips) {
  // Pointers get a slab each, so that an outer derivative can tell what they lead to.
  MapVector<std::pair<Type *, Value *>, Values> ByType;
  ArrayRef<ReverseLoop::Entry> Entries = S.ReverseLoops.find(&L)->second.Entries;
  BasicBlock *Exit = Entries.size() == 1 ? Entries.front().Exit : nullptr;
  if (Exit &&
      (Exit->getSinglePredecessor() != L.getLoopLatch() || S.Loops[Exit] != L.getParentLoop()))
    Exit = nullptr;
  Values Repeating;
  for (Value *V : Saved)
    if (auto Shared = Plan.Windows.find(V); Shared != Plan.Windows.end())
      layOutWindow(L, Shared->second, Trips);
    else if (Exit && S.Repeating.contains(V))
      Repeating.push_back(V);
    else
      ByType[{storedType(V), V->getType()->isPointerTy() ? V : nullptr}].push_back(V);
  for (Value *V : Repeating)
    ByType[{V->getType(), V}].push_back(V);
  std::vector<AAMDNodes> Columns = AliasScopes::createDisjoint(B.getContext(), Saved.size());
  for (auto &Group : ByType) {
    Type *Ty = Group.first.first;
    B.SetInsertPoint(L.getLoopPreheader()->getTerminator());
    Value *Slab = allocate(Ty, B.CreateMul(Trips, B.getInt64(Group.second.size())));
    bool IsShared = is_contained(Repeating, Group.second.front());
    if (!IsShared) {
      report(Group.second, Trips);
      save(Slab);
    }
    for (auto [Index, V] : enumerate(Group.second)) {
      B.SetInsertPoint(L.getLoopPreheader()->getTerminator());
      Value *Column =
          Index ? B.CreateInBoundsGEP(Ty, Slab, B.CreateMul(Trips, B.getInt64(Index))) : Slab;
      // The vectoriser can't move a store, so none may stand between a scalar that LLVM carries
      // over from the last iteration and the load of the next.
      Instruction *End = definingBlock(*V)->getTerminator()->getPrevNode();
      store(
          V,
          End && !Ty->isVectorTy() && !isa<PHINode>(End) && !End->isEHPad()
              ? End
              : cast<Instruction>(Slab),
          [&] { return B.CreateInBoundsGEP(Ty, Column, S.Counts.counterOf(&L)); }, Columns.back());
      Columns.pop_back();
    }
    if (IsShared)
      share(*cast<LoadInst>(Group.second.front()), Slab, Trips, *Exit);
  }
}

AllocaInst *TapeEmitter::createVariable(Value *For) {
  IRBuilder<> Entry(&S.Reverse.getEntryBlock().front());
  return Variables[For] = Entry.CreateAlloca(For->getType());
}

void TapeEmitter::layOutChain(const Loop &L, Values Saved) {
  BasicBlock *Header = L.getHeader();
  PHINode *Previous = PHINode::Create(B.getPtrTy(), 2, "previous", Header->begin());
  Saved.push_back(Previous);
  StructType *Ty = recordFor(Saved);
  setInsertPointAfter(B, *Previous);
  report(Saved, B.getInt64(1));
  Value *Record = allocate(Ty, B.getInt64(1));
  for (BasicBlock *From : predecessors(Header))
    Previous->addIncoming(L.contains(From) ? Record : Constant::getNullValue(B.getPtrTy()), From);
  storeRecord(Saved, Ty, Record, B.getInt64(0));

  AllocaInst *Current = createVariable(Record);
  const ReverseLoop &Reversed = S.ReverseLoops.find(&L)->second;
  IRBuilder<>(&Reversed.Back->front()).CreateStore(Previous, Current);
  for (auto [Exit, Block] : Reversed.Entries) {
    PHINode *Last = createExitValue(Record, Exit);
    IRBuilder<>(&Block->front()).CreateStore(Last, Current);
    save(Last);
  }
}

void TapeEmitter::layOut(const Loop &L) {
  Values Saved = Pending.lookup(&L);
  Value *Last = S.Counts.lastOf(&L);
  if (Saved.empty())
    return;
  if (!Last)
    return layOutChain(L, Saved);
  B.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  Value *Trips = B.CreateAdd(Last, B.getInt64(1));
  if (L.isInnermost())
    return layOutColumns(L, Saved, Trips);
  StructType *Ty = recordFor(Saved);
  Value *Slab = allocate(Ty, Trips);
  report(Saved, Trips);
  save(Slab);
  storeRecord(Saved, Ty, Slab, S.Counts.counterOf(&L));
}

Value *TapeEmitter::layOutFrame() {
  Values Saved = Pending.lookup(nullptr);
  if (Saved.empty())
    return Constant::getNullValue(B.getPtrTy());
  StructType *Ty = recordFor(Saved);
  B.SetInsertPoint(&S.Forward.getEntryBlock().front());
  Frame = allocate(Ty, B.getInt64(1));
  report(Saved, B.getInt64(1));
  storeRecord(Saved, Ty, Frame, B.getInt64(0));
  return Frame;
}

/// The place to rebuild `V` for a user: before the outermost reverse loop in which it is invariant.
Instruction *TapeEmitter::hoist(Value *V, Instruction *User) const {
  const Loop *Own = S.loopOf(V);
  for (const Loop *L = S.Loops.getLoopFor(S.Context.lookup(User->getParent()));
       L && !L->contains(Own); L = L->getParentLoop()) {
    auto Reversed = S.ReverseLoops.find(L);
    if (Reversed != S.ReverseLoops.end() && Reversed->second.Entries.size() == 1)
      User = Reversed->second.Entries.front().Block->getTerminator();
  }
  return User;
}

/// What stands for `V` at a place, if anything does yet.
Value *TapeEmitter::available(Value *V, Instruction *At) {
  if (!S.isPlaceholder(V))
    return V;
  if (V == Frame)
    return Memory.Frame;
  const Loop *L = S.loopOf(V);
  if (!L && !S.Split) {
    if (ForwardDominators.dominates(definingBlock(*V), Exit))
      return V;
    if (!Variables.contains(V)) {
      setInsertPointAfter(B, *V);
      B.CreateStore(V, createVariable(V));
    }
  }
  auto *Known = cast_or_null<Instruction>(Rebuilt.lookup(V));
  if (!Known)
    return nullptr;
  if (Known->getParent() == At->getParent())
    return Known->comesBefore(At) ? Known : nullptr;
  auto Reversed = S.ReverseLoops.find(L);
  bool SameIteration = !L || (Reversed != S.ReverseLoops.end() && Reversed->second.IsNatural);
  if (!SameIteration && S.Loops.getLoopFor(S.Context.lookup(At->getParent())) != L)
    SameIteration = hoist(V, At)->getParent() == Known->getParent();
  return SameIteration && ReverseDominators.dominates(Known, At) ? Known : nullptr;
}

/// Emits `V` from inputs that are available.
Value *TapeEmitter::rebuild(Value *V, Instruction *At) {
  IRBuilder<> Here(At);
  if (AllocaInst *Variable = Variables.lookup(V))
    return Here.CreateLoad(V->getType(), Variable);
  if (auto Saved = Places.find(V); Saved != Places.end()) {
    LoadInst *Load = Here.CreateAlignedLoad(storedType(V), available(Saved->second.Address, At),
                                            alignmentOnTape(storedType(V), DL));
    Load->setAAMetadata(Saved->second.Scopes);
    return Here.CreateTruncOrBitCast(Load, V->getType());
  }
  Instruction *Copy = recipeFor(S, V)->clone();
  for (Use &Operand : Copy->operands())
    Operand.set(available(Operand, At));
  Copy->insertBefore(At->getIterator());
  return Copy;
}

Value *TapeEmitter::resolve(Value *V, Instruction *User) {
  SmallVector<std::pair<Value *, Instruction *>> Stack;
  if (!available(V, User))
    Stack.emplace_back(V, hoist(V, User));
  while (!Stack.empty()) {
    auto [Wanted, At] = Stack.back();
    size_t Depth = Stack.size();
    bool Missing = !available(Wanted, At);
    if (Missing && !Variables.contains(Wanted)) {
      for (Value *Input :
           Places.contains(Wanted) ? Values{Places[Wanted].Address} : inputsOf(S, Wanted))
        if (!available(Input, At))
          Stack.emplace_back(Input, hoist(Input, At));
    }
    if (Stack.size() > Depth)
      continue;
    if (Missing)
      Rebuilt[Wanted] = rebuild(Wanted, At);
    Stack.pop_back();
  }
  return available(V, User);
}

Value *TapeEmitter::run() {
  for (const auto &Entry : Plan.Saved)
    save(Entry.first);
  for (const auto &[L, Reversed] : reverse(S.ReverseLoops)) {
    Variables[S.Counts.counterOf(L)] = Reversed.Counter;
    layOut(*L);
  }
  Value *Left = layOutFrame();

  SmallVector<Use *> Placeholders;
  for (DomTreeNode *Node : depth_first(ReverseDominators.getRootNode()))
    for (Instruction &I : *Node->getBlock())
      for (Use &Operand : I.operands())
        if (S.isPlaceholder(Operand))
          Placeholders.push_back(&Operand);
  for (Use *Operand : Placeholders)
    Operand->set(resolve(Operand->get(), cast<Instruction>(Operand->getUser())));
  for (Instruction *Address : OnlyForReverse)
    Address->eraseFromParent();
  return Left;
}

Value *emitTape(const Sweeps &S, const TapePlan &Plan, const TapeMemory &Memory) {
  return TapeEmitter(S, Plan, Memory).run();
}

} // namespace kinase
