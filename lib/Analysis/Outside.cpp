#include "Analysis/Outside.h"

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

static bool handsOut(const Value &V) {
  return isa<CallBase>(V) && marks::HandsOut.isOn(cast<CallBase>(V));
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
  if (keepsArguments(S) || handsOut(Call))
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

namespace {
/// Follows an address through the program's own code, other than the function that is
/// differentiated.
class EscapeSearch {
public:
  /// `IsStatic` says that the address has a name, which any function may use.
  EscapeSearch(StringRef Subject, bool IsStatic) : Subject(Subject), IsStatic(IsStatic) {}

  bool escapes(const Value &Address) {
    return !isa<ConstantData>(Address) && Seen.insert(&Address).second &&
           any_of(Address.uses(), [&](const Use &U) { return escapesAt(U); });
  }

private:
  bool escapesFrom(const Value &Holder);
  bool escapesInCall(const CallBase &Call, const Use &U);
  bool escapesAt(const Use &U);

  StringRef Subject;
  bool IsStatic;
  SmallPtrSet<const Value *, 16> Seen;
};
} // namespace

/// The address has been stored in `Holder`, or is a part of that constant.
bool EscapeSearch::escapesFrom(const Value &Holder) {
  const Value *Object = getUnderlyingObject(&Holder);
  if (const auto *Global = dyn_cast<GlobalVariable>(Object))
    return !Global->getName().starts_with("llvm.") &&
           (!Global->hasLocalLinkage() || escapes(*Global));
  if (!isa<AllocaInst>(Object) || !cast<AllocaInst>(Object)->getAllocatedType()->isPointerTy())
    return escapes(*Object);
  return Seen.insert(Object).second && any_of(Object->uses(), [&](const Use &U) {
           return isa<LoadInst>(U.getUser()) ? escapes(*U.getUser())
                                             : !isa<StoreInst>(U.getUser()) && escapesAt(U);
         });
}

bool EscapeSearch::escapesInCall(const CallBase &Call, const Use &U) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Call.isArgOperand(&U) || (marks::Inactive.isOn(Call) && !handsOut(Call)) ||
      findLibraryFunction(*Callee))
    return false;
  if (Callee->isIntrinsic())
    return Call.getType()->isPointerTy() && escapes(Call);
  if (Callee->isDeclaration())
    return true;
  return U.getOperandNo() < Callee->arg_size() && escapes(*Callee->getArg(U.getOperandNo()));
}

bool EscapeSearch::escapesAt(const Use &U) {
  const User *By = U.getUser();
  const auto *I = dyn_cast<Instruction>(By);
  if (!I)
    return isa<ConstantExpr>(By) ? escapes(*By) : escapesFrom(*By);
  const Function &F = *I->getFunction();
  if (isRequest(I) || sourceSymbol(F) != F.getName() || F.getName() == Subject)
    return false;
  if (IsStatic && isa<Constant>(U) && isCallableFromOutside(F, Subject))
    return true;
  if (const auto *Call = dyn_cast<CallBase>(I))
    return escapesInCall(*Call, U);
  if (isa<StoreInst>(I))
    return U.getOperandNo() == 0 && escapesFrom(*I->getOperand(1));
  return isa<GetElementPtrInst, CastInst, PHINode, SelectInst>(I) && escapes(*I);
}

bool isHandedOut(const Value &Pointer, const Function &Subject) {
  return EscapeSearch(sourceSymbol(Subject), false).escapes(*getUnderlyingObject(&Pointer));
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
      (!Global.hasLocalLinkage() ||
       EscapeSearch(sourceSymbol(Types.tree().root().Code.F), true).escapes(Global)))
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
      Types.graph().forEachPointee(Types.graph().resolve(A).Node,
                                   [&](unsigned Node) { lower(HandedOutFrom, {Node}, 0); });
  for (Site S : Tree.sites())
    if (reachesOutside(S) || handsOut(S.instruction()))
      addCall(S);
}

} // namespace kinase
