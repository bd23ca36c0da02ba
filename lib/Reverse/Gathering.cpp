#include "Reverse/Gathering.h"

#include "Loops/Summary.h"
#include "NormalForm/ControlFlow.h"
#include "Reverse/Streams.h"
#include "Shadow/ActivityTests.h"
#include "Shadow/AliasScopes.h"
#include "Support/Compat.h"
#include "Support/Functions.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#include <deque>

using namespace llvm;

namespace kinase {

namespace {

/// Plans for one loop when it is made, and changes nothing but the preheader until `run`.
class Gatherer {
public:
  Gatherer(Loop &L, Streams Found, ScalarEvolution &SE);
  bool isUseful() const { return Turns || !Found.Doubts.empty() || any_of(Found.All, slides); }
  void expand(ScalarEvolution &SE);
  void run();

private:
  static bool slides(const Stream &S);
  bool commutes(ScalarEvolution &SE) const;
  Value *testDoubts(IRBuilderBase &B) const;
  PHINode *recount();
  void keepInRegisters(const Stream &S, Value *Start, Value *Here, const AAMDNodes &Scopes);

  Loop &L;
  BasicBlock &Body, *Preheader = nullptr;
  Streams Found;
  bool Turns = false;
  /// What `expand` computes: the last iteration, the streams' starts and the indices' steps.
  Value *Last = nullptr;
  SmallVector<Value *> Starts;
  SmallVector<std::pair<PHINode *, Value *>> Indices;
};

} // namespace

static const SCEVConstant *stepOf(PHINode &Phi, ScalarEvolution &SE) {
  const SCEVAddRecExpr *Steps = inductionOf(Phi, SE);
  return Steps ? dyn_cast<SCEVConstant>(Steps->getOperand(1)) : nullptr;
}

Gatherer::Gatherer(Loop &L, Streams Accessed, ScalarEvolution &SE)
    : L(L), Body(*L.getHeader()), Found(std::move(Accessed)) {
  auto Count = [&](auto Test) {
    return count_if(Found.All, [&](const Stream &S) { return Test(S.Step, 0); });
  };
  Turns = Count(std::less<>()) > Count(std::greater<>()) && commutes(SE);
}

/// Whether the stream's iterations share a few elements of one type, in a window that slides along.
bool Gatherer::slides(const Stream &S) {
  constexpr int64_t MostSteps = 8;
  Type *Ty = getLoadStoreType(S.Accesses.front().I);
  auto Size = static_cast<int64_t>(S.Accesses.front().I->getDataLayout().getTypeStoreSize(Ty));
  auto [First, End] = S.extent();
  auto IsStored = [&](int64_t Offset) {
    return any_of(S.Accesses, [&](const Stream::Access &A) {
      return A.Offset == Offset && isa<StoreInst>(A.I);
    });
  };
  return S.linksIterations() && std::abs(S.Step) == Size && End - First <= MostSteps * Size &&
         IsStored(First) && IsStored(End - Size) &&
         all_of(S.Accesses, [&](const Stream::Access &A) {
           return getLoadStoreType(A.I) == Ty && A.Offset % Size == 0;
         });
}

bool Gatherer::commutes(ScalarEvolution &SE) const {
  SmallPtrSet<Value *, 4> Totals;
  for (PHINode &Phi : Body.phis()) {
    Reduction Sum = findReduction(Phi, L);
    if (!Sum.empty() &&
        all_of(drop_begin(Sum), [](Instruction *I) { return I->hasAllowReassoc(); }))
      Totals.insert(Phi.getIncomingValueForBlock(&Body));
    else if (!stepOf(Phi, SE))
      return false;
  }
  return all_of(L.getExitBlock()->phis(),
                [&](PHINode &Result) {
                  return Totals.contains(Result.getIncomingValue(0)) ||
                         L.isLoopInvariant(Result.getIncomingValue(0));
                }) &&
         all_of(Found.All, [](const Stream &S) { return !S.linksIterations() || onlyAdds(S); });
}

void Gatherer::expand(ScalarEvolution &SE) {
  SCEVExpander Expander(SE, "stream");
  auto Expand = [&](const SCEV *S) {
    return S ? Expander.expandCodeFor(S, nullptr, L.getLoopPreheader()->getTerminator()) : nullptr;
  };
  Last = Expand(SE.getTruncateOrZeroExtend(Found.Last, Type::getInt64Ty(Body.getContext())));
  for (const Stream &S : Found.All)
    Starts.push_back(Expand(S.Start));
  for (PHINode &Phi : Body.phis())
    if (const SCEVConstant *Step = stepOf(Phi, SE))
      Indices.emplace_back(&Phi, Step->getValue());
}

Value *Gatherer::testDoubts(IRBuilderBase &B) const {
  auto RangeOf = [&](unsigned Index) {
    const Stream &S = Found.All[Index];
    Value *Final = B.CreatePtrAdd(Starts[Index], B.CreateMul(Last, B.getInt64(S.Step)));
    return std::pair(
        B.CreatePtrAdd(S.Step < 0 ? Final : Starts[Index], B.getInt64(S.extent().first)),
        B.CreatePtrAdd(S.Step < 0 ? Starts[Index] : Final, B.getInt64(S.extent().second)));
  };
  Value *Apart = B.getTrue();
  for (auto [One, Other] : Found.Doubts) {
    auto [First, End] = RangeOf(One);
    auto [OtherFirst, OtherEnd] = RangeOf(Other);
    Apart = B.CreateAnd(
        B.CreateOr(B.CreateICmpULE(End, OtherFirst), B.CreateICmpULE(OtherEnd, First)), Apart);
  }
  return B.CreateFreeze(Apart);
}

/// Gives the loop a counter from zero, and turns it round if that is planned.
PHINode *Gatherer::recount() {
  IRBuilder<> B(&Body, Body.begin());
  PHINode *Counter = B.CreatePHI(B.getInt64Ty(), 2, "element");
  B.SetInsertPoint(Body.getTerminator());
  Counter->addIncoming(B.getInt64(0), Preheader);
  Counter->addIncoming(B.CreateAdd(Counter, B.getInt64(1), "", true, true), &Body);
  auto &Test = *cast<BranchInst>(Body.getTerminator());
  Test.setCondition(Test.getSuccessor(0) == &Body ? B.CreateICmpNE(Counter, Last)
                                                  : B.CreateICmpEQ(Counter, Last));
  if (!Turns)
    return Counter;

  B.SetInsertPoint(&Body, Body.getFirstInsertionPt());
  Value *Iteration = B.CreateSub(Last, Counter);
  for (auto [Phi, Step] : Indices) {
    Value *Start = Phi->getIncomingValueForBlock(Preheader);
    Value *Distance = B.CreateMul(B.CreateZExtOrTrunc(Iteration, Step->getType()), Step);
    Phi->replaceAllUsesWith(Phi->getType()->isPointerTy() ? B.CreatePtrAdd(Start, Distance)
                                                          : B.CreateAdd(Start, Distance));
  }
  B.SetInsertPoint(Preheader->getTerminator());
  for (auto [S, Start] : zip(Found.All, Starts))
    if (Start) {
      Start = B.CreatePtrAdd(Start, B.CreateMul(Last, B.getInt64(S.Step)));
      S.Step = -S.Step;
    }
  return Counter;
}

/// Each iteration loads the element that enters the window, and stores the one that leaves it.
void Gatherer::keepInRegisters(const Stream &S, Value *Start, Value *Here,
                               const AAMDNodes &Scopes) {
  Instruction &Model = *S.Accesses.front().I;
  Type *Ty = getLoadStoreType(&Model);
  Align Alignment = commonAlignment(getLoadStoreAlignment(&Model), std::abs(S.Step));
  auto [First, End] = S.extent();
  int64_t Leaving = S.Step > 0 ? First : End + S.Step, Entering = S.Step > 0 ? End - S.Step : First;
  IRBuilder<> Before(Preheader->getTerminator());
  IRBuilder<> Top(cast<Instruction>(Here)->getNextNode()), Bottom(Body.getTerminator());
  auto &Test = *cast<BranchInst>(Body.getTerminator());
  IRBuilder<> After(
      &*SplitBlockPredecessors(Test.getSuccessor(Test.getSuccessor(0) == &Body), &Body, ".flush")
            ->getFirstInsertionPt());
  auto Load = [&](IRBuilderBase &B, Value *Base, int64_t Offset) {
    return B.CreateAlignedLoad(Ty, B.CreatePtrAdd(Base, B.getInt64(Offset)), Alignment);
  };
  auto Store = [&](IRBuilderBase &B, Value *Local, Value *Base, int64_t Offset) {
    return B.CreateAlignedStore(B.CreateLoad(Ty, Local), B.CreatePtrAdd(Base, B.getInt64(Offset)),
                                Alignment);
  };

  SmallDenseMap<int64_t, Value *> Window;
  for (int64_t Offset = First; Offset < End; Offset += std::abs(S.Step))
    Window[Offset] = createLocal(Top, Ty);
  LoadInst *Fresh = Load(Top, Here, Entering);
  Top.CreateStore(Fresh, Window[Entering]);
  Fresh->setAAMetadata(Scopes);
  Store(Bottom, Window[Leaving], Here, Leaving)->setAAMetadata(Scopes);
  for (int64_t Offset = Leaving; Offset != Entering; Offset += S.Step) {
    Before.CreateStore(Load(Before, Start, Offset), Window[Offset]);
    Bottom.CreateStore(Bottom.CreateLoad(Ty, Window[Offset + S.Step]), Window[Offset]);
    Store(After, Window[Offset], Here, Offset + S.Step);
  }
  for (auto [I, Offset] : S.Accesses)
    I->setOperand(isa<StoreInst>(I), Window[Offset]);
}

void Gatherer::run() {
  BasicBlock *Fork = L.getLoopPreheader();
  if (!Found.Doubts.empty())
    addRareVersion(L, [&](IRBuilderBase &B) { return testDoubts(B); });
  Preheader = SplitEdge(Fork, &Body);
  PHINode *Counter = recount();
  std::vector<AAMDNodes> Scopes = AliasScopes::createDisjoint(Body.getContext(), Found.All.size());
  IRBuilder<> B(Body.getContext());
  for (auto [S, Start, Own] : zip(Found.All, Starts, Scopes)) {
    if (!Start)
      continue;
    // The scopes hold for one run of the loop.
    if (Own.Scope)
      IRBuilder<>(Preheader->getTerminator()).CreateNoAliasScopeDeclaration(Own.Scope);
    B.SetInsertPoint(&Body, Body.getFirstInsertionPt());
    Value *Here =
        S.Step ? B.CreateGEP(B.getInt8Ty(), Start, B.CreateNSWMul(Counter, B.getInt64(S.Step)), "",
                             GEPNoWrapFlags::inBounds())
               : Start;

    for (auto [I, Offset] : S.Accesses) {
      B.SetInsertPoint(I);
      I->setOperand(isa<StoreInst>(I),
                    B.CreatePtrAdd(Here, B.getInt64(Offset), "", GEPNoWrapFlags::inBounds()));

      AliasScopes::add(*I, Own);
    }
    if (slides(S))
      keepInRegisters(S, Start, Here, Own);
  }
}

static bool addsToMemory(const BasicBlock &Block) {
  return any_of(Block, [](const Instruction &I) {
    const auto *Sum = isa<StoreInst>(I) ? dyn_cast<BinaryOperator>(I.getOperand(0)) : nullptr;
    return Sum && Sum->getOpcode() == Instruction::FAdd && Sum->hasAllowReassoc();
  });
}

void gatherSums(Function &F, FunctionAnalysisManager &Analyses) {
  if (none_of(F, [](BasicBlock &Block) {
        return is_contained(successors(&Block), &Block) && addsToMemory(Block);
      }))
    return;
  closeLoops(F, Analyses);
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  std::deque<Gatherer> Plans;
  for (Loop *L : Analyses.getResult<LoopAnalysis>(F).getLoopsInPreorder()) {
    if (!L->isInnermost() || !addsToMemory(*L->getHeader()) || hasDisableAllTransformsHint(L))
      continue;
    std::optional<Streams> Found = Streams::of(*L, SE, Analyses.getResult<AAManager>(F));
    if (Found && !Plans.emplace_back(*L, std::move(*Found), SE).isUseful())
      Plans.pop_back();
  }
  for (Gatherer &Plan : Plans)
    Plan.expand(SE);

  for (Gatherer &Plan : Plans)
    Plan.run();
  Analyses.invalidate(F, PreservedAnalyses::none());
  FunctionPassManager Passes;
  Passes.addPass(SROAPass(SROAOptions::PreserveCFG));
  Passes.addPass(ADCEPass());
  Passes.run(F, Analyses);
  Analyses.clear(F, F.getName());
}

} // namespace kinase
