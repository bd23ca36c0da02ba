// The transfer functions of plain instructions. Those of calls are in DataFlowOfCalls.cpp.
#include "Analysis/DataFlow.h"

#include "Rules/BitOperations.h"
#include "Rules/IROperations.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static constexpr Facets RawFacets = only(IntegerFacet) | only(PointerFacet);

DataFlow::Vertex DataFlow::create(bool IsRaw) {
  Raw.push_back(IsRaw);
  return VertexCount++;
}

DataFlow::Vertex DataFlow::at(Timeline &Line, uint64_t Moment) {
  auto [Entry, IsNew] = Line.try_emplace(Moment);
  return IsNew ? Entry->second = create() : Entry->second;
}

DataFlow::Vertex DataFlow::of(Site S, const Value *V) const {
  Vertex Found = Activity.vertexOf(*S.In, V);
  // The vertex of a call with a rule stands for its floats, and not for an integer that it returns.
  return Found == NoId || Raw[Found] == hasRawType(V) ? Found : NoId;
}

DataFlow::Vertex DataFlow::of(const Cell &RawCell) {
  auto [Entry, IsNew] = RawCells.try_emplace({RawCell.F, RawCell.Id});
  return IsNew ? Entry->second = create(/*IsRaw=*/true) : Entry->second;
}

DataFlow::Vertex DataFlow::of(Address A, NodeVertex Which) const {
  return A ? FirstNode + PerNode * A.Node + Which : NoId;
}

void DataFlow::add(Vertex From, Vertex To, Way Kind) {
  if (From != NoId && To != NoId)
    Edges.push_back({From, To, Kind});
}

void DataFlow::addStep(Step S, Way Kind) {
  if (S.From == NoId || S.To == NoId)
    return;
  add(S.From, S.To, Kind);
  Steps.push_back(S);
}

SmallVector<DataFlow::Vertex, 4> DataFlow::rawCellsAt(Address A, uint64_t Size, Facets Wanted) {
  return SmallVector<Vertex, 4>(
      map_range(Graph.cellsAt(A, Size, Wanted & RawFacets), [&](const Cell &C) { return of(C); }));
}

/// Visits the floats that an access of another type may really overlap, and says if it takes in the
/// leading byte of one.
bool DataFlow::forEachFloatBeneath(Site S, Slot Pointer, uint64_t Size, PlaceVisitor Visit) const {
  bool Leads = false;
  for (const PlacedCell &C : Types.floatsBeneath(S, Pointer.Target, Size)) {
    Leads |= C.Distance + static_cast<int64_t>(C.Size) <= static_cast<int64_t>(Size) ||
             Pointer.Target.Stride % C.Size != 0;
    if (Pointer.Origins & FromShadowed)
      Visit(Activity.vertexOf(C));
    if (Pointer.Origins & FromForeign)
      Visit(Activity.ghostOf(Activity.vertexOf(C)));
  }
  return Leads;
}

void DataFlow::forEachPlace(Site S, Slot Pointer, uint64_t Size, PlaceVisitor Visit) {
  if (!Pointer.Target || !(Pointer.Origins & (FromShadowed | FromForeign)))
    return;
  Visit(of(Pointer.Target, Text));
  if (Pointer.Origins & FromShadowed)
    Visit(Activity.bytesOf(Pointer.Target));
  for_each(rawCellsAt(Pointer.Target, Size, only(IntegerFacet)), Visit);
  forEachFloatBeneath(S, Pointer, Size, Visit);
}

/// Memory that the request did not fill itself may hold integers, unless it is declared otherwise.
void DataFlow::noteIntegersIn(Slot Pointer, uint64_t Size) {
  Facets Says = Pointer.Target ? Types.declared().at(Pointer.Target).Says : 0;
  if (Pointer.Origins != FromLocal && (!Says || (Says & RawFacets)))
    append_range(IntegerSources, rawCellsAt(Pointer.Target, Size, RawFacets));
}

/// The vertex that all like accesses to a place go through, and whether it is new. An access at a
/// variable index may touch every member of a struct, and many such would make a product of edges.
std::pair<DataFlow::Vertex, bool> DataFlow::junction(Site S, Slot Pointer, Type *Ty, Facets Holds,
                                                     AccessKind Kind) {
  const auto &[Node, Offset, Stride] = Pointer.Target;
  auto [Entry, IsNew] =
      Junctions.try_emplace({Node, Offset, Stride, Pointer.Origins, Ty, Holds, Kind,
                             S.instruction().getMetadata(LLVMContext::MD_tbaa)});
  if (IsNew)
    Entry->second = create(/*IsRaw=*/true);
  return {Entry->second, IsNew};
}

void DataFlow::visitLoad(Site S, const Value *V) {
  Slot Pointer = Types.sourceAt(S);
  if (!V || !Pointer.Target || Pointer.Origins == FromDetached)
    return;
  Vertex To = of(S, V);
  shareRead(S, Pointer, To);
  // The members of a struct that are no arrays are not among its characters.
  if ((V->getType()->isIntOrIntVectorTy(8) && !Types.declared().at(Pointer.Target).Says) ||
      InText[Pointer.Target.Node])
    add(of(Pointer.Target, Text), To, LowBits);
  if (!hasRawType(V))
    return;
  uint64_t Size = Types.dataLayout().getTypeStoreSize(V->getType());
  Facets Holds = Types.of(*S.In, V).Holds;
  auto [Loaded, IsNew] = junction(S, Pointer, V->getType(), Holds, Loading);
  add(Loaded, To);
  if (!IsNew)
    return;
  SmallVector<Vertex> Places;
  auto Note = [&](Vertex Place) { Places.push_back(Place); };
  bool SeesFloats = V->getType()->isIntOrIntVectorTy() || (Holds & AnyFloat);
  bool IsLow = SeesFloats && !forEachFloatBeneath(S, Pointer, Size, Note) && !Places.empty();
  append_range(Places, rawCellsAt(Pointer.Target, Size, Holds));
  if (!Holds && (Pointer.Origins & FromShadowed))
    Note(Activity.bytesOf(Pointer.Target));
  for (Vertex Place : Places)
    add(Place, Loaded, IsLow ? LowBits : Intact);
  noteIntegersIn(Pointer, Size);
}

void DataFlow::visitStore(Site S, Type *Ty, Vertex From) {
  Slot Pointer = Types.destinationAt(S);
  if (!Pointer.Target || !(Pointer.Origins & (FromShadowed | FromForeign)))
    return;
  shareWrite(S, Pointer, From);
  if (InText[Pointer.Target.Node])
    add(From, of(Pointer.Target, Text));
  if (Ty->isFPOrFPVectorTy())
    return;
  uint64_t Size = Types.dataLayout().getTypeStoreSize(Ty);
  const Value *Stored = storedBy(S.instruction());
  Facets Holds = Stored ? Types.of(*S.In, Stored).Holds : RawFacets;
  Vertex Stores = NoId;
  bool IsNew = false;
  std::tie(Stores, IsNew) =
      junction(S, Pointer, Ty, Holds, From == NoId ? StoringConstant : Storing);
  add(From, Stores);
  if (!IsNew)
    return;
  for (Vertex Place : rawCellsAt(Pointer.Target, Size, Holds))
    From == NoId ? IntegerSources.push_back(Place) : add(Stores, Place);
  if (Ty->isIntOrIntVectorTy() && From != NoId)
    forEachFloatBeneath(S, Pointer, Size, [&](Vertex Place) { add(Stores, Place); });
}

void DataFlow::visitCopy(Site S, const MemTransferInst &Copy) {
  Slot From = Types.of(*S.In, Copy.getRawSource()), To = Types.of(*S.In, Copy.getRawDest());
  uint64_t Size = lengthOf(Copy);
  if (!From.Target || !To.Target || From.Origins == FromDetached) {
    append_range(IntegerSources, rawCellsAt(To.Target, Size, RawFacets));
    return;
  }
  for (Facet F : {IntegerFacet, PointerFacet})
    for (auto [At, Bytes] : Types.copiedCells(From.Target, To.Target, Size, F))
      for (Vertex Old : rawCellsAt(From.Target.plus(At.Offset, At.Stride), Bytes, only(F)))
        for (Vertex New : rawCellsAt(To.Target.plus(At.Offset, At.Stride), Bytes, only(F)))
          add(Old, New);
  add(of(From.Target, Text), of(To.Target, Text));
  noteIntegersIn(From, Size);
  if (Shared.isUnreached() && !InText[From.Target.Node] && !InText[To.Target.Node])
    return;

  Vertex Taken = create(), Given = create();
  forEachPlace(S, From, Size, [&](Vertex Place) { add(Place, Taken); });
  forEachPlace(S, To, Size, [&](Vertex Place) { add(Given, Place, LowBits); });
  shareWrite(S, To, Taken);
  shareRead(S, From, Given);
  if (InText[To.Target.Node])
    add(Taken, of(To.Target, Text));
  if (InText[From.Target.Node])
    add(of(From.Target, Text), Given);
}

/// An atomic update of an integer, or an exchange that the normal form has left as it was.
void DataFlow::visitUpdate(Site S) {
  Instruction &I = S.instruction();
  const Value *Old = receivedLeaves(&I).front(), *Operand = I.getOperand(I.getNumOperands() - 1);
  Vertex New = create(/*IsRaw=*/true);
  visitLoad(S, Old);
  addStep({S, of(S, Old), New, Old}, Arithmetic);
  addStep({S, of(S, Operand), New, Operand}, Arithmetic);
  visitStore(S, Operand->getType(), New);
}

/// The floats in an integer, or else the ones that it is as wide as.
static Type *likelyFloatType(const ActivityAnalysis &Activity, Site S, const Value *V) {
  Type *Ty = V->getType();
  if (Activity.types().of(*S.In, V).Holds & AnyFloat)
    return Activity.floatTypeOf(*S.In, V);
  return Ty->isIntOrIntVectorTy(64)   ? Type::getDoubleTy(Ty->getContext())
         : Ty->isIntOrIntVectorTy(32) ? Type::getFloatTy(Ty->getContext())
                                      : Ty->getScalarType();
}

/// Whether bytes that are moved leave out the leading ones of each float.
static bool keepsOnlyLowBits(const BinaryOperator &I, unsigned Operand, const Type *FloatTy) {
  unsigned Width = std::min(FloatTy->getScalarSizeInBits(), I.getType()->getScalarSizeInBits());
  if (I.isShift()) {
    const auto *Amount = dyn_cast<ConstantInt>(I.getOperand(1));
    return FloatTy->isFloatingPointTy() && Amount && Amount->getZExtValue() % Width == Width - 8;
  }
  const APInt &Passing = passingBits(I, Operand)->getUniqueInteger();
  return FloatTy->isFloatingPointTy() && Passing.getActiveBits() <= Width / 2;
}

/// Whether a truncation leaves out the leading byte of each float. That is so for a `char` that is
/// passed beside a `float` in one register.
static bool cutsLowBits(const Instruction &Cut, const Type *FloatTy) {
  const APInt Unshifted(64, 0), *Amount = &Unshifted;
  if (!FloatTy->isFloatingPointTy() ||
      (isa<LShrOperator>(Cut.getOperand(0)) &&
       !match(Cut.getOperand(0), m_LShr(m_Value(), m_APInt(Amount)))))
    return false;
  unsigned Width = FloatTy->getScalarSizeInBits();
  return Amount->urem(Width) + Cut.getType()->getScalarSizeInBits() <= Width - 8;
}

void DataFlow::visitArithmetic(Site S, const BinaryOperator &I) {
  for (const Use &Operand : I.operands()) {
    if (isa<Constant>(Operand) || I.getType()->isIntOrIntVectorTy(1))
      continue;
    unsigned Index = Operand.getOperandNo();
    Type *FloatTy = likelyFloatType(Activity, S, Operand);
    BitEffect Effect = effectOnFloats(I, Index, FloatTy);
    if (Effect == BitEffect::Moves)
      add(of(S, Operand), of(S, &I), keepsOnlyLowBits(I, Index, FloatTy) ? LowBits : Intact);
    else if (carriesThrough(I, Effect, S.In->Code.Bits))
      add(of(S, Operand), of(S, &I));
    else if (Effect != BitEffect::Drops)
      addStep({S, of(S, Operand), of(S, &I), Operand}, Arithmetic);
  }
}

void DataFlow::visitMove(Site S, ArrayRef<unsigned> Operands) {
  const Instruction &I = S.instruction();
  for (unsigned Index : Operands) {
    const Value *V = I.getOperand(Index);
    if (!hasRawType(V) && !hasRawType(&I))
      continue;
    if (isa<ConstantInt>(V))
      IntegerSources.push_back(of(S, &I));
    bool IsLow = isa<TruncInst>(I) && cutsLowBits(I, likelyFloatType(Activity, S, V));
    add(of(S, V), of(S, &I), IsLow ? LowBits : Intact);
  }
}

/// Whether an integer is constant, or either half of it if it may be a struct in a register.
static bool hasConstantMember(const Value *V, const DataLayout &DL) {
  if (!V->getType()->isIntegerTy(64))
    return isa<ConstantInt>(V);
  KnownBits Known = computeKnownBits(V, DL);
  return Known.trunc(32).isConstant() || Known.extractBits(32, 32).isConstant();
}

void DataFlow::visitBodyCall(Site S) {
  auto Connect = [&](Site FromSite, const Value *From, Site ToSite, const Value *To) {
    if (!From || !To || !hasRawType(To))
      return;
    add(of(FromSite, From), of(ToSite, To));
    if (hasConstantMember(From, Types.dataLayout()))
      IntegerSources.push_back(of(ToSite, To));
  };
  Site Inside = {S.callee(), 0};
  for (auto [From, To] :
       zip(suppliedLeaves(cast<CallBase>(S.instruction())), Inside.In->Code.Parameters))
    Connect(S, From, Inside, To);
  for (auto [From, To] : zip(Inside.In->Code.Results, receivedLeaves(&S.instruction())))
    Connect(Inside, From, S, To);
}

/// Whether the instruction only steers, addresses, or has all its edges in the activity analysis.
static bool needsNoEdges(Site S) {
  const Instruction &I = S.instruction();
  if (isa<CallBase>(I))
    return is_contained({Role::Scalar, Role::Alias, Role::Detach, Role::StandIn, Role::Harmless,
                         Role::Together, Role::Inactive},
                        S.role());
  return S.role() == Role::Scalar || I.isTerminator() || marks::Echoed.isOn(I) ||
         isa<GetElementPtrInst, AllocaInst, InsertValueInst, ExtractValueInst, FPExtInst,
             FPTruncInst, FenceInst, LandingPadInst>(I);
}

bool isIntegerOperation(const Instruction &I) {
  auto IsInteger = [](const Value *V) { return V->getType()->isIntOrIntVectorTy(); };
  return isa<CastInst>(I) || (isa<IntrinsicInst>(I) && !I.mayReadOrWriteMemory() &&
                              all_of(cast<CallBase>(I).args(), IsInteger));
}

void DataFlow::visit(Site S) {
  const Instruction &I = S.instruction();
  if (SmallVector<unsigned, 2> Operands = movedOperands(I); !Operands.empty())
    return visitMove(S, Operands);
  if (marks::TwinRead.isOn(I))
    return add(of(S, I.getOperand(0)), of(S, &I));
  if (isComparisonOrRounding(I) || needsNoEdges(S))
    return;
  if (isa<LoadInst>(I))
    return visitLoad(S, &I);
  if (const Value *Stored = storedBy(I))
    return visitStore(S, Stored->getType(), of(S, Stored));
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I))
    return visitUpdate(S);
  if (isa<BinaryOperator>(I) && hasRawType(&I))
    return visitArithmetic(S, cast<BinaryOperator>(I));
  switch (S.role()) {
  case Role::Body:
    return visitBodyCall(S);
  case Role::Copy:
    return visitCopy(S, cast<MemTransferInst>(I));
  case Role::Fill:
    return append_range(IntegerSources, rawCellsAt(Types.destinationAt(S).Target,
                                                   lengthOf(cast<MemSetInst>(I)), RawFacets));
  case Role::Library:
    return visitLibraryCall(S, *S.library());
  case Role::Ruled:
    return visitRuledCall(S);
  default:
    break;
  }
  if (!isIntegerOperation(I))
    return visitUnknownCall(S);
  for (const Value *Operand : I.operands())
    for (const Value *Result : receivedLeaves(&S.instruction()))
      if (Result && !Result->getType()->isIntOrIntVectorTy(1) &&
          !Operand->getType()->isIntOrIntVectorTy(1))
        addStep({S, of(S, Operand), of(S, Result), Operand},
                isa<SIToFPInst, UIToFPInst>(I) ? Conversion : Arithmetic);
}

/// Joins all that a node holds or leads to with the vertices through which calls reach it. The
/// shadowed floats of the node itself are left out, as a constant pointer does not lead to those.
void DataFlow::connectNodes() {
  for (unsigned Id : Graph.nodes()) {
    Address A = {Id};
    auto Attach = [&](Vertex ForReading, Vertex ForWriting) {
      add(ForReading, of(A, Readable));
      add(of(A, Writable), ForWriting);
    };
    Attach(of(A, Text), of(A, Text));
    for (const Cell &C : Graph.cellsOf(A, AnyFacet)) {
      Vertex Place = only(C.F) & RawFacets ? of(C) : Activity.ghostOf(Activity.vertexOf(C));
      Attach(Place, Place);
    }
    for (unsigned Pointee : Graph.pointeesOf(Id)) {
      Attach(of({Pointee}, Readable), of({Pointee}, Writable));
      Attach(Activity.readableFrom({Pointee}), Activity.writableFrom({Pointee}));
    }
  }
}

DataFlow::DataFlow(const ActivityAnalysis &Activity)
    : ActivityClient(Activity), Shared(Types), FirstNode(Activity.vertexCount()),
      VertexCount(FirstNode + PerNode * Graph.nodeCount()), Raw(VertexCount),
      InText(Graph.nodeCount()) {
  Kept = create();
  for (const Instance &In : Tree.instances())
    for (auto [V, Number] : In.Code.Numbers)
      Raw[In.FirstValue + Number] =
          hasRawType(V) && (isa<Argument>(V) || In.Code.Roles[Number] != Role::Ruled);
  for (Site S : Tree.sites())
    if (S.library() && S.library()->Uses != "-")
      for (const Value *Result : receivedLeaves(&S.instruction()))
        if (Address A = Types.of(*S.In, Result).Target)
          InText.set(A.Node);
  for (auto [From, To] : Activity.edges())
    if (!Raw[To])
      add(From, To);
  for (auto [From, To] : Activity.constantEdges())
    if (!Raw[To])
      add(From, To, LowBits);
  for (Site S : Tree.sites())
    if (!S.In->UnderRule)
      visit(S);
  connectNodes();
  shareCallersMemory();
  SmallVector<Timeline *> Lines = {&Shown, &Written, &AllFiles};
  append_range(Lines, make_pointer_range(make_second_range(Files)));
  for (const Timeline *Line : Lines)
    for (auto [Earlier, Later] : zip(*Line, drop_begin(*Line, !Line->empty())))
      add(Earlier.second, Later.second);
}

EdgeList DataFlow::edges(uint8_t Ways) const {
  EdgeList Result;
  for (const Edge &E : Edges)
    if (E.Kind & Ways)
      Result.emplace_back(E.From, E.To);
  return Result;
}

BitVector DataFlow::inputs() const {
  BitVector Result = Activity.varied();
  Result.resize(VertexCount);
  return Result.reset(Raw);
}

BitVector DataFlow::outputs() const {
  BitVector Result = Activity.outputs();
  Result.resize(VertexCount);
  return Result;
}

} // namespace kinase
