#include "Requests/TypedInterface.h"

#include "Requests/Exposure.h"
#include "Requests/Interface.h"
#include "Requests/Watches.h"
#include "Support/Calls.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <map>

using namespace llvm;

namespace kinase {

/// Whether it is defined in the namespace `kinase`, or is a part of `enzyme::autodiff`.
static bool isFromHeader(const Function *F) {
  static constexpr StringLiteral Prefixes[] = {"_ZN6kinase", "_ZN6enzyme6detail",
                                               "_ZN6enzyme8autodiff"};
  return F && !F->isDeclaration() &&
         any_of(Prefixes, [&](StringRef Prefix) { return F->getName().starts_with(Prefix); });
}

static bool isWrapper(const Function *F) {
  return isFromHeader(F) && F->hasFnAttribute(Attribute::AlwaysInline);
}

bool callsTypedInterface(const CallBase &Call) { return isWrapper(Call.getCalledFunction()); }

static bool inlineWrappers(Function &F) {
  SmallVector<CallBase *> Calls = callsIn(F, callsTypedInterface);
  bool Changed = false;
  while (!Calls.empty()) {
    CallBase *Call = Calls.pop_back_val();
    InlineFunctionInfo Info;
    if (callsTypedInterface(*Call) && InlineFunction(*Call, Info).isSuccess()) {
      append_range(Calls, Info.InlinedCallSites);
      Changed = true;
    }
  }
  return Changed;
}

static bool isTyped(const CallBase *Request) {
  StringRef Entry = Request->getCalledOperand()->getName();
  return Entry.starts_with("_ZN6kinase6detail") || Entry.starts_with("_ZN6enzyme6detail");
}

/// The operands for the adapter's first parameter, as far as they are known: a pointer to a
/// function, or the two words of a pointer to a member function.
static SmallVector<Constant *, 2> knownCallee(const CallBase &Request, const Function &Adapter) {
  SmallVector<Constant *, 2> Words;
  unsigned Next = targetOperand(Request) + 2; // past the marker
  for (const Argument &Parameter : drop_begin(Adapter.args(), Adapter.hasStructRetAttr())) {
    auto *Word =
        Next < Request.arg_size() ? dyn_cast<Constant>(Request.getArgOperand(Next++)) : nullptr;
    if (!Word || Word->getType() != Parameter.getType() ||
        !(Word->getType()->isIntegerTy() || isa<Function>(Word->stripPointerCastsAndAliases())))
      break;
    Words.push_back(Word);
  }
  return Words;
}

/// A copy that ignores its first parameters, and uses the constants instead.
static Function *bindCallee(Function &Adapter, ArrayRef<Constant *> Words) {
  ValueToValueMapTy Map;
  Function *Bound = CloneFunction(&Adapter, Map);
  Bound->setLinkage(GlobalValue::InternalLinkage);
  Bound->setComdat(nullptr);
  for (auto [Parameter, Word] : zip(drop_begin(Bound->args(), Bound->hasStructRetAttr()), Words))
    Parameter.replaceAllUsesWith(Word);
  return Bound;
}

void unwrapTypedRequests(Module &M, FunctionAnalysisManager &Analyses) {
  SmallVector<Function *> Hosts;
  for (Function &F : M)
    // In the linker the wrappers have been inlined already.
    if (!isWrapper(&F) && (inlineWrappers(F) || any_of(requestsIn(F), isTyped)))
      Hosts.push_back(&F);
  std::map<std::pair<Function *, SmallVector<Constant *, 2>>, Function *> Known;
  while (!Hosts.empty()) {
    Function &Host = *Hosts.pop_back_val();
    promoteLocals(Host, Analyses);
    SmallVector<CallBase *> Requests = requestsIn(Host);
    append_range(Requests, watchesIn(Host));
    for (CallBase *Request : Requests) {
      auto *Adapter = dyn_cast_or_null<Function>(targetOf(*Request));
      if (!isFromHeader(Adapter))
        continue;
      SmallVector<Constant *, 2> Words = knownCallee(*Request, *Adapter);
      if (Words.empty())
        continue;
      Function *&Bound = Known[{Adapter, Words}];
      // The adapter for a second derivative makes a request of its own.
      if (!Bound)
        Hosts.push_back(Bound = bindCallee(*Adapter, Words));
      Request->setArgOperand(targetOperand(*Request), Bound);
    }
  }
  dropUnusedWrappers(M, Analyses, [](Function &F) { return isFromHeader(&F); });
}

} // namespace kinase
