#include "MLIR/Differentiate/Derivatives.h"

#include "MLIR/Differentiate/HandOver.h"
#include "MLIR/Differentiate/Sweep.h"
#include "MLIR/Normalize/Forms.h"
#include "MLIR/Normalize/NormalForm.h"
#include "MLIR/Support/Checks.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Origins.h"

namespace mlir::kinase {

func::FuncOp Derivatives::get(func::FuncOp Primal, const Request &Wanted) {
  func::FuncOp &Derivative = Known[{Primal, Wanted}];
  if (Derivative)
    return Derivative;
  Derivative =
      func::FuncOp::create(Primal.getLoc(), (Primal.getName() + "." + Wanted.mnemonic()).str(),
                           Wanted.typeFor(Primal.getFunctionType()));
  Derivative.setPrivate();
  Derivative.addEntryBlock();
  SymbolTable(Primal->getParentOp()).insert(Derivative, std::next(Primal->getIterator()));
  Pending.push_back({Primal, Derivative, Wanted});
  return Derivative;
}

LogicalResult Derivatives::definePending() {
  bool Failed = false;
  while (!Pending.empty())
    Failed |= failed(define(Pending.pop_back_val()));
  return failure(Failed);
}

/// Types leave dynamic sizes open, and a change that is too short would be read past its end.
static void checkSizes(Sweep &S, Value Change, Value Of, const Twine &What) {
  if (isDifferentiable(Change.getType()))
    requireShape(S.B, Change, S.primal(originOfShape(Of)), What);
}

static SmallVector<Value> emitSweep(Sweep &S, Block &Body, const Request &Wanted,
                                    ValueRange Given) {
  auto Chosen = map_to_vector(Wanted.Wrt, [&](int64_t I) -> Value { return Body.getArgument(I); });
  ValueRange Returned = Body.getTerminator()->getOperands();
  if (Wanted.Direction == Mode::Forward) {
    for (auto [Index, Argument, Tangent] : zip_equal(Wanted.Wrt, Chosen, Given))
      checkSizes(S, Tangent, Argument, "the tangent of argument " + Twine(Index));
    S.setChanges(Chosen, Given);
    S.emitTangents(Body);
    return S.changesOrZeros(Returned);
  }
  S.emitPrimals(Body);
  for (auto [Index, Result, Seed] : llvm::enumerate(Returned, Given)) {
    checkSizes(S, Seed, Result, "the seed of result " + Twine(Index));
    S.addChange(Result, Seed);
  }
  S.emitAdjoints(Body);
  return S.changesOrZeros(Chosen);
}

/// A function that only calls this one. It stands in the module, so that calls find their callees.
static func::FuncOp callerOf(func::FuncOp Primal, const Twine &Name) {
  Emitter B(Primal.getLoc(), Primal);
  auto Caller = func::FuncOp::create(B, Name.str(), Primal.getFunctionType());
  B.setInsertionPointToStart(Caller.addEntryBlock());
  func::ReturnOp::create(B, func::CallOp::create(B, Primal, Caller.getArguments()).getResults());
  return Caller;
}

static SmallVector<Value> convertAll(Emitter &B, TypeRange Types, ValueRange Values) {
  SmallVector<Value> Converted;
  for (auto [Ty, V] : zip_equal(Types, Values))
    Converted.push_back(convertTo(B, Ty, V));
  return Converted;
}

void Derivatives::emitBody(const Job &Work, func::FuncOp Normal, const Activity &Active) {
  auto [Primal, Derivative, Wanted] = Work;
  Emitter B = Emitter::atBlockEnd(Primal.getLoc(), &Derivative.front());
  IRMapping Primals;
  Sweep S(B, Active, Primals, *this);
  Block &Body = Normal.front();
  SmallVector<Value> Arguments = convertAll(B, Wanted.typeFor(Normal.getFunctionType()).getInputs(),
                                            Derivative.getArguments());
  S.setPrimals(Body.getArguments(), ValueRange(Arguments).take_front(Body.getNumArguments()));
  SmallVector<Value> Results =
      emitSweep(S, Body, Wanted, ValueRange(Arguments).drop_front(Body.getNumArguments()));
  if (Wanted.WithValue)
    Results = join(S.primals(Body.getTerminator()->getOperands()), Results);
  func::ReturnOp::create(B, convertAll(B, Derivative.getResultTypes(), Results));
}

LogicalResult Derivatives::define(Job Work) {
  auto &[Primal, Derivative, Wanted] = Work;
  OwningOpRef<func::FuncOp> Normal = callerOf(Primal, Derivative.getName() + ".primal");
  if (failed(normalize(*Normal, Wanted)))
    return failure();
  Activity Active(*Normal, Wanted.Wrt);
  ArrayRef<Type> Inputs = Primal.getArgumentTypes();
  bool HasShadows = any_of(Wanted.Wrt, [&](int64_t I) { return isa<MemRefType>(Inputs[I]); });
  Operation *Repeated = nullptr;
  if (!HasShadows && !Active.hasObstacles()) {
    emitBody(Work, *Normal, Active);
    if (Repeated = dropRepeatedEffects(Derivative); !Repeated)
      return success();
  }

  if (Allowed == Engines::TensorsAndLLVM) {
    Derivative.front().clear();
    return handOver(HandedOver.emplace_back(Primal), Wanted, Derivative);
  }
  if (HasShadows)
    return emitError(Primal.getLoc())
           << "can't differentiate @" << Primal.getName() << " by a memref; " << BufferCure;
  if (Repeated)
    return emitError(Repeated->getLoc())
           << "the derivative would run '" << Repeated->getName()
           << "' a second time, when it may give another result; move it out of the loop, or "
           << BufferCure;
  return Active.reportObstacles();
}

} // namespace mlir::kinase
