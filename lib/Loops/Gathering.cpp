#include "Loops/Gathering.h"

#include "Core/AliasScopes.h"
#include "Loops/Summary.h"
#include "Loops/Versioner.h"
#include "Support/Blocks.h"
#include "Support/Functions.h"

#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

/// Whether `Sum` is `Addend` plus others, and all that uses `Addend`.
static bool isSumOf(const Value *Sum, const Value *Addend) {
  while (Addend != Sum && Addend->hasOneUse()) {
    const auto *Next = cast<Instruction>(Addend->user_back());
    if (Next->getOpcode() != Instruction::FAdd || !Next->hasAllowReassoc())
      return false;
    Addend = Next;
  }
  return Addend == Sum && Sum->hasOneUse();
}

/// Whether it does nothing but add to memory, in sums that may be reordered.
static bool onlyAdds(const Stream &S) {
  SmallDenseMap<int64_t, const Instruction *> Loaded;
  for (auto [I, Offset] : S.Accesses) {
    const Instruction *Earlier = std::exchange(Loaded[Offset], isa<LoadInst>(I) ? I : nullptr);
    if (getLoadStoreType(I) != getLoadStoreType(S.Accesses.front().I) ||
        (isa<LoadInst>(I) ? Earlier != nullptr : !Earlier || !isSumOf(I->getOperand(0), Earlier)))
      return false;
  }
  return none_of(Loaded, [](const auto &Entry) { return Entry.second; });
}

/// Whether the stream's iterations share a few elements of one type, in a window that slides along.
static bool slides(const Stream &S) {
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

/// Whether most streams run downwards, and the iterations commute.
static bool shouldTurn(const LoopSummary &Summary, ArrayRef<Stream> Streams) {
  auto MayReorder = [](const Reduction &Sum) {
    return all_of(drop_begin(Sum), [](Instruction *I) { return I->hasAllowReassoc(); });
  };
  auto Varies = [&](const Value *V) {
    const auto *Phi = cast<PHINode>(V);
    return Summary.L.contains(Phi) || !Summary.L.isLoopInvariant(Phi->getIncomingValue(0));
  };
  return count_if(Streams, [](const Stream &S) { return S.Step < 0; }) >
             count_if(Streams, [](const Stream &S) { return S.Step > 0; }) &&
         Summary.carriesOnlyReductions(Varies) &&
         all_of(make_second_range(Summary.Reductions), MayReorder) &&
         all_of(make_second_range(Summary.Inductions), IsaPred<SCEVConstant>) &&
         all_of(Streams, [](const Stream &S) { return !S.linksIterations() || onlyAdds(S); });
}

/// Whether no stream overlaps a rival. For two with one step that depends only on their distance,
/// which the rows of a matrix share, and which often stays the same in the loops around.
static Value *createSeparationTest(const LoopSummary &Summary, ArrayRef<Stream> Streams,
                                   ArrayRef<Value *> Starts, Value *Last) {
  IRBuilder<> B(Summary.entry());
  auto RangeOf = [&](const Stream &S) {
    Value *Way = B.CreateMul(Last, B.getInt64(S.Step)), *None = B.getInt64(0);
    return std::pair(B.CreateAdd(S.Step < 0 ? Way : None, B.getInt64(S.extent().first)),
                     B.CreateAdd(S.Step < 0 ? None : Way, B.getInt64(S.extent().second)));
  };
  Value *Apart = B.getTrue();
  for (auto [One, S] : enumerate(Streams))
    for (unsigned Other : S.Rivals)
      if (Other < One) {
        const SCEV *Known = Summary.SE.getMinusSCEV(Streams[Other].Start, S.Start);
        Value *Distance = isa<SCEVCouldNotCompute>(Known)
                              ? B.CreatePtrDiff(B.getInt8Ty(), Starts[Other], Starts[One])
                              : Summary.expand(Known);
        auto [First, End] = RangeOf(S);
        auto [OtherFirst, OtherEnd] = RangeOf(Streams[Other]);
        Apart = B.CreateAnd(B.CreateOr(B.CreateICmpSLE(B.CreateSub(End, OtherFirst), Distance),
                                       B.CreateICmpSLE(Distance, B.CreateSub(First, OtherEnd))),
                            Apart);
      }
  return B.CreateFreeze(Apart);
}

/// Gives the loop a counter from zero, and turns its inductions round if asked to.
static PHINode *recount(const LoopSummary &Summary, Value *Last, bool Turns) {
  BasicBlock &Body = *Summary.L.getHeader();
  PHINode *Counter = createCounter(Summary.L, Last->getType(), "element", /*NoSignedWrap=*/true);
  auto &Test = *cast<BranchInst>(Body.getTerminator());
  IRBuilder<> B(&Test);
  Test.setCondition(Test.getSuccessor(0) == &Body ? B.CreateICmpNE(Counter, Last)
                                                  : B.CreateICmpEQ(Counter, Last));
  if (!Turns)
    return Counter;
  B.SetInsertPoint(&Body, Body.getFirstInsertionPt());
  Value *Iteration = B.CreateSub(Last, Counter);
  for (auto [Phi, Step] : Summary.Inductions)
    Phi->replaceAllUsesWith(
        advance(B, Summary.firstOf(Phi), cast<SCEVConstant>(Step)->getValue(), Iteration));
  return Counter;
}

/// Each iteration loads the element that enters the window, and stores the one that leaves it.
static void keepInRegisters(const Stream &S, const Loop &L, Value *Start, Value *Here,
                            const AAMDNodes &Scopes) {
  Instruction &Model = *S.Accesses.front().I;
  Type *Ty = getLoadStoreType(&Model);
  Align Alignment = commonAlignment(getLoadStoreAlignment(&Model), std::abs(S.Step));
  auto [First, End] = S.extent();
  int64_t Leaving = S.Step > 0 ? First : End + S.Step, Entering = S.Step > 0 ? End - S.Step : First;
  IRBuilder<> Before(L.getLoopPreheader()->getTerminator()),
      After(&*L.getExitBlock()->getFirstInsertionPt());
  IRBuilder<> Top(cast<Instruction>(Here)->getNextNode()), Bottom(L.getHeader()->getTerminator());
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

static void gather(Loop &L, LoopAnalyses &A) {
  LoopSummary Summary(L, A.SE);
  SmallVector<Stream> Streams = Summary.separableStreams(A.AA);
  bool Turns = shouldTurn(Summary, Streams);
  bool HasRivals = any_of(Streams, [](const Stream &S) { return !S.Rivals.empty(); });
  if (!Turns && !HasRivals && none_of(Streams, slides))
    return;
  IRBuilder<> B(Summary.entry());
  Value *Last = Summary.expand(A.SE.getTruncateOrZeroExtend(Summary.Last, B.getInt64Ty()));
  SmallVector<Value *> Starts;
  for (const Stream &S : Streams)
    Starts.push_back(S.Start ? Summary.expand(S.Start) : nullptr);
  if (HasRivals)
    markAsRare(versionLoop(L, createSeparationTest(Summary, Streams, Starts, Last), A));
  forgetNest(L, A.SE);
  PHINode *Counter = recount(Summary, Last, Turns);

  std::vector<AAMDNodes> Scopes = AliasScopes::createDisjoint(B.getContext(), Streams.size());
  for (auto [S, Start, Own] : zip(Streams, Starts, Scopes)) {
    if (!Start)
      continue;
    B.SetInsertPoint(Summary.entry());
    if (Turns) {
      Start = advance(B, Start, B.getInt64(S.Step), Last);
      S.Step = -S.Step;
    }
    // The scopes hold for one run of the loop.
    if (Own.Scope)
      B.CreateNoAliasScopeDeclaration(Own.Scope);
    B.SetInsertPoint(L.getHeader(), L.getHeader()->getFirstInsertionPt());
    Value *Here =
        S.Step ? B.CreateInBoundsPtrAdd(Start, B.CreateNSWMul(Counter, B.getInt64(S.Step))) : Start;
    for (auto [I, Offset] : S.Accesses) {
      B.SetInsertPoint(I);
      I->setOperand(isa<StoreInst>(I), B.CreateInBoundsPtrAdd(Here, B.getInt64(Offset)));
      AliasScopes::add(*I, Own);
    }
    if (slides(S))
      keepInRegisters(S, L, Start, Here, Own);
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
  LoopAnalyses A = loopAnalysesOf(F, Analyses);
  for (Loop *L : A.LI.getLoopsInPreorder())
    if (L->isInnermost() && addsToMemory(*L->getHeader()) && !hasDisableAllTransformsHint(L))
      gather(*L, A);
  Analyses.invalidate(F, PreservedAnalyses::none());
  FunctionPassManager Passes;
  Passes.addPass(SROAPass(SROAOptions::PreserveCFG));
  Passes.addPass(ADCEPass());
  Passes.run(F, Analyses);
  Analyses.clear(F, F.getName());
}

} // namespace kinase
