#include "Analysis/Outside.h"

#include "Analysis/Escapes.h"
#include "NormalForm/IndirectCalls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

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
         !Call->isInlineAsm() && !marks::Guess.isOn(*Call) && !S.In->Guessed &&
         S.In->Code.Live.contains(Call->getParent());
}

void Outside::lower(std::vector<uint64_t> &From, Address A, uint64_t Position) const {
  Types.graph().walk(A.Node, [&](unsigned Node) {
    return std::exchange(From[Node], std::min(From[Node], Position)) > Position;
  });
}

void Outside::addCall(Site S) {
  auto Add = [&](const Value *V) {
    for (std::vector<uint64_t> *From : {&ReadableFrom, &WritableFrom, &HandedOutFrom})
      lower(*From, V ? Types.of(*S.In, V).Target : Address(), S.span().First);
  };
  auto &Call = cast<CallBase>(S.instruction());
  if (keepsArguments(S) || marks::HandsOut.isOn(Call))
    for (const Value *Argument : suppliedLeaves(Call))
      if (!Call.hasStructRetAttr() || Argument != Call.getArgOperand(0))
        Add(Argument);
  if (!Call.isIndirectCall())
    for_each(receivedLeaves(&Call), Add);
}

/// Type information leads to no data, though its node may: `std::function` keeps its address in the
/// kind of word that also holds a closure.
static bool isTypeInformation(const GlobalVariable &Global) {
  StringRef Name = Global.getName();
  return Name.starts_with("_ZTI") || Name.starts_with("_ZTS") ||
         Name.starts_with("_ZTVN10__cxxabiv1");
}

void Outside::addGlobal(const GlobalVariable &Global, Address A) {
  if (!isTypeInformation(Global) && !Types.tree().registry().InactiveGlobals.contains(&Global) &&
      isKnownOutside(Global, Types.tree().root().Code.F))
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
  for (auto [V, P] : zip(Tree.root().Code.Parameters, Tree.config().Parameters))
    if (V && P.Global)
      addGlobal(*P.Global, Types.of(Tree.root(), V).Target);
    else if (V && P.HandedOut)
      KnownArguments.push_back(Types.of(Tree.root(), V).Target);
  lower(WritableFrom, Types.caught(), 0);
  // Another file may point its own variables at what it has been given.
  bool IsGiven = any_of(Tree.sites(), keepsArguments);
  for (auto [Global, A] : Types.globals())
    if (Global->isDeclaration() && IsGiven)
      for (unsigned Pointee : Types.graph().pointeesOf(A.Node))
        lower(HandedOutFrom, {Pointee}, 0);
  for (Site S : Tree.sites())
    if (reachesOutside(S) ||
        (isa<CallBase>(S.instruction()) && marks::HandsOut.isOn(cast<CallBase>(S.instruction()))))
      addCall(S);
}

} // namespace kinase
