// Calls. The normal form leaves recursive ones, and those of functions that have a rule of the
// user's or no body. The derivative of a call is a call of the callee's derivative, or of its rule.

#include "MLIR/Differentiate/Derivatives.h"
#include "MLIR/Rules/Rules.h"
#include "MLIR/Support/Checks.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Generics.h"

namespace mlir::kinase {

static ValueRange call(Sweep &S, func::FuncOp Callee, Operation *Op, ValueRange Changes) {
  return func::CallOp::create(S.B, Callee, join(S.primals(Op->getOperands()), Changes))
      .getResults();
}

/// A rule is linear in its changes, so its reverse derivative by those is the other mode's rule.
static ValueRange callTransposed(Sweep &S, func::FuncOp Rule, Operation *Op, ValueRange From,
                                 ValueRange To) {
  Request ByChanges = requestForRule(Rule, Mode::Reverse);
  erase_if(ByChanges.Wrt, [&](int64_t I) { return I < Op->getNumOperands(); });
  auto Zeros = map_to_vector(To, [&](Value V) { return zeroLike(S.B, S.primal(V)); });
  return call(S, S.Callees.get(Rule, ByChanges), Op, join(Zeros, S.changesOrZeros(From)));
}

static Value areEqual(Emitter &B, Value Left, Value Right) {
  if (isComplex(Left))
    return complex::EqualOp::create(B, Left, Right);
  return arith::CmpFOp::create(B, arith::CmpFPredicate::OEQ, Left, Right);
}

/// Whether the changes of these values are all zero. Null if one is a tensor, whose zeros only the
/// rule can follow.
static Value areAllZero(Sweep &S, ValueRange Values) {
  Value All = constant(S.B, S.B.getI1Type(), 1);
  for (Value V : Values) {
    Value Change = S.change(V);
    if (Change && isTensor(Change))
      return {};
    if (Change)
      All = arith::AndIOp::create(S.B, All, areEqual(S.B, Change, zeroLike(S.B, Change)));
  }
  return All;
}

/// Takes away the NaNs that a rule makes of zero. A number stays, as it may have a derivative.
static Value keepZero(Emitter &B, Value Change, Value WasZero) {
  if (isTensor(Change))
    return buildMap(B, Change, [&](ValueRange X) { return keepZero(B, X[0], WasZero); });
  Value Zero = zeroLike(B, Change), IsNumber = areEqual(B, Change, Change);
  return arith::SelectOp::create(B, IsNumber, Change,
                                 arith::SelectOp::create(B, WasZero, Zero, Change));
}

static void applyUsersRule(Operation *Op, Sweep &S, Mode Direction) {
  auto HoldsFloats = [](Value V) { return isDifferentiable(V.getType()); };
  SmallVector<Value> From = filter_to_vector(ValueRange(Op->getOperands()), HoldsFloats),
                     To = Op->getResults();
  if (Direction == Mode::Reverse)
    std::swap(From, To);
  func::FuncOp Callee = calleeOf(Op), Rule = ruleOf(Callee, Direction);
  SmallVector<Value> Changes;
  if (Rule) {
    Changes = filter_to_vector(call(S, Rule, Op, S.changesOrZeros(From)), HoldsFloats);
  } else {
    Rule = ruleOf(Callee, Direction == Mode::Forward ? Mode::Reverse : Mode::Forward);
    Changes = callTransposed(S, Rule, Op, From, To);
  }
  Value WasZero = areAllZero(S, From);
  for (auto [V, Change] : zip_equal(filter_to_vector(To, HoldsFloats), Changes)) {
    requireShape(S.B, Change, S.primal(V), "a derivative that the rule gives");
    S.addChange(V, WasZero ? keepZero(S.B, Change, WasZero) : Change);
  }
}

static void callDerivative(Operation *Op, Sweep &S, Mode Direction) {
  if (hasRule(calleeOf(Op)))
    return applyUsersRule(Op, S, Direction);
  Request Wanted{Direction, {}};
  SmallVector<Value> From, To = Op->getResults();
  for (auto [Index, Operand] : llvm::enumerate(Op->getOperands())) {
    if (S.isActive(Operand)) {
      Wanted.Wrt.push_back(Index);
      From.push_back(Operand);
    }
  }
  if (Direction == Mode::Reverse)
    std::swap(From, To);
  ValueRange Changes = call(S, S.Callees.get(calleeOf(Op), Wanted), Op, S.changesOrZeros(From));
  for (auto [V, Change] : zip_equal(To, Changes))
    S.addChange(V, Change);
}

namespace {

struct CallRule : Rule<CallRule> {
  void describeFlow(Operation *Op, Flow &Graph) const {
    func::FuncOp Callee = calleeOf(Op);
    if (Callee.isExternal() && !hasRule(Callee))
      return Graph.refuse(Op, "@" + Callee.getName() +
                                  " has no body; define it in this module, or name its rule in the "
                                  "attribute 'kinase.vjp' or 'kinase.jvp'");
    if (Effects Own = effectsOf(Op); Own.Reads || Own.Writes)
      return Graph.refuse(
          Op,
          Twine("the callee is recursive, and uses memory or calls a function without a body; ") +
              BufferCure);
    if (mayDisguise(Op) && !all_of(Op->getResultTypes(), isDifferentiable))
      return Graph.refuse(Op, "the callee is recursive, and may return a float's bits in an "
                              "integer; return the float");
    Graph.connectAll(Op);
  }

  void emitTangent(Operation *Op, Sweep &S) const { callDerivative(Op, S, Mode::Forward); }
  void emitAdjoint(Operation *Op, Sweep &S) const { callDerivative(Op, S, Mode::Reverse); }
};

/// Its result varies with nothing, so it is never active.
struct StopRule : Rule<StopRule> {
  void describeFlow(Operation *, Flow &) const {}
  void emitTangent(Operation *, Sweep &) const {}
  void emitAdjoint(Operation *, Sweep &) const {}
};

} // namespace

void attachFuncRules(MLIRContext &Context) {
  CallRule::attachTo<func::CallOp>(Context);
  StopRule::attachTo<StopGradientOp>(Context);
}

} // namespace mlir::kinase
