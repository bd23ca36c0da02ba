#include "Analysis/Outside.h"

#include "Canonicalize/IndirectCalls.h"
#include "Support/Functions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static bool namesGlobal(const InlineAsm &Asm, const Module &M) {
  return any_of(M.globals(), [&](const GlobalVariable &G) {
    return !G.isConstant() && G.hasName() && StringRef(Asm.getAsmString()).contains(G.getName());
  });
}

bool reachesOutside(Site S) {
  if (S.role() != Role::Unknown || S.In->UnderRule || isa<IntrinsicInst>(S.instruction()))
    return false;
  const auto &Call = cast<CallBase>(S.instruction());
  if (const auto *Asm = dyn_cast<InlineAsm>(Call.getCalledOperand()))
    return namesGlobal(*Asm, *Call.getModule());
  return !Call.onlyAccessesArgMemory();
}

bool keepsArguments(Site S) {
  // What may never be called must not make trouble for other calls. It is judged by itself.
  const auto *Call = dyn_cast<CallBase>(&S.instruction());
  return reachesOutside(S) && !Call->onlyReadsMemory() && !Call->isIndirectCall() &&
         !Call->isInlineAsm() && !isGuess(*Call) && !S.In->Guessed &&
         S.In->Code.Live.contains(Call->getParent());
}

void Outside::lower(std::vector<uint64_t> &From, Address A, uint64_t Position) const {
  SmallVector<unsigned> Worklist;
  auto Visit = [&](unsigned Node) {
    if (From[Node] > Position) {
      From[Node] = Position;
      Worklist.push_back(Node);
    }
  };
  if (A)
    Visit(Types.graph().resolve(A).Node);
  while (!Worklist.empty())
    Types.graph().forEachPointee(Worklist.pop_back_val(), Visit);
}

void Outside::addCall(Site S) {
  auto Add = [&](const Value *V) {
    for (std::vector<uint64_t> *From : {&ReadableFrom, &WritableFrom, &HandedOutFrom})
      lower(*From, V ? Types.of(*S.In, V).Target : Address(), S.span().First);
  };
  auto &Call = cast<CallBase>(S.instruction());
  if (keepsArguments(S))
    for (const Value *Argument : suppliedLeaves(Call))
      if (!Call.hasStructRetAttr() || Argument != Call.getArgOperand(0))
        Add(Argument);
  if (!Call.isIndirectCall())
    for_each(receivedLeaves(&Call), Add);
}

static bool isRequest(const Value *V) {
  return isa<CallBase>(V) && cast<CallBase>(V)->getCalledOperand()->getName().contains("__enzyme_");
}

/// Whether another file may call the function, directly or not. It is taken not to call back into
/// `Subject`, nor into a function that makes a request.
static bool isCallableFromOutside(const Function &F, StringRef Subject) {
  SmallSetVector<const Function *, 8> Callers;
  Callers.insert(&F);
  for (size_t Next = 0; Next < Callers.size(); Next++) {
    const Function &Caller = *Callers[Next];
    if (is_contained({Subject, StringRef("main")}, Caller.getName()) ||
        sourceSymbol(Caller) != Caller.getName() ||
        any_of(make_pointer_range(instructions(Caller)), isRequest))
      continue;
    if (!Caller.isDiscardableIfUnused() || mayBeCalledIndirectly(Caller))
      return true;
    for (const User *U : Caller.users())
      if (const auto *Call = dyn_cast<CallBase>(U))
        Callers.insert(Call->getFunction());
  }
  return false;
}

static bool isExposed(const GlobalVariable &Global, StringRef Subject, unsigned Depth = 0);

/// Whether the outside may get hold of what is stored to, or initialises, a place.
static bool isExposedPlace(const Value &Place, StringRef Subject, unsigned Depth) {
  const Value *Object = getUnderlyingObject(&Place);
  if (const auto *Holder = dyn_cast<GlobalVariable>(Object))
    return !Holder->getName().starts_with("llvm.") && isExposed(*Holder, Subject, Depth + 1);
  if (isa<Constant>(Object))
    return any_of(Object->users(), [&](const User *U) {
      return !isa<Constant>(U) || isExposedPlace(*U, Subject, Depth);
    });
  return !isa<AllocaInst>(Object) || !cast<AllocaInst>(Object)->getAllocatedType()->isPointerTy();
}

/// Whether a use of the address of a static variable lets the outside get at that.
static bool exposes(const Use &U, StringRef Subject, unsigned Depth) {
  const User *By = U.getUser();
  const auto *Call = dyn_cast<CallBase>(By);
  if (isa<GEPOperator, AddrSpaceCastOperator>(By) ||
      (Call && Call->getIntrinsicID() == Intrinsic::threadlocal_address))
    return any_of(By->uses(), [&](const Use &Next) { return exposes(Next, Subject, Depth); });
  const auto *I = dyn_cast<Instruction>(By);
  if (!I)
    return isExposedPlace(*By, Subject, Depth);
  const Function &F = *I->getFunction();
  if (isRequest(I) || sourceSymbol(F) != F.getName() || F.getName() == Subject)
    return false;
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (Callee && Callee->isDeclaration() && !Callee->isIntrinsic() && !findLibraryFunction(*Callee))
    return true;
  return isCallableFromOutside(F, Subject) || (isa<StoreInst>(I) && U.getOperandNo() == 0 &&
                                               isExposedPlace(*I->getOperand(1), Subject, Depth));
}

static bool isExposed(const GlobalVariable &Global, StringRef Subject, unsigned Depth) {
  constexpr unsigned LongestChain = 3;
  return !Global.hasLocalLinkage() || Depth > LongestChain ||
         any_of(Global.uses(), [&](const Use &U) { return exposes(U, Subject, Depth); });
}

void Outside::addGlobal(const GlobalVariable &Global, Address A) {
  if (!Types.tree().registry().InactiveGlobals.contains(&Global) &&
      isExposed(Global, sourceSymbol(*Types.tree().question().F)))
    for (std::vector<uint64_t> *From : {&ReadableFrom, &WritableFrom})
      lower(*From, A, 0);
}

Outside::Outside(const TypeAnalysis &Types) : Types(Types) {
  const CallTree &Tree = Types.tree();
  if (none_of(Tree.sites(), reachesOutside))
    return;
  ReadableFrom.assign(Types.graph().nodeCount(), Never);
  WritableFrom = HandedOutFrom = ReadableFrom;
  for (auto [Global, A] : Types.globals())
    addGlobal(*Global, A);
  for (auto [V, P] : zip(Tree.root().Code.Parameters, Tree.question().Parameters))
    if (V && P.Global)
      addGlobal(*P.Global, Types.of(Tree.root(), V).Target);
  lower(WritableFrom, Types.caught(), 0);
  // Another file may point its own variables at what it has been given.
  bool IsGiven = any_of(Tree.sites(), keepsArguments);
  for (auto [Global, A] : Types.globals())
    if (Global->isDeclaration() && IsGiven)
      Types.graph().forEachPointee(Types.graph().resolve(A).Node,
                                   [&](unsigned Node) { lower(HandedOutFrom, {Node}, 0); });
  for (Site S : Tree.sites())
    if (reachesOutside(S))
      addCall(S);
}

} // namespace kinase
