#include "MLIR/Differentiate/Derivatives.h"

#include "MLIR/Differentiate/Effects.h"
#include "MLIR/Differentiate/NormalForm.h"
#include "MLIR/Differentiate/Sweep.h"

namespace mlir::kinase {

func::FuncOp Derivatives::get(func::FuncOp Primal, Mode Direction, ArrayRef<int64_t> Wrt) {
  func::FuncOp &Derivative = Known[{Primal, Direction, SmallVector<int64_t>(Wrt)}];
  if (Derivative)
    return Derivative;
  std::string Name = (Primal.getName() + (Direction == Mode::Forward ? ".jvp" : ".vjp")).str();
  Derivative = func::FuncOp::create(Primal.getLoc(), Name,
                                    derivativeType(Primal.getFunctionType(), Direction, Wrt));
  Derivative.setPrivate();
  Derivative.addEntryBlock();
  Symbols.getSymbolTable(Primal->getParentOp())
      .insert(Derivative, std::next(Primal->getIterator()));
  Pending.push_back({Primal, Derivative, Direction, SmallVector<int64_t>(Wrt)});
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
  if (!isTensor(Change) || !isDifferentiable(Change.getType()))
    return;
  Emitter &B = S.B;
  Value Primal = S.primal(originOfShape(Of));
  for (auto [Dim, Size] : llvm::enumerate(cast<ShapedType>(Change.getType()).getShape()))
    if (ShapedType::isDynamic(Size))
      assertEqual(B, tensor::DimOp::create(B, Change, Dim), tensor::DimOp::create(B, Primal, Dim),
                  What + " differs from it in dimension " + Twine(Dim) + "; give both one shape");
}

static SmallVector<Value> emitSweep(Sweep &S, Block &Body, Mode Direction, ArrayRef<int64_t> Wrt,
                                    ValueRange Given) {
  auto Chosen = map_to_vector(Wrt, [&](int64_t I) -> Value { return Body.getArgument(I); });
  ValueRange Returned = Body.getTerminator()->getOperands();
  if (Direction == Mode::Forward) {
    for (auto [Index, Argument, Tangent] : zip_equal(Wrt, Chosen, Given))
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

LogicalResult Derivatives::define(Job Work) {
  if (!Work.Primal.getBody().hasOneBlock())
    return emitError(Work.Primal.getLoc())
           << "can't differentiate @" << Work.Primal.getName()
           << ": it has several blocks; use scf.if and scf.for in place of branches";

  // The copy stands in the module for a while, so that its calls find their callees.
  OwningOpRef<func::FuncOp> Normal = Work.Primal.clone();
  OpBuilder(Work.Primal).insert(*Normal);
  Normal->setName((Work.Derivative.getName() + ".primal").str());
  normalize(*Normal, Work.Wrt);
  Activity Active(*Normal, Work.Wrt);
  if (failed(Active.reportObstacles()))
    return failure();

  Block &Body = Work.Derivative.front();
  Emitter B = Emitter::atBlockEnd(Work.Primal.getLoc(), &Body);
  IRMapping Primals;
  Sweep S(B, Active, Primals, *this);
  ValueRange Arguments = Body.getArguments();
  unsigned NumPrimal = Normal->getNumArguments();
  S.setPrimals(Normal->getArguments(), Arguments.take_front(NumPrimal));
  func::ReturnOp::create(
      B, emitSweep(S, Normal->front(), Work.Direction, Work.Wrt, Arguments.drop_front(NumPrimal)));
  return dropRepeatedEffects(Work.Derivative);
}

} // namespace mlir::kinase
