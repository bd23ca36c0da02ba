#include "Lowering/Eigen/Body.h"

#include "Core/Intrinsics.h"
#include "Lowering/Eigen/Primitives.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase::eigen {

enum { RowMajorOption = 1, LowerTriangle = 1 };

Spelling plainTypeOf(const Spelling &Type) {
  bool IsPlain = is_contained({"Matrix", "Array", "SparseMatrix", ""}, Type.name());
  return IsPlain ? Type : plainTypeOf(Type[0]);
}

unsigned indexOf(const StructType &Ty, int Member) {
  SmallVector<unsigned> Indices;
  for (auto [Index, Element] : enumerate(Ty.elements()))
    if (!Element->isArrayTy())
      Indices.push_back(Index);
  return Indices[Member < 0 ? Indices.size() + Member : Member];
}

bool isOfEigen(const Function &F) {
  return F.getName().starts_with("_ZN5Eigen") || F.getName().starts_with("_ZNK5Eigen");
}

SmallVector<Function *> functionsNamed(Module &M, StringRef Name) {
  std::string Mangled = (Twine(Name.size()) + Name).str();
  SmallVector<Function *> Found;
  // What Kinase makes from a function has a suffix after a dot.
  for (Function &F : M)
    if (isOfEigen(F) && F.getName().contains(Mangled) && !F.getName().contains('.') &&
        Spelling(F).name() == Name)
      Found.push_back(&F);
  return Found;
}

Function *findMember(Module &M, const Spelling &Class, StringRef Name) {
  for (Function *F : functionsNamed(M, Name))
    if (Spelling(*F).scope() == Class)
      return F;
  return nullptr;
}

Function *findResize(Module &M, char Element) {
  return M.getFunction((Twine("_ZN5Eigen15PlainObjectBaseINS_6MatrixI") + Twine(Element) +
                        "Lin1ELi1ELi0ELin1ELi1EEEE6resizeEl")
                           .str());
}

/// Whether `Class` is `Type`, or one of its bases. Those all start where it does.
static bool isPartOf(const Spelling &Class, const Spelling &Type) {
  if (Class.name() == "BlockImpl_dense")
    return Type.name() == "Block" &&
           all_of(seq(4U), [&](unsigned Index) { return Class[Index] == Type[Index]; });
  return Class == Type || (Class.name().ends_with("Base") && Class[0] == Type);
}

static Function *findAccessor(Module &M, const Spelling &Type, StringRef Name) {
  for (Function *F : functionsNamed(M, Name))
    if (F->arg_size() == 1 && !F->isDeclaration() && isPartOf(Spelling(*F).scope(), Type))
      return F;
  return nullptr;
}

static bool isPlainDense(const Spelling &Type) {
  return Type.name() == "Matrix" || Type.name() == "Array";
}

/// The class whose accessors a type inherits.
static Spelling withoutAlias(const Spelling &Type) {
  if (Type.name() != "VectorBlock")
    return Type;
  bool IsRow = plainTypeOf(Type)[1].number() == 1;
  std::string Parent = StringRef(Type.text()).split('<').second.rsplit(',').first.str();
  return Spelling("Eigen::Block<" + Parent + (IsRow ? ", 1, " : ", ") + Type[1].text() +
                  (IsRow ? "" : ", 1") + ", false>");
}

/// Whether `innerStride` leads along a row. Nothing if the elements are not in memory.
static std::optional<bool> isRowMajor(const Spelling &Type) {
  if (isPlainDense(Type))
    return Type[3].number() & RowMajorOption;
  if (is_contained({"Map", "Ref", "ArrayWrapper", "MatrixWrapper"}, Type.name()))
    return isRowMajor(Type[0]);
  if (Type.name() == "Transpose") {
    std::optional<bool> OfNested = isRowMajor(Type[0]);
    return OfNested ? !*OfNested : OfNested;
  }
  std::optional<bool> OfParent = Type.name() == "Block" ? isRowMajor(Type[0]) : std::nullopt;
  bool IsRow = Type[1].number() == 1, IsColumn = Type[2].number() == 1;
  return OfParent && IsRow != IsColumn ? IsRow : OfParent;
}

bool hasDenseView(Module &M, const Spelling &Given) {
  Spelling Type = withoutAlias(Given);
  auto Has = [&](StringRef Accessor) { return findAccessor(M, Type, Accessor); };
  return isRowMajor(Type) && Has("data") && Has("rows") && Has("cols") &&
         (isPlainDense(Type) || (Has("innerStride") && Has("outerStride")));
}

Body::Body(Function &Copy, Function &Source, Spelling Name)
    : Copy(Copy), Source(Source), M(*Copy.getParent()), Name(std::move(Name)),
      B(Copy.getContext()) {
  for (CallBase *Call : callsIn(Copy))
    if (const auto *Callee = dyn_cast<Function>(resolveAliases(Call->getCalledOperand())))
      Calls.emplace_back(Call, Spelling(*Callee).name());
  moveToStart();
}

bool Body::takeVariantFrom(const Spelling &Type) {
  Spelling Plain = plainTypeOf(Type);
  Types.Real = StringSwitch<char>(Plain[0].text())
                   .Case("float", 'f')
                   .Case("double", 'd')
                   .Case("long double", tripleOf(M).isX86() ? 'e' : 0)
                   .Default(0);
  Types.Index =
      Plain.name() != "SparseMatrix"
          ? 'i'
          : StringSwitch<char>(Plain[2].text()).Case("int", 'i').Case("long", 'l').Default(0);
  return Types.Real && Types.Index;
}

SmallVector<CallBase *> Body::callsTo(StringRef Callee) const {
  SmallVector<CallBase *> Found;
  for (const auto &[Call, Called] : Calls)
    if (Called == Callee)
      Found.push_back(Call);
  return Found;
}

StructType *structOf(const Function &F, StringRef Class) {
  for (const Instruction &I : instructions(F))
    if (const auto *Address = dyn_cast<GetElementPtrInst>(&I))
      if (auto *Ty = dyn_cast<StructType>(Address->getSourceElementType());
          Ty && Ty->hasName() && Ty->getName().split("::").second.split('.').first == Class)
        return Ty;
  return nullptr;
}

Value *Body::member(StructType &Ty, int Index) {
  return B.CreateStructGEP(&Ty, argument(0), indexOf(Ty, Index));
}

void Body::moveToStart() {
  BasicBlock &Entry = Copy.getEntryBlock();
  B.SetInsertPoint(&Entry, Entry.getFirstNonPHIOrDbgOrAlloca());
}

void Body::moveAfter(Instruction &I) { setInsertPointAfter(B, I); }

void Body::moveToReturn() { B.SetInsertPoint(&*find_if(instructions(Copy), IsaPred<ReturnInst>)); }

void Body::emitIf(Value *Condition, function_ref<void()> Emit) {
  Instruction *Next = &*B.GetInsertPoint();
  B.SetInsertPoint(SplitBlockAndInsertIfThen(Condition, Next, /*Unreachable=*/false));
  Emit();
  B.SetInsertPoint(Next);
}

void Body::dropRest() {
  BasicBlock *Block = B.GetInsertBlock();
  Block->splitBasicBlock(B.GetInsertPoint());
  Block->getTerminator()->eraseFromParent();
  B.SetInsertPoint(Block);
}

Value *Body::get(const Spelling &Type, StringRef Accessor, Value *Object) {
  Function *F = findAccessor(M, Type, Accessor);
  if (!F)
    return nullptr;
  Value *Result = B.CreateCall(F, Object);
  return Result->getType()->isIntegerTy() ? B.CreateSExt(Result, B.getInt64Ty()) : Result;
}

std::optional<Dense> Body::viewDense(const Spelling &Given, Value *Object) {
  if (!hasDenseView(M, Given))
    return std::nullopt;
  Spelling Type = withoutAlias(Given);
  auto Get = [&](StringRef Accessor) { return get(Type, Accessor, Object); };
  Dense View = {Get("data"), Get("rows"), Get("cols"), number(1), nullptr};
  bool ByRows = *isRowMajor(Type);
  View.Across = ByRows ? View.Columns : View.Rows;
  if (!isPlainDense(Type)) {
    View.Down = Get("innerStride");
    View.Across = Get("outerStride");
  }
  if (ByRows)
    std::swap(View.Down, View.Across);
  return View;
}

static std::optional<Operator> viewStored(Body &In, const Spelling &Type, Value *Object) {
  if (plainTypeOf(Type).name() != "SparseMatrix") {
    std::optional<Dense> A = Type.name() == "Ref" ? In.viewDense(Type, Object) : std::nullopt;
    if (!A)
      return std::nullopt;
    Value *None = In.null();
    return *isRowMajor(Type)
               ? Operator{A->Rows, A->Columns, A->Down, None, None, None, A->Data, true, AllEntries}
               : Operator{A->Columns, A->Rows, A->Across, None,      None,
                          None,       A->Data, false,     AllEntries};
  }
  bool ByRows = plainTypeOf(Type)[1].number() & RowMajorOption, IsComplete = true;
  auto Get = [&](StringRef Accessor) {
    Value *Result = In.get(Type, Accessor, Object);
    IsComplete &= Result != nullptr;
    return Result;
  };
  Operator A = {Get(ByRows ? "rows" : "cols"),
                Get(ByRows ? "cols" : "rows"),
                In.number(0),
                Get("outerIndexPtr"),
                Get("innerNonZeroPtr"),
                Get("innerIndexPtr"),
                Get("valuePtr"),
                ByRows,
                AllEntries};
  return IsComplete ? std::optional(A) : std::nullopt;
}

std::optional<Operator> Body::viewOperator(const Spelling &Type, Value *Object) {
  if (!is_contained({"Transpose", "SelfAdjointView", "SparseSelfAdjointView"}, Type.name()))
    return viewStored(*this, Type, Object);
  Value *Nested = nullptr;
  for (StringRef Accessor : {"nestedExpression", "matrix", "_expression"})
    Nested = Nested ? Nested : get(Type, Accessor, Object);
  std::optional<Operator> A = Nested ? viewOperator(Type[0], Nested) : std::nullopt;
  if (A && Type.name() == "Transpose")
    A->IsRowMajor = !A->IsRowMajor;
  else if (A)
    A->Part =
        (Type[1].number() == LowerTriangle) != A->IsRowMajor ? InnerFromOuter : InnerUpToOuter;
  return A;
}

Values Body::patternOf(const Operator &A) {
  return {A.Outer,  A.Inner,  number(A.IsRowMajor), number(A.Part), A.Stride, A.Starts,
          A.Counts, A.Indices};
}

CallInst *Body::callSource(ArrayRef<Value *> Arguments) {
  CallInst *Call = B.CreateCall(&Source, Arguments);
  marks::Inactive.set(*Call);
  return Call;
}

void Body::hide(CallBase &Call) {
  IRBuilder<> Before(&Call);
  for (Use &Argument : Call.args())
    if (Argument->getType()->isPointerTy())
      Argument = createStandIn(Before, Argument);
  marks::Inactive.set(Call);
}

Value *Body::callModel(StringRef Model, ArrayRef<Value *> Arguments, Type *Result) {
  FunctionType *Ty = typeOfCall(Result ? Result : B.getVoidTy(), Arguments);
  return B.CreateCall(&Types.link(M, "eigenModels", Model, Ty), Arguments);
}

void Body::callPrimitive(StringRef Primitive, ArrayRef<Value *> Arguments) {
  callRoutine(B, Types.symbol(Primitive), B.getVoidTy(), Arguments);
}

void Body::refuse(const Twine &Cause, const Twine &Cure) {
  moveToStart();
  // The matrix, the right-hand side and the solution, or what stands in their places.
  Values Arguments = {argument(0), argument(1), argument(2)};
  CallInst *Call = B.CreateCall(
      M.getOrInsertFunction(RefusedSymbol, typeOfCall(B.getVoidTy(), Arguments)), Arguments);
  marks::Cause.set(*Call, Cause.str());
  marks::Cure.set(*Call, Cure.str());
}

/// The calls by which the program's own code leads to a function of Eigen.
static SmallVector<const Instruction *> callsFromProgram(const Function &F) {
  SmallVector<const Instruction *> Found;
  Worklist<const Function *> Reached(&F);
  for (const Function *Callee : Reached)
    for (const User *U : Callee->users()) {
      const auto *Call = dyn_cast<CallBase>(U);
      if (!Call || Call->getCaller()->getName().contains('.'))
        continue;
      if (isOfEigen(*Call->getCaller()))
        Reached.insert(Call->getCaller());
      else
        Found.push_back(Call);
    }
  return Found;
}

Value *Body::message(const Twine &Cause, const Twine &Cure) {
  auto Located = find_if(instructions(Source), [](Instruction &I) { return I.getDebugLoc(); });
  Problem P = {Located == inst_end(Source) ? &Source.front().front() : &*Located, Cause.str(),
               Cure.str()};
  // All callers share the copy, so a place in the program can be named only if there is just one.
  if (SmallVector<const Instruction *> Places = callsFromProgram(Source); Places.size() == 1)
    P.Calls = {Places[0]};
  return B.CreateGlobalString(runTimeMessage(P), "kinase.message", 0, &M);
}

} // namespace kinase::eigen
