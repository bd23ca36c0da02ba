// What the parts of a split derivative have in common.
//
// The augmented primal decides how the run is to be differentiated, and makes the code for that.
// Its *record* of the run starts with the address of a *descriptor*, which names that code: an
// adjoint, a tangent or both. A request for one of those only calls it, so they agree even if they
// are compiled apart.
//
// The tape that the program handles is the record, if that fits, or else the address of a record
// on the heap. A descriptor starts with a null word, which tells the two apart.
#ifndef KINASE_REVERSE_SPLIT_TAPE_H
#define KINASE_REVERSE_SPLIT_TAPE_H

#include "Analysis/Config.h"
#include "Target/Target.h"

namespace kinase {

/// The size of an address, of the start of a record, and of the smallest tape.
inline constexpr uint64_t TapeWord = 8;

/// A block from `malloc`. Without one the program stops.
llvm::Value *createHeapBlock(llvm::IRBuilderBase &B, llvm::Value *Bytes, const Target &Machine);

/// What an augmented primal and each use of its tape must agree on.
struct SplitSignature {
  const llvm::Function &Primal;
  unsigned Width;
  /// For each leaf of the parameters.
  llvm::SmallVector<llvm::Type *> Parameters;
  llvm::SmallVector<bool> Active;
};

/// Builds an augmented primal. That takes the place of the tape, the bytes there, and the primals
/// and shadows of the first direction. It returns the result and its shadow.
class AugmentedPrimalBuilder {
public:
  explicit AugmentedPrimalBuilder(const SplitSignature &Split);

  llvm::IRBuilder<> &builder() { return B; }
  llvm::Value *place() const { return F->getArg(0); }
  llvm::Value *room() const { return F->getArg(1); }
  const Bundle &arguments() const { return Given; }

  /// Returns the results, and has `CleanUp` done if an exception leaves the function.
  llvm::Function &finish(const Bundle &Results,
                         llvm::function_ref<void(llvm::IRBuilderBase &)> CleanUp);

private:
  const llvm::Function &Primal;
  llvm::IRBuilder<> B;
  llvm::Function *F;
  Bundle Given;
};

/// Builds the adjoint or the tangent that a descriptor names.
class TapeUserBuilder {
public:
  /// Starts the function, and leaves `B` in it.
  TapeUserBuilder(const SplitSignature &Split, Mode M, llvm::IRBuilderBase &B);

  llvm::Value *record() const { return F.getArg(0); }
  /// An `i1` that says if the tape will be used again.
  llvm::Value *isKept() const { return F.getArg(1); }
  /// The shadow of a constant pointer may be null here, and so may any primal pointer.
  llvm::MutableArrayRef<Bundle> arguments() { return Directions; }

  llvm::Function &finish(llvm::IRBuilderBase &B, llvm::ArrayRef<Bundle> Results);

private:
  const SplitSignature &Split;
  Mode M;
  llvm::Function &F;
  llvm::SmallVector<Bundle, 1> Directions;
};

/// Either function may be null.
llvm::Constant *createDescriptor(const SplitSignature &Split, llvm::Function *Adjoint,
                                 llvm::Function *Tangent);

/// A request for the adjoint or the tangent of a run.
struct TapeUse {
  const llvm::Instruction &Request;
  Mode M;
  /// The address of the tape, and whether that is left for another use.
  llvm::Value *Place;
  bool Kept;
};

/// Calls what the descriptor of the tape names, and then frees the tape unless it is kept.
llvm::SmallVector<Bundle, 1> callTapeUser(const SplitSignature &Split, const TapeUse &Use,
                                          llvm::IRBuilderBase &B, llvm::ArrayRef<Bundle> Directions,
                                          const Target &Machine);

} // namespace kinase

#endif
