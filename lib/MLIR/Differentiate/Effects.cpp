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

static bool onlyReports(Operation *Op) { return isa<cf::AssertOp, vector::PrintOp>(Op); }

/// Whether the operation has no effects but those of the code that it holds or calls.
static bool isTransparent(Operation *Op) {
  if (auto Linalg = dyn_cast<linalg::LinalgOp>(Op))
    return Linalg.hasPureTensorSemantics();
  return isa<func::FuncOp>(Op) ||
         (Op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() && !isa<MemoryEffectOpInterface>(Op));
}

Effects effectsOf(Operation *Op) {
  Effects Found;
  auto Visit = [&](Operation *Inner) {
    if (isTransparent(Inner) || onlyReports(Inner) || definedCallee(Inner))
      return;
    bool Unknown = !isa<MemoryEffectOpInterface>(Inner);
    Found.Reads |= Unknown || hasEffect<MemoryEffects::Read>(Inner);
    Found.Writes |= Unknown || hasEffect<MemoryEffects::Write, MemoryEffects::Free>(Inner);
  };
  Op->walk(Visit);
  for (func::FuncOp Callee : reachableFrom(Op))
    Callee->walk(Visit);
  return Found;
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
