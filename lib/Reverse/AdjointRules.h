// The reverse of each instruction.
#ifndef KINASE_REVERSE_ADJOINTRULES_H
#define KINASE_REVERSE_ADJOINTRULES_H

#include "Reverse/Adjoints.h"
#include "Rules/IRRules.h"
#include "Shadow/ShadowedBody.h"

namespace kinase {

class AdjointRules {
public:
  AdjointRules(const Emission &E, ShadowedBody &Body, Adjoints &Sums, llvm::IRBuilderBase &B);

  /// `Left` is what the forward sweep left for the instruction: a frame or a record.
  void emit(llvm::Instruction &Old, llvm::Value *Left);

private:
  Change pullBack(const llvm::Use &Operand, Change Adjoint, Partial P);
  void emitScalar(llvm::Instruction &Old, const ScalarRule &Rule, Change Adjoint);
  void emitBits(llvm::BinaryOperator &Old, llvm::Value *Adjoint);
  void emitShuffle(llvm::ShuffleVectorInst &Old, llvm::Value *Adjoint);
  void emitMove(llvm::Instruction &Old, Change Whole);
  void emitLoad(llvm::LoadInst &Old, llvm::Value *Adjoint);
  void emitWrite(llvm::Instruction &Old, llvm::Value *Record);
  void emitUndo(llvm::StoreInst &Old);
  llvm::Value *reloadGuarded(const llvm::Value &Old);
  void emitRefill(const llvm::StoreInst &Old);
  void emitAtomicSum(llvm::AtomicRMWInst &Old);
  void emitExchange(llvm::CallInst &Old);
  void emitCall(llvm::CallBase &Old, llvm::Value *Frame);
  void emitRerun(llvm::CallBase &Old);
  bool isActive(const llvm::Value *Old) const { return Facts[Old].Carried.hasFloat(); }

  const Emission &E;
  const FunctionFacts &Facts;
  ShadowedBody &Body;
  Adjoints &Sums;
  llvm::IRBuilderBase &B;
  Poles Extremes;
};

} // namespace kinase

#endif
