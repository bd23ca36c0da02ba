// The shadow of a copy, a fill or a store of mixed bytes, run by run (see `Layout`).
//
// The code for each goes into a small function of its own, to be inlined later, so that its loops
// and branches leave the derivative's control flow as it is. Where all its shadows are
// interleaved, one transfer of larger runs serves all directions. Between an interleaved shadow and
// a plain one, each direction moves its own floats one by one.
#ifndef KINASE_SHADOW_TRANSFERS_H
#define KINASE_SHADOW_TRANSFERS_H

#include "Target/Target.h"

namespace kinase {

/// Shadows are whole words: see Note [Words that are floats or pointers].
inline constexpr uint64_t Word = 8;

struct Transfer {
  /// The primal's destination, already written. Only the forward sweep needs it.
  llvm::Value *Primal;
  /// The shadows of the destination and the source, and whether each is really one.
  llvm::Value *To, *ToIsActive, *From, *FromIsActive;
  llvm::Value *Bytes;
  /// For `Run::Either` in reverse mode: a byte for each word, which says if it was a pointer.
  llvm::Value *Record;
  /// Whether other threads may be adding to `From`.
  bool Contended = false;
  /// How many directions are interleaved in each of the two shadows.
  unsigned ToSpacing = 1, FromSpacing = 1;
};

/// The code that a transfer stands in.
enum class Sweep : uint8_t { Tangent, Forward, Reverse };

bool needsTransfer(const Layout &Written, Sweep In);
void emitTransfer(llvm::IRBuilderBase &B, const Target &Machine, const llvm::Instruction &Write,
                  Layout Written, Sweep In, Transfer T);

/// Stops the program if a word of the caller's shadow that a pointer replaces holds a double.
void expectNoSeed(llvm::IRBuilderBase &B, const Target &Machine, const llvm::Instruction &Write,
                  llvm::Value *Bits);

} // namespace kinase

#endif
