// The pass that serves requests. It works from the inside out, so that an outer request sees an
// inner derivative as ordinary code.

#include "MLIR/Differentiate/Derivatives.h"
#include "MLIR/Differentiate/HandOver.h"
#include "MLIR/Passes.h"
#include "MLIR/Support/Effects.h"

namespace mlir::kinase {

static SmallVector<Operation *> requestsIn(Operation *Root) {
  SmallVector<Operation *> Found;
  Root->walk([&](Operation *Op) {
    if (isa<JvpOp, VjpOp>(Op))
      Found.push_back(Op);
  });
  return Found;
}

/// The requests that may run when this one does, also in the rules of the functions that it calls.
static SmallVector<Operation *> requestsUnder(Operation *Request) {
  SetVector<func::FuncOp> Functions;
  auto Visit = [&](Operation *Op) {
    func::FuncOp Callee = calleeOf(Op);
    if (Callee && !hasRule(Callee))
      Functions.insert(Callee);
    for (Mode Direction : {Mode::Forward, Mode::Reverse})
      if (func::FuncOp Rule = Callee ? ruleOf(Callee, Direction) : nullptr)
        Functions.insert(Rule);
  };
  Visit(Request);
  SmallVector<Operation *> Found;
  for (size_t Next = 0; Next < Functions.size(); ++Next) {
    Functions[Next]->walk(Visit);
    append_range(Found, requestsIn(Functions[Next]));
  }
  return Found;
}

static LogicalResult check(Operation *Request) {
  if (is_contained(requestsUnder(Request), Request))
    return emitError(Request->getLoc())
           << "the derivative of " << Request->getAttr("callee")
           << " would need itself; move the request out of the recursion";
  return success();
}

static LogicalResult serve(Operation *Request, Derivatives &Functions) {
  func::FuncOp Derivative = Functions.get(calleeOf(Request), requestOf(Request));
  if (failed(Functions.definePending())) {
    emitRemark(Request->getLoc(), "the derivative is requested here");
    return failure();
  }
  IRRewriter(Request).replaceOpWithNewOp<func::CallOp>(Request, Derivative, Request->getOperands());
  return success();
}

void removeAnnotations(ModuleOp Module) {
  Module.walk([](Operation *Op) {
    for (StringRef Name : {ruleAttribute(Mode::Forward), ruleAttribute(Mode::Reverse),
                           StringRef(SnapshotsAttribute)})
      Op->removeDiscardableAttr(Name);
    if (isa<StopGradientOp>(Op))
      IRRewriter(Op).replaceOp(Op, Op->getOperands());
  });
}

static LogicalResult serveAll(ModuleOp Module, Engines Allowed) {
  // A request has more requests under it than any of those has.
  SmallVector<std::pair<size_t, Operation *>> Order;
  for (Operation *Request : requestsIn(Module)) {
    if (failed(check(Request)))
      return failure();
    Order.emplace_back(requestsUnder(Request).size(), Request);
  }
  llvm::sort(Order, llvm::less_first());

  Derivatives Functions(Allowed);
  for (Operation *Request : llvm::make_second_range(Order))
    if (failed(serve(Request, Functions)))
      return failure();
  for_each(Functions.handedOver(), prepareForLLVM);
  removeAnnotations(Module);
  return success();
}

LogicalResult differentiate(ModuleOp Module) { return serveAll(Module, Engines::Tensors); }

LogicalResult differentiateBuffers(ModuleOp Module) {
  return serveAll(Module, Engines::TensorsAndLLVM);
}

} // namespace mlir::kinase
