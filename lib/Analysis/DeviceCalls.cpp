#include "Analysis/DeviceCalls.h"

#include <numeric>

using namespace llvm;

namespace kinase {

DeviceCalls::DeviceCalls(const ActivityAnalysis &Activity, const LostDerivatives &Lost)
    : ActivityClient(Activity), Lost(Lost) {
  auto MayBeShared = [&](Site S, const Value *Pointer) {
    OriginSet Origins = Types.of(*S.In, Pointer).Origins;
    return Pointer && Pointer->getType()->isPointerTy() && (Origins & (FromCaller | FromForeign));
  };
  SmallVector<unsigned> Given;
  for (Site S : Tree.sites()) {
    const Instruction &I = S.instruction();
    if (S.In->UnderRule || S.device() || !S.In->Code.Live.contains(I.getParent()))
      continue;
    const LibraryFunction *Known = S.library();
    bool IsUnseen = is_contained({Role::Unknown, Role::Inactive, Role::Ruled}, S.role()) &&
                    !S.effects() && !cast<CallBase>(I).onlyReadsMemory() && !isa<IntrinsicInst>(I);
    bool Writes =
        S.effects() || (Known && Known->K == LibraryFunction::Input)
            ? any_of(I.operand_values(), [&](const Value *V) { return MayBeShared(S, V); })
            : MayBeShared(S, destinationOf(I)) &&
                  !(isa<StoreInst>(I) && I.getOperand(0)->getType()->isPointerTy());
    LastUnseen = std::max(LastUnseen, IsUnseen ? S.span().Last : 0);
    LastByHost = std::max(LastByHost, Writes ? S.span().Last : 0);
    for (const Value *V : I.operand_values())
      if (S.role() == Role::Unknown)
        Given.push_back(Types.of(*S.In, V).Target.Node);
  }
  Shown = Graph.reachableFrom(Given);
}

OperandFacts DeviceCalls::describe(Site Call, const Value *Pointer) const {
  OperandFacts About;
  Slot Given = Types.of(*Call.In, Pointer);
  About.Overwritten = LastUnseen > Call.span().First;
  About.WrittenByHost = LastByHost > Call.span().First;
  About.Detached = (Given.Origins & ~(FromAliased | ViaAnything)) == FromDetached;
  if (!Given.Target)
    return About;
  About.Varied = Activity.isVaried(Activity.readableFrom(Given.Target));
  About.HandedOver = Graph.node(Given.Target).Flags & Visible;
  Graph.walk(Given.Target.Node, [&](unsigned Node) {
    About.ReadBack |= Shown[Node] || Lost.isReadBack(Call, Given.Origins, Activity.bytesOf({Node}));
    for (const Cell &C : Graph.cellsOf({Node}, AnyFloat))
      About.ReadBack |= Lost.isReadBack(Call, Given.Origins, Activity.vertexOf(C));
    return true;
  });
  return About;
}

static bool overlap(const Run &X, const Run &Y) {
  uint64_t Period = std::gcd(X.Stride, Y.Stride);
  int64_t Gap = residue(static_cast<int64_t>(Y.Offset - X.Offset), Period);
  return (Gap < int64_t(X.Size) && -Gap < int64_t(Y.Size)) || (Period && Gap + Y.Size > Period);
}

/// The floats and pointers that a copy is known to move.
static SmallVector<Run, 0> partsOfCopy(const TypeAnalysis &Types, Site Copy) {
  const Instruction &I = Copy.instruction();
  Address To = Types.of(*Copy.In, I.getOperand(0)).Target,
          From = Types.of(*Copy.In, I.getOperand(1)).Target;
  SmallVector<Run, 0> Parts;
  for (Facet F : drop_begin(AllFacets))
    for (auto [At, Bytes] : To || From ? Types.copiedCells(From ? From : To, To ? To : From,
                                                           lengthOf(cast<CallBase>(I)), F)
                                       : SmallVector<std::pair<Address, uint64_t>>()) {
      Run Part = {F == PointerFacet ? Run::Pointer : Run::Float,
                  F == PointerFacet ? nullptr : typeOf(F, I.getContext())};
      Part.Offset = At.Offset + (At.Offset < 0 ? At.Stride : 0);
      Part.Size = Bytes;
      Part.Stride = At.Stride;
      if (At.Offset >= 0 || At.Stride)
        Parts.push_back(Part);
    }
  return Parts;
}

void DeviceCalls::describe(Site Call, FunctionFacts &Facts) const {
  for (const Value *Argument : Facts.Call->args())
    Facts.Operands.push_back(describe(Call, Argument));
  Facts.Operands.push_back(describe(Call, Facts.Call));
  if (Call.device()->Copies)
    Facts.Copied = partsOfCopy(Types, Call);
}

Error checkDeviceCall(const ActivityAnalysis &Activity, Site Call) {
  const TypeAnalysis &Types = Activity.types();
  const Config &Q = Types.tree().config();
  if (Q.Width > 1 || Q.Split || Q.Nested || Q.Traces)
    return refuse(
        "calls to CUDA have first derivatives in one direction, but no vector mode, split "
        "mode or higher order",
        "make one plain request for each direction");
  if (Call.In->InTeam)
    return refuse("several threads of the host call CUDA in one request",
                  "make the calls from the thread that makes the request");
  for (const Value *V : cast<CallBase>(Call.instruction()).args())
    if (V->getType()->isIntegerTy() && (Types.of(*Call.In, V).Holds & AnyFloat) &&
        Activity.isVaried(*Call.In, V))
      return refuse("an active float is passed to a kernel as a half, in a union or as an integer",
                    "pass it as a float or a double");
  SmallVector<Run, 0> Parts =
      Call.device()->Copies ? partsOfCopy(Types, Call) : SmallVector<Run, 0>();
  for (const Run &X : Parts)
    for (const Run &Y : Parts)
      if (X.FloatTy != Y.FloatTy && overlap(X, Y))
        return refuse(
            "the same bytes of this copy may hold floats and pointers, or floats of two widths",
            "copy each array by a call of its own, through pointers of its real type");
  return Error::success();
}

} // namespace kinase
