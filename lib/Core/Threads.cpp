#include "Core/Threads.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral BarrierAttribute = "kinase-barrier";
static constexpr StringLiteral ExchangePrefix = "kinase.exchange.";

void markBarrier(CallInst &Call) {
  Call.addFnAttr(Attribute::get(Call.getContext(), BarrierAttribute));
}

bool isBarrier(const Value &V) {
  return isa<CallInst>(V) && cast<CallInst>(V).hasFnAttr(BarrierAttribute);
}

static Value *callExchange(IRBuilderBase &B, ArrayRef<Value *> Operands) {
  SmallVector<Type *> Types(map_range(Operands, [](Value *V) { return V->getType(); }));
  std::string Name = ExchangePrefix.str();
  raw_string_ostream(Name) << *Types.front();
  FunctionCallee Callee = B.GetInsertBlock()->getModule()->getOrInsertFunction(
      Name, FunctionType::get(Types.front(), Types, false));
  auto *F = cast<Function>(Callee.getCallee());
  F->setOnlyAccessesInaccessibleMemory();
  F->setDoesNotThrow();
  F->setConvergent();
  return B.CreateCall(Callee, Operands);
}

Value *createExchange(IRBuilderBase &B, Value *V, ArrayRef<Value *> Route) {
  SmallVector<Value *> Operands = {V, B.getFalse()};
  append_range(Operands, Route);
  return callExchange(B, Operands);
}

Value *createTransposedExchange(IRBuilderBase &B, Value *V, const CallInst &Exchange) {
  SmallVector<Value *> Operands = {V, B.CreateNot(Exchange.getArgOperand(1))};
  append_range(Operands, drop_begin(Exchange.args(), 2));
  return callExchange(B, Operands);
}

bool isExchange(const Value &V) {
  const auto *Call = dyn_cast<CallInst>(&V);
  return Call && Call->getCalledOperand()->getName().starts_with(ExchangePrefix);
}

bool isAtomicSum(const Value &V) {
  const auto *Update = dyn_cast<AtomicRMWInst>(&V);
  return Update && (Update->getOperation() == AtomicRMWInst::FAdd ||
                    Update->getOperation() == AtomicRMWInst::FSub);
}

} // namespace kinase
