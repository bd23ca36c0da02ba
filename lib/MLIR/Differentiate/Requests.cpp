// The pass that serves requests. It works from the inside out, so that an outer request sees an
// inner derivative as ordinary code.

#include "MLIR/Differentiate/Derivatives.h"
#include "MLIR/Differentiate/Effects.h"
#include "MLIR/Passes.h"

namespace mlir::kinase {

static SmallVector<Operation *> requestsIn(Operation *Root) {
  SmallVector<Operation *> Found;
  Root->walk([&](Operation *Op) {
    if (isa<JvpOp, VjpOp>(Op))
      Found.push_back(Op);
  });
  return Found;
}

/// The requests that run when this one does.
static SmallVector<Operation *> requestsUnder(Operation *Request) {
  SmallVector<Operation *> Found;
  for (func::FuncOp Callee : reachableFrom(Request))
    append_range(Found, requestsIn(Callee));
  return Found;
}

static LogicalResult check(Operation *Request) {
  if (!definedCallee(Request))
    return emitError(Request->getLoc()) << "can't differentiate " << Request->getAttr("callee")
                                        << ": it has no body; define it in this module";
  if (is_contained(requestsUnder(Request), Request))
    return emitError(Request->getLoc())
           << "the derivative of " << Request->getAttr("callee")
           << " would need itself; move the request out of the recursion";
  return success();
}

static LogicalResult serve(Operation *Request, Derivatives &Functions) {
  func::FuncOp Derivative =
      Functions.get(definedCallee(Request), isa<JvpOp>(Request) ? Mode::Forward : Mode::Reverse,
                    Request->getAttrOfType<DenseI64ArrayAttr>("wrt"));
  if (failed(Functions.definePending())) {
    emitRemark(Request->getLoc(), "the derivative is requested here");
    return failure();
  }
  IRRewriter(Request).replaceOpWithNewOp<func::CallOp>(Request, Derivative, Request->getOperands());
  return success();
}

LogicalResult differentiate(ModuleOp Module) {
  // A request has more requests under it than any of those has.
  SmallVector<std::pair<size_t, Operation *>> Order;
  for (Operation *Request : requestsIn(Module)) {
    if (failed(check(Request)))
      return failure();
    Order.emplace_back(requestsUnder(Request).size(), Request);
  }
  llvm::sort(Order, llvm::less_first());

  Derivatives Functions;
  return success(all_of(llvm::make_second_range(Order),
                        [&](Operation *Request) { return succeeded(serve(Request, Functions)); }));
}

} // namespace mlir::kinase
