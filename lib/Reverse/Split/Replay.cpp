#include "Reverse/Split/Replay.h"

#include "Core/Intrinsics.h"
#include "NormalForm/Aggregates.h"
#include "NormalForm/PrivateCopy.h"
#include "NormalForm/Simplify.h"
#include "Reverse/Split/Captures.h"
#include "Reverse/Split/Tape.h"
#include "Reverse/Split/Teams.h"
#include "Rules/IROperations.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace kinase {

static Function &copyAs(const Function &F, FunctionType *Ty, const Twine &Suffix,
                        ValueToValueMapTy &Map) {
  Function &Copy = *createFunctionLike(F, Ty, Suffix);
  if (F.doesNotThrow())
    Copy.setDoesNotThrow();
  for (auto [Old, New] : zip(F.args(), Copy.args()))
    if (Old.hasNoAliasAttr())
      New.addAttr(Attribute::NoAlias);
  copyBody(F, Copy, Map);
  return Copy;
}

static void inlineCalls(Function &Flat, const Function &Normal, const Registry &Registered,
                        ArrayRef<Mode> Modes) {
  constexpr unsigned MostInstructions = 20000;
  // Each call, with the functions that it has been inlined from.
  SmallVector<std::pair<CallBase *, SmallVector<const Function *, 4>>> Waiting;
  for (CallBase *Call : callsIn(Flat))
    Waiting.push_back({Call, {&Normal}});
  for (unsigned Size = 0; !Waiting.empty() && Size < MostInstructions;) {
    auto [Call, Around] = Waiting.pop_back_val();
    Function *Callee = Call->getCalledFunction();
    if (!Callee || !isPrivateCopy(*Callee) || is_contained(Around, Callee) || isFork(*Call) ||
        any_of(Modes, [&](Mode M) { return Registered.ruleFor(originalSymbol(*Callee), M); }))
      continue;
    SmallVector<CallBase *> Exposed;
    inlineCall(*Call, &Exposed);
    Size += Callee->getInstructionCount();
    Around.push_back(Callee);
    for (CallBase *Inner : Exposed)
      Waiting.emplace_back(Inner, Around);
  }
}

/// A copy with its calls inlined. Its forks get such copies of their regions, unless those recur.
/// So the forks that can be logged are those of other than private copies.
static Function &flatten(Function &Normal, const Registry &Registered, ArrayRef<Mode> Modes,
                         FunctionAnalysisManager &Analyses,
                         SmallVector<const Function *> Around = {}) {
  ValueToValueMapTy Map;
  Function &Flat = copyAs(Normal, Normal.getFunctionType(), ".flat", Map);
  inlineCalls(Flat, Normal, Registered, Modes);
  simplify(Flat, Analyses);
  Around.push_back(&Normal);
  SmallVector<CallBase *> Forks = callsIn(Flat, [&](CallBase &Call) {
    return isFork(Call) && !is_contained(Around, Call.getCalledFunction());
  });
  for (CallBase *Fork : Forks)
    Fork->setCalledFunction(
        &flatten(*Fork->getCalledFunction(), Registered, Modes, Analyses, Around));
  if (!Forks.empty()) {
    passMembersByValue(Forks);
    Analyses.invalidate(Flat, PreservedAnalyses::none());
    simplify(Flat, Analyses);
  }
  Analyses.invalidate(Flat, PreservedAnalyses::none());
  normalizeControlFlow(Flat, Analyses);
  splitAggregates(Flat);
  closeLoops(Flat, Analyses);
  return Flat;
}

/// Whether the instruction reads or changes the state of the program.
static bool isEffect(const Instruction &I) {
  if (const auto *Load = dyn_cast<LoadInst>(&I)) {
    const auto *Table = dyn_cast<GlobalVariable>(getUnderlyingObject(Load->getPointerOperand()));
    return !Table || !Table->isConstant() || Load->getType()->isPointerTy();
  }
  bool ManagesStack =
      isa<CallBase>(I) && is_contained({Intrinsic::stacksave, Intrinsic::stackrestore},
                                       cast<CallBase>(I).getIntrinsicID());
  return I.mayReadOrWriteMemory() && !findScalarRule(I) && !ManagesStack && !isPin(I);
}

static bool isDecision(const Instruction &I) {
  if (isa<ICmpInst>(I) && I.getOperand(0)->getType()->isPointerTy())
    return getUnderlyingObject(I.getOperand(0)) != getUnderlyingObject(I.getOperand(1));
  return isa<FCmpInst, FPToSIInst, FPToUIInst, PtrToIntInst>(I);
}

static uint64_t bytesOf(ArrayRef<Value *> Entries, const DataLayout &DL) {
  uint64_t Bytes = 0;
  for (Value *V : Entries)
    Bytes += DL.getTypeStoreSize(V->getType());
  return Bytes;
}

/// The rule of a call that can be replayed on copies of its operands, in each of the modes. Else
/// null.
static const CallRule *measuringRuleOf(const CallBase &Call, const Registry &Registered,
                                       ArrayRef<Mode> Modes) {
  const CallRule *Rule = nullptr;
  for (Mode M : Modes) {
    Rule = Registered.ruleFor(calledSymbol(Call), M);
    if (!Rule || !Rule->knowsExtents(Call))
      return nullptr;
  }
  return Rule;
}

void Replay::findSteps(const Registry &Registered, ArrayRef<Mode> Modes) {
  BlockSet Live = findLiveBlocks(Flat);
  for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(Flat)))) {
    if (!Live.contains(definingBlock(*I)))
      continue;
    auto *Call = dyn_cast<CallBase>(I);
    const CallRule *Rule = Call ? measuringRuleOf(*Call, Registered, Modes) : nullptr;
    if (IsRegion && !Rule)
      append_range(Tickets, placeTickets(*I));
    if (!Rule && (!isFork(*I) || isPrivateCopy(*Call->getCalledFunction())))
      continue;
    IRBuilder<> B(I);
    Steps.push_back(
        {Call, B.Insert(new FreezeInst(Constant::getNullValue(B.getPtrTy()))), Rule, nullptr});
    if (!Rule)
      Steps.back().Region.reset(
          new Replay(*Call->getCalledFunction(), /*IsRegion=*/true, Registered, Modes, Analyses));
  }
}

void Replay::findEntries() {
  BlockSet Live = findLiveBlocks(Flat);
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&Flat))
    for (Instruction &I : *Block)
      for (Value *Leaf : isEffect(I) || isDecision(I) ? receivedLeaves(&I) : Values())
        if (Leaf && !Leaf->use_empty() && Live.contains(definingBlock(*Leaf)))
          Logged[definingBlock(*Leaf)].push_back(Leaf);
  for (const Step &S : Steps)
    Logged[S.Note->getParent()].push_back(S.Note);
  for (Instruction *Ticket : Tickets)
    Logged[Ticket->getParent()].push_back(Ticket);
  for (auto &[Block, Entries] : Logged)
    sort(Entries, [](const Value *A, const Value *B) {
      return !isa<InvokeInst>(B) &&
             (isa<InvokeInst>(A) || cast<Instruction>(A)->comesBefore(cast<Instruction>(B)));
    });
}

Replay::Replay(Function &Normal, const Registry &Registered, ArrayRef<Mode> Modes,
               FunctionAnalysisManager &Analyses)
    : Replay(flatten(Normal, Registered, Modes, Analyses), /*IsRegion=*/false, Registered, Modes,
             Analyses) {}

Replay::Replay(Function &Flat, bool IsRegion, const Registry &Registered, ArrayRef<Mode> Modes,
               FunctionAnalysisManager &Analyses)
    : Analyses(Analyses), Flat(Flat), IsRegion(IsRegion), MostBytes(0) {
  findSteps(Registered, Modes);
  findEntries();
  for (auto Component = scc_begin(&Flat); !Component.isAtEnd(); ++Component)
    for (BasicBlock *Block : *Component)
      if (Logged.contains(Block) && Component.hasCycle())
        MostBytes.reset();
      else if (MostBytes)
        *MostBytes += bytesOf(Logged.lookup(Block), Flat.getDataLayout());
}

Function &Replay::copyWithPointer(const Twine &Suffix, ValueToValueMapTy &Map) const {
  SmallVector<Type *> Parameters(Flat.getFunctionType()->params());
  Parameters.push_back(PointerType::getUnqual(Flat.getContext()));
  Function &Copy =
      copyAs(Flat, FunctionType::get(Flat.getReturnType(), Parameters, false), Suffix, Map);
  Copy.addParamAttr(Flat.arg_size(), Attribute::NoAlias);
  return Copy;
}

/// A local that holds `First` from the start of the function.
static AllocaInst *createVariable(Function &F, Value *First) {
  IRBuilder<> B(&F.getEntryBlock(), F.getEntryBlock().begin());
  AllocaInst *Local = B.CreateAlloca(First->getType());
  B.CreateStore(First, Local);
  return Local;
}

static void promote(AllocaInst *Variable) {
  DominatorTree Dominators(*Variable->getFunction());
  PromoteMemToReg(Variable, Dominators);
}

Replay::Player Replay::createPlayer() {
  ValueToValueMapTy Map;
  Player P;
  P.F = &copyWithPointer(".player", Map);
  AllocaInst *Cursor = createVariable(*P.F, P.F->getArg(Flat.arg_size()));
  IRBuilder<> B(Flat.getContext());
  for (const auto &[Block, Entries] : Logged) {
    // What an invoke gives is logged first, where it returns to.
    auto &First = *cast<Instruction>(Map[Entries.front()]);
    isa<InvokeInst>(First) ? setInsertPointAfter(B, First) : B.SetInsertPoint(&First);
    Value *Start = B.CreateLoad(B.getPtrTy(), Cursor);
    uint64_t Offset = 0;
    for (Value *Old : Entries) {
      Value *New = Map[Old];
      if (!isa<InvokeInst>(New))
        B.SetInsertPoint(cast<Instruction>(New));
      P.Recalled[New] =
          B.CreateAlignedLoad(New->getType(), B.CreatePtrAdd(Start, B.getInt64(Offset)), Align(1));
      Offset += Flat.getDataLayout().getTypeStoreSize(New->getType());
    }
    B.CreateStore(B.CreatePtrAdd(Start, B.getInt64(Offset)), Cursor);
  }
  promote(Cursor);
  for (Instruction *Ticket : Tickets)
    P.Tickets.push_back(P.Recalled[Map[Ticket]]);
  for (const Step &S : Steps) {
    Player::Step &Played = P.Steps.emplace_back(
        Player::Step{cast<CallBase>(Map[S.Call]), P.Recalled[Map[S.Note]], nullptr});
    if (!S.Region)
      continue;
    Played.Region = std::make_unique<Player>(S.Region->createPlayer());
    marks::PrivateCopy.set(*Played.Region->F, originalSymbol(*S.Call->getCalledFunction()));
    Played.Call = &redirectFork(cast<CallInst>(*Played.Call), *Played.Region->F, Played.Note);
  }
  for (Instruction &I : instructions(Flat))
    if (destinationOf(I))
      P.Writes[Map[&I]] = &I;
  Analyses.invalidate(*P.F, PreservedAnalyses::none());
  closeLoops(*P.F, Analyses);
  return P;
}

/// Whether the block is one that the player has allocated itself, with a shadow.
static bool isOwnBlock(const Value *Pointer, const FunctionFacts &Facts) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return all_of(Objects, [&](const Value *Object) {
    return isa<ConstantPointerNull>(Object) || Facts[Object].Place != Placement::None;
  });
}

/// What the instruction does that a player can't, or null.
static const char *obstacleIn(const Instruction &I, const FunctionFacts &Facts, Mode M,
                              const BlockSet &Live, bool IsStep) {
  const ValueFacts &About = Facts[&I];
  auto IsPointer = [](const Value *V) { return V->getType()->isPointerTy(); };
  if (About.Written.has(Run::Pointer) || About.Written.has(Run::Either) ||
      any_of(About.Written.Runs, [](const Run &R) { return R.Shared; }))
    return "stores a pointer in memory that has a shadow";
  if (About.Carried.Pointer == Activity::Mixed)
    return "chooses between active and constant memory";
  if (About.Carried.hasPointer() && isa<IntToPtrInst>(I))
    return "makes a pointer from an integer";
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return nullptr;
  if (isCaught(*Call, Live))
    return "catches exceptions";
  if (Call->isConvergent() && Call->mayHaveSideEffects() && isa<IntrinsicInst>(Call))
    return "waits for other threads";
  if (IsStep)
    return nullptr;
  if (About.Callee && isFork(I))
    return "has a parallel region that recurs";
  if (About.Callee && About.Callee->Rule)
    return M == Mode::Forward && none_of(Call->args(), IsPointer) ? nullptr
                                                                  : "calls a function with a rule";
  if (About.Callee && (!Call->doesNotAccessMemory() || About.When != Timing::Taped))
    return "works on memory in a call that can't be inlined, such as a recursive one";
  if (findScalarRule(I) && any_of(Call->args(), IsPointer))
    return "calls a function of libm that takes a pointer";
  if (const LibraryFunction *Known = findLibraryFunction(*Call);
      Known && Known->isCounted() && About.Place != Placement::None)
    return "makes or copies a view of Kokkos that has a shadow";
  if (About.Place != Placement::None && !IsPointer(Call) &&
      !isOwnBlock(Call->getArgOperand(findLibraryFunction(*Call)->First), Facts))
    return "frees memory of its caller's";
  return nullptr;
}

static SmallVector<Instruction *> liveInstructions(Function &F) {
  BlockSet Live = findLiveBlocks(F);
  SmallVector<Instruction *> Body;
  for (Instruction &I : instructions(F))
    if (Live.contains(I.getParent()))
      Body.push_back(&I);
  return Body;
}

std::optional<Problem> Replay::findObstacle(const Player &P, const FunctionFacts &Facts,
                                            Mode M) const {
  SmallPtrSet<const Value *, 8> Noted;
  for (const Player::Step &S : P.Steps) {
    // The other threads would wait for its tickets.
    if (IsRegion && S.Region && !Facts[S.Call].Callee)
      return Problem{S.Call, "nests a parallel region without active data in one with such data",
                     ""};
    Noted.insert(S.Call);
  }
  BlockSet Live = findLiveBlocks(*P.F);
  for (Instruction *I : liveInstructions(*P.F))
    if (const char *What = obstacleIn(*I, Facts, M, Live, Noted.contains(I)))
      return Problem{I, What, ""};
  return std::nullopt;
}

void Replay::dropEffects(const Player &P, FunctionFacts &Facts) {
  SmallVector<Instruction *> Body = liveInstructions(*P.F);
  SmallPtrSet<Value *, 32> LogLoads;
  for (auto [Original, Load] : P.Recalled)
    LogLoads.insert(Load);
  for (Instruction *I : reverse(Body)) {
    if (IsRegion && playBarrier(*I, Facts))
      continue;
    ValueFacts &About = Facts.Values[I];
    Value *Recalled = P.Recalled.lookup(I);
    About.Overwritten = false;
    if (About.Unneeded)
      Unneeded.insert(P.Writes.lookup(I));
    if (About.Callee || About.Place != Placement::None || LogLoads.contains(I))
      continue;
    if (isa<LoadInst>(I) && Recalled && (About.Carried.hasFloat() || About.Carried.hasPointer())) {
      About.Substitute = Recalled;
      continue;
    }
    auto *Source = isa<ExtractValueInst>(I) ? dyn_cast<Instruction>(I->getOperand(0)) : nullptr;
    if (Source && Facts[Source].Callee)
      continue;
    if (Recalled)
      I->replaceAllUsesWith(Recalled);
    if (!isEffect(*I))
      continue;
    bool AddsToShadow = isAtomicSum(*I) && Facts[destinationOf(*I)].Carried.hasPointer();
    if (!About.Written.Runs.empty() || !About.Failure.empty() || AddsToShadow) {
      About.Unneeded = destinationOf(*I) != nullptr;
      continue;
    }
    Facts.Values.erase(I);
    I->replaceAllUsesWith(PoisonValue::get(I->getType()));
    isa<CallBase>(I) ? eraseKeepingEdges(*cast<CallBase>(I)) : void(I->eraseFromParent());
  }
}

void Replay::playCall(Step &S, const Player::Step &Played, FunctionFacts &Facts) {
  S.MayBeNull.clear();
  for (auto [Index, About] : enumerate(Facts[Played.Call].Callee->Operands))
    if (About.MayBeNull)
      S.MayBeNull.push_back(Index);
  Rules.emplace_back(*Played.Call, Played.Note, Facts);
}

std::optional<Problem> Replay::silence(Player &P, ProgramFacts &Program, Mode M) {
  FunctionFacts &Facts =
      *find_if(Program.Facts, [&](const FunctionFacts &Each) { return Each.F == P.F; });
  if (std::optional<Problem> Obstacle = findObstacle(P, Facts, M))
    return Obstacle;
  for (Player::Step &Played : P.Steps)
    Played.Call = Facts[Played.Call].Callee ? Played.Call : nullptr;
  dropEffects(P, Facts);
  if (IsRegion)
    playRegion(Facts, P.Tickets);
  for (auto [S, Played] : zip(Steps, P.Steps)) {
    if (!Played.Call)
      continue;
    S.IsPlayed = true;
    if (S.Rule) {
      playCall(S, Played, Facts);
      continue;
    }
    if (std::optional<Problem> Obstacle = S.Region->silence(*Played.Region, Program, M))
      return Obstacle;
    playFork(cast<CallInst>(*Played.Call), IsRegion ? std::prev(P.F->arg_end()) : nullptr);
  }
  Analyses.invalidate(*P.F, PreservedAnalyses::none());
  return std::nullopt;
}

StructType *Replay::bufferType(LLVMContext &Context) {
  Type *Pointer = PointerType::getUnqual(Context);
  return StructType::get(Pointer, Type::getInt64Ty(Context), Pointer, Pointer);
}

/// Replaces the buffer by a larger one if it is shorter than `Needed`.
static void reserve(IRBuilderBase &B, Value *Buffer, Value *Used, Value *Needed,
                    const Target &Machine) {
  Instruction *Next = &*B.GetInsertPoint();
  Value *Size = B.CreateStructGEP(Replay::bufferType(B.getContext()), Buffer, 1);
  Value *IsShort = B.CreateICmpUGT(Needed, B.CreateLoad(B.getInt64Ty(), Size));
  B.SetInsertPoint(SplitBlockAndInsertIfThen(IsShort, Next->getIterator(), /*Unreachable=*/false));
  Value *Bytes = B.CreateShl(Needed, 1), *Old = B.CreateLoad(B.getPtrTy(), Buffer);
  Value *New = createHeapBlock(B, Bytes, Machine);
  B.CreateMemCpy(New, Align(1), Old, Align(1), Used);
  B.CreateFree(Old);
  B.CreateStore(New, Buffer);
  B.CreateStore(Bytes, Size);
  B.SetInsertPoint(Next);
}

/// Replaces the placeholders in a recorder.
void Replay::recordSteps(ValueToValueMapTy &Map, Value *Buffer, const Target &Machine) const {
  constexpr uint64_t FirstGuess = 256;
  auto Replace = [&](Instruction *Placeholder, Value *Real) {
    auto *Old = cast<Instruction>(Map[Placeholder]);
    Old->replaceAllUsesWith(Real);
    Old->eraseFromParent();
  };
  for (Instruction *Ticket : Tickets) {
    IRBuilder<> B(cast<Instruction>(Map[Ticket]));
    Replace(Ticket, callRoutine(B, "kinase_log_ticket", B.getInt64Ty(), Buffer));
  }
  for (const Step &S : Steps) {
    if (!S.IsPlayed)
      continue;
    auto &Call = *cast<CallBase>(Map[S.Call]);
    IRBuilder<> B(&Call);
    for (unsigned Index : S.MayBeNull)
      Call.setArgOperand(Index, Machine.spareIf(B, B.CreateIsNull(Call.getArgOperand(Index)),
                                                Call.getArgOperand(Index), /*Written=*/true));
    Replace(S.Note,
            S.Rule ? recordCall(Call, *S.Rule, Buffer)
                   : recordFork(cast<CallInst>(Call), S.Region->createRecorder(TapeWord, Machine),
                                TapeWord + S.Region->mostBytes().value_or(FirstGuess), Buffer));
  }
}

Function &Replay::createRecorder(uint64_t First, const Target &Machine) const {
  ValueToValueMapTy Map;
  Function &F = copyWithPointer(".recorder", Map);
  const DataLayout &DL = F.getDataLayout();
  Value *Buffer = F.getArg(Flat.arg_size());
  IRBuilder<> B(F.getContext());
  AllocaInst *Cursor = createVariable(F, B.getInt64(First));
  recordSteps(Map, Buffer, Machine);
  for (const auto &[Block, Entries] : Logged) {
    setInsertPointAfter(B, *Map[Entries.back()]);
    Value *Used = B.CreateLoad(B.getInt64Ty(), Cursor);
    Value *Needed = B.CreateAdd(Used, B.getInt64(bytesOf(Entries, DL)));
    if (!MostBytes)
      reserve(B, Buffer, Used, Needed, Machine);
    Value *Next = B.CreatePtrAdd(B.CreateLoad(B.getPtrTy(), Buffer), Used);
    for (Value *Old : Entries) {
      B.CreateAlignedStore(Map[Old], Next, Align(1));
      Next = B.CreatePtrAdd(Next, B.getInt64(DL.getTypeStoreSize(Old->getType())));
    }
    B.CreateStore(Needed, Cursor);
  }
  if (ReturnInst *Return = findReturn(F)) {
    B.SetInsertPoint(Return);
    B.CreateStore(B.CreateLoad(B.getInt64Ty(), Cursor),
                  B.CreateStructGEP(bufferType(B.getContext()), Buffer, 1));
  }
  promote(Cursor);
  for (const Value *Write : Unneeded)
    cast<Instruction>(Map[Write])->eraseFromParent();
  locateCalls(F);
  return F;
}

void linkLogRuntime(Module &M) { linkBitcode(M, "splitLog"); }

} // namespace kinase
