// The instances that have borrowed accesses are copied, with all that leads to them, and pass the
// tables along as further arguments. One more copy of the root opens and closes the tables.
#include "Rewrites/BorrowedShadows.h"

#include "Core/Intrinsics.h"
#include "NormalForm/PrivateCopy.h"
#include "Rewrites/TwinAccesses.h"
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"

using namespace llvm;

namespace kinase {

static TwinRoutines importTwinRoutines(Module &M, Type *Ty, Normalizer &Normal) {
  auto Import = [&](StringRef Name, Type *Result, ArrayRef<Type *> Parameters) {
    std::string Symbol = ("kinase.model." + Name + "." + Twine(Ty->getScalarSizeInBits())).str();
    StringRef Bitcode = Ty->isFloatTy()    ? "twinsOfFloat"
                        : Ty->isDoubleTy() ? "twinsOfDouble"
                                           : "twinsOfLongDouble";
    Function *Model = M.getFunction(Symbol);
    if (!Model)
      Model =
          importFunction(M, Bitcode, Name, Symbol, FunctionType::get(Result, Parameters, false));
    return &Normal.normalize(*Model);
  };
  IRBuilder<> B(M.getContext());
  Type *Pointer = B.getPtrTy(), *Key = B.getInt64Ty();
  return {Import("twins_open", Pointer, {}), Import("twins_close", B.getVoidTy(), Pointer),
          Import("twins_cover", B.getVoidTy(), {Pointer, Key, Key}),
          Import("twins_find", Pointer, {Pointer, Key})};
}

namespace {
class Lender {
public:
  Lender(const CallTree &Tree, const BorrowingPlan &Plan, Normalizer &Normal,
         FunctionAnalysisManager &Analyses);
  Function &rewrite();

private:
  Function &declareCopy(const Instance &In, size_t TableCount) const;
  void define(Function &Copy, const Instance &In);
  void closeTables(Function &Entry, ArrayRef<Value *> Tables) const;

  const CallTree &Tree;
  const BorrowingPlan &Plan;
  FunctionAnalysisManager &Analyses;
  SmallMapVector<Type *, TwinRoutines, 2> Routines;
  MapVector<const Instance *, Function *> Copies;
};
} // namespace

Lender::Lender(const CallTree &Tree, const BorrowingPlan &Plan, Normalizer &Normal,
               FunctionAnalysisManager &Analyses)
    : Tree(Tree), Plan(Plan), Analyses(Analyses) {
  for (const auto &Entry : Plan)
    for (const BorrowedAccess &A : Entry.second)
      for (const FloatPlace &P : A.Places)
        if (!Routines.contains(P.Ty))
          Routines[P.Ty] = importTwinRoutines(*A.I->getModule(), P.Ty, Normal);
}

Function &Lender::declareCopy(const Instance &In, size_t TableCount) const {
  const Function &F = In.Code.F;
  SmallVector<Type *> Parameters(F.getFunctionType()->params());
  Parameters.append(TableCount, PointerType::getUnqual(F.getContext()));
  Function &Copy = createCopyLike(F, FunctionType::get(F.getReturnType(), Parameters, false));
  Copy.setAttributes(F.getAttributes());
  Copy.removeFnAttr(Attribute::Memory);
  return Copy;
}

void Lender::closeTables(Function &Entry, ArrayRef<Value *> Tables) const {
  // In reverse mode the tables lie in the arena, which an exception closes.
  bool Unwinds = Tree.config().M == Mode::Forward;
  for (BasicBlock &Block : Entry)
    if (Unwinds && Block.isLandingPad())
      Block.getLandingPadInst()->setCleanup(true);
  for (EscapeEnumerator Exits(Entry, "close", Unwinds); IRBuilder<> *B = Exits.Next();)
    for (auto [Kind, Table] : zip(Routines, Tables))
      B->CreateCall(Kind.second.Close, Table);
}

/// A copy that is given no tables opens them.
void Lender::define(Function &Copy, const Instance &In) {
  ValueToValueMapTy Map;
  copyBody(In.Code.F, Copy, Map);
  Values Tables(make_pointer_range(drop_begin(Copy.args(), In.Code.F.arg_size())));
  bool IsEntry = Tables.empty();
  IRBuilder<> B(&*Copy.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  TwinTables ByType;
  for (auto [Index, Kind] : enumerate(Routines)) {
    if (IsEntry)
      Tables.push_back(B.CreateCall(Kind.second.Open));
    ByType[Kind.first] = {Tables[Index], Kind.second};
  }

  SmallPtrSet<const Instruction *, 8> Borrowers;
  for (auto [Index, Callee] : In.Callees)
    if (Function *Target = Copies.lookup(Callee)) {
      auto &Old = *cast<CallBase>(Map[In.Code.Instructions[Index]]);
      Values Arguments(Old.args());
      append_range(Arguments, Tables);
      CallBase *New = createCallInPlaceOf(Old, Target, Arguments);
      New->setAttributes(Old.getAttributes());
      New->copyMetadata(Old);
      Old.replaceAllUsesWith(New);
      Old.eraseFromParent();
      Borrowers.insert(New);
    }
  if (auto Own = Plan.find(In.Id); Own != Plan.end()) {
    SmallVector<BorrowedAccess, 0> Accesses = Own->second;
    for (BorrowedAccess &A : Accesses)
      A.I = cast<Instruction>(Map[A.I]);
    addTwinAccesses(Accesses, Borrowers, ByType, Analyses);
  }
  if (IsEntry)
    closeTables(Copy, Tables);
  giveFinalShape(Copy, Analyses);
}

Function &Lender::rewrite() {
  Worklist<const Instance *> Changed;
  for (const auto &Entry : Plan)
    Changed.insert(&Tree.instances()[Entry.first]);
  for (const Instance *In : Changed)
    for (Site Call : In->Callers)
      Changed.insert(Call.In);
  for (const Instance *In : Changed)
    if (!In->Callers.empty())
      Copies[In] = &declareCopy(*In, Routines.size());
  for (auto [In, Copy] : Copies)
    define(*Copy, *In);
  Function &Entry = declareCopy(Tree.root(), 0);
  define(Entry, Tree.root());
  return Entry;
}

Function *borrowShadows(const ActivityAnalysis &Activity, Normalizer &Normal,
                        FunctionAnalysisManager &Analyses) {
  BorrowingPlan Plan = planBorrowing(Activity);
  if (Plan.empty())
    return nullptr;
  const Instruction &First = *Plan.begin()->second.front().I;
  if (wantsRemarks(First.getContext()))
    remark(First, "Borrowed",
           "active data may pass through memory without a shadow, so its derivatives are kept in "
           "a table");
  return &Lender(Activity.types().tree(), Plan, Normal, Analyses).rewrite();
}

void removeTwins(Module &M) {
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      marks::FallsBackOnTwins.clear(I);
      if (marks::TwinnedCopy.isOn(I))
        marks::TwinnedCopy.clear(cast<CallInst>(I));
      if (marks::TwinRead.isOn(I))
        I.replaceAllUsesWith(I.getOperand(0));
      else if (isShadowTest(I))
        I.replaceAllUsesWith(ConstantInt::getTrue(I.getType()));
      else if (!marks::TwinWrite.isOn(I))
        continue;
      I.eraseFromParent();
    }
}

} // namespace kinase
