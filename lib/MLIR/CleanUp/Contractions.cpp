// Sharing contractions that CSE takes for different, such as A B and the transpose of B' A'.
//
// With its loops numbered in the order in which the factors use them, a contraction is known by its
// factors, their maps, and which loops are summed. One that matches an earlier one, with its
// factors in either order, is at most a transpose of it.

#include "MLIR/CleanUp/Rewriting.h"
#include "MLIR/Support/Ties.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::kinase {

namespace {

/// A tensor, its map, and whether it is conjugated.
using Factor = std::tuple<Value, AffineMap, unsigned>;

struct Contraction {
  using Key = std::tuple<Factor, Factor, llvm::SmallBitVector>;
  Factor Left, Right;
  Indexed Result;

  Key key() const { return {Left, Right, getUnusedDimsBitVector({Result.Map})}; }
};

} // namespace

static std::optional<Factor> factorOf(linalg::GenericOp Op, Value Element) {
  auto Conjugate = Element.getDefiningOp<complex::ConjOp>();
  auto Argument = dyn_cast<BlockArgument>(Conjugate ? Conjugate.getComplex() : Element);
  if (!Argument || Argument.getOwner() != Op.getBlock())
    return std::nullopt;
  Indexed Read = indexed(Op, *Op.getMatchingOpOperand(Argument));
  return Factor{Read.V, Read.Map, Conjugate != nullptr};
}

/// Matches a sum, from zero, of products of two elements.
static std::optional<Contraction> contractionOf(linalg::GenericOp Op) {
  if (Op.getNumResults() != 1 || !isPure(Op) || !isSum(Op) ||
      zeroIn(Op.getOutputs()[0]) != Zero::Positive ||
      !all_of(Op.getIndexingMapsArray(), [](AffineMap M) { return M.isProjectedPermutation(); }))
    return std::nullopt;
  Operation *Add = yielded(Op, 0).getDefiningOp();
  Value Accumulator = Op.getRegionOutputArgs()[0];
  if (!isa_and_present<arith::AddFOp, complex::AddOp>(Add) || *Accumulator.user_begin() != Add)
    return std::nullopt;
  Operation *Product = Add->getOperand(Add->getOperand(0) == Accumulator).getDefiningOp();
  if (!isa_and_present<arith::MulFOp, complex::MulOp>(Product))
    return std::nullopt;
  std::optional<Factor> Left = factorOf(Op, Product->getOperand(0));
  std::optional<Factor> Right = factorOf(Op, Product->getOperand(1));
  if (!Left || !Right || getUnusedDimsBitVector({std::get<1>(*Left), std::get<1>(*Right)}).any())
    return std::nullopt;
  return Contraction{*Left, *Right, {Op.getResult(0), Op.getIndexingMapsArray().back()}};
}

static Contraction renumbered(Contraction C) {
  AffineMap &Left = std::get<1>(C.Left), &Right = std::get<1>(C.Right);
  SetVector<AffineExpr> Order(llvm::from_range, Left.getResults());
  Order.insert_range(Right.getResults());
  AffineMap Renumber =
      inversePermutation(AffineMap::get(Order.size(), 0, Order.getArrayRef(), Left.getContext()));
  for (AffineMap *Map : {&Left, &Right, &C.Result.Map})
    *Map = Map->compose(Renumber);
  return C;
}

static void replaceWithView(linalg::GenericOp Op, AffineMap Map, Indexed Earlier) {
  Emitter B(Op.getLoc(), Op);
  Earlier.Map = compressUnusedDims(Earlier.Map);
  IRRewriter(Op).replaceOp(
      Op, buildCopy(B, Earlier, {emptyLike(B, Op.getOutputs()[0]), compressUnusedDims(Map)}));
}

/// Returns whether it replaced any.
static bool share(ModuleOp Module) {
  PinnedTies Pins(Module);
  DominanceInfo Dominance(Module);
  IRRewriter Rewriter(Module.getContext());
  eliminateCommonSubExpressions(Rewriter, Dominance, Module);

  bool Changed = false;
  DenseMap<Contraction::Key, Indexed> Seen;
  Module.walk([&](linalg::GenericOp Op) {
    std::optional<Contraction> Found = contractionOf(Op);
    if (!Found)
      return;
    Contraction Straight = renumbered(*Found);
    for (const Contraction &C :
         {Straight, renumbered({Found->Right, Found->Left, Found->Result})}) {
      Indexed Earlier = Seen.lookup(C.key());
      if (Earlier.V && Dominance.properlyDominates(Earlier.V, Op)) {
        Changed = true;
        return replaceWithView(Op, C.Result.Map, Earlier);
      }
    }
    Seen[Straight.key()] = Straight.Result;
  });
  return Changed;
}

LogicalResult shareContractions(ModuleOp Module) {
  // Once the users of a view read through it, they may match in their turn.
  while (succeeded(rewrite(Module, addViewPatterns)))
    if (!share(Module))
      return success();
  return failure();
}

} // namespace mlir::kinase
