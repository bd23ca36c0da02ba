#include "Loops/Counterparts.h"

#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

ArrayRef<Value *> directionsAt(ArrayRef<Value *> Spread, const SmallBitVector &Varying,
                               unsigned Width, unsigned Index) {
  auto Count = [&](unsigned At) { return Varying[At] ? Width : 1; };
  for (unsigned Earlier : seq(Index))
    Spread = Spread.drop_front(Count(Earlier));
  return Spread.take_front(Count(Index));
}

/// Without this, x86 splits the directions into vectors of the width that it prefers for loops.
static void allowVectorsOf(Function &F, uint64_t Bits) {
  constexpr StringLiteral Name = "min-legal-vector-width";
  if (F.getFnAttributeAsParsedInteger(Name, Bits) < Bits)
    F.addFnAttr(Name, std::to_string(Bits));
}

Function &wideOf(Function &Narrow, unsigned Width) {
  if (Width == 1)
    return Narrow;
  if (std::optional<StringRef> Known = marks::Wide.get(Narrow))
    return *Narrow.getParent()->getFunction(*Known);
  LLVMContext &Context = Narrow.getContext();
  VaryingSignature Varying = varyingSignatureOf(Narrow).value_or(VaryingSignature());
  SmallVector<Leaf, 2> Leaves = leavesOf(Narrow.getReturnType());
  auto Results = spreadOverDirections(Varying.Results, Width,
                                      [&](unsigned Index, unsigned) { return Leaves[Index].Ty; });
  auto Parameters = spreadOverDirections(Varying.Parameters, Width, [&](unsigned Index, unsigned) {
    return Narrow.getArg(Index)->getType();
  });
  Function *Wide = createFunctionLike(
      Narrow, FunctionType::get(packedType(Context, Results), Parameters, false), "");
  Wide->setName(Narrow.getName() + ".x" + Twine(Width));
  allowVectorsOf(*Wide, 64 * Width);
  if (Narrow.doesNotThrow())
    Wide->setDoesNotThrow();
  if (Narrow.hasFnAttribute(Attribute::AlwaysInline))
    Wide->addFnAttr(Attribute::AlwaysInline);
  marks::Wide.set(Narrow, Wide->getName());
  return *Wide;
}

static MDNode *copiesOf(GlobalVariable &Model, unsigned Width) {
  if (MDNode *Known = marks::Copies.get(Model))
    return Known;
  SmallVector<Metadata *> Copies;
  for (unsigned Direction : seq(Width)) {
    auto *Copy =
        new GlobalVariable(*Model.getParent(), Model.getValueType(), false, Model.getLinkage(),
                           Model.getInitializer(), Model.getName() + "." + Twine(Direction),
                           nullptr, Model.getThreadLocalMode(), Model.getAddressSpace());
    Copy->setAlignment(Model.getAlign());
    Copies.push_back(ConstantAsMetadata::get(Copy));
  }
  marks::Copies.set(Model, Copies);
  return marks::Copies.get(Model);
}

Constant *constantInDirection(Constant &C, unsigned Direction, unsigned Width) {
  if (marks::PerDirection.isOn(C))
    return mdconst::extract<Constant>(
        copiesOf(cast<GlobalVariable>(C), Width)->getOperand(Direction));
  if (!isa<ConstantExpr, ConstantAggregate>(C))
    return &C;
  SmallVector<Constant *> Parts;
  for (Value *Part : C.operands())
    Parts.push_back(constantInDirection(*cast<Constant>(Part), Direction, Width));
  if (auto *Expression = dyn_cast<ConstantExpr>(&C))
    return Expression->getWithOperands(Parts);
  if (auto *Struct = dyn_cast<StructType>(C.getType()))
    return ConstantStruct::get(Struct, Parts);
  auto *Array = dyn_cast<ArrayType>(C.getType());
  return Array ? ConstantArray::get(Array, Parts) : ConstantVector::get(Parts);
}

} // namespace kinase
