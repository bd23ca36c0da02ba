// What the emitters tell `Lanes` about a derivative that is to run at a width above one.
//
// Such a derivative is first emitted for one lane. A value of it *varies* if each lane has its own:
// shadows, tangents, adjoints and all that is computed from them. The marks name the values that
// vary for no such reason, and the operations go from the lanes to one value and back.
#ifndef KINASE_CORE_LANEMARKS_H
#define KINASE_CORE_LANEMARKS_H

#include "llvm/ADT/SmallBitVector.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// Gives each lane its own local, global or call. Does nothing at width one.
llvm::Value *markPerLane(llvm::Value *V, unsigned Width);
bool isMarkedPerLane(const llvm::Value &V);
void dropLaneMark(llvm::Instruction &I);

/// Promises that the function writes only shadows, so that it can be called once for each lane.
void markShadowOnly(llvm::Function &F);
bool isMarkedShadowOnly(const llvm::Function &F);

/// Which of a function's parameters, and of the leaves of its result, vary.
struct LaneSignature {
  llvm::SmallBitVector Parameters, Results;
};
void setLaneSignature(llvm::Function &F, const LaneSignature &Varying);
std::optional<LaneSignature> laneSignatureOf(const llvm::Function &F);

enum class LaneOperation : uint8_t { None, Join, Split, First };
LaneOperation laneOperationOf(const llvm::Value &V);

/// One vector of the values that all lanes have.
llvm::Value *createJoin(llvm::IRBuilderBase &B, llvm::Value *V, unsigned Width);
/// Gives each lane its part, of type `Ty`, of such a vector.
llvm::Value *createSplit(llvm::IRBuilderBase &B, llvm::Value *Joined, llvm::Type *Ty);
/// The value that the first lane has.
llvm::Value *createFirstLane(llvm::IRBuilderBase &B, llvm::Value *V);
/// 0 in the first lane, 1 in the second, and so on, as an `i64`.
llvm::Value *createLaneNumber(llvm::IRBuilderBase &B, unsigned Width);

} // namespace kinase

#endif
