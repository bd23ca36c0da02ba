// Which bytes a set of accesses may reach, and whether two threads may reach the same.
//
// The offsets are read as numbers in a mixed radix: a common start, plus digits times strides. In
//
//     x[q * n + i]     where i = blockIdx.x * blockDim.x + threadIdx.x, i < n and 0 <= q < 9
//
// `i` is a digit with the stride 4 and the bound `n`, and `q` one with the stride `4 * n`. If each
// stride is as long as all that the lower digits can reach, an address gives away its digits. Then
// `i` is known, and by the same argument so are the two coordinates that it is made of.
//
// Strides and bounds are the same in all threads, but are often known only at the launch. So the
// result comes with a condition, which is computed at the start of the kernel. The one assumption
// is that arithmetic of 32 bits or more on an index does not wrap round on the way to an address.
#ifndef KINASE_TARGET_NVPTX_FOOTPRINTS_H
#define KINASE_TARGET_NVPTX_FOOTPRINTS_H

#include "Target/Nvptx/Launch.h"
#include "Target/Nvptx/Polynomial.h"

#include "llvm/ADT/UniqueVector.h"
#include "llvm/Analysis/ScalarEvolution.h"

#include <bitset>

namespace kinase::nvptx {

/// The coordinates, and after them the quotient and the remainder of each division. Those two
/// together tell all that their dividend does, as the warp and the lane tell the thread.
using Coordinates = std::bitset<64>;

struct Footprint {
  /// If `Bounded` holds, all offsets are at least `Start`, and below `Start + Length`. The length
  /// is null if there is no bound.
  llvm::Value *Bounded, *Start, *Length;
  /// If `Separate` holds, threads that reach the same byte agree in the coordinates `Told`.
  llvm::Value *Separate;
  Coordinates Told;
  /// The offset, with each digit that tells nothing left blank.
  Polynomial Form = {};
};

class Footprints {
public:
  /// A number of bytes or an index, where it is used.
  struct Offset {
    Polynomial Value;
    llvm::BasicBlock *At;
  };

  Footprints(Launch &Start, llvm::ScalarEvolution &SE, const llvm::DominatorTree &Dominators)
      : Start(Start), B(Start.B), SE(SE), Dominators(Dominators) {}

  /// Parts an address into the pointer that it is computed from, and the rest.
  std::pair<llvm::Value *, Offset> split(llvm::Value *Address, llvm::BasicBlock *At);

  /// For accesses of `Size` bytes.
  std::optional<Footprint> of(llvm::ArrayRef<Offset> Offsets, uint64_t Size);
  /// The same, of which a test such as `lane == 0` around all the accesses tells more.
  std::optional<Footprint> ofTested(llvm::ArrayRef<Offset> Offsets, uint64_t Size);

private:
  /// What is known of a value that varies.
  struct Range {
    /// If `Holds`, it is below this and not negative. Null if there is no bound.
    llvm::Value *Bound, *Holds;
    /// If `Tells`, it gives away these coordinates.
    llvm::Value *Tells;
    Coordinates Told = {};
    /// For a sum, how far the bound is from its least value.
    llvm::Value *Length = nullptr;
    /// Two values of one form that are equal agree in what they tell.
    Polynomial Form = {};
  };
  struct Division {
    llvm::Value *Dividend, *Divisor;
    Coordinates Told;
    Polynomial Terms;
  };
  struct Digit;

  Polynomial unknown(llvm::Value *V) { return {1, {Unknowns.insert(V)}}; }
  Polynomial expand(llvm::Value *V, llvm::BasicBlock *At, unsigned Depth = 0);
  Polynomial expandOperation(llvm::Value *V, llvm::BasicBlock *At, unsigned Depth = 0);
  llvm::Value *evaluate(const Polynomial &P);
  llvm::Value *widen(llvm::Value *V) { return B.CreateSExtOrTrunc(V, B.getInt64Ty()); }

  llvm::Value *uniformLimit(const Limits &Known);
  llvm::Value *limitAt(llvm::Value *V, llvm::BasicBlock *At);
  Range below(llvm::Value *Bound) { return {Bound, B.getTrue(), B.getTrue()}; }
  std::optional<Range> rangeOfSum(const Offset &Sum);
  Range rangeOf(llvm::Value *V, llvm::BasicBlock *At);
  std::optional<Range> rangeOfSteps(llvm::PHINode &Phi);
  std::optional<Range> rangeOfDivision(llvm::Value *V, llvm::BasicBlock *At);
  Coordinates partOf(const Division &Whole, bool IsRemainder);
  llvm::Value *createMultipleTest(const Polynomial &P, llvm::Value *Divisor);
  void completeDivisions(Footprint &F);
  Range rangeOfCounter(llvm::Value *V);
  bool collectDigits(llvm::ArrayRef<Offset> Offsets, llvm::SmallVectorImpl<Digit> &Digits,
                     Polynomial &Common);

  Launch &Start;
  llvm::IRBuilderBase &B;
  llvm::ScalarEvolution &SE;
  const llvm::DominatorTree &Dominators;
  llvm::UniqueVector<llvm::Value *> Unknowns;
  llvm::DenseSet<unsigned> Uniform;
  llvm::SmallVector<Division> Divisions;
  llvm::DenseMap<std::pair<llvm::Value *, llvm::BasicBlock *>, Range> Ranges;
};

} // namespace kinase::nvptx

#endif
