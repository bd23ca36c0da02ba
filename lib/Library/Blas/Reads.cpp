#include "Library/Blas/Reads.h"

#include "Rules/LibraryFunctions.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace kinase::blas {

namespace {
/// What is reached from a value by loading a pointer at each offset but the last.
struct Route {
  const Value *Root = nullptr;
  SmallVector<int64_t, 3> Offsets = {0};
  /// Whether an index adds to the last offset.
  bool IsIndexed = false;

  bool leadsTo(const Route &Other) const {
    return Root == Other.Root && Offsets.size() <= Other.Offsets.size() &&
           std::equal(Offsets.begin(), Offsets.end() - 1, Other.Offsets.begin());
  }
  bool sharesObjectWith(const Route &Other) const { return leadsTo(Other) && Other.leadsTo(*this); }

  /// The same route, where its root lies at `Start`.
  Route from(Route Start) const {
    Start.Offsets.back() += Offsets.front();
    Start.Offsets.append(Offsets.begin() + 1, Offsets.end());
    Start.IsIndexed = IsIndexed || (Start.IsIndexed && Offsets.size() == 1);
    return Start;
  }
};

class ReadFinder {
public:
  ReadFinder(const CallBase &Call, Type *Real)
      : Routine(Call.getCalledOperand()), DL(Call.getDataLayout()), Real(Real) {}

  /// `Passed` is where the parameters of a callee lead.
  Route routeOf(const Value *Pointer, ArrayRef<Route> Passed = {}) const;
  void visitAfter(const CallBase &Call, const Route &Matrix, const Route &Values,
                  unsigned CallersLeft);

  Reads Found;

private:
  void noteRead(const Route &At, uint64_t Bytes);
  void visit(const Instruction &I, ArrayRef<Route> Passed, unsigned CalleesLeft);

  const Value *Routine;
  const DataLayout &DL;
  Type *Real;
  /// In the terms of the function that is looked at.
  Route MatrixAt, ValuesAt;
};
} // namespace

Route ReadFinder::routeOf(const Value *Pointer, ArrayRef<Route> Passed) const {
  if (const auto *Step = dyn_cast<GEPOperator>(Pointer)) {
    Route R = routeOf(Step->getPointerOperand(), Passed);
    APInt Offset(DL.getIndexTypeSizeInBits(Step->getType()), 0);
    Step->accumulateConstantOffset(DL, Offset,
                                   [&](Value &, APInt &) { return R.IsIndexed = true; });
    R.Offsets.back() += Offset.getSExtValue();
    return R;
  }
  if (const auto *Load = dyn_cast<LoadInst>(Pointer))
    return Route{nullptr, {0, 0}}.from(routeOf(Load->getPointerOperand(), Passed));
  if (const auto *Parameter = dyn_cast<Argument>(Pointer); Parameter && !Passed.empty())
    return Passed[Parameter->getArgNo()];
  // A pointer may walk over an array, but must not over a list.
  SmallVector<const Value *, 2> Sources;
  if (isa<PHINode>(Pointer))
    getUnderlyingObjects(Pointer, Sources);
  auto IsChained = [](const Value *V) {
    while (isa<LoadInst>(V))
      V = getUnderlyingObject(cast<LoadInst>(V)->getPointerOperand(), 0);
    return isa<PHINode>(V);
  };
  if (Sources.size() != 1 || IsChained(Sources.front()))
    return {Pointer};
  return Route{nullptr, {0}, true}.from(routeOf(Sources.front(), Passed));
}

/// No bytes stand for any number. An array of a struct reaches up to the other one.
void ReadFinder::noteRead(const Route &At, uint64_t Bytes) {
  int64_t Offset = At.Offsets.back();
  auto IsIn = [&](const Route &Array, const Route &Other) {
    int64_t Start = Array.Offsets.back(), End = Other.Offsets.back();
    if (!At.sharesObjectWith(Array))
      return !Bytes && At.leadsTo(Array);
    return !At.sharesObjectWith(Other) || Array.IsIndexed || Other.IsIndexed ||
           (Offset + int64_t(Bytes ? Bytes : 1) > Start && !(Start < End && End <= Offset)) ||
           (!Bytes && Offset == 0);
  };
  Found.Matrix |= IsIn(MatrixAt, ValuesAt);
  if (!IsIn(ValuesAt, MatrixAt) || Found.Values < 0)
    return;
  int64_t End = Offset + Bytes - ValuesAt.Offsets.back(), Size = DL.getTypeAllocSize(Real);
  Found.Values =
      !Bytes || At.IsIndexed || ValuesAt.IsIndexed ? -1 : std::max(Found.Values, End / Size);
}

void ReadFinder::visit(const Instruction &I, ArrayRef<Route> Passed, unsigned CalleesLeft) {
  if (isa<LoadInst>(I) && I.getType()->isFPOrFPVectorTy())
    return noteRead(routeOf(I.getOperand(0), Passed), DL.getTypeStoreSize(I.getType()));
  if (const auto *Copy = dyn_cast<MemTransferInst>(&I)) {
    const auto *Bytes = dyn_cast<ConstantInt>(Copy->getLength());
    return noteRead(routeOf(Copy->getRawSource(), Passed), Bytes ? Bytes->getZExtValue() : 0);
  }
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || isa<IntrinsicInst>(I) || findLibraryFunction(*Call) ||
      Call->getCalledOperand() == Routine)
    return;
  SmallVector<Route> Given(map_range(Call->args(), [&](Value *V) { return routeOf(V, Passed); }));
  auto Matters = [&](const Route &R) { return R.leadsTo(MatrixAt) || R.leadsTo(ValuesAt); };
  const Function *Callee = Call->getCalledFunction();
  if (!Callee || Callee->isDeclaration() || !CalleesLeft)
    for (const Route &R : Given)
      noteRead(R, 0);
  else if (any_of(Given, Matters) || isa<GlobalValue>(MatrixAt.Root) ||
           isa<GlobalValue>(ValuesAt.Root))
    for (const Instruction &Inner : instructions(*Callee))
      visit(Inner, Given, CalleesLeft - 1);
}

void ReadFinder::visitAfter(const CallBase &Call, const Route &Matrix, const Route &Values,
                            unsigned CallersLeft) {
  constexpr unsigned MostCallees = 3;
  const Function &F = *Call.getFunction();
  DominatorTree Dominators(const_cast<Function &>(F));
  MatrixAt = Matrix;
  ValuesAt = Values;
  for (const BasicBlock &Block : F)
    if (isPotentiallyReachable(Call.getParent(), &Block, nullptr, &Dominators))
      for (const Instruction &I : Block)
        if (&I != &Call && !Dominators.dominates(&I, &Call))
          visit(I, {}, MostCallees);
  for (const User *U : F.users()) {
    const auto *Outer = dyn_cast<CallBase>(U);
    if (!CallersLeft || !Outer || Outer->getCalledFunction() != &F)
      continue;
    auto Lift = [&](const Route &R) {
      const auto *Parameter = dyn_cast<Argument>(R.Root);
      return Parameter && Parameter->getParent() == &F
                 ? R.from(routeOf(Outer->getArgOperand(Parameter->getArgNo())))
                 : R;
    };
    visitAfter(*Outer, Lift(Matrix), Lift(Values), CallersLeft - 1);
  }
}

/// Whether the address of a block of the function's own goes where no route follows it.
static bool isPassedOn(const Route &Array) {
  return Array.Offsets.size() == 1 && isa<Instruction>(Array.Root) &&
         any_of(Array.Root->uses(), [](const Use &U) {
           return isa<ReturnInst, InsertValueInst>(U.getUser()) ||
                  (isa<StoreInst>(U.getUser()) && U.getOperandNo() == 0);
         });
}

Reads findReads(const CallBase &Call, const Value *Matrix, const Value *Values, Type *Real) {
  constexpr unsigned MostCallers = 4;
  ReadFinder Finder(Call, Real);
  Route MatrixAt = Finder.routeOf(Matrix), ValuesAt = Finder.routeOf(Values);
  Finder.visitAfter(Call, MatrixAt, ValuesAt, MostCallers);
  Reads Found = Finder.Found;
  Found.Matrix |= isPassedOn(MatrixAt);
  // Values that are active but never seen to be read are read out of sight.
  if (!Found.Values || isPassedOn(ValuesAt))
    Found.Values = -1;
  return Found;
}

} // namespace kinase::blas
