#include "MLIR/Support/Ties.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::kinase {

/// A pinned operation is a cast from two values to one. These hold its name and its attributes.
static constexpr StringLiteral PinnedName = "pinned_name", PinnedAttributes = "pinned_attributes";

static bool hasTies(Operation *Op) {
  StringRef Name = Op->getName().stripDialect();
  return Op->hasTrait<OpTrait::IsCommutative>() &&
         (Name.starts_with("max") || Name.starts_with("min")) &&
         isa<FloatType>(getElementTypeOrSelf(Op->getResult(0)));
}

PinnedTies::PinnedTies(Operation *Root) : Root(Root) {
  Root->walk([](Operation *Op) {
    if (!hasTies(Op))
      return;
    IRRewriter B(Op);
    auto Pin = UnrealizedConversionCastOp::create(B, Op->getLoc(), Op->getResultTypes(),
                                                  Op->getOperands());
    Pin->setAttr(PinnedName, Op->getName().getIdentifier());
    Pin->setAttr(PinnedAttributes, Op->getAttrDictionary());
    B.replaceOp(Op, Pin);
  });
}

PinnedTies::~PinnedTies() {
  Root->walk([](UnrealizedConversionCastOp Pin) {
    auto Name = Pin->getAttrOfType<StringAttr>(PinnedName);
    if (!Name)
      return;
    IRRewriter B(Pin);
    B.replaceOp(Pin, B.create(Pin.getLoc(), Name, Pin.getInputs(), Pin.getResultTypes(),
                              Pin->getAttrOfType<DictionaryAttr>(PinnedAttributes).getValue()));
  });
}

LogicalResult runUpstream(Operation *Root, StringRef Pipeline) {
  PinnedTies Pins(Root);
  PassManager Manager(Root->getName());
  Manager.enableVerifier(false);
  return failure(failed(parsePassPipeline(Pipeline, Manager)) || failed(Manager.run(Root)));
}

} // namespace mlir::kinase
