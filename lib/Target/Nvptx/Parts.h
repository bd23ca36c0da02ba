// The parts of the NVPTX target, one to a file.
#ifndef KINASE_TARGET_NVPTX_PARTS_H
#define KINASE_TARGET_NVPTX_PARTS_H

#include "Analysis/ProgramFacts.h"
#include "Core/Intrinsics.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Target/Nvptx/Launch.h"

#include "llvm/IR/PassManager.h"

namespace kinase::nvptx {

inline constexpr unsigned SharedSpace = 3;
/// The first architecture whose lanes are scheduled apart, and that has `match`.
inline constexpr unsigned Volta = 70;

inline bool isShared(const llvm::Value *Pointer) {
  return Pointer->getType()->getPointerAddressSpace() == SharedSpace;
}

// Nvptx.cpp

/// The atomic sums of derivatives have a scope of their own until they are lowered, as they may yet
/// prove to need no atomic, or to be in local memory, which allows none.
bool isPendingSum(const llvm::Value &V);
llvm::SmallVector<llvm::AtomicRMWInst *> pendingSumsIn(llvm::Function &F);
/// Adds one, in a block of its own.
void addIf(llvm::IRBuilderBase &B, llvm::Value *Condition, llvm::Value *Address, llvm::Value *Term);

bool isKernel(const llvm::Function &F);
bool isMadeByKinase(const llvm::Function &F);

/// Whether it is in a cycle of its function.
bool mayRepeat(const llvm::Instruction &I);

/// Fails the compilation, when the request that is to blame is no longer there.
void reportLate(const llvm::Instruction &At, const llvm::Twine &Cause, const llvm::Twine &Cure);

// LargeShadows.cpp

void evictLargeShadows(llvm::Module &M);
void placeLargeShadows(llvm::Function &F);

// Libdevice.cpp

/// Sends the math operations of derivatives to libdevice, and links what the module lacks of that.
void linkLibdevice(llvm::Module &M);

/// 90 for sm_90.
unsigned architectureOf(const llvm::Module &M);

// Limits.cpp

/// Any barrier of a whole block, whether or not it has been marked.
bool isBlockBarrier(const llvm::Instruction &I);
llvm::Error checkSplit(const llvm::Function &F);
void findLimits(const ActivityAnalysis &Activity, ProgramFacts &Program);

// Ownership.cpp

/// For a sum or a take in a kernel, a condition on the launch under which no other thread has its
/// address.
using Owners = llvm::DenseMap<const llvm::AtomicRMWInst *, llvm::Value *>;
Owners findOwners(llvm::Function &Kernel, Launch &Start, llvm::FunctionAnalysisManager &Analyses);

// Returns.cpp

/// Whether a barrier lies between a branch that may divide the threads of a block, and its join.
bool mayMissBarrier(llvm::Function &Root, bool ParametersDiffer);
/// False also where that does not matter, as `F` has no barrier.
bool argumentsMayDiffer(const llvm::Function &F, const llvm::CallBase &Request);
/// `F` itself, or a copy in which the threads that have returned go on to pass barriers.
llvm::Expected<llvm::Function *> keepThreadsInStep(llvm::Function &F, bool ArgumentsDiffer);

// RunningSums.cpp

/// Returns the sums that it has put on paths which are hardly ever taken.
llvm::SmallPtrSet<llvm::AtomicRMWInst *, 4>
keepSumsInRegisters(llvm::Function &F, Launch &Start, llvm::FunctionAnalysisManager &Analyses);

// Scratch.cpp

/// Whether it is an operand, or part of a constant one.
bool names(const llvm::Instruction &I, const llvm::Value *Wanted);
void findScratch(Config &Q, llvm::Function &Normal, const llvm::CallBase &Request,
                 const llvm::Function &Subject);
/// Turns short copies of floats into and out of the request's tiles into loads and stores.
void splitCopiesOfTiles(const Config &Q, llvm::Function &F);

// SharedMemory.cpp

bool isDynamicShared(const llvm::Value &V);
bool isDynamicShadow(const llvm::Value &V);
bool usesDynamicShared(const llvm::Function &F);
llvm::Value *createDynamicAddress(llvm::IRBuilderBase &B, llvm::Value *Offset);
void mergeDynamicShared(llvm::Module &M);
void clearShared(llvm::IRBuilderBase &B, llvm::GlobalVariable &Shadow);
void checkClearing(llvm::Module &M);
void placeDynamicShadows(llvm::Module &M);

// Strides.cpp

void markStridingIndices(llvm::Function &F);
void unmarkStridingIndices(llvm::Function &F);
/// Whether it is an index, its first operand, that lies between its start and its second operand.
bool isBelow(const llvm::Value &V);

// Sums.cpp

void lowerSums(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

// Tapes.cpp

void placeBoundedTapes(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// The bytes of tape that each thread of a kernel needs, whose last parameters are a tape and those
/// bytes. `Arguments` are the kernel's first, and then the extents of its launch.
llvm::Value *createTapeBytes(llvm::IRBuilderBase &B, llvm::Function &Kernel,
                             llvm::ArrayRef<llvm::Value *> Arguments);
/// Works those out in `F`, once the kernels' loops are final.
void sizeTapes(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

// Tiles.cpp

void restoreTiles(const Config &Q, ProgramFacts &Program);

} // namespace kinase::nvptx

#endif
