// The instructions in the text of inline PTX.
#ifndef KINASE_LOWERING_PTXSYNTAX_H
#define KINASE_LOWERING_PTXSYNTAX_H

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DerivedTypes.h"

namespace kinase::lowering {

/// As in `@p add.rn.f32 r, r, $1`.
struct PtxInstruction {
  llvm::StringRef Guard, Opcode, Name;
  /// The other words of the opcode: those that name types, and the rest.
  llvm::SmallVector<llvm::StringRef, 2> Types, Modifiers;
  llvm::SmallVector<llvm::StringRef, 4> Operands;

  bool has(llvm::StringRef Word) const { return is_contained(Modifiers, Word); }
  /// Whether each modifier is among the words.
  bool hasOnly(llvm::StringRef Words) const {
    return all_of(Modifiers,
                  [&](llvm::StringRef Each) { return is_contained(split(Words, ' '), Each); });
  }
};

/// Declarations are left out.
llvm::SmallVector<PtxInstruction> parsePtx(llvm::StringRef Text);

/// Those of a list in braces, or else the operand itself.
llvm::SmallVector<llvm::StringRef, 4> elementsOfOperand(llvm::StringRef Operand);

/// Null if the word names none.
llvm::Type *ptxType(llvm::StringRef Word, llvm::LLVMContext &Context);

} // namespace kinase::lowering

#endif
