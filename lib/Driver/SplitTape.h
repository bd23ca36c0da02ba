// What the two halves of a split request have in common.
//
// The first half decides how the run is to be differentiated, and makes the code for that. Its
// *record* of the run starts with the address of a *descriptor*, which names that code. The second
// half only calls it, so the halves agree even if they are compiled apart.
//
// The tape that the program handles is the record, if that fits, or else the address of a record
// on the heap. A descriptor starts with a null word, which tells the two apart.
#ifndef KINASE_DRIVER_SPLITTAPE_H
#define KINASE_DRIVER_SPLITTAPE_H

#include "Driver/Request.h"
#include "Target/Target.h"

namespace kinase {

/// The size of an address, of the start of a record, and of the smallest tape.
inline constexpr uint64_t TapeWord = 8;

/// A block from `malloc`. Without one the program stops.
llvm::Value *createHeapBlock(llvm::IRBuilderBase &B, llvm::Value *Bytes, const Target &Machine);

/// The function that a first half becomes a call to. It takes the place of the tape, the bytes
/// there, and the primals and shadows of the first lane. It returns the result and its shadow.
class FirstHalf {
public:
  explicit FirstHalf(const Request &R);

  llvm::IRBuilder<> &builder() { return B; }
  llvm::Value *place() const { return F->getArg(0); }
  llvm::Value *room() const { return F->getArg(1); }
  const Bundle &arguments() const { return Given; }

  /// Returns the results, and has `CleanUp` done if an exception leaves the function.
  void finish(const Bundle &Results, llvm::function_ref<void(llvm::IRBuilderBase &)> CleanUp);
  void replaceRequest();

private:
  const Request &R;
  llvm::IRBuilder<> B;
  llvm::Function *F;
  Bundle Given;
};

/// The code that a descriptor names for one mode.
class SecondHalf {
public:
  /// Starts the function, and leaves `B` in it.
  SecondHalf(const Request &First, Mode M, llvm::IRBuilderBase &B);

  llvm::Value *record() const { return F.getArg(0); }
  /// An `i1` that says if the tape will be used again.
  llvm::Value *isKept() const { return F.getArg(1); }
  /// The shadow of a constant pointer may be null here, and so may any primal pointer.
  llvm::MutableArrayRef<Bundle> arguments() { return Lanes; }

  llvm::Function &finish(llvm::IRBuilderBase &B, llvm::ArrayRef<Bundle> Results);

private:
  const Request &First;
  Mode M;
  llvm::Function &F;
  llvm::SmallVector<Bundle, 1> Lanes;
};

/// Either function may be null.
llvm::Constant *createDescriptor(const Request &First, llvm::Function *Reverse,
                                 llvm::Function *Tangent);

/// Calls what the descriptor of the request's tape names, and then frees the tape unless it is
/// kept.
llvm::SmallVector<Bundle, 1> callSecondHalf(const Request &Second, llvm::IRBuilderBase &B,
                                            llvm::ArrayRef<Bundle> Lanes, const Target &Machine);

} // namespace kinase

#endif
