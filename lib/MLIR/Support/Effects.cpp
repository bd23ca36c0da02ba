#include "MLIR/Support/Effects.h"

#include "MLIR/Dialect/Dialect.h"
#include "MLIR/Support/Checks.h"
#include "MLIR/Support/DeadCode.h"

namespace mlir::kinase {

static constexpr StringLiteral Repeated = "kinase.repeated";

func::FuncOp calleeOf(Operation *Op) {
  if (!isa<func::CallOp, JvpOp, VjpOp>(Op))
    return {};
  return SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      Op, Op->getAttrOfType<FlatSymbolRefAttr>("callee"));
}

func::FuncOp definedCallee(Operation *Op) {
  func::FuncOp Callee = calleeOf(Op);
  return Callee && !Callee.isExternal() && !hasRule(Callee) ? Callee : nullptr;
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

bool holds(Operation *Op, function_ref<bool(Operation *)> Test) {
  return Op->walk([&](Operation *Inner) { return WalkResult(failure(Test(Inner))); })
      .wasInterrupted();
}

bool anyUnder(Operation *Op, function_ref<bool(Operation *)> Test) {
  return holds(Op, Test) ||
         any_of(reachableFrom(Op), [&](Operation *Callee) { return holds(Callee, Test); });
}

static bool onlyReports(Operation *Op) {
  return isa<cf::AssertOp, vector::PrintOp>(Op) || isStop(Op);
}

template <class... Kinds> static bool mayHave(Operation *Op) {
  if (isTransparent(Op) || onlyReports(Op))
    return false;
  if (func::FuncOp Callee = calleeOf(Op))
    return Callee.isExternal() && !hasRule(Callee);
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

void eraseUnneeded(Block &Body) {
  eraseDeadCode(Body, [](Operation *Op) { return Op->hasAttr(Repeated); });
}

Operation *dropRepeatedEffects(func::FuncOp Derivative) {
  eraseUnneeded(Derivative.front());
  bool Writes = effectsOf(Derivative).Writes;
  Operation *Needed = nullptr;
  Derivative.walk([&](Operation *Op) {
    if (!Op->removeAttr(Repeated) || Needed)
      return;
    if (Effects Own = effectsOf(Op); Own.Writes || (Own.Reads && Writes))
      Needed = Op;
  });
  return Needed;
}

} // namespace mlir::kinase
