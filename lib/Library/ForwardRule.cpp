#include "Library/RuleBody.h"
#include "Library/RuleSignatures.h"
#include "Library/UserRules.h"
#include "Support/Worklist.h"
#include "Target/Target.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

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
class ForwardRule final : public CallRule {
public:
  ForwardRule(Function &Primal, Function &Rule)
      : Primal(Primal), Rule(Rule), Doubled(doublingOf(Primal, this->Rule, true)),
        Result(recordOf(Primal, Types(Primal.getReturnType()->isIntegerTy() &&
                                              Rule.getReturnType() == Primal.getReturnType()
                                          ? 1
                                          : 2,
                                      Primal.getReturnType()))) {}

  SmallVector<Function *, 2> functions() const override { return {&Rule.F}; }

  Error verify() const override {
    if (Error E = verifyPrimal(Primal))
      return E;
    if (ArrayRef(Doubled.of(Primal)) != Rule.parameters())
      return wrongSignature(Primal, Rule.F, "parameters",
                            "let it take every parameter twice: " + describe(Doubled.of(Primal)));
    if (!Rule.returns(Result))
      return wrongSignature(Primal, Rule.F, "result",
                            Result.count() ? "return a struct of the value and its tangent"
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
          Shadow = E.Machine.spareIfConstant(B, V, Shadow ? Shadow : V, writesShadowOf(Index));
    Value *Returned = Rule.call(B, Doubled.of(Given));
    Bundle Results;
    if (Result.count()) {
      Results.Primals = Result.load(B, Returned, 0);
      Results.Shadows = Results.Floats = Result.load(B, Returned, Result.count() - 1);
    }
    Body.finish(Results);
  }

private:
  bool writesShadowOf(size_t Parameter) const {
    size_t Position = Rule.F.hasStructRetAttr() + 1;
    for (Type *Ty : Primal.getFunctionType()->params().take_front(Parameter))
      Position += 1 + Doubled.applies(Ty);
    return mayWriteThrough(*Rule.F.getArg(Position));
  }

  /// A rule that does not look out for a pointer that is its own shadow would read the primal as
  /// its tangent.
  bool comparesPointers() const {
    return Rule.F.isDeclaration() || any_of(instructions(Rule.F), [](const Instruction &I) {
             return isa<ICmpInst>(I) && cast<ICmpInst>(I).isEquality() &&
                    I.getOperand(0)->getType()->isPointerTy() && !isa<Constant>(I.getOperand(1));
           });
  }

  Function &Primal;
  UserFunction Rule;
  Doubling Doubled;
  Record Result;
};

/// Its two steps run one after the other, so a split request can replay it like any rule on
/// scalars.
class SplitRule final : public CallRule {
public:
  SplitRule(Function &Primal, Function &Forward, Function &Rule)
      : Primal(Primal), Forward(Forward), Rule(Rule),
        Doubled(doublingOf(Primal, this->Forward, false)),
        Tape(PointerType::getUnqual(Primal.getContext())) {}

  SmallVector<Function *, 2> functions() const override { return {&Forward.F, &Rule.F}; }

  Error verify() const override {
    if (Error E = verifyPrimal(Primal))
      return E;
    Type *Result = Primal.getReturnType();
    if (ArrayRef(Doubled.of(Primal)) != Forward.parameters() || Result->isPointerTy() ||
        !Forward.returns(recorded()))
      return wrongSignature(Primal, Forward.F, "type",
                            "let it take " + describe(Doubled.of(Primal)) +
                                ", and return a pointer as its tape, and then any result");
    Types Wanted = everyFloatToo().of(Primal);
    Wanted.push_back(Tape);
    if (ArrayRef(Wanted) != Rule.parameters() ||
        (!Rule.returns(given(1)) && !Rule.returns(given(2))))
      return wrongSignature(Primal, Rule.F, "type",
                            "let it take " + describe(Wanted) + ", and return any tangent");
    return Error::success();
  }

  void define(const Emission &E) const override {
    RuleBody Body = RuleBody::first(E);
    IRBuilder<> &B = Body.B;
    Bundle Given = Body.Given, Results;
    Value *Recorded = Forward.call(B, Doubled.of(Given));
    Values Arguments = everyFloatToo().of(Given);
    Arguments.append(recorded().load(B, Recorded, 0));
    if (Value *Returned = Rule.call(B, Arguments)) {
      Record Layout = given(Rule.returns(given(1)) ? 1 : 2);
      Results.Primals = Results.Shadows = recorded().load(B, Recorded, 1);
      Results.Floats = Layout.load(B, Returned, Layout.count() - 1);
    }
    Body.finish(Results);
  }

private:
  Doubling everyFloatToo() const { return {true, Doubled.Integers}; }
  Record recorded() const { return recordOf(Primal, {Tape, Primal.getReturnType()}); }
  /// The tangent alone, or after the value.
  Record given(unsigned Count) const {
    return recordOf(Primal, Types(Count, Primal.getReturnType()));
  }

  Function &Primal;
  UserFunction Forward, Rule;
  Doubling Doubled;
  Type *Tape;
};
} // namespace

std::unique_ptr<CallRule> createSplitRule(Function &Primal, Function &Forward, Function &Rule) {
  return std::make_unique<SplitRule>(Primal, Forward, Rule);
}

std::unique_ptr<CallRule> createForwardRule(Function &Primal, Function &Rule) {
  return std::make_unique<ForwardRule>(Primal, Rule);
}

} // namespace kinase
