// Operations that pass on the bits of floats and addresses without doing arithmetic on them.
#ifndef KINASE_RULES_BITOPERATIONS_H
#define KINASE_RULES_BITOPERATIONS_H

#include "Rules/IRRules.h"

namespace kinase {

/// The operands that a phi, select, shuffle or cast passes on, whole or in part, with each bit as
/// it was. None for any other instruction.
llvm::SmallVector<unsigned, 2> movedOperands(const llvm::Instruction &I);

/// For integer arithmetic that may compute an address, the operand that is the address.
std::optional<unsigned> addressOperand(const llvm::BinaryOperator &I);

/// What an integer operation does to the floats in one operand.
enum class BitEffect : uint8_t {
  /// Keeps only signs, exponents or low bits, none of which varies smoothly.
  Drops,
  /// Shifts or masks whole bytes. A derivative's bytes go the same way.
  Moves,
  /// Keeps each float's mantissa or none of it, and may change its sign and exponent.
  Scales,
  Garbles,
};

/// `FloatTy` is the type of the floats, or an integer type if that is unknown.
BitEffect effectOnFloats(const llvm::BinaryOperator &I, unsigned Operand, llvm::Type *FloatTy);

/// An `or` of pieces of floats, of which at most one is not zero at each place. It moves both.
llvm::Value *createMerge(llvm::IRBuilderBase &B, llvm::Value *Left, llvm::Value *Right);

/// For an `and` or `or` that moves, the bits of the operand that get through.
llvm::Constant *passingBits(const llvm::BinaryOperator &I, unsigned Operand);

/// The width of the low piece of a float that a use takes, or zero if it takes none.
unsigned widthOfPiece(const llvm::Use &U, llvm::Type *FloatTy);

/// The type of the same size as `Ty` that is made of `FloatTy`s.
llvm::Type *floatsIn(llvm::Type *Ty, llvm::Type *FloatTy, const llvm::DataLayout &DL);

/// For an operation that scales, the partials to apply in turn, over `floatsIn`.
llvm::SmallVector<Partial, 2> emitScaling(llvm::IRBuilderBase &B, llvm::BinaryOperator &I,
                                          unsigned Operand, llvm::Type *FloatTy);

/// Casts between any two scalar or vector types of one size.
llvm::Value *reinterpret(llvm::IRBuilderBase &B, llvm::Value *V, llvm::Type *Ty);

} // namespace kinase

#endif
