// A *trace* is a tangent over sets: in the place of its tangent, each float has the number of the
// set of inputs that it may depend on (see Library/Sparse/Sets.h). That number lies in the low bits
// of a float, so all that moves tangents moves it too. Arithmetic takes the union of its operands'
// sets, and so do a select, a minimum and a maximum.
#ifndef KINASE_FORWARD_TRACE_H
#define KINASE_FORWARD_TRACE_H

#include "Core/Facts.h"
#include "Support/Leaves.h"

namespace kinase {

/// The union of some sets, for a value of the type. Null if there are none.
llvm::Value *createUnion(llvm::IRBuilderBase &B, llvm::Type *Ty,
                         llvm::ArrayRef<llvm::Value *> Sets);

/// Whether the instruction is a call to a rule that takes only numbers, so that its results can be
/// said to depend on them all.
bool callsRuleOfNumbers(const llvm::Instruction &I, const ValueFacts &About);

/// Whether its tangent would do arithmetic on sets, as a rule does, or would run in other threads.
bool defeatsTrace(const llvm::Instruction &I, const FunctionFacts &Facts);

/// Tells the run-time support that the sets mean nothing from here on.
void createGiveUp(llvm::IRBuilderBase &B);

} // namespace kinase

#endif
