// Indices, and the values that are the same in all threads of a launch.
#ifndef KINASE_TARGET_NVPTX_LAUNCH_H
#define KINASE_TARGET_NVPTX_LAUNCH_H

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase::nvptx {

/// The six indices that tell threads apart.
enum class Coordinate : uint8_t { ThreadX, ThreadY, ThreadZ, BlockX, BlockY, BlockZ };
inline constexpr unsigned CoordinateCount = 6, WarpSize = 32;

std::optional<Coordinate> coordinateOf(const llvm::Value &V);
/// For `blockDim` and `gridDim`.
std::optional<Coordinate> coordinateMeasuredBy(const llvm::Value &V);

/// Whether it is such a value, or is computed from one by other operations than these.
bool isComputedFrom(const llvm::Value *V, llvm::function_ref<bool(const llvm::Value *)> Wanted,
                    llvm::ArrayRef<unsigned> Opcodes = {});

/// Looks through the widening of an index of at least 32 bits.
llvm::Value *stripExtensions(llvm::Value *V);

/// A comparison with another value that is known to hold on an edge, or in a block.
using Test = std::pair<llvm::CmpInst::Predicate, llvm::Value *>;
llvm::SmallVector<Test, 2> testsOn(llvm::Value *V, llvm::BasicBlock *From, llvm::BasicBlock *To);
llvm::SmallVector<Test, 2> testsAt(llvm::Value *V, llvm::BasicBlock *At,
                                   const llvm::DominatorTree &Dominators);

/// Visits each comparison that is known to hold there, in both its orders. The nearest comes first.
using TestVisitor = llvm::function_ref<void(llvm::Value *, Test)>;
void forEachTestAt(llvm::BasicBlock *At, const llvm::DominatorTree &Dominators, TestVisitor Visit);

/// What a value is known not to exceed, each with whether it is strictly less. The nearest test
/// comes first.
using Limits = llvm::SmallVector<std::pair<llvm::Value *, bool>, 1>;
Limits limitsOn(llvm::Value *V, llvm::BasicBlock *From, llvm::BasicBlock *To);
Limits limitsAt(llvm::Value *V, llvm::BasicBlock *At, const llvm::DominatorTree &Dominators);

/// Computes uniform values at the start of a function. Only a kernel's parameters count among them.
class Launch {
public:
  explicit Launch(llvm::Function &F);

  /// `V` as computed at the start, or null if it may differ between threads. Values that are
  /// computed alike give the same result.
  llvm::Value *uniform(llvm::Value *V);

  /// How many values the coordinate takes.
  llvm::Value *extentOf(Coordinate C);

  /// Stands after all of these, and before the rest of the function.
  llvm::IRBuilder<llvm::InstSimplifyFolder> B;

private:
  bool isCopyable(const llvm::Instruction &I) const;
  llvm::Value *intern(llvm::Instruction *Copy);

  llvm::Function &F;
  llvm::DenseMap<llvm::Value *, llvm::Value *> Known;
  llvm::SmallVector<llvm::Instruction *> Copies;
};

} // namespace kinase::nvptx

#endif
