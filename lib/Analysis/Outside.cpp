#include "Analysis/Outside.h"

#include "Canonicalize/IndirectCalls.h"
#include "Support/Functions.h"

#include "llvm/ADT/SetVector.h"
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

/// What the outside can do to a static variable, through the uses of one of its addresses.
static ModRefInfo accessFromOutside(const Value &Address, StringRef Subject) {
  ModRefInfo Access = ModRefInfo::NoModRef;
  for (const Use &U : Address.uses()) {
    const User *By = U.getUser();
    const auto *I = dyn_cast<Instruction>(By);
    const auto *Call = dyn_cast<CallBase>(By);
    if (isa<GEPOperator, AddrSpaceCastOperator>(By) ||
        (Call && Call->getIntrinsicID() == Intrinsic::threadlocal_address)) {
      Access |= accessFromOutside(*By, Subject);
      continue;
    }
    if (!I || isRequest(I) || sourceSymbol(*I->getFunction()) != I->getFunction()->getName())
      continue;
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    bool IsHandedOver = Callee && Callee->isDeclaration() && !Callee->isIntrinsic() &&
                        !findLibraryFunction(*Callee) && I->getFunction()->getName() != Subject;
    if (IsHandedOver || isCallableFromOutside(*I->getFunction(), Subject))
      Access |= isa<LoadInst>(I)                        ? ModRefInfo::Ref
                : isa<StoreInst>(I) && U.getOperandNo() ? ModRefInfo::Mod
                                                        : ModRefInfo::ModRef;
  }
  return Access;
}

void Outside::addGlobal(const GlobalVariable &Global, Address A) {
  if (Types.tree().registry().InactiveGlobals.contains(&Global))
    return;
  ModRefInfo Access = Global.hasLocalLinkage()
                          ? accessFromOutside(Global, sourceSymbol(*Types.tree().question().F))
                          : ModRefInfo::ModRef;
  // To overwrite a float unseen is to lose track of its derivative too.
  if (isModOrRefSet(Access))
    lower(ReadableFrom, A, 0);
  if (isModSet(Access))
    lower(WritableFrom, A, 0);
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
