// Operations that exist only while derivatives are being made. Each is a call to a declaration
// that the optimiser cannot see through, and all are gone when the last request has been replaced.
#ifndef KINASE_CORE_INTRINSICS_H
#define KINASE_CORE_INTRINSICS_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// `V` as a constant: the same value with no derivative. A pointer leads to constant memory.
llvm::Value *createDetach(llvm::IRBuilderBase &B, llvm::Value *V);
bool isDetach(const llvm::Value &V);

/// The value of `Exact` with the derivative of `Model`, which is another way to compute it. Both
/// are floats, or vectors of floats, of one type.
llvm::Value *createGraft(llvm::IRBuilderBase &B, llvm::Value *Exact, llvm::Value *Model);
bool isGraft(const llvm::Value &V);

/// A constant pointer in the place of its own shadow. Nothing that is read or written through it
/// counts, so an outer derivative need not connect it with the pointer.
llvm::Value *createStandIn(llvm::IRBuilderBase &B, llvm::Value *Pointer);
bool isStandIn(const llvm::Value &V);

/// `Base` as a *view* of the elements in the bytes from `First` to `End`. All of those may be read,
/// none changes until the outermost loop that reads through the view has ended, and nothing else is
/// done through it. So it may lead to a copy, and still have the shadow of `Base`.
llvm::Value *createView(llvm::IRBuilderBase &B, llvm::Value *Base, llvm::Type *Element,
                        llvm::Value *First, llvm::Value *End);
/// The operands of a view are the base, a value of the element's type, and the two bounds.
bool isView(const llvm::Value &V);
/// The view that an address is computed from in its own function, or null.
const llvm::Value *viewOf(const llvm::Value *Address);
/// A view says nothing once its nest is optimised, so none outlasts its request.
void lowerViews(llvm::Module &M);

/// `Column`, or an earlier one of the arena's that holds the same and came from the same `Row`.
/// Equal values need not have equal derivatives, so to an outer derivative it is always `Column`.
llvm::Value *createSharedColumn(llvm::IRBuilderBase &B, llvm::Value *Column, llvm::Value *Bytes,
                                llvm::Value *Row, llvm::Value *Arena);
bool isSharedColumn(const llvm::Value &V);

/// The bytes from one address to another, as an `i64` from which neither is ever rebuilt.
llvm::Value *createDistance(llvm::IRBuilderBase &B, llvm::Value *To, llvm::Value *From);
bool isDistance(const llvm::Value &V);

/// Keeps an address from being optimised away, and so a local in memory.
void createPin(llvm::IRBuilderBase &B, llvm::Value &Address);
bool isPin(const llvm::Value &V);

/// A store that only repeats what an atomic instruction has just done, for the analyses and the
/// shadow to follow.
void createEcho(llvm::IRBuilderBase &B, llvm::Value *V, llvm::Value *Pointer,
                llvm::Align Alignment);

/// Whether a pointer has a shadow at run time. It is true when its request has been replaced.
llvm::Value *createShadowTest(llvm::IRBuilderBase &B, llvm::Value *Pointer);
bool isShadowTest(const llvm::Value &V);

/// Whether a float varies for an outer request. Such a request makes it true if so.
llvm::Value *createOuterTest(llvm::IRBuilderBase &B, llvm::Value *V);
bool isOuterTest(const llvm::Value &V);

/// An `i64` that is `Count` in the function itself, and has `Extra` more in each derivative.
llvm::Value *createIterationCount(llvm::IRBuilderBase &B, llvm::Value *Count, llvm::Value *Extra);
bool isIterationCount(const llvm::Value &V);

/// Whether it is an outer test, or a call by which a shortcut tries its general side (see
/// Shortcuts/Trial.h). Not if that is marked inactive, which says that its writes count.
bool isTrial(const llvm::Value &V);

/// Replaces each of these operations by the value that it stands for. `IsFinal` says that the code
/// will not be differentiated again.
void lowerIntrinsics(llvm::Module &M, bool IsFinal = false);

// Note [Reversing threads]
// Between two barriers of a program without races, a place is either written by one thread, or read
// by any number, or summed into atomically. The reverse sweep repeats the barriers, so there the
// shadow of that place is taken by one thread, or summed into, or read. Only the sums can meet.
// All threads pass a barrier at the same call, so what another one writes after this one has read
// is written later in the code too, and `Overwrites` sees it as it would in one thread.

/// Whether it is an atomic addition or subtraction of floats.
bool isAtomicSum(const llvm::Value &V);

/// Whether it atomically replaces a float in a shadow by zero. That is the reverse of a store on a
/// GPU, where several threads may store one value to one place, and only one may get its adjoint.
/// All of them would do the same with it. So the tangent of a take is a take, and its reverse is a
/// store.
bool isTake(const llvm::Value &V);
/// The scope of those, and of a GPU's sums into shadows, until the target has lowered them.
llvm::SyncScope::ID pendingScope(llvm::LLVMContext &Context);

/// The `V` of another thread. Only the target knows what the route means, and it replaces the call.
llvm::Value *createExchange(llvm::IRBuilderBase &B, llvm::Value *V,
                            llvm::ArrayRef<llvm::Value *> Route);
/// The sum of the `V` of all threads that took this one's value in the exchange.
llvm::Value *createTransposedExchange(llvm::IRBuilderBase &B, llvm::Value *V,
                                      const llvm::CallInst &Exchange);
/// The operands of an exchange are the value, an `i1` that says if it is transposed, and the route.
bool isExchange(const llvm::Value &V);

// Note [Emitting for vector mode]
// A derivative of a width above one is first emitted for one direction. A value of it *varies* if
// each direction has its own: shadows, tangents, adjoints and all that is computed from them. A
// mark names the values that vary for no such reason, and these operations go from the directions
// to one value and back.

/// Gives each direction its own local, global or call. Does nothing at width one.
llvm::Value *markPerDirection(llvm::Value *V, unsigned Width);

enum class DirectionOperation : uint8_t { None, Join, Split, First };
DirectionOperation directionOperationOf(const llvm::Value &V);

/// One vector of the values that all directions have.
llvm::Value *createJoin(llvm::IRBuilderBase &B, llvm::Value *V, unsigned Width);
/// Gives each direction its part, of type `Ty`, of such a vector.
llvm::Value *createSplit(llvm::IRBuilderBase &B, llvm::Value *Joined, llvm::Type *Ty);
/// The value that the first direction has.
llvm::Value *createFirstDirection(llvm::IRBuilderBase &B, llvm::Value *V);
/// 0 in the first direction, 1 in the second, and so on, as an `i64`.
llvm::Value *createDirectionNumber(llvm::IRBuilderBase &B, unsigned Width);

} // namespace kinase

#endif
