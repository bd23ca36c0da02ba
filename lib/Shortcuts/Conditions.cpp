#include "Shortcuts/Conditions.h"

#include "Core/Intrinsics.h"
#include "NormalForm/ControlFlow.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/IROperations.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::shortcuts {

static std::optional<Equality> matchComparison(FCmpInst &Test) {
  Value *Left = Test.getOperand(0), *Right = Test.getOperand(1);
  FCmpInst::Predicate Relation = Test.getPredicate();
  if (isa<Constant>(Left)) {
    std::swap(Left, Right);
    Relation = FCmpInst::getSwappedPredicate(Relation);
  }
  Relation = FCmpInst::getOrderedPredicate(Relation);
  if (Left == Right || Left->getType()->isVectorTy() || marks::Settled.isOn(Test) ||
      (isa<Constant>(Right) && !match(Right, m_Finite())))
    return std::nullopt;
  // `fabs(x) > 0` is a way to say `x != 0` that compilers do not warn of.
  bool IsDisguised = (Relation == FCmpInst::FCMP_OGT || Relation == FCmpInst::FCMP_OLE) &&
                     match(Right, m_AnyZeroFP()) && match(Left, m_FAbs(m_Value(Left)));
  if (!Test.isEquality() && !IsDisguised)
    return std::nullopt;
  bool Generic = Relation == FCmpInst::FCMP_ONE || Relation == FCmpInst::FCMP_OGT;
  return Equality{&Test, ConstantInt::getBool(Test.getType(), Generic), Left, Right};
}

bool comparesBytes(const Instruction &I) {
  return is_contained({"memcmp", "bcmp"}, calledSymbol(I)) && I.getType()->isIntegerTy() &&
         cast<CallBase>(I).arg_size() == 3;
}

/// Whether it adds a truth value to a count, or asks if a count is positive.
static bool counts(const Instruction &I) {
  const Value *Truth = nullptr;
  return match(&I, m_c_Add(m_ZExt(m_Value(Truth)), m_Value()))
             ? Truth->getType()->isIntegerTy(1)
             : isa<ICmpInst>(I) && ICmpInst::isGT(cast<ICmpInst>(I).getPredicate()) &&
                   match(I.getOperand(1), m_Zero());
}

static bool isLogic(const Instruction &I) {
  return I.getType()->isIntegerTy() &&
         (I.isBitwiseLogicOp() || isa<SelectInst, PHINode, ZExtInst, TruncInst, FreezeInst>(I) ||
          (isa<ICmpInst>(I) && cast<ICmpInst>(I).isEquality()) || counts(I));
}

/// Whether the operation is true where its operand is false.
static bool negates(const Use &Operand) {
  const User *U = Operand.getUser();
  if (const auto *Test = dyn_cast<ICmpInst>(U))
    return (Test->getPredicate() == ICmpInst::ICMP_EQ) == match(Test->getOperand(1), m_Zero());
  if (isa<SelectInst>(U) && Operand.getOperandNo() == 0)
    return match(U->getOperand(1), m_Zero()) || match(U->getOperand(2), m_One());
  return match(U, m_Xor(m_Value(), m_One()));
}

namespace {
class ConditionReader {
public:
  ConditionReader(Value &Whole, ValueTest Counts, unsigned CallDepth);

  Constant *genericValue() { return dyn_cast_or_null<Constant>(evaluate(C.Whole)); }

  Condition C;

private:
  bool collect(Value *V, bool Negated);
  Value *evaluate(Value *V);
  Value *evaluate(PHINode &Phi);

  ValueTest Counts;
  unsigned CallDepth;
  /// Whether each value that has been looked at leads to a test.
  SmallDenseMap<Value *, bool> Seen;
  /// The phis that are being evaluated, with the value that all their inputs have to have.
  SmallDenseMap<Value *, Value *> Assumed;
};
} // namespace

ConditionReader::ConditionReader(Value &Whole, ValueTest Counts, unsigned CallDepth)
    : Counts(Counts), CallDepth(CallDepth) {
  C.Whole = &Whole;
  collect(&Whole, /*Negated=*/false);
}

std::optional<Equality> matchEquality(Instruction &I, ValueTest Counts, unsigned CallDepth) {
  constexpr unsigned DeepestCall = 3;
  if (auto *Comparison = dyn_cast<FCmpInst>(&I)) {
    std::optional<Equality> E = matchComparison(*Comparison);
    return E && (Counts(E->Left) || (!isa<Constant>(E->Right) && Counts(E->Right))) ? E
                                                                                    : std::nullopt;
  }
  if (comparesBytes(I) && Counts(&I))
    return Equality{&I, ConstantInt::get(I.getType(), 1)};
  Function *Callee = calledFunction(I);
  if (!Callee || !isPrivateCopy(*Callee) || !I.getType()->isIntegerTy() || CallDepth == DeepestCall)
    return std::nullopt;
  ReturnInst *Return = findReturn(*Callee);
  if (!Return)
    return std::nullopt;
  ConditionReader Result(*Return->getReturnValue(), Counts, CallDepth + 1);
  Constant *Generic = Result.C.Tests.empty() ? nullptr : Result.genericValue();
  return Generic ? std::optional(Equality{&I, Generic}) : std::nullopt;
}

bool ConditionReader::collect(Value *V, bool Negated) {
  constexpr size_t MostSeen = 32;
  auto *I = dyn_cast<Instruction>(V);
  if (!I || Seen.contains(I) || Seen.size() == MostSeen)
    return Seen.lookup(V);
  Seen[I] = false;
  if (std::optional<Equality> E = matchEquality(*I, Counts, CallDepth)) {
    if (C.Tests.empty())
      C.Special = E->Generic->isNullValue() != Negated;
    C.Tests.push_back(*E);
    return Seen[I] = true;
  }
  if (!isLogic(*I))
    return false;
  // A flag that goes round a loop leads to a test if its phi does.
  Seen[I] = isa<PHINode>(I);
  bool Leads = false;
  for (Use &Operand : I->operands())
    Leads |= collect(Operand, Negated != negates(Operand));
  if (Leads)
    C.Logic.insert(I);
  return Seen[I] = Leads;
}

/// The constant that is returned for a phi is a guess, which its other inputs confirm.
Value *ConditionReader::evaluate(PHINode &Phi) {
  if (Assumed.contains(&Phi))
    return Assumed[&Phi];
  auto *Start = find_if(Phi.incoming_values(), IsaPred<Constant>);
  Value *Guess = Assumed[&Phi] = Start == Phi.op_end() ? nullptr : Start->get();
  if (!Guess)
    Guess = evaluate(Phi.getIncomingValue(0));
  bool Holds = all_of(Phi.incoming_values(), [&](Value *V) { return evaluate(V) == Guess; });
  Assumed.erase(&Phi);
  return Holds ? Guess : nullptr;
}

/// The generic value, or null if no value of the program's is equal to it.
Value *ConditionReader::evaluate(Value *V) {
  for (const Equality &E : C.Tests)
    if (E.Test == V)
      return E.Generic;
  auto *I = dyn_cast<Instruction>(V);
  if (!C.Logic.contains(I))
    return V;
  if (auto *Phi = dyn_cast<PHINode>(I))
    return evaluate(*Phi);
  SmallVector<Value *, 3> Operands(
      map_range(I->operand_values(), [&](Value *Operand) { return evaluate(Operand); }));
  return is_contained(Operands, nullptr)
             ? nullptr
             : simplifyInstructionWithOperands(I, Operands, I->getDataLayout());
}

static std::optional<Condition> readCondition(Value &Whole, ValueTest Counts) {
  ConditionReader Reader(Whole, Counts, 0);
  if (Reader.C.Tests.empty())
    return std::nullopt;
  if (Constant *Generic = Reader.genericValue()) {
    Reader.C.Special = Generic->isNullValue();
    Reader.C.IsNeverGeneric = true;
  }
  return Reader.C;
}

/// The float of which the value is a function, if there is just one, or else the value.
static Value *stripFunctions(Value *V) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !(findScalarRule(*I) || isa<FPExtInst, FPTruncInst>(I)))
    return V;
  SmallVector<Value *, 2> Operands(
      make_filter_range(I->operand_values(), IsaPred<Instruction, Argument>));
  return Operands.size() == 1 ? stripFunctions(Operands.front()) : V;
}

/// Whether integers decide that the phi takes this input. Floats might do so only at a point.
static bool isChosenByCount(const PHINode &Phi, const Use &Input) {
  const BasicBlock *From = Phi.getIncomingBlock(Input);
  while (From->getSingleSuccessor() && From->getSinglePredecessor())
    From = From->getSinglePredecessor();
  const auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
  return Branch && (Branch->isUnconditional() || isa<ICmpInst>(Branch->getCondition()));
}

/// Whether the float may be the constant that a sum starts from.
static bool mayBeEmpty(Value *V, SmallPtrSetImpl<Value *> &Seen) {
  auto *Phi = dyn_cast<PHINode>(stripFunctions(V));
  return isa<ConstantFP>(V) ||
         (Phi && Seen.insert(Phi).second && any_of(Phi->incoming_values(), [&](Use &Input) {
            return isChosenByCount(*Phi, Input) && mayBeEmpty(Input, Seen);
          }));
}

/// The opposite, as the program runs.
static Value *emitHasTerms(Value *V, SmallDenseMap<Value *, Value *> &Flags) {
  auto *Phi = dyn_cast<PHINode>(stripFunctions(V));
  if (!Phi)
    return ConstantInt::getBool(V->getContext(), !isa<ConstantFP>(V));
  if (Value *Known = Flags.lookup(Phi))
    return Known;
  IRBuilder<> B(Phi);
  PHINode *Flag = B.CreatePHI(B.getInt1Ty(), Phi->getNumIncomingValues());
  Flags[Phi] = Flag;
  for (Use &Input : Phi->incoming_values())
    Flag->addIncoming(isChosenByCount(*Phi, Input) ? emitHasTerms(Input, Flags) : B.getTrue(),
                      Phi->getIncomingBlock(Input));
  return Flag;
}

std::optional<Condition> findCondition(Value &Whole, ValueTest Varies, ValueTest MayVary) {
  std::optional<Condition> C = readCondition(Whole, MayVary);
  if (!C)
    return C;
  for (Equality &E : C->Tests) {
    E.IsForOuter = !matchEquality(*E.Test, Varies);
    SmallPtrSet<Value *, 4> Seen;
    E.MayBeEmpty = isa_and_present<Constant>(E.Right) && mayBeEmpty(E.Left, Seen);
    C->IsNeverGeneric &= !E.IsForOuter && !E.MayBeEmpty;
  }
  if (std::optional<Condition> Own = readCondition(Whole, Varies))
    C->Special = Own->Special;
  return C;
}

static Value *emitGenericValue(const Equality &E, ValueToValueMapTy &Map) {
  if (!E.IsForOuter && !E.MayBeEmpty)
    return E.Generic;
  auto &Test = *cast<Instruction>(Map[E.Test]);
  IRBuilder<> B(Test.getContext());
  setInsertPointAfter(B, Test);
  Value *Counts = B.getInt1(!E.IsForOuter);
  for (Value *Operand : Test.operands())
    if (E.IsForOuter && Operand->getType()->isFloatingPointTy() && !isa<Constant>(Operand))
      Counts = B.CreateOr(createOuterTest(B, Operand), Counts);
  if (SmallDenseMap<Value *, Value *> Flags; E.MayBeEmpty)
    Counts = B.CreateAnd(emitHasTerms(Map[E.Left], Flags), Counts);
  return B.CreateSelect(Counts, E.Generic, &Test);
}

/// Repeats the logic beside itself, on the generic values of the tests.
static Value *emitGenericValue(const Condition &C, ValueToValueMapTy &Map) {
  SmallDenseMap<Value *, Value *> Generic;
  for (const Equality &E : C.Tests)
    Generic[E.Test] = emitGenericValue(E, Map);
  for (Instruction *Old : C.Logic) {
    auto *Own = cast<Instruction>(Map[Old]);
    Generic[Old] = IRBuilder<>(Own).Insert(Own->clone());
  }
  for (Instruction *Old : C.Logic)
    for (Use &Operand : Old->operands())
      if (Value *New = Generic.lookup(Operand))
        cast<Instruction>(Generic[Old])->setOperand(Operand.getOperandNo(), New);
  return Generic[C.Whole];
}

/// An element is equal to itself everywhere, as in a loop over all pairs. Null unless the condition
/// compares two.
static Value *emitAreApart(IRBuilderBase &B, const Condition &C, ValueToValueMapTy &Map) {
  const Equality &E = C.Tests.front();
  if (E.Test != C.Whole || !isa_and_present<LoadInst>(E.Left) || !isa<LoadInst>(E.Right))
    return nullptr;
  Value *Left = getPointerOperand(Map[E.Left]), *Right = getPointerOperand(Map[E.Right]);
  bool AreElements = isa<Instruction>(Left) && isa<Instruction>(Right) && Left != Right;
  return AreElements && Left->getType() == Right->getType() ? B.CreateICmpNE(Left, Right) : nullptr;
}

Value *emitIsSpecial(IRBuilderBase &B, const Condition &C, ValueToValueMapTy &Map) {
  Value *Taken = C.Special ? &*Map[C.Whole] : B.CreateNot(Map[C.Whole]);
  if (Value *Apart = emitAreApart(B, C, Map))
    Taken = B.CreateAnd(Taken, Apart);
  if (C.IsNeverGeneric)
    return Taken;
  // What the program skips at an equality may be poison.
  return B.CreateAnd(Taken, B.CreateFreeze(B.CreateXor(emitGenericValue(C, Map), Map[C.Whole])));
}

} // namespace kinase::shortcuts
