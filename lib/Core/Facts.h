// What the analyses have decided about one function in one calling context. This is all that the
// emitters know: they read it and take no decisions of their own.
#ifndef KINASE_CORE_FACTS_H
#define KINASE_CORE_FACTS_H

#include "Core/TeamFacts.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/InstrTypes.h"

#include <limits>

namespace kinase {

class CallRule;
struct FunctionFacts;
struct Registry;

/// Whether a pointer leads to memory that has a shadow. A constant pointer is its own shadow.
enum class Activity : uint8_t {
  Constant,
  Active,
  /// Active, unless the requesting caller gave null or the pointer itself as its shadow.
  Supplied,
  /// Active or constant, depending on the run.
  Mixed,
};

inline bool needsTest(Activity A) { return A == Activity::Supplied || A == Activity::Mixed; }

/// The derivative information that a value carries. That need not follow from its type: an integer
/// may hold floats or an address, and a word of a union either.
struct Carrier {
  /// The type of the active floats in the value, or null. An integer type stands for floats whose
  /// width is unknown, or for a piece of one.
  llvm::Type *FloatTy = nullptr;
  Activity Pointer = Activity::Constant;

  bool hasFloat() const { return FloatTy != nullptr; }
  bool hasPointer() const { return Pointer != Activity::Constant; }
  auto members() const { return std::tie(FloatTy, Pointer); }
};

/// Like bytes of a write, `Size` of them at each of `Count` places.
struct Run {
  enum Kind : uint8_t {
    Float,   ///< has a derivative
    Pointer, ///< has a shadow pointer
    Either,  ///< each word is one of those two, depending on the run
    Plain,   ///< is mirrored into a shadow that the caller sees
    Unknown, ///< of a type that nothing tells
  };
  static constexpr uint64_t Unbounded = std::numeric_limits<int64_t>::max();

  Kind K;
  /// As in `Carrier`. A shared pointer has one if it may stay in the shadow as such a float.
  llvm::Type *FloatTy = nullptr;
  /// Whether what is written may have a derivative or shadow, rather than being constant.
  bool Carries = false;
  /// Whether the place holds floats at one time, and pointers or floats of another width at
  /// another.
  bool Shared = false;
  uint64_t Offset = 0, Size = 0, Stride = 0, Count = 1;

  /// Whether the reverse sweep does anything for it.
  bool isReversed() const;
  bool isLike(const Run &Other) const;
  auto members() const {
    return std::tie(K, FloatTy, Carries, Shared, Offset, Size, Stride, Count);
  }
};

/// What a write means for the shadow of its destination. Bytes in no run need nothing.
struct Layout {
  llvm::SmallVector<Run, 1> Runs;
  /// Whether the caller may see the shadow, which then holds seeds from the start.
  bool Visible = false;
  /// The same, of the source of a copy.
  bool SourceVisible = false;
  /// Whether a rule may look at the shadow.
  bool Ruled = false;

  bool has(Run::Kind K) const;
  auto members() const { return std::tie(Runs, Visible, SourceVisible, Ruled); }
};

/// Where a block of memory and its shadow are kept.
enum class Placement : uint8_t {
  None,        ///< it has no shadow
  Beside,      ///< the shadow comes from where the block does
  ShadowArena, ///< the shadow is in the arena
  Arena,       ///< both are in the arena, and stay until the request ends
};

/// When a call is reversed.
enum class Timing : uint8_t {
  Taped, ///< in the reverse sweep, from what its augmented primal has left
  Early, ///< as soon as it has run, since the adjoints of its results are known by then
  Rerun, ///< in the reverse sweep, which runs it again
};

/// How a value reaches a seed, whose multiple its adjoint therefore is.
struct SeedPath {
  /// The operands through which it is scaled or converted on the way.
  llvm::SmallVector<const llvm::Use *, 2> Scalings;
  /// The way ends at a late store, or at a leaf of the result, or nowhere if nothing is active.
  const llvm::Instruction *Store = nullptr;
  std::optional<unsigned> Result;

  auto members() const { return std::tie(Scalings, Store, Result); }
};

/// A test at run time that an integer holds no float, where the analyses can't tell.
struct BitsTest {
  const llvm::Value *Bits;
  /// The leading bit of the exponent of each float that it may hold. None if it is sure to hold
  /// one.
  llvm::APInt Exponents;
  /// The test counts only where these conditions have these values.
  llvm::SmallVector<std::pair<const llvm::Value *, bool>, 1> When;
  std::string Failure;

  auto members() const { return std::tie(Bits, Exponents, When, Failure); }
};

/// What a heap block holds.
struct Contents {
  llvm::SmallVector<Run, 0> Floats;
  /// Whether it leads to blocks that may be replaced, and whether to others of its own kind.
  bool HasPointers = false, IsLinked = false;
};

/// What a gradient notes about an instruction that may replace a block of the caller's.
struct HandoverFacts {
  enum Kind : uint8_t {
    Nothing,
    Block,      ///< it makes or frees such a block
    Write,      ///< it may overwrite a pointer to one, or a length
    Assignment, ///< the same, in a place that the function has read
  };
  Kind Notes = Nothing;
  Contents Holds = {};

  auto members() const { return std::tie(Notes, Holds.Floats, Holds.HasPointers, Holds.IsLinked); }
};

/// Memory that a pointer must not turn out to lead into: some bytes of a global or of a parameter's
/// memory, or else just where the pointer at `Begin` leads.
struct OtherName {
  llvm::Value *Base;
  uint64_t Begin, End;
  bool IsIndirect;
  std::string Failure;

  auto members() const { return std::tie(Base, Begin, End); }
};

/// What an instruction does for checkpointing: see Analysis/Replays.h.
struct ReplayFacts {
  enum Kind : uint8_t {
    Same,        ///< a replay does what the first run did
    Effect,      ///< a call that replays skip, and whose result is recorded
    Recorded,    ///< a call whose rule sees to that
    Input,       ///< a load or a copy whose bytes are recorded
    Output,      ///< a write that replays skip
    Checkpoints, ///< the call of a segment, which may be run with no tape
  };
  Kind Does = Same;
  bool LogsRead = false, LogsWrite = false;
  /// For a call with a rule: that rule, and the arguments to log, each with whether it is written.
  const CallRule *Measured = nullptr;
  llvm::SmallVector<std::pair<unsigned, bool>, 0> Operands;
  /// For one that is recorded: the arguments that it writes, and what their memory is.
  enum Memory : uint8_t { Local, State, Exposed };
  llvm::SmallVector<std::pair<unsigned, Memory>, 0> Outputs;
  /// For the making or release of a block: whether the run time is told, and whether a later step
  /// may reach the block. A local that is tracked moves to the arena.
  bool IsTracked = false, IsState = false;
  /// Whether nothing but the request can reach it, and whether the forward sweep leaves its shadow
  /// alone.
  bool IsOwned = false, HoldsOnlyFloats = false;

  auto members() const {
    return std::tie(Does, LogsRead, LogsWrite, Measured, Operands, Outputs, IsTracked, IsState,
                    IsOwned, HoldsOnlyFloats);
  }
};

struct ValueFacts {
  Carrier Carried;
  /// For a pointer into a block whose directions share one interleaved shadow, and for the block's
  /// release: the type of its floats. See Core/Interleaving.h.
  llvm::Type *Interleaved = nullptr;
  /// For a store, copy or fill.
  Layout Written;
  /// For a load or store: accesses in different regions of one function never overlap.
  uint8_t Region = 0;
  /// For an allocation or a release.
  Placement Place = Placement::None;
  /// For a release: whether a rule's adjoint may still read the block.
  bool Deferred = false;
  HandoverFacts Handover;
  /// For a load or a view: whether the place may change before the reverse sweep comes back to it.
  bool Overwritten = false;
  /// For a load: an earlier one that gives its value, so that only the shadow is read.
  const llvm::Value *Substitute = nullptr;
  /// For a load, a copy or an atomic sum: whether other threads may add to the shadow of its source
  /// at the same time. For a store on a GPU: whether they may store the same value there.
  bool Contended = false;
  /// For a store: whether the reverse sweep puts back what it overwrote.
  bool Undone = false;
  /// For a barrier: the stores before it that the reverse sweep makes again when it comes there.
  llvm::SmallVector<const llvm::Value *, 0> Refills;
  /// For a write: whether only the shadow is wanted.
  bool Unneeded = false;
  /// For a store of a pointer: whether the caller's shadow may hold the seed of a float there,
  /// which is stored later.
  bool HidesSeed = false;
  /// For a store of an output: whether it gives its seed first of all, and is made last of all.
  bool Late = false;
  /// For a step of a sum: whether the order of its terms is free, as only derivatives depend on it.
  bool Reorderable = false;
  /// For a call that has a derivative.
  const FunctionFacts *Callee = nullptr;
  Timing When = Timing::Taped;
  /// For an early call: one for each leaf of its result.
  llvm::SmallVector<SeedPath, 0> Seeds;
  /// For a call that is not taped: whether it gets an arena that lasts only as long.
  bool OwnArena = false;
  TeamFacts Team;
  ReplayFacts Replay;
  /// The message to stop with: if one of these operands is constant, or without any on arrival.
  std::string Failure;
  llvm::SmallVector<unsigned, 1> FailsIfConstant;
  /// To be made on arrival.
  llvm::SmallVector<BitsTest, 0> Tests;
  /// For a pointer that comes from the caller.
  llvm::SmallVector<OtherName, 0> OtherNames;

  auto members() const {
    return std::tie(Carried, Written, Region, Place, Deferred, Handover, Overwritten, Substitute,
                    Contended, Undone, Refills, Unneeded, Reorderable, Callee, When, Seeds,
                    OwnArena, Late, Team, Failure, FailsIfConstant, Tests, HidesSeed, OtherNames,
                    Interleaved, Replay);
  }
};

/// About the memory that an argument of a call points to.
struct OperandFacts {
  /// In reverse mode: whether it may change or go between the call's return and its reverse.
  bool Overwritten = false;
  /// For an output: whether the requesting caller may have given null for it, and whether nothing
  /// needs it in any case.
  bool MayBeNull = false, Unneeded = false;
  /// If only the run tells the type of the elements: how many bytes come before the first float.
  uint64_t BeforeFloats = 0;
  /// For a call on a GPU, of which `Overwritten` counts only code that is out of sight: whether the
  /// memory may hold derivatives, whether the host may write it later, and whether it may read it
  /// later if it is constant. Whether it is meant to be, and whether the caller sees its shadow.
  bool Varied = false, WrittenByHost = false, ReadBack = false, Detached = false,
       HandedOver = false;

  auto members() const {
    return std::tie(Overwritten, MayBeNull, Unneeded, BeforeFloats, Varied, WrittenByHost, ReadBack,
                    Detached, HandedOver);
  }
};

/// How the reverse sweep goes through a loop.
struct Reversal {
  /// From the first iteration to the last, so that vector code need not turn its lanes round.
  bool Upward = false;
  /// The only way by which its results are used: one arm of a select, or one operand of a minimum
  /// or maximum. Where that is not chosen, the loop is not reversed at all.
  llvm::Use *Gate = nullptr;
  /// The loads that may well read the same row in many runs of the loop. Those runs then share
  /// their column of the tape.
  llvm::SmallVector<const llvm::Value *, 0> Repeating;
};

struct FunctionFacts {
  /// The function in normal form or, with a rule, the function that the rule is for.
  llvm::Function *F = nullptr;
  const CallRule *Rule = nullptr;
  /// With a rule: the one call that these facts are about.
  const llvm::CallBase *Call = nullptr;
  /// With a rule: those of the functions that `F` calls.
  const Registry *Registered = nullptr;
  /// With a rule that states effects: one for each argument.
  llvm::SmallVector<OperandFacts, 0> Operands;
  /// For a copy on a GPU: where it is known to move floats and pointers.
  llvm::SmallVector<Run, 0> Copied;
  /// One for each leaf of the parameters, and of the result.
  llvm::SmallVector<Carrier, 4> Parameters, Results;
  /// Arguments, instructions and constant addresses about which there is anything to say.
  llvm::DenseMap<const llvm::Value *, ValueFacts> Values;
  /// By header, the loops that have anything to reverse. They follow from the other facts.
  llvm::DenseMap<const llvm::BasicBlock *, Reversal> Reversals;
  /// For an outlined iteration: how many of its first parameters and results are reductions.
  unsigned Reductions = 0;
  /// Whether any float is active in the function or below it, so that it has a reverse sweep.
  bool HasFloats = false;
  /// For the root: whether seeds are handed over to blocks that replace the caller's.
  bool HandsOver = false;
  /// Whether the request has a loop that may be checkpointed.
  bool BesideCheckpoints = false;
  /// Whether an exception that leaves it may be caught inside the request.
  bool Catchable = false;
  /// Whether a derivative of zero has to stay zero under every partial, even an infinite one.
  bool StrongZero = false;
  /// Whether its tangents are sets of inputs (see Forward/Trace.h).
  bool Traces = false;
  /// For the callee of a fork: whether its threads take turns in the reverse sweep, and the highest
  /// `TeamFacts::Site` in it or below it. A root with spawns has the latter too.
  bool TakesTurns = false;
  unsigned Sites = 0;
  /// For the callee of a spawn: the message to stop with if its thread outlives the request.
  std::string Unjoined;

  const ValueFacts &operator[](const llvm::Value *V) const;
  bool hasReverse(const llvm::Instruction &I) const;
  /// Zero unless the instruction calls an outlined iteration that has a derivative.
  unsigned reductionsOf(const llvm::Instruction &I) const;
  bool operator==(const FunctionFacts &Other) const;
};

llvm::raw_ostream &operator<<(llvm::raw_ostream &OS, Activity A);
llvm::raw_ostream &operator<<(llvm::raw_ostream &OS, const Carrier &C);
llvm::raw_ostream &operator<<(llvm::raw_ostream &OS, const Run &R);

} // namespace kinase

#endif
