// Derivatives that do not come from a function's body.
#ifndef KINASE_CORE_CALLRULE_H
#define KINASE_CORE_CALLRULE_H

#include "Core/Derivative.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/Error.h"

#include <map>

namespace kinase {

/// All that one call does with the program's memory. It follows no pointer that it finds there, and
/// returns none that has a shadow. Each float that it reads, or takes by value, may flow to each
/// that it writes or returns.
struct Effects {
  /// What is done with the memory that one argument points to.
  struct Operand {
    bool Reads = false, Writes = false;
    /// The type of the elements. Null if only the run tells, so that they may be any floats.
    llvm::Type *Element = nullptr;
    /// Whether there is one element, rather than an array of any length.
    bool IsSingle = false;
    /// For integers that are copied as they are, and so may be the bits of floats.
    struct Bits {
      /// Zero if only the run tells.
      uint64_t Bytes = 0;
      /// Whether they are characters, as which programs pass any memory.
      bool IsUntyped = false;
    };
    std::optional<Bits> Copies = std::nullopt;
    /// Whether the pointer is kept, so that the access may come again at any later time.
    bool IsKept = false;
    /// Whether the bytes may hold floats of any width at any place, whatever their declaration.
    bool IsPacked = false;

    bool mayHoldFloats() const { return !Element || Element->isFloatingPointTy(); }
  };
  /// By argument. Those past the end are not accessed.
  llvm::SmallVector<Operand, 8> Operands;
  /// Whether the call exchanges floats with other threads or processes. What it reads then counts
  /// as useful and what it writes as varied, and it has a derivative even if all its pointers are
  /// constant: one that runs exactly once, in its turn.
  bool Collective = false;
  /// Whether the floats that the call reads leave the process, so that they count as useful.
  bool Exports = false;
  /// Whether other processes may go on to read what was stored in memory that they share.
  bool Publishes = false;
  /// Whether it may write through pointers that were kept before the request.
  bool WritesUnnamed = false;
};

/// For a call that works on a GPU's memory. It may pass derivatives between all that its arguments
/// lead to, and from and to other such calls. So it has a derivative even if all of them are
/// constant, and its run-time support sees to what it overwrites there.
struct DeviceEffects {
  /// A bit for each argument through which nothing is written.
  uint64_t OnlyRead = 0;
  /// Whether its first three arguments are those of a `memcpy`.
  bool Copies = false;

  bool mayWrite(unsigned Argument) const { return Argument >= 64 || !(OnlyRead >> Argument & 1); }
};

/// Gives the derivative of calls to one function, in one mode. To the analyses such a call may pass
/// derivatives between all that its arguments and its result lead to, and its body, if it has one,
/// tells the types of that memory. A rule that states the call's effects is taken at its word.
class CallRule {
public:
  virtual ~CallRule() = default;

  /// Says what is wrong with the rule, if anything. Only a rule that is used has to be right.
  virtual llvm::Error verify() const { return llvm::Error::success(); }

  /// The same, for one call that needs a derivative.
  virtual llvm::Error verifyCall(const llvm::CallBase &) const { return verify(); }

  /// With effects, `FunctionFacts::Parameters` has a shadow only for memory with active floats. A
  /// shadow may still equal its pointer, and must then be neither read nor written.
  virtual std::optional<Effects> effectsOf(const llvm::CallBase &) const { return std::nullopt; }

  virtual std::optional<DeviceEffects> deviceEffects() const { return std::nullopt; }

  /// The program's functions that the rule calls.
  virtual llvm::SmallVector<llvm::Function *, 2> functions() const { return {}; }

  /// Whether `define` serves any width (see Core/Intrinsics.h). If not, all that it emits is run
  /// once for each direction.
  virtual bool knowsVectorMode() const { return false; }

  /// Whether the adjoint may write to the arguments' own memory.
  virtual bool changesValuesInReverse() const { return false; }

  /// The bytes that a call accesses through one argument. `Start` is null for other than pointers.
  /// For memory that is only read it may be the address of an equivalent copy.
  struct Extent {
    llvm::Value *Start = nullptr, *Bytes = nullptr;
  };
  /// Whether the rule can tell those just before the call, which then has no other effect.
  virtual bool knowsExtents(const llvm::CallBase &) const { return false; }
  virtual llvm::SmallVector<Extent> emitExtents(llvm::IRBuilderBase &, llvm::CallBase &) const {
    return {};
  }

  /// What becomes of a call with stated effects when the step that makes it is replayed.
  enum class Replay : uint8_t {
    Repeated, ///< it is made again, if the rule knows its extents
    Skipped,  ///< it has no derivative, and is made once
    Recorded, ///< its augmented primal runs each time, and makes it once (see Target/Budget.h)
    Impossible,
  };
  virtual Replay replayOf(const llvm::CallBase &) const { return Replay::Repeated; }

  /// Emits the tangent, or the augmented primal and the adjoint.
  virtual void define(const Emission &E) const = 0;
};

/// What the program has said about its own functions and variables.
struct Registry {
  /// By symbol and mode.
  std::map<std::pair<std::string, Mode>, std::unique_ptr<CallRule>> Rules;
  llvm::DenseSet<const llvm::GlobalVariable *> InactiveGlobals;

  const CallRule *ruleFor(llvm::StringRef Symbol, Mode M) const {
    auto Found = Rules.find({Symbol.str(), M});
    return Found == Rules.end() ? nullptr : Found->second.get();
  }

  /// Whether a rule states the effects of the call, so that no body of `Symbol` matters.
  bool statesEffects(llvm::StringRef Symbol, const llvm::CallBase &Call) const {
    const CallRule *Forward = ruleFor(Symbol, Mode::Forward);
    const CallRule *Reverse = ruleFor(Symbol, Mode::Reverse);
    return Forward && Reverse && Forward->effectsOf(Call) && Reverse->effectsOf(Call);
  }

  bool hasAnyRule(llvm::StringRef Symbol) const {
    return ruleFor(Symbol, Mode::Forward) || ruleFor(Symbol, Mode::Reverse);
  }
};

} // namespace kinase

#endif
