#include "Library/Fftw/Reach.h"

#include "Analysis/Activity.h"
#include "Analysis/Outside.h"

using namespace llvm;

namespace kinase {

/// A plan may be for memory that came without a shadow.
static bool writesVariedToForeign(const ActivityAnalysis &Activity) {
  return any_of(Activity.constantEdges(), [&](auto Edge) { return Activity.isVaried(Edge.first); });
}

/// Nothing is known of where the pointers in an argument's memory come from.
static bool hasExposedArgument(const TypeAnalysis &Types) {
  const CallTree &Tree = Types.tree();
  bool IsExposed = false;
  for (auto [V, P] : zip(Tree.root().Code.Parameters, Tree.config().Parameters))
    if (Address A = V && P.Active ? Types.of(Tree.root(), V).Target : Address()) {
      IsExposed |= P.HandedOut;
      IsExposed |= !Types.graph().pointeesOf(A.Node).empty();
    }
  return IsExposed;
}

bool isHiddenFromPlans(Function &Root, const Config &Q, const Registry &Registered) {
  CallTree Tree(Root, Q, Registered);
  SiteSet NoPuns;
  TypeAnalysis Types(Tree, NoPuns);
  ActivityAnalysis Activity(Types);
  Outside Known(Types);
  if (Known.isUnreached() || writesVariedToForeign(Activity) || hasExposedArgument(Types))
    return false;
  return none_of(seq(Types.graph().nodeCount()), [&](unsigned Node) {
    return Known.readableFrom(Node) != Outside::Never &&
           Activity.isVaried(Activity.readableFrom({Node}));
  });
}

} // namespace kinase
