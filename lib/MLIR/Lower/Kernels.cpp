#include "MLIR/Lower/Kernels.h"

namespace mlir::kinase {

static bool areAlike(func::FuncOp Left, func::FuncOp Right) {
  return OperationEquivalence::isRegionEquivalentTo(&Left.getBody(), &Right.getBody(),
                                                    OperationEquivalence::IgnoreLocations);
}

/// Gives the function its own constants, and a parameter for each other value that it uses.
static SmallVector<Value> isolate(func::FuncOp Function) {
  SmallVector<Value> Arguments;
  auto B = OpBuilder::atBlockBegin(&Function.front());
  for (Value Outer : capturedBy(Function)) {
    Value Inner;
    if (matchPattern(Outer, m_Constant())) {
      Inner = B.clone(*Outer.getDefiningOp())->getResult(0);
    } else {
      Inner = Function.front().addArgument(Outer.getType(), Outer.getLoc());
      Arguments.push_back(Outer);
    }
    replaceAllUsesInRegionWith(Outer, Inner, Function.getBody());
  }
  return Arguments;
}

void Kernels::emitCall(Emitter &B, function_ref<void()> Body) {
  auto New = func::FuncOp::create(B, "kinase.kernel", B.getFunctionType({}, {}));
  B.setInsertionPointToStart(New.addEntryBlock());
  Body();
  func::ReturnOp::create(B);

  SmallVector<Value> Arguments = isolate(New);
  New.setType(B.getFunctionType(ValueRange(Arguments).getTypes(), {}));
  New.setPrivate();
  New->setAttr("llvm.linkage", LLVM::LinkageAttr::get(B.getContext(), LLVM::Linkage::Internal));
  New->setAttr("passthrough", B.getStrArrayAttr({"noinline"}));

  size_t Size = 0;
  New.walk([&](Operation *) { ++Size; });
  Operation *Module = SymbolTable::getNearestSymbolTable(New);
  SymbolTable &Table = Symbols.getSymbolTable(Module);
  B.setInsertionPointAfter(New);
  New->remove();

  SmallVector<func::FuncOp> &Candidates = Known[{Module, Size}];
  auto *Found = find_if(Candidates, [&](func::FuncOp Old) { return areAlike(Old, New); });
  if (Found == Candidates.end()) {
    Table.insert(New);
    Found = &Candidates.emplace_back(New);
  } else {
    New.erase();
  }
  func::CallOp::create(B, *Found, Arguments);
}

} // namespace mlir::kinase
