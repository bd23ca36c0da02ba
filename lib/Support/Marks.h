// The marks that Kinase leaves on the IR.
//
// A fact is a mark only if it has to follow its carrier through cloning, inlining or linking. What
// an analysis finds is a value of its own. The type of a mark says what carries it, and what
// payload it has: none, a string, an integer or an enumeration.
//
//     marks::Like.set(F, "log1p");
//     if (marks::Barrier.isOn(I)) ...
//     std::optional<Launch> When = marks::Spawn.get(I);
#ifndef KINASE_SUPPORT_MARKS_H
#define KINASE_SUPPORT_MARKS_H

#include "llvm/IR/Function.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/InstrTypes.h"

#include <optional>

namespace kinase {

struct NoPayload {};

/// A mark that is a string attribute.
template <class Payload> struct AttributeMark {
  llvm::StringLiteral Name;

protected:
  llvm::Attribute encode(llvm::LLVMContext &Context, [[maybe_unused]] Payload P) const {
    if constexpr (std::is_same_v<Payload, NoPayload>)
      return llvm::Attribute::get(Context, Name);
    else if constexpr (std::is_same_v<Payload, llvm::StringRef>)
      return llvm::Attribute::get(Context, Name, P);
    else
      return llvm::Attribute::get(Context, Name, std::to_string(static_cast<uint64_t>(P)));
  }

  static std::optional<Payload> decode(llvm::Attribute A) {
    if (!A.isValid())
      return std::nullopt;
    if constexpr (std::is_same_v<Payload, llvm::StringRef>) {
      return A.getValueAsString();
    } else {
      uint64_t Number = 0;
      A.getValueAsString().getAsInteger(10, Number);
      return static_cast<Payload>(Number);
    }
  }
};

/// On a function. A call has the marks of its callee, and can be given more.
template <class Payload = NoPayload> struct FunctionMark : AttributeMark<Payload> {
  bool isOn(const llvm::Function &F) const { return F.hasFnAttribute(this->Name); }
  bool isOn(const llvm::CallBase &Call) const { return Call.hasFnAttr(this->Name); }
  auto get(const llvm::Function &F) const { return this->decode(F.getFnAttribute(this->Name)); }
  auto get(const llvm::CallBase &Call) const { return this->decode(Call.getFnAttr(this->Name)); }
  template <class Carrier> void set(Carrier &On, Payload P = {}) const {
    On.addFnAttr(this->encode(On.getContext(), P));
  }
  template <class Carrier> void clear(Carrier &On) const { On.removeFnAttr(this->Name); }
};

/// On one call. No other kind of value has it.
template <class Payload = NoPayload> struct CallMark : AttributeMark<Payload> {
  bool isOn(const llvm::Value &V) const { return find(V).isValid(); }
  auto get(const llvm::Value &V) const { return this->decode(find(V)); }
  void set(llvm::CallBase &Call, Payload P = {}) const {
    Call.addFnAttr(this->encode(Call.getContext(), P));
  }
  void clear(llvm::CallBase &Call) const { Call.removeFnAttr(this->Name); }

private:
  llvm::Attribute find(const llvm::Value &V) const {
    const auto *Call = llvm::dyn_cast<llvm::CallBase>(&V);
    return Call ? Call->getAttributes().getFnAttr(this->Name) : llvm::Attribute();
  }
};

/// On one argument of a call.
struct ArgumentMark : AttributeMark<NoPayload> {
  bool isOn(const llvm::CallBase &Call, unsigned Index) const {
    return Call.getAttributes().hasParamAttr(Index, Name);
  }
  void set(llvm::CallBase &Call, unsigned Index) const {
    Call.addParamAttr(Index, encode(Call.getContext(), {}));
  }
};

/// On an instruction or a global variable, as metadata whose operands are the payload. LLVM may
/// drop it from an instruction that it hoists or merges.
struct MetadataMark {
  llvm::StringLiteral Name;

  bool isOn(const llvm::Value &V) const { return get(V); }
  llvm::MDNode *get(const llvm::Value &V) const {
    if (const auto *I = llvm::dyn_cast<llvm::Instruction>(&V))
      return I->getMetadata(Name);
    const auto *Global = llvm::dyn_cast<llvm::GlobalVariable>(&V);
    return Global ? Global->getMetadata(Name) : nullptr;
  }
  template <class Carrier>
  void set(Carrier &On, llvm::ArrayRef<llvm::Metadata *> Payload = {}) const {
    On.setMetadata(Name, llvm::MDNode::get(On.getContext(), Payload));
  }
  void clear(llvm::Instruction &I) const { I.setMetadata(Name, nullptr); }
};

/// On an instruction, as an annotation, which stays when that is hoisted.
struct AnnotationMark {
  llvm::StringLiteral Name;

  bool isOn(const llvm::Instruction &I) const {
    const llvm::MDNode *Notes = I.getMetadata(llvm::LLVMContext::MD_annotation);
    return Notes && llvm::any_of(Notes->operands(),
                                 [&](const llvm::MDOperand &Note) { return Note.equalsStr(Name); });
  }
  void set(llvm::Instruction &I) const { I.addAnnotationMetadata(Name); }
};

enum class Launch : uint8_t;

/// A *frozen* block is never written after it has been read.
enum class TemporaryKind : uint8_t { Scratch, Frozen };

namespace marks {
using llvm::StringRef;

// Set by any stage.

/// No derivative passes through this call, or through any call to this function.
inline constexpr FunctionMark<> Inactive{{"enzyme_inactive"}};
/// The symbol of the program's function that this one was made from, in any number of steps.
inline constexpr FunctionMark<StringRef> Source{{"kinase-source"}};
/// Neither this function nor any that is made like it may be inlined.
inline constexpr FunctionMark<> OutOfLine{{"kinase-out-of-line"}};

// Set by registrations and the rules of libraries.

/// Calls have the derivative of the scalar rule with this name.
inline constexpr FunctionMark<StringRef> Like{{"kinase-like"}};
/// The user has given the function a rule, which takes precedence over Kinase's.
inline constexpr FunctionMark<> UserRule{{"kinase-user-rule"}};
/// The user's allocator or deallocator, with its row in Rules/LibraryFunctions.cpp.
inline constexpr FunctionMark<size_t> Allocator{{"kinase-allocator"}};
/// An inactive function through which code without a body may reach its arguments later.
inline constexpr FunctionMark<> HandsOut{{"kinase-hands-out"}};
/// On the stub of a kernel: the function that stands for `cudaLaunchKernel` with it.
inline constexpr FunctionMark<StringRef> Launcher{{"kinase-launcher"}};
/// The making of a persistent MPI request, whose way to its buffer has been noted.
inline constexpr CallMark<> HasTrail{{"kinase-trail"}};

// Set by the driver.

/// A request for a function that is chosen at run time, so that it may never be made.
inline constexpr CallMark<> GuessedRequest{{"kinase-guessed-request"}};
/// The second register of a struct that a request is passed in two.
inline constexpr ArgumentMark ContinuesStruct{{"kinase-continues-struct"}};
/// The call that the replay of a split request's tape becomes. It has no derivative.
inline constexpr CallMark<> ReplaysTape{{"kinase-replays-tape"}};
/// The function waits, unoptimised, for the linker.
inline constexpr FunctionMark<> Postponed{{"kinase-postponed"}};
/// A postponed function that was `always_inline`, and will be again.
inline constexpr FunctionMark<> InlineLater{{"kinase-inline-later"}};
/// The source file of a function that is not postponed. Files without the plugin count as one.
inline constexpr FunctionMark<StringRef> SourceFile{{"kinase-file"}};
/// The registrations and hints of the function's file were used up before it was linked.
inline constexpr FunctionMark<> LostMarks{{"kinase-lost-marks"}};
/// An equality with a constant in optimised code, where the constant may have replaced the value.
inline constexpr MetadataMark MayHideSlope{"kinase.may-hide-slope"};

// Set by the lowerings.

/// A direct call that each thread of a new team makes: see Rules/OpenMPRoutines.h.
inline constexpr CallMark<> Fork{{"kinase-fork"}};
/// A direct call that a new thread makes, while the caller goes on: see Rules/ThreadRoutines.h.
inline constexpr CallMark<Launch> Spawn{{"kinase-spawn"}};
/// The call waits for other threads and passes on no derivative. The reverse sweep makes it too.
inline constexpr CallMark<> Barrier{{"kinase-barrier"}};
/// An atomic access that is made under the lock of OpenMP's atomics.
inline constexpr MetadataMark Locked{"kinase.locked"};
/// A `cmpxchg` that tells only whether it wrote, as its echo tells what.
inline constexpr MetadataMark Echoed{"kinase.echoed"};
/// A throw or a catch that already passes on the shadow of its object.
inline constexpr CallMark<> Relayed{{"kinase-relayed"}};
/// The function of libdevice that the call stands for, and is turned back into.
inline constexpr CallMark<StringRef> Libdevice{{"kinase-libdevice"}};
/// Why a use of Eigen is refused, and what the user can do about it.
inline constexpr CallMark<StringRef> Cause{{"kinase-cause"}}, Cure{{"kinase-cure"}};

// Set by the normal form.

/// A function that Kinase is free to change, with the symbol of the one that it is a copy of.
inline constexpr FunctionMark<StringRef> PrivateCopy{{"kinase-copy"}};
/// Each exception passes through the function's exit block, as a caller may catch it and go on.
inline constexpr FunctionMark<> Catchable{{"kinase-catchable"}};
/// A direct call that stands for an indirect one, and so may never run.
inline constexpr CallMark<> Guess{{"kinase-guess"}};
/// The indirect call that is left when no guess fits.
inline constexpr CallMark<> LastArm{{"kinase-last-arm"}};
/// A pattern for the demangled names of the functions that an indirect call may reach.
inline constexpr CallMark<StringRef> Callees{{"kinase-callees"}};
/// A `malloc` of Kinase's own, whose block reverse mode keeps in the arena.
inline constexpr CallMark<TemporaryKind> Temporary{{"kinase-temporary"}};
/// On a copy, fill or access to an integer: a value of the floating type that its pointer steps by.
inline constexpr MetadataMark Element{"kinase.element"};

// Set by the rewrites.

/// A load of a piece of a float that has been put together again.
inline constexpr MetadataMark Reassembled{"kinase.reassembled"};
/// An `or` of pieces of floats, of which at most one is not zero at each place. It moves both.
inline constexpr AnnotationMark Merge{"kinase.merge"};
/// A graft that gives a borrowed float the derivative of its twin.
inline constexpr CallMark<> TwinRead{{"kinase-twin-read"}};
/// A store, copy or fill of twins, which only the shadow needs.
inline constexpr MetadataMark TwinWrite{"kinase.twin"};
/// A copy whose floats' derivatives travel through twins.
inline constexpr CallMark<> TwinnedCopy{{"kinase-twinned-copy"}};
/// A load or copy that takes its derivatives from twins where its source has no shadow.
inline constexpr MetadataMark FallsBackOnTwins{"kinase.fallback"};
/// The declaration that stands for the function of a shortcut's trial that has this name.
inline constexpr FunctionMark<StringRef> Trial{{"kinase-trial"}};
/// A comparison that selects no shortcut that is still to be seen to.
inline constexpr AnnotationMark Settled{"kinase.settled"};

// Set by the loop plan.

/// A function that runs steps of a loop, with the length of its state: see Loops/Segments.h.
inline constexpr FunctionMark<size_t> Segment{{"kinase-segment"}};

// Set by the emitters and the targets.

/// A `select` on whether a pointer has a shadow.
inline constexpr MetadataMark ActivityTest{"kinase.activity-test"};
/// The test of a mixed pointer, which may well fail.
inline constexpr AnnotationMark OftenConstant{"kinase.often-constant"};
/// A `select` that gives zero for the product of a singular partial with nothing.
inline constexpr MetadataMark Mask{"kinase.mask"};
/// A fill of a large shadow, which in the end clears only what is in use.
inline constexpr MetadataMark SparseFill{"kinase.sparse"};
/// The shadow of a variable in a GPU's shared memory.
inline constexpr MetadataMark SharedShadow{"kinase.shared-shadow"};
/// A store to a tile that only the loads of its own loop need, as the reverse sweep repeats it.
inline constexpr MetadataMark Refilled{"kinase.refilled"};
/// A kernel that only a host request launches, and so the only one that adds to its shadows.
inline constexpr FunctionMark<> HostLaunched{{"kinase-host-launched"}};

// Set for vector mode.

/// Each direction has its own local, global or call.
inline constexpr MetadataMark PerDirection{"kinase.per-direction"};
/// The function writes only shadows, so it can be called once for each direction.
inline constexpr FunctionMark<> ShadowOnly{{"kinase-shadow-only"}};
/// Which parameters and then results are uniform and which vary, as in "uvv>v".
inline constexpr FunctionMark<StringRef> Varying{{"kinase-varying"}};
/// The name of the function that does the work of this one for all directions.
inline constexpr FunctionMark<StringRef> Wide{{"kinase-wide"}};
/// The copies of a global, one for each direction.
inline constexpr MetadataMark Copies{"kinase.copies"};

// Set by the broadcast passes.

/// The property of a copy of a loop for the rare cases, which is not versioned again.
inline constexpr llvm::StringLiteral FallbackLoop = "kinase.loop.fallback";

} // namespace marks
} // namespace kinase

#endif
