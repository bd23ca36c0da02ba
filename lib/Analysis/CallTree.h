// The calls below a request, unfolded into a tree.
//
// Each call gets an *instance* of its callee to itself, so the analyses tell contexts apart without
// knowing of them. Recursive calls go back to an ancestor. Once the tree has grown to a fixed
// multiple of the code, further calls share one instance for each function.
//
// Instructions are numbered in the order in which they run, with each callee's at its call. That
// answers "may this run after that?" in constant time: see `Span`.
#ifndef KINASE_ANALYSIS_CALLTREE_H
#define KINASE_ANALYSIS_CALLTREE_H

#include "Analysis/Config.h"
#include "Analysis/FloatBits.h"
#include "Analysis/ThreadUse.h"
#include "Loops/Plan.h"
#include "NormalForm/ControlFlow.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Diagnostics.h"

#include <deque>

namespace kinase {

/// The positions of the outermost loop or recursion around an instruction, or just its own.
struct Span {
  uint64_t First = std::numeric_limits<uint64_t>::max(), Last = 0;

  /// Widens the span to hold another, and says whether that changed it.
  bool include(Span Other);
};

/// What an instruction is to the analyses.
enum class Role : uint8_t {
  Plain,    ///< not a call
  Scalar,   ///< an operation of the rule table
  Body,     ///< a call to a function in normal form
  Ruled,    ///< a call that has a `CallRule`
  Library,  ///< a call to a `LibraryFunction`
  Copy,     ///< `memcpy` or `memmove`
  Fill,     ///< `memset`
  Alias,    ///< returns its first argument, a pointer, or one into the same object
  Detach,   ///< returns its argument as a constant
  StandIn,  ///< returns a constant pointer through which nothing counts
  Harmless, ///< has nothing to do with derivatives or memory
  Together, ///< a barrier or an exchange between threads
  Inactive, ///< may do anything, but is said to pass on no derivative
  Unknown,
};

/// What all instances of one function have in common.
struct Body {
  Body(llvm::Function &F, const Registry &Registered, Mode M, const ThreadUse &Threads);

  llvm::Function &F;
  /// In reverse post-order.
  std::vector<llvm::Instruction *> Instructions;
  std::vector<Role> Roles;
  /// By index, for the calls whose rules state them.
  llvm::DenseMap<unsigned, Effects> Stated;
  llvm::DenseMap<unsigned, DeviceEffects> OnDevice;
  /// For an instruction in a loop, the indices that its outermost loop spans.
  std::vector<Span> Loops;
  /// Numbers the instructions as above, and then the arguments.
  llvm::DenseMap<const llvm::Value *, unsigned> Numbers;
  Values Parameters, Results;
  BlockSet Live;
  FloatBits Bits;
  /// The steps of the sums of innermost loops.
  llvm::DenseSet<const llvm::Value *> Sums;
  bool HasLoops = false;
  OutlinedIteration Iteration;
};

struct Instance;

/// One instruction of one instance.
struct Site {
  const Instance *In;
  unsigned Index;

  llvm::Instruction &instruction() const;
  Role role() const;
  /// Null unless the role is `Library`.
  const LibraryFunction *library() const;
  /// Null unless the role is `Ruled`, and the rule states them.
  const Effects *effects() const;
  const DeviceEffects *device() const;
  uint64_t position() const;
  Span span() const;
  /// Null unless the instruction calls a function in normal form.
  const Instance *callee() const;
  /// False unless the instruction calls one.
  OutlinedIteration iteration() const;
};

/// Sites, by their positions.
using SiteSet = llvm::DenseSet<uint64_t>;

struct Instance {
  Instance(const Body &Code, unsigned Id, unsigned FirstValue, bool Guessed, bool UnderRule)
      : Code(Code), Id(Id), FirstValue(FirstValue), Guessed(Guessed), UnderRule(UnderRule) {}

  const Body &Code;
  unsigned Id;
  /// The number of its first value among those of all instances.
  unsigned FirstValue;
  /// Whether it is reached through a guess at an indirect call, and whether it only describes a
  /// function whose derivative comes from a rule.
  bool Guessed, UnderRule;
  /// The first is its parent in the tree, except at the root.
  llvm::SmallVector<Site, 1> Callers;
  llvm::DenseMap<unsigned, Instance *> Callees;
  /// For each instruction, and then for the end.
  std::vector<uint64_t> Positions;
  /// Non-empty if the whole instance may run more than once.
  Span Repeated;
  /// Whether it and all that it calls have one caller each, and so are part of no recursion.
  bool IsClosed = true;
  /// Whether other threads of the request may run at the same time.
  bool InTeam = false;
};

inline auto sitesOf(const Instance &In) {
  return llvm::map_range(llvm::seq<unsigned>(In.Code.Instructions.size()),
                         [&In](unsigned Index) { return Site{&In, Index}; });
}

/// The instance and those that it calls, in a fixed order, less what is under a rule.
llvm::SmallVector<const Instance *> instancesFrom(const Instance &Top,
                                                  llvm::function_ref<bool(Site)> Follows = {});

class CallTree {
public:
  /// `Root` is in normal form.
  CallTree(llvm::Function &Root, const Config &Q, const Registry &Registered,
           OutlinedIterations Outlined = OutlinedIterations());

  const Config &config() const { return Q; }
  const Registry &registry() const { return Registered; }
  const Instance &root() const { return Instances.front(); }
  /// Parents come before their children.
  const std::deque<Instance> &instances() const { return Instances; }
  /// In the order of their positions.
  llvm::ArrayRef<Site> sites() const { return Sites; }
  unsigned valueCount() const { return ValueCount; }

  /// A problem at a site, with the calls that lead there.
  Problem problem(Site S, const llvm::Twine &Cause, const llvm::Twine &Cure) const;

private:
  const Body &bodyOf(llvm::Function &F);
  Instance &create(llvm::Function &F, bool Guessed, bool UnderRule);
  Instance &calleeFor(Site Call);
  void number();
  void findRepetitions();
  void findCompanyOfSpawns();

  const Config &Q;
  const Registry &Registered;
  OutlinedIterations Outlined;
  ThreadUse Threads;
  llvm::DenseMap<const llvm::Function *, std::unique_ptr<Body>> Bodies;
  std::deque<Instance> Instances;
  std::map<std::tuple<const llvm::Function *, bool, bool>, Instance *> Shared;
  std::vector<Site> Sites;
  unsigned ValueCount = 0, CodeSize = 0;
};

} // namespace kinase

#endif
