// Runs a function once, and differentiates that run later, in either mode and with any shadows.
//
// The *recorder* is the function, and writes to a *log* all that it learns from memory and from
// calls, and each decision that addresses or rounding could tip. The *player* is the function with
// the log as one more parameter. Its derivative takes those values from the log and has no effect
// but on shadows, so it never follows a primal pointer:
//
//   function       recorder            tangent of the player
//   v = *x         v = *x              v = log[0],  dv = *dx
//   *y = v * v     log[0] = v          *dy = 2 * v * dv
//                  *y = v * v
//
// That leaves nothing to do for shadows while the function really runs. So it suits only functions
// that store no pointer in memory with a shadow, which is most of those that work on arrays.
//
// A call to BLAS (Calls.h) and a parallel region (Teams.h) log the address of a *note*.
#ifndef KINASE_REVERSE_SPLIT_REPLAY_H
#define KINASE_REVERSE_SPLIT_REPLAY_H

#include "Analysis/ProgramFacts.h"
#include "Reverse/Split/Calls.h"
#include "Target/Target.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kinase {

class Replay {
public:
  /// Calls are inlined unless they recur, or have a rule in one of the modes.
  Replay(llvm::Function &Normal, const Registry &Registered, llvm::ArrayRef<Mode> Modes,
         llvm::FunctionAnalysisManager &Analyses);

  /// The most bytes that a run logs, unless there is no bound.
  std::optional<uint64_t> mostBytes() const { return MostBytes; }
  /// Whether a run may leave notes.
  bool hasAnnex() const { return !Steps.empty(); }

  /// What a player and the facts about it have to do with the function.
  struct Player {
    llvm::Function *F;
    /// For each logged value, the load that takes it from the log.
    llvm::DenseMap<llvm::Value *, llvm::Value *> Recalled;
    /// For each write, the function's.
    llvm::DenseMap<const llvm::Value *, const llvm::Value *> Writes;
    struct Step {
      llvm::CallBase *Call;
      llvm::Value *Note;
      std::unique_ptr<Player> Region;
    };
    std::vector<Step> Steps;
    Values Tickets;
  };
  /// It is in normal form, and still has the function's effects, so that the analyses see them.
  Player createPlayer();

  /// Takes those effects out of the player and its facts, or says why that can't be done.
  std::optional<Problem> silence(Player &P, ProgramFacts &Program, Mode M);

  /// It takes one more parameter: the address of a `KinaseLog`, which it fills from byte `First`
  /// on. Without a bound the bytes must come from `malloc`, as they may be replaced.
  llvm::Function &createRecorder(uint64_t First, const Target &Machine) const;
  static llvm::StructType *bufferType(llvm::LLVMContext &Context);

private:
  /// A call that leaves a note. It has either a rule or a region.
  struct Step {
    llvm::CallBase *Call;
    /// A placeholder, which is logged.
    llvm::Instruction *Note;
    const CallRule *Rule;
    std::unique_ptr<Replay> Region;
    /// Whether any player needs the note, and the outputs for which the caller may give null.
    bool IsPlayed = false;
    llvm::SmallVector<unsigned, 1> MayBeNull = {};
  };

  Replay(llvm::Function &Flat, bool IsRegion, const Registry &Registered,
         llvm::ArrayRef<Mode> Modes, llvm::FunctionAnalysisManager &Analyses);

  void findSteps(const Registry &Registered, llvm::ArrayRef<Mode> Modes);
  void findEntries();
  llvm::Function &copyWithPointer(const llvm::Twine &Suffix, llvm::ValueToValueMapTy &Map) const;
  std::optional<Problem> findObstacle(const Player &P, const FunctionFacts &Facts, Mode M) const;
  void dropEffects(const Player &P, FunctionFacts &Facts);
  void playCall(Step &S, const Player::Step &Played, FunctionFacts &Facts);
  void recordSteps(llvm::ValueToValueMapTy &Map, llvm::Value *Buffer, const Target &Machine) const;

  llvm::FunctionAnalysisManager &Analyses;
  llvm::Function &Flat;
  bool IsRegion;
  std::vector<Step> Steps;
  /// Placeholders too.
  llvm::SmallVector<llvm::Instruction *> Tickets;
  /// What each block logs, in order.
  llvm::MapVector<llvm::BasicBlock *, Values> Logged;
  std::optional<uint64_t> MostBytes;
  /// The writes to outputs that the caller does not need, and may have no memory for.
  llvm::DenseSet<const llvm::Value *> Unneeded;
  std::deque<ReplayedCall> Rules;
};

/// Gives bodies to the run-time functions that recorders and players call.
void linkLogRuntime(llvm::Module &M);

} // namespace kinase

#endif
