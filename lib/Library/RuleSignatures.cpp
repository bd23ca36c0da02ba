#include "Library/RuleSignatures.h"

#include "Support/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace kinase {

std::string describe(ArrayRef<Type *> List) {
  SmallVector<std::string> Names;
  for (Type *Ty : List) {
    std::string Name = describeType(*Ty);
    Names.push_back(StringRef(Name).split(' ').second.str());
  }
  return "(" + join(Names, ", ") + ")";
}

Error wrongSignature(const Function &Primal, const Function &Rule, const Twine &What,
                     const Twine &Cure) {
  return refuse(inQuotes(Rule) + ", which is registered as a rule for " + inQuotes(Primal) +
                    ", has the wrong " + What,
                Cure);
}

Error verifyPrimal(const Function &Primal) {
  if (Primal.isVarArg() ||
      any_of(Primal.args(), [](const Argument &A) { return A.getType()->isAggregateType(); }))
    return refuse(inQuotes(Primal) + " has parameters that no rule can take",
                  "register the rule for a wrapper with a fixed list of scalars and pointers");
  return Error::success();
}

Doubling doublingOf(const Function &Primal, const UserFunction &Rule, bool Floats) {
  Doubling Once = {Floats, false};
  return {Floats, ArrayRef(Once.of(Primal)) != Rule.parameters()};
}

Record recordOf(const Function &Near, ArrayRef<Type *> Members) {
  Record R(Near.getDataLayout());
  for (Type *Ty : Members)
    if (!Ty->isVoidTy())
      R.append(Ty);
  return R;
}

} // namespace kinase
