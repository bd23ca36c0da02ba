// A function goes through these stages, once each and in this order:
//  1. It is copied with its callees, and the copies are brought to normal form.
//  2. They are rewritten wherever their derivative would otherwise be wrong.
//  3. Their loops are given the shapes that are cheapest to differentiate.
//  4. The analyses are boiled down to facts, or to the problems that the user is told of.
//  5. The derivatives are emitted from those facts.
// Only primal code is ever rewritten, so the emitters need not know of any rewrite. All this
// happens before the optimiser has run, which then treats derivatives as any other code.
#include "Differentiate/Differentiate.h"

#include "Differentiate/Bisections.h"
#include "Differentiate/Derivatives.h"
#include "Differentiate/Stages.h"

using namespace llvm;

namespace kinase {

Config defaultConfig(const Function &F, ModuleContext &Context, Mode M) {
  Config Q = {&Context, M, {}, /*ActiveResult=*/true};
  for (Type *Ty : F.getFunctionType()->params())
    for (const Leaf &L : leavesOf(Ty))
      Q.Parameters.push_back({!L.Ty->isIntOrIntVectorTy()});
  if (F.isVarArg())
    Q.Parameters.push_back({/*Active=*/true});
  return Q;
}

static Expected<Function *> derive(const Function &Source, Primal &P) {
  if (Error E = prepare(P))
    return E;
  if (P.config().Warns)
    warnOfBisections(Source, P.activity(), P.context().Analyses);
  repair(P);
  optimizeLoops(P);
  if (Error E = P.collectFacts())
    return E;
  return emitEntry(P);
}

Expected<Function *> differentiate(Function &F, const Config &Q) {
  Expected<Function *> Normal = normalize(F, Q);
  if (!Normal)
    return Normal;
  ModuleContext &Context = *Q.Context;
  for (const ModuleContext::Outcome &Known : Context.Outcomes[*Normal])
    if (Known.For == Q)
      return Known.Derivative ? Expected<Function *>(Known.Derivative) : refuse(Known.Problems);
  Primal P(**Normal, Q);
  Expected<Function *> Made = derive(F, P);
  if (Made) {
    Context.Signatures.try_emplace(*Made, firstSignature(keyOfEntry(P)));
    Context.Outcomes[*Normal].push_back({Q, *Made, {}});
  } else if (!P.facts().Problems.empty() && !Context.HasTwins) {
    Context.Outcomes[*Normal].push_back({Q, nullptr, P.facts().Problems});
  }
  return Made;
}

Error checkDifferentiable(Function &F, const Config &Q) {
  Expected<Function *> Normal = normalize(F, Q);
  if (!Normal)
    return Normal.takeError();
  Primal P(**Normal, Q);
  if (Error E = prepare(P))
    return E;
  repair(P);
  return P.collectFacts();
}

} // namespace kinase
