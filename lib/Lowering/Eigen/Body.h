// The vocabulary in which the copies of Eigen's functions are rewritten.
#ifndef KINASE_LOWERING_EIGEN_BODY_H
#define KINASE_LOWERING_EIGEN_BODY_H

#include "Lowering/Eigen/Variants.h"
#include "Support/Leaves.h"
#include "Support/Spelling.h"

namespace kinase::eigen {

/// A dense matrix or vector in memory.
struct Dense {
  llvm::Value *Data, *Rows, *Columns;
  /// From an element to the next in its column, and in its row.
  llvm::Value *Down, *Across;
};

/// `Pattern` of Primitives.h, and the values.
struct Operator {
  llvm::Value *Outer, *Inner, *Stride, *Starts, *Counts, *Indices, *Entries;
  bool IsRowMajor;
  int64_t Part;
};

/// The private copy of one of Eigen's functions, as the front end made it, and a place in it.
///
/// Objects are read through the accessors that the program has instantiated, so that nothing
/// depends on their layouts. A type that lacks one has no view, and what was emitted for it is
/// dead.
class Body {
public:
  Body(llvm::Function &Copy, llvm::Function &Source, Spelling Name);

  /// Sets the variant from a type of matrices or vectors. False if that has other than real floats.
  bool takeVariantFrom(const Spelling &Type);

  /// The calls that the source makes to functions of this name, in the order of the text.
  llvm::SmallVector<llvm::CallBase *> callsTo(llvm::StringRef Callee) const;
  /// The address of a member of `this`, numbered as for `indexOf`.
  llvm::Value *member(llvm::StructType &Ty, int Index);
  llvm::Value *argument(unsigned Index) const { return Copy.getArg(Index); }

  void moveToStart();
  void moveAfter(llvm::Instruction &I);
  void moveToReturn();
  /// Emits code that runs only if the condition holds, and goes on behind it.
  void emitIf(llvm::Value *Condition, llvm::function_ref<void()> Emit);
  /// Drops all that follows the place, so that the function goes on with what is emitted next.
  void dropRest();

  /// Null if there is no such member function without parameters.
  llvm::Value *get(const Spelling &Type, llvm::StringRef Accessor, llvm::Value *Object);
  std::optional<Dense> viewDense(const Spelling &Type, llvm::Value *Object);
  std::optional<Operator> viewOperator(const Spelling &Type, llvm::Value *Object);
  /// The `PATTERN_PARAMETERS` of Primitives.h.
  Values patternOf(const Operator &A);

  /// Calls the source as an inactive function.
  llvm::CallInst *callSource(llvm::ArrayRef<llvm::Value *> Arguments);
  /// Makes a call inactive, and keeps its accesses from the analyses. It must not free or replace
  /// a block, and a primitive has to declare the floats that it writes.
  static void hide(llvm::CallBase &Call);

  /// Calls a function of Models.c, or a primitive.
  llvm::Value *callModel(llvm::StringRef Model, llvm::ArrayRef<llvm::Value *> Arguments,
                         llvm::Type *Result = nullptr);
  void callPrimitive(llvm::StringRef Primitive, llvm::ArrayRef<llvm::Value *> Arguments);
  /// Makes it an error for active data to reach the function.
  void refuse(const llvm::Twine &Cause, const llvm::Twine &Cure);
  /// The text with which to stop the program.
  llvm::Value *message(const llvm::Twine &Cause, const llvm::Twine &Cure);

  llvm::Value *number(int64_t N) { return B.getInt64(N); }
  llvm::Value *null() { return llvm::Constant::getNullValue(B.getPtrTy()); }
  llvm::Type *realType() const { return Types.realType(M); }

  llvm::Function &Copy, &Source;
  llvm::Module &M;
  const Spelling Name;
  Variant Types = {'d'};
  llvm::IRBuilder<> B;

private:
  llvm::SmallVector<std::pair<llvm::CallBase *, std::string>> Calls;
};

/// The struct of the class of this name whose members the function names, or null.
llvm::StructType *structOf(const llvm::Function &F, llvm::StringRef Class);

/// The index of a member in its struct. Padding does not count; -1 is the last member.
unsigned indexOf(const llvm::StructType &Ty, int Member);

/// Whether a view of this type can be had.
bool hasDenseView(llvm::Module &M, const Spelling &Type);

/// The `Matrix` or `SparseMatrix` that a block, a map or a view is of.
Spelling plainTypeOf(const Spelling &Type);

/// `resize` of the dynamic vector whose elements have this Itanium code, or null.
llvm::Function *findResize(llvm::Module &M, char Element);

/// The functions of Eigen that are called `Name`, in any class.
llvm::SmallVector<llvm::Function *> functionsNamed(llvm::Module &M, llvm::StringRef Name);

/// Whether the function is in the namespace `Eigen`.
bool isOfEigen(const llvm::Function &F);

/// The member function of this name in this class, or null.
llvm::Function *findMember(llvm::Module &M, const Spelling &Class, llvm::StringRef Name);

} // namespace kinase::eigen

#endif
