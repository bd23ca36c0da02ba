#include "Shortcuts/Substitutes.h"

#include "Shortcuts/Folding.h"
#include "Shortcuts/Relations.h"
#include "Support/Compat.h"

using namespace llvm;

namespace kinase::shortcuts {

/// Whether the general side just passes the tested float on, and the other gives something else.
static bool replacesTested(const Shortcut &S) {
  return any_of(S.When.Tests, [&](const Equality &E) {
    return E.Left && any_of(S.Outcomes, [&](const Outcome &O) {
             return is_contained(S.valuesOf(O, S.General), E.Left) &&
                    none_of(S.valuesOf(O, S.Short),
                            [&](Value *V) { return Folder(E).areEqual(*V, *E.Left); });
           });
  });
}

/// The instructions whose results, or what they store, a choice decides.
static SmallVector<Instruction *> decidedBy(Instruction &Choice, const Hazards &Known) {
  auto *Branch = dyn_cast<BranchInst>(&Choice);
  if (!Branch)
    return {&Choice};
  SmallVector<Instruction *> Decided;
  BasicBlock *Join = Known.joinOf(*Branch);
  if (!Join)
    return Decided;
  append_range(Decided, make_pointer_range(Join->phis()));
  for (BasicBlock *Next : successors(Branch))
    if (Next != Join)
      copy_if(make_pointer_range(*Next), std::back_inserter(Decided), IsaPred<StoreInst>);
  return Decided;
}

namespace {
class Substitutes {
public:
  Substitutes(const Plan &Found, const Copies &Flow, const Dependence &Depends,
              const Hazards &Known);

  bool areUsedBy(const Shortcut &S, const Instance &In) const;

private:
  SmallVector<Mark, 2> marksOf(const Condition &When, const Instance &In) const;
  void add(const Instruction &I, const Condition &When, const Instance &In);

  const Copies &Flow;
  SmallPtrSet<const Value *, 8> Own;
  /// On the substitutes, and on all that is computed from them.
  Marks Reached{Flow};
};
} // namespace

SmallVector<Mark, 2> Substitutes::marksOf(const Condition &When, const Instance &In) const {
  SmallVector<Mark, 2> Found;
  auto Add = [&](const Value *Tested, const Value *Number) {
    if (Copies::Vertex V = Flow.Activity.vertexOf(In, Tested); V != NoId)
      Found.emplace_back(Flow.familyOf(V), Number);
  };
  for (const Equality &E : When.Tests) {
    // Zero is left open, since a difference, a norm or a callee may stand for it.
    const auto *Number = dyn_cast_or_null<Constant>(E.Right);
    for (const Value *Operand : E.Left ? Values{E.Left, E.Right} : Values(E.Test->operand_values()))
      if (isa<Instruction, Argument>(Operand) &&
          (E.IsForOuter || !E.Left || Flow.Activity.isVaried(Flow.Activity.vertexOf(In, Operand))))
        Add(Operand, Number && !Number->isZeroValue() ? Number : nullptr);
  }
  return Found;
}

void Substitutes::add(const Instruction &I, const Condition &When, const Instance &In) {
  Own.insert(&I);
  for (Mark M : marksOf(When, In))
    Reached.add({&In, In.Code.Numbers.lookup(&I)}, M);
}

Substitutes::Substitutes(const Plan &Found, const Copies &Flow, const Dependence &Depends,
                         const Hazards &Known)
    : Flow(Flow) {
  SmallPtrSet<const Instruction *, 16> Harmless;
  for (const FunctionPlan &Planned : make_second_range(Found)) {
    insertAll(Harmless, Planned.Modes);
    for (const Shortcut &S : Planned.Shortcuts)
      if (!replacesTested(S))
        Harmless.insert(S.Choice);
  }
  for (Site S : Flow.Tree.sites()) {
    Instruction &Choice = S.instruction();
    if (S.In->UnderRule || Harmless.contains(&Choice))
      continue;
    if (std::optional<Condition> When = conditionOf(Choice, Depends))
      for (Instruction *I : decidedBy(Choice, Known))
        add(*I, *When, *S.In);
  }
  Reached.spread(Flow.Activity.edges());
}

/// What the short side uses too does not count, so arithmetic is judged by its operands.
bool Substitutes::areUsedBy(const Shortcut &S, const Instance &In) const {
  if (Reached.empty())
    return false;
  Values Used(S.Inputs.getArrayRef());
  append_range(Used, S.Prelude);
  append_range(Used, instructionsOf(S.General.Blocks));
  SmallVector<Copies::Vertex> Sources;
  for (Value *V : Used)
    if (!S.Shared.contains(V) && !S.When.compares(V) && (Own.contains(V) || !isArithmetic(*V)) &&
        (Own.contains(V) || !isa<PHINode>(V) || S.Inputs.contains(V))) {
      Sources.push_back(Flow.Activity.vertexOf(In, V));
      if (isa<CallBase>(V))
        append_range(Sources, accessesOf(*V, In, Flow.Activity).Written);
    }
  return any_of(marksOf(S.When, In), [&](Mark M) {
    return any_of(Sources, [&](Copies::Vertex V) { return Reached.hasAtOnce(V, M); });
  });
}

void dropUsersOfSubstitutes(Plan &Found, const Copies &Flow, const Dependence &Depends,
                            const Hazards &Known) {
  Substitutes All(Found, Flow, Depends, Known);
  for (const Instance &In : Flow.Tree.instances())
    if (auto *Own = Found.find(&In.Code.F); Own != Found.end())
      erase_if(Own->second.Shortcuts, [&](const Shortcut &S) { return All.areUsedBy(S, In); });
  Found.remove_if(
      [](const auto &Own) { return Own.second.Shortcuts.empty() && Own.second.Confirmed.empty(); });
}

} // namespace kinase::shortcuts
