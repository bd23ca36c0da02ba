#include "MLIR/Support/Ties.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::kinase {

/// A pinned operation is a cast of its operands. These hold its name and its attributes.
static constexpr StringLiteral PinnedName = "pinned_name", PinnedAttributes = "pinned_attributes";

/// What it combines its operands by. Upstream folds a reduction of one element to a commutative
/// operation, and then orders the operands of that.
static StringRef combinerOf(Operation *Op) {
  if (auto Reduction = dyn_cast<vector::ReductionOp>(Op))
    return stringifyCombiningKind(Reduction.getKind());
  if (auto Reduction = dyn_cast<vector::MultiDimReductionOp>(Op))
    return stringifyCombiningKind(Reduction.getKind());
  return Op->hasTrait<OpTrait::IsCommutative>() ? Op->getName().stripDialect() : "";
}

static bool hasTies(Operation *Op) {
  StringRef Name = combinerOf(Op);
  return (Name.starts_with("max") || Name.starts_with("min")) &&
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

/// The canonicalizations that change values in MLIR 22.
static constexpr StringLiteral UnsoundPatterns[] = {
    "ForOpTensorCastFolder", // A carried tensor is taken to keep its shape.
    "FoldInsertPadIntoFill", // The strides are taken to be 1.
    // The insertions are taken to be one for each result, in order.
    "FoldTensorCastOfOutputIntoForallOp", "ForallOpSingleOrZeroIterationDimsFolder"};

static void addCanonicalizer(OpPassManager &Manager) {
  SmallVector<std::string> Disabled;
  for (StringRef Name : UnsoundPatterns)
    for (StringRef Scope : {"(anonymous namespace)::", "{anonymous}::"}) // By Clang, and by GCC.
      Disabled.push_back((Scope + Name).str());
  GreedyRewriteConfig Config;
  Config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal);
  Manager.addPass(createCanonicalizerPass(Config, Disabled));
}

LogicalResult runUpstream(Operation *Root, StringRef Pipeline) {
  PinnedTies Pins(Root);
  PassManager Manager(Root->getName());
  Manager.enableVerifier(false);
  for (StringRef Name : llvm::split(Pipeline, ',')) {
    if (Name.trim() == "canonicalize")
      addCanonicalizer(Manager);
    else if (Name.trim() == "inline")
      Manager.addPass(createInlinerPass({}, addCanonicalizer));
    else if (failed(parsePassPipeline(Name, Manager)))
      return failure();
  }
  return Manager.run(Root);
}

} // namespace mlir::kinase
