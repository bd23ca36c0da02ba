#include "MLIR/Differentiate/Effects.h"

#include "MLIR/Dialect/Dialect.h"
#include "MLIR/Support/Values.h"

namespace mlir::kinase {

static constexpr StringLiteral Repeated = "kinase.repeated";

func::FuncOp definedCallee(Operation *Op) {
  if (!isa<func::CallOp, JvpOp, VjpOp>(Op))
    return {};
  auto Callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      Op, Op->getAttrOfType<FlatSymbolRefAttr>("callee"));
  return Callee && !Callee.isExternal() ? Callee : nullptr;
}

SetVector<func::FuncOp> reachableFrom(Operation *Op) {
  SetVector<func::FuncOp> Found;
  auto Visit = [&](Operation *Inner) {
    if (func::FuncOp Callee = definedCallee(Inner))
      Found.insert(Callee);
  };
  Op->walk(Visit);
  for (size_t Next = 0; Next < Found.size(); ++Next)
    Found[Next]->walk(Visit);
  return Found;
}

bool anyUnder(Operation *Op, function_ref<bool(Operation *)> Test) {
  auto Holds = [&](Operation *Root) {
    auto Visit = [&](Operation *Inner) { return WalkResult(failure(Test(Inner))); };
    return Root->walk(Visit).wasInterrupted();
  };
  return Holds(Op) || any_of(reachableFrom(Op), Holds);
}

static bool onlyReports(Operation *Op) { return isa<cf::AssertOp, vector::PrintOp>(Op); }

/// Whether the operation has no effects but those of the code that it holds or calls.
static bool isTransparent(Operation *Op) {
  if (auto Linalg = dyn_cast<linalg::LinalgOp>(Op))
    return Linalg.hasPureTensorSemantics();
  return isa<func::FuncOp>(Op) ||
         (Op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() && !isa<MemoryEffectOpInterface>(Op));
}

template <class... Kinds> static bool mayHave(Operation *Op) {
  if (isTransparent(Op) || onlyReports(Op) || definedCallee(Op))
    return false;
  return !isa<MemoryEffectOpInterface>(Op) || hasEffect<Kinds...>(Op);
}

Effects effectsOf(Operation *Op) {
  return {anyUnder(Op, mayHave<MemoryEffects::Read>),
          anyUnder(Op, mayHave<MemoryEffects::Write, MemoryEffects::Free>)};
}

void markAsRepeated(Operation *Op) {
  Op->walk([](Operation *Inner) {
    if (!isTransparent(Inner) && !isMemoryEffectFree(Inner))
      Inner->setAttr(Repeated, UnitAttr::get(Inner->getContext()));
  });
}

LogicalResult dropRepeatedEffects(func::FuncOp Derivative) {
  for (bool Changed = true; std::exchange(Changed, false);) {
    eraseDeadCode(Derivative.front());
    Derivative.walk([&](Operation *Op) {
      if (Op->hasAttr(Repeated) && Op->use_empty()) {
        Op->erase();
        Changed = true;
      }
    });
  }

  bool Writes = effectsOf(Derivative).Writes;
  WalkResult Outcome = Derivative.walk([&](Operation *Op) {
    if (!Op->removeAttr(Repeated))
      return WalkResult::advance();
    Effects Own = effectsOf(Op);
    if (!Own.Writes && !(Own.Reads && Writes))
      return WalkResult::advance();
    emitError(Op->getLoc()) << "the derivative would run '" << Op->getName()
                            << "' a second time, when it may give another result; move it out of "
                               "the loop or branch, and pass its results in as tensors";
    return WalkResult::interrupt();
  });
  return failure(Outcome.wasInterrupted());
}

} // namespace mlir::kinase
