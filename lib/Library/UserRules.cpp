#include "Library/UserRules.h"

#include "Library/RuleBody.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Records.h"
#include "Support/Worklist.h"
#include "Target/Target.h"
#include "VectorMode/Repeats.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

namespace {
using Types = SmallVector<Type *, 8>;

/// A function of the user's, whose result is read as a record however it is returned.
class UserFunction {
public:
  explicit UserFunction(Function &F) : F(F), InMemory(typeReturnedInMemory(F.getAttributes())) {}

  Type *resultType() const { return InMemory ? InMemory : F.getReturnType(); }
  bool returns(const Record &R) const {
    return R.count() ? !resultType()->isVoidTy() && R.isReturnedAs(resultType(), InMemory)
                     : resultType()->isVoidTy();
  }
  ArrayRef<Type *> parameters() const {
    return F.getFunctionType()->params().drop_front(!!InMemory);
  }
  bool takes(ArrayRef<Type *> Wanted) const { return parameters() == Wanted; }
  Type *typeInMemoryOf(unsigned Parameter) const {
    return F.getParamByValType(Parameter + !!InMemory);
  }

  /// Returns the address of the result.
  Value *call(IRBuilderBase &B, Values Arguments) const {
    Value *Result = resultType()->isVoidTy() ? nullptr : createLocal(B, resultType());
    if (InMemory)
      Arguments.insert(Arguments.begin(), Result);
    CallInst *Call = B.CreateCall(&F, Arguments);
    Call->setAttributes(F.getAttributes().removeFnAttributes(F.getContext()));
    Call->setCallingConv(F.getCallingConv());
    if (Result && !InMemory)
      B.CreateStore(Call, Result);
    return Result;
  }

  Function &F;

private:
  Type *InMemory;
};

/// Which parameters of the primal a rule takes twice.
struct Doubling {
  bool Floats, Integers;

  bool applies(Type *Ty) const {
    return Ty->isPointerTy() || (Ty->isFPOrFPVectorTy() ? Floats : Integers);
  }
  Types of(const Function &Primal) const {
    Types Result;
    for (Type *Ty : Primal.getFunctionType()->params())
      Result.append(1 + applies(Ty), Ty);
    return Result;
  }
  Values of(const Bundle &Arguments) const {
    Values Result;
    for (auto [Index, V] : enumerate(Arguments.Primals)) {
      Result.push_back(V);
      if (!applies(V->getType()))
        continue;
      bool IsFloat = V->getType()->isFPOrFPVectorTy();
      Value *Second = IsFloat ? Arguments.Floats[Index] : Arguments.Shadows[Index];
      Result.push_back(Second ? Second : IsFloat ? Constant::getNullValue(V->getType()) : V);
    }
    return Result;
  }
};

/// A registration lists the primal, and then the user's one or two functions for it.
class UserRule : public CallRule {
public:
  UserRule(ArrayRef<Function *> Listed, bool DoublesFloats)
      : Primal(*Listed[0]), First(*Listed[1]), Last(*Listed.back()), Own(Listed.drop_front()),
        Doubled{DoublesFloats, false} {
    // Integers may come once or twice, as the second is of no use.
    Doubled.Integers = !First.takes(Doubled.of(Primal));
  }

  SmallVector<Function *, 2> functions() const final { return Own; }

  Error verify() const final {
    if (Primal.isVarArg() ||
        any_of(Primal.args(), [](const Argument &A) { return A.getType()->isAggregateType(); }))
      return refuse(inQuotes(Primal) + " has parameters that no rule can take",
                    "register the rule for a wrapper with a fixed list of scalars and pointers");
    return verifySignatures();
  }

protected:
  virtual Error verifySignatures() const = 0;

  Error wrongSignature(const UserFunction &Rule, const Twine &What, const Twine &Cure) const {
    return refuse(inQuotes(Rule.F) + ", which is registered as a rule for " + inQuotes(Primal) +
                      ", has the wrong " + What,
                  Cure);
  }

  /// A record of these members, and then of the primal's result so many times, if it has one.
  Record recordOf(Types Members, unsigned Results = 0) const {
    Members.append(Primal.getReturnType()->isVoidTy() ? 0 : Results, Primal.getReturnType());
    Record R(Primal.getDataLayout());
    for (Type *Ty : Members)
      R.append(Ty);
    return R;
  }

  /// The argument in which a rule gets a parameter of the primal, or its second.
  Argument &argumentFor(const UserFunction &Rule, size_t Parameter, bool IsSecond) const {
    size_t Position = Rule.F.hasStructRetAttr() + IsSecond;
    for (Type *Ty : Primal.getFunctionType()->params().take_front(Parameter))
      Position += 1 + Doubled.applies(Ty);
    return *Rule.F.getArg(Position);
  }

  Function &Primal;
  UserFunction First, Last;
  SmallVector<Function *, 2> Own;
  Doubling Doubled;
};
} // namespace

static std::string describe(ArrayRef<Type *> List) {
  SmallVector<std::string> Names;
  for (Type *Ty : List) {
    std::string Name = describeType(*Ty);
    Names.push_back(StringRef(Name).split(' ').second.str());
  }
  return "(" + join(Names, ", ") + ")";
}

/// Follows the pointer through the locals, offsets and calls of unoptimised code.
static bool mayWriteThrough(const Argument &Pointer) {
  Worklist<const Value *> Copies(&Pointer);
  for (const Value *Copy : Copies)
    for (const Use &U : Copy->uses()) {
      const User *By = U.getUser();
      const auto *Call = dyn_cast<CallBase>(By);
      if (isa<StoreInst>(By) && U.getOperandNo() == 0)
        Copies.insert(By->getOperand(1));
      else if (isa<StoreInst>(By) ? !isa<AllocaInst>(U)
                                  : isa<MemIntrinsic>(By) && U.getOperandNo() == 0)
        return true;
      else if (const Function *Callee = Call ? Call->getCalledFunction() : nullptr)
        Copies.insert(U.getOperandNo() < Callee->arg_size() ? Callee->getArg(U.getOperandNo())
                                                            : &Pointer);
      else if (By->getType()->isPointerTy())
        Copies.insert(By);
    }
  return false;
}

namespace {
class ForwardRule final : public UserRule {
public:
  explicit ForwardRule(ArrayRef<Function *> Listed) : UserRule(Listed, /*DoublesFloats=*/true) {}

  Error verifySignatures() const override {
    if (!First.takes(Doubled.of(Primal)))
      return wrongSignature(First, "parameters",
                            "let it take every parameter twice: " + describe(Doubled.of(Primal)));
    if (!First.returns(result()))
      return wrongSignature(First, "result",
                            result().count() ? "return a struct of the value and its tangent"
                                             : "return void");
    return Error::success();
  }

  void define(const Emission &E) const override {
    RuleBody Body = RuleBody::first(E);
    IRBuilder<> &B = Body.B;
    Bundle Given = Body.Given;
    if (!comparesPointers())
      for (auto [Index, V, Shadow] : enumerate(Given.Primals, Given.Shadows))
        if (V->getType()->isPointerTy())
          Shadow = E.Machine.spareIfConstant(
              B, V, Shadow ? Shadow : V,
              mayWriteThrough(argumentFor(First, Index, /*IsSecond=*/true)));
    Value *Returned = First.call(B, Doubled.of(Given));
    Bundle Results;
    if (Record Result = result(); Result.count()) {
      Results.Primals = Result.load(B, Returned, 0);
      Results.Shadows = Results.Floats = Result.load(B, Returned, Result.count() - 1);
    }
    Body.finish(Results);
  }

private:
  /// An integer needs no tangent.
  Record result() const {
    Type *Ty = Primal.getReturnType();
    return recordOf({}, Ty->isIntegerTy() && First.F.getReturnType() == Ty ? 1 : 2);
  }

  /// A rule that does not look out for a pointer that is its own shadow would read the primal as
  /// its tangent.
  bool comparesPointers() const {
    return First.F.isDeclaration() || any_of(instructions(First.F), [](const Instruction &I) {
             return isa<ICmpInst>(I) && cast<ICmpInst>(I).isEquality() &&
                    I.getOperand(0)->getType()->isPointerTy() && !isa<Constant>(I.getOperand(1));
           });
  }
};

/// Its two steps run one after the other, so a split request can replay it like any rule on
/// scalars.
class SplitRule final : public UserRule {
public:
  explicit SplitRule(ArrayRef<Function *> Listed) : UserRule(Listed, /*DoublesFloats=*/false) {}

  Error verifySignatures() const override {
    if (!First.takes(Doubled.of(Primal)) || Primal.getReturnType()->isPointerTy() ||
        !First.returns(recorded()))
      return wrongSignature(First, "type",
                            "let it take " + describe(Doubled.of(Primal)) +
                                ", and return a pointer as its tape, and then any result");
    Types Wanted = everyFloatToo().of(Primal);
    Wanted.push_back(tapeType());
    if (!Last.takes(Wanted) || !Last.returns(result()))
      return wrongSignature(Last, "type",
                            "let it take " + describe(Wanted) + ", and return any tangent");
    return Error::success();
  }

  void define(const Emission &E) const override {
    RuleBody Body = RuleBody::first(E);
    IRBuilder<> &B = Body.B;
    Bundle Given = Body.Given, Results;
    Value *Recorded = First.call(B, Doubled.of(Given));
    Values Arguments = everyFloatToo().of(Given);
    Arguments.append(recorded().load(B, Recorded, 0));
    if (Value *Returned = Last.call(B, Arguments)) {
      Results.Primals = Results.Shadows = recorded().load(B, Recorded, 1);
      Results.Floats = result().load(B, Returned, result().count() - 1);
    }
    Body.finish(Results);
  }

private:
  Doubling everyFloatToo() const { return {true, Doubled.Integers}; }
  Type *tapeType() const { return PointerType::getUnqual(Primal.getContext()); }
  Record recorded() const { return recordOf({tapeType()}, 1); }
  /// The tangent alone, or after the value.
  Record result() const { return recordOf({}, Last.returns(recordOf({}, 1)) ? 1 : 2); }
};

/// The user's functions are an augmented primal and an adjoint.
class ReverseRule final : public UserRule {
public:
  explicit ReverseRule(ArrayRef<Function *> Listed) : UserRule(Listed, /*DoublesFloats=*/false) {}

  Error verifySignatures() const override;
  bool changesValuesInReverse() const override;
  void define(const Emission &E) const override {
    defineAugmentedPrimal(E);
    defineAdjoint(E);
  }

private:
  /// The parameters of the adjoint that come before its tape.
  Types fixedParameters() const;
  Types tapeTypes() const;
  /// A pointer comes with its shadow.
  Record tapeAndResult() const {
    return recordOf(tapeTypes(), 1 + Primal.getReturnType()->isPointerTy());
  }
  bool firstGivesResult() const { return First.returns(tapeAndResult()); }
  Record firstResult() const;
  Record gradients() const;
  StructType *frameType() const;
  void defineAugmentedPrimal(const Emission &E) const;
  void defineAdjoint(const Emission &E) const;
};
} // namespace

Types ReverseRule::fixedParameters() const {
  Types Result = Doubled.of(Primal);
  for (const Leaf &L : leavesOf(Primal.getReturnType()))
    if (L.Ty->isFPOrFPVectorTy())
      Result.push_back(L.Ty);
  return Result;
}

Types ReverseRule::tapeTypes() const {
  Types Result;
  for (size_t Index = fixedParameters().size(); Index < Last.parameters().size(); Index++) {
    Type *InMemory = Last.typeInMemoryOf(Index);
    Result.push_back(InMemory ? InMemory : Last.parameters()[Index]);
  }
  return Result;
}

Record ReverseRule::firstResult() const {
  return firstGivesResult() ? tapeAndResult() : recordOf(tapeTypes());
}

Record ReverseRule::gradients() const {
  Types Floats(make_filter_range(Primal.getFunctionType()->params(),
                                 [](Type *Ty) { return Ty->isFPOrFPVectorTy(); }));
  return recordOf(Floats);
}

Error ReverseRule::verifySignatures() const {
  if (!First.takes(Doubled.of(Primal)))
    return wrongSignature(First, "parameters",
                          "let it take each pointer and integer twice: " +
                              describe(Doubled.of(Primal)));
  Types Fixed = fixedParameters();
  if (ArrayRef(Fixed) != Last.parameters().take_front(Fixed.size()))
    return wrongSignature(
        Last, "parameters",
        "let it take those of the augmented primal, and a seed for a floating result: " +
            describe(Fixed) + "; then the tape, if there is one");
  if (!First.returns(firstResult()))
    return wrongSignature(First, "result",
                          "return the tape that the adjoint takes, if any, and then the result");
  if (!Last.returns(gradients()))
    return wrongSignature(
        Last, "result",
        "return one gradient for each floating parameter, in a struct if there are several");
  return Error::success();
}

bool ReverseRule::changesValuesInReverse() const {
  return any_of(Primal.args(), [&](const Argument &A) {
    return A.getType()->isPointerTy() &&
           mayChange(argumentFor(Last, A.getArgNo(), /*IsSecond=*/false));
  });
}

/// The frame holds the arguments of the user's augmented primal, and then its result.
StructType *ReverseRule::frameType() const {
  Types Members = Doubled.of(Primal);
  if (!First.resultType()->isVoidTy())
    Members.push_back(First.resultType());
  return StructType::get(Primal.getContext(), Members);
}

void ReverseRule::defineAugmentedPrimal(const Emission &E) const {
  RuleBody Body = RuleBody::first(E);
  IRBuilder<> &B = Body.B;
  const DataLayout &DL = Primal.getDataLayout();
  Bundle Given = Body.Given, Results;
  Values Arguments = Doubled.of(Given);
  size_t Tapes = tapeTypes().size();
  bool HasResult = !Primal.getReturnType()->isVoidTy();
  if (HasResult && !firstGivesResult()) {
    CallInst *Call = B.CreateCall(&Primal, Given.Primals);
    Call->setAttributes(Primal.getAttributes().removeFnAttributes(B.getContext()));
    Results.Primals = Results.Shadows = unpack(B, Call);
  }
  Value *Returned = First.call(B, Arguments);
  if (Record R = firstResult(); HasResult && firstGivesResult()) {
    Results.Primals = R.load(B, Returned, Tapes);
    Results.Shadows = R.load(B, Returned, R.count() - 1);
  }
  StructType *Frame = frameType();
  Results.Frame = E.Machine.allocate(B, Given.Arena, B.getInt64(DL.getTypeAllocSize(Frame)),
                                     B.getInt64(DL.getABITypeAlign(Frame).value()));
  for (auto [Index, V] : enumerate(Arguments))
    B.CreateStore(V, B.CreateStructGEP(Frame, Results.Frame, Index));
  if (Tapes)
    B.CreateMemCpy(B.CreateStructGEP(Frame, Results.Frame, Arguments.size()), Align(1), Returned,
                   Align(1), DL.getTypeStoreSize(First.resultType()));
  Body.finish(Results);
}

void ReverseRule::defineAdjoint(const Emission &E) const {
  RuleBody Body = RuleBody::second(E);
  IRBuilder<> &B = Body.B;
  const Bundle &Given = Body.Given;
  StructType *Frame = frameType();
  Values Arguments;
  auto Load = [&](Type *Ty) {
    return B.CreateLoad(Ty, B.CreateStructGEP(Frame, Given.Frame, Arguments.size()));
  };
  for (auto [Ty, Carried] : zip(Primal.getFunctionType()->params(), Body.Facts.Parameters)) {
    Arguments.push_back(Load(Ty));
    // An outer derivative has to see that a constant pointer is its own shadow.
    if (Doubled.applies(Ty))
      Arguments.push_back(Ty->isPointerTy() && !Carried.hasPointer() ? Arguments.back() : Load(Ty));
  }
  size_t TapeField = Arguments.size();
  for (auto [L, Seed] : zip(leavesOf(Primal.getReturnType()), Given.Floats))
    if (L.Ty->isFPOrFPVectorTy())
      Arguments.push_back(Seed ? Seed : Constant::getNullValue(L.Ty));
  Record Recorded = firstResult();
  for (size_t Tape : seq(tapeTypes().size())) {
    Value *Start = B.CreateStructGEP(Frame, Given.Frame, TapeField);
    Arguments.push_back(Last.typeInMemoryOf(Arguments.size())
                            ? Recorded.addressOf(B, Start, Tape)
                            : Recorded.load(B, Start, Tape).front());
  }
  Value *Returned = Last.call(B, Arguments);
  size_t Next = 0;
  Values Gradients;
  for (Type *Ty : Primal.getFunctionType()->params())
    Gradients.push_back(Ty->isFPOrFPVectorTy() ? gradients().load(B, Returned, Next++).front()
                                               : nullptr);
  Body.finish(nullptr, Gradients);
}

template <class Rule>
static bool addRule(ArrayRef<Value *> Listed, size_t Count, Mode M, Registry &R) {
  if (Listed.size() != Count || !all_of(Listed, IsaPred<Function>))
    return false;
  SmallVector<Function *, 3> Functions(
      map_range(Listed, [](Value *V) { return cast<Function>(V); }));
  // A rule for the whole of forward mode takes precedence over one in two steps.
  std::unique_ptr<CallRule> &Place = R.Rules[{Listed[0]->getName().str(), M}];
  if (!Place || !std::is_same_v<Rule, SplitRule>)
    Place = std::make_unique<Rule>(Functions);
  return true;
}

bool addDerivative(ArrayRef<Value *> Listed, Registry &R) {
  return addRule<ForwardRule>(Listed, 2, Mode::Forward, R);
}

bool addSplitDerivative(ArrayRef<Value *> Listed, Registry &R) {
  return addRule<SplitRule>(Listed, 3, Mode::Forward, R);
}

bool addGradient(ArrayRef<Value *> Listed, Registry &R) {
  return addRule<ReverseRule>(Listed, 3, Mode::Reverse, R);
}

} // namespace kinase
