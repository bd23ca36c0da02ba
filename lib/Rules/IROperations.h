// How the operations of the scalar rule table are spelled in LLVM IR: as instructions, intrinsics
// and calls to libm.
#ifndef KINASE_RULES_IROPERATIONS_H
#define KINASE_RULES_IROPERATIONS_H

#include "Rules/ScalarRules.h"

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// The row for a floating-point instruction, a math intrinsic, a graft, a call to a function of
/// libm, or a call that has `marks::Like`. Null for anything else.
const ScalarRule *findScalarRule(const llvm::Instruction &I);

/// The row for a name in libm, with or without a suffix for the type. Null if there is none.
const ScalarRule *findScalarRule(llvm::StringRef LibmName);

/// The row of the operation that `I` really performs, whatever it is said to be like.
const ScalarRule *findOperation(const llvm::Instruction &I);

/// Whether the instruction multiplies its first two operands, and at most adds a third.
bool isProduct(const llvm::Instruction &I);

/// Whether the instruction's result is one of its operands, or nothing of them.
bool choosesOperand(const llvm::Instruction &I);

/// Whether the result says no more of the operands than a comparison, a rounding to an integer or
/// a count of leading zeros does. It is then a constant.
bool isComparisonOrRounding(const llvm::Instruction &I);

/// The function that is called, if this module only declares it or holds a copy for inlining.
const llvm::Function *getLibraryCallee(const llvm::CallBase &Call);

/// The intrinsic that performs the operation, or `not_intrinsic`.
llvm::Intrinsic::ID getIntrinsicFor(const ScalarRule &Rule);

/// Promises that the call reads and writes nothing, and returns.
void markPure(llvm::CallBase &Call);

/// Emits, free of side effects, an operation that takes no pointer and returns a float.
llvm::Value *createOperation(llvm::IRBuilderBase &B, const ScalarRule &Rule,
                             llvm::ArrayRef<llvm::Value *> Operands);

} // namespace kinase

#endif
