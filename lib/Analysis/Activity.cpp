#include "Analysis/Activity.h"

#include "Core/Intrinsics.h"
#include "Rules/BitOperations.h"
#include "Support/Marks.h"
#include "Support/Options.h"

using namespace llvm;

namespace kinase {

const Value *storedBy(const Instruction &I) {
  return isa<StoreInst>(I) || isAtomicSum(I) ? I.getOperand(isAtomicSum(I)) : nullptr;
}

bool ActivityAnalysis::isActive(Vertex V) const {
  return options::AssumeActive ? V != NoId : isVaried(V) && isUseful(V);
}

bool ActivityAnalysis::mayHoldFloats(const Instance &In, const Value *V) const {
  Facets Holds = Types.of(In, V).Holds;
  Type *Ty = V->getType();
  return (Holds & AnyFloat) || (!Holds && Ty->isIntOrIntVectorTy() && !Ty->isIntOrIntVectorTy(1));
}

/// Whether an integer holds floats at other places than multiples of their width.
static bool isMisplaced(const Value *V, unsigned Width, const DataLayout &DL) {
  if (const auto *Extended = dyn_cast<ZExtInst>(V))
    return DL.getTypeSizeInBits(Extended->getSrcTy()) % Width != 0;
  const auto *Shift = dyn_cast<BinaryOperator>(V);
  const auto *Amount =
      Shift && Shift->isShift() ? dyn_cast<ConstantInt>(Shift->getOperand(1)) : nullptr;
  return Amount && Amount->getZExtValue() % Width != 0;
}

Type *ActivityAnalysis::floatTypeOf(const Instance &In, const Value *V) const {
  if (In.Code.Bits.isTyped(V))
    return V->getType()->getScalarType();
  const DataLayout &DL = Types.dataLayout();
  uint64_t Bits = DL.getTypeSizeInBits(V->getType());
  Facets Floats = Types.of(In, V).Holds & AnyFloat;
  if (has_single_bit(Floats)) {
    Type *FloatTy = typeOf(static_cast<Facet>(countr_zero(Floats)), V->getContext());
    unsigned Width = FloatTy->getScalarSizeInBits();
    if (Bits % Width == 0 && !isMisplaced(V, Width, DL))
      return FloatTy;
  }
  return Type::getIntNTy(V->getContext(), MinAlign(Bits, 32));
}

Activity ActivityAnalysis::activityOf(Slot Pointer) const {
  if (!isShadowed(Pointer.Target) || !(Pointer.Origins & FromShadowed))
    return Activity::Constant;
  if (Pointer.Origins & FromConstant)
    return Activity::Mixed;
  return Pointer.Origins & FromCaller ? Activity::Supplied : Activity::Active;
}

Carrier ActivityAnalysis::carrierOf(const Instance &In, const Value *V) const {
  if (!V || V->getType()->isAggregateType() || V->getType()->isVoidTy())
    return {};
  bool HasFloat = isActive(vertexOf(In, V)) && mayHoldFloats(In, V);
  return {HasFloat ? floatTypeOf(In, V) : nullptr, activityOf(Types.of(In, V))};
}

void ActivityAnalysis::addEdge(Vertex From, Vertex To) {
  if (From != NoId && To != NoId)
    Edges.emplace_back(From, To);
}

void ActivityAnalysis::connect(const Instance &FromIn, const Value *From, const Instance &ToIn,
                               const Value *To) {
  if (From && To && mayHoldFloats(FromIn, From) && mayHoldFloats(ToIn, To))
    addEdge(vertexOf(FromIn, From), vertexOf(ToIn, To));
}

void ActivityAnalysis::forEachMove(Site S, Mover Visit) const {
  const Instruction &I = S.instruction();
  const MemoryGraph &Graph = Types.graph();
  Address From = isAtomicSum(I) ? Address() : Types.sourceAt(S).Target;
  Address To = Types.destinationAt(S).Target;
  if (const auto *Copy = dyn_cast<MemTransferInst>(&I);
      Copy && From && To && !marks::TwinnedCopy.isOn(I)) {
    Visit(bytesOf(From), bytesOf(To));
    for (Facet F : FloatFacets)
      for (auto [At, Bytes] : Types.copiedCells(From, To, lengthOf(*Copy), F))
        for (const Cell &Old : Graph.cellsAt(From.plus(At.Offset, At.Stride), 1, F))
          for (const Cell &New : Graph.cellsAt(To.plus(At.Offset, At.Stride), 1, F))
            Visit(vertexOf(Old), vertexOf(New));
  }
  if (isa<MemIntrinsic>(I) || (!From && !To) || !Types.movesFloats(S))
    return;
  const Value *V = storedBy(I) ? storedBy(I) : &I;
  if (V->getType()->isAggregateType())
    return;
  Vertex Value = vertexOf(*S.In, V);
  auto Move = [&](Vertex Place) { From ? Visit(Place, Value) : Visit(Value, Place); };
  Facets Holds = Types.of(*S.In, V).Holds;
  if (!Holds)
    Move(bytesOf(From ? From : To));
  uint64_t Size = Types.dataLayout().getTypeStoreSize(V->getType());
  for (const Cell &C : Graph.cellsAt(From ? From : To, Size, Holds & AnyFloat))
    Move(vertexOf(C));
}

bool ActivityAnalysis::movesVaried(Site S) const {
  bool Found = false;
  forEachMove(S, [&](Vertex From, Vertex) { Found |= isVaried(From); });
  return Found;
}

/// Each end of the move may be its vertex or the ghost of that, given where its pointer comes from.
void ActivityAnalysis::addMove(Vertex From, OriginSet FromOrigins, Vertex To, OriginSet ToOrigins) {
  auto Ends = [](Vertex V, OriginSet Origins) {
    return std::pair(Origins & FromShadowed ? V : NoId,
                     Origins & (FromForeign | FromCaller) ? ghostOf(V) : NoId);
  };
  auto [Source, SourceGhost] = Ends(From, FromOrigins);
  auto [Sink, SinkGhost] = Ends(To, ToOrigins);
  addEdge(Source, Sink);
  for (auto Edge : {std::pair(SourceGhost, Sink), {Source, SinkGhost}, {SourceGhost, SinkGhost}})
    if (Edge.first != NoId && Edge.second != NoId) {
      GhostEdges.push_back(Edge);
      if ((Edge.first == Source || (FromOrigins & FromForeign)) &&
          (Edge.second == Sink || (ToOrigins & FromForeign)))
        ConstantEdges.push_back(Edge);
    }
}

void ActivityAnalysis::visitMemory(Site S) {
  const Instruction &I = S.instruction();
  if (isAtomicSum(I)) {
    forEachMove(S, [&](Vertex, Vertex Place) { addEdge(Place, vertexOf(*S.In, &I)); });
  } else if (isa<AtomicRMWInst>(I) && I.getType()->isFPOrFPVectorTy()) {
    connect(*S.In, I.getOperand(1), *S.In, &I);
    return forEachMove(S, [&](Vertex Place, Vertex V) {
      addEdge(Place, V);
      addEdge(V, Place);
    });
  }
  auto OriginsOf = [&](const Value *Pointer) {
    return Pointer ? Types.of(*S.In, Pointer).Origins : OriginSet(FromLocal);
  };
  forEachMove(S, [&](Vertex From, Vertex To) {
    addMove(From, OriginsOf(isAtomicSum(I) ? nullptr : sourceOf(I)), To,
            OriginsOf(destinationOf(I)));
  });
}

SmallVector<ActivityAnalysis::Vertex, 2>
ActivityAnalysis::placesOf(const TypeAnalysis::Access &A) const {
  SmallVector<Vertex, 2> Places;
  if (!A.Pointer.Target)
    return Places;
  if (!A.Does.Element)
    Places.push_back(bytesOf(A.Pointer.Target));
  Facets Wanted = A.Does.Element ? only(facetOf(A.Does.Element)) & AnyFloat : AnyFloat;
  for (const Cell &C : Types.graph().cellsAt(A.Pointer.Target, A.Size, Wanted))
    Places.push_back(vertexOf(C));
  return Places;
}

bool ActivityAnalysis::isActive(const TypeAnalysis::Access &A) const {
  return (A.Pointer.Origins & FromShadowed) &&
         any_of(placesOf(A), [&](Vertex Place) { return isActive(Place); });
}

bool ActivityAnalysis::needsRule(Site Call) const {
  return isActive(Call) || any_of(Types.accessesOf(Call), [&](const TypeAnalysis::Access &A) {
           return A.Does.Writes && isActive(A);
         });
}

void ActivityAnalysis::visitEffects(Site S) {
  auto &Call = cast<CallBase>(S.instruction());
  Vertex Self = vertexOf(*S.In, &Call);
  for (Value *Operand : suppliedLeaves(Call))
    if (Operand->getType()->isFPOrFPVectorTy())
      addEdge(vertexOf(*S.In, Operand), Self);
  for (Value *Result : receivedLeaves(&Call))
    if (Result && Result->getType()->isFPOrFPVectorTy())
      addEdge(Self, vertexOf(*S.In, Result));
  for (const TypeAnalysis::Access &A : Types.accessesOf(S))
    for (Vertex Place : placesOf(A)) {
      if (A.Does.Reads)
        addMove(Place, A.Pointer.Origins, Self, FromLocal);
      if (A.Does.Writes)
        addMove(Self, FromLocal, Place, A.Pointer.Origins);
    }
  if (S.effects()->Collective)
    Outputs.set(Self);
}

/// The call's own vertex stands for its inner workings: all inputs lead to it, and it to all
/// outputs.
void ActivityAnalysis::visitRuledCall(Site S) {
  const Instance &In = *S.In;
  auto &Call = cast<CallBase>(S.instruction());
  Vertex Self = vertexOf(In, &Call);
  auto Reach = [&](Address A, bool Writes = true) {
    addEdge(readableFrom(A), Self);
    addEdge(Self, Writes ? writableFrom(A) : NoId);
  };
  if (S.device())
    Outputs.set(Self);
  for (auto [Index, Operand] : enumerate(suppliedLeaves(Call))) {
    Slot Given = Types.of(In, Operand);
    if (Operand->getType()->isFPOrFPVectorTy() || (Given.Holds & AnyFloat))
      addEdge(vertexOf(In, Operand), Self);
    if (Given.Target && (Given.Origins & FromShadowed))
      Reach(Given.Target, !S.device() || S.device()->mayWrite(Index));
    if (const auto *Callback = dyn_cast<Function>(Operand); Callback && !Callback->isDeclaration())
      for (const auto &Global : Types.globals())
        Reach(Global.second);
  }
  for (Value *Result : receivedLeaves(&Call)) {
    if (Result != &Call && (Types.of(In, Result).Holds & AnyFloat))
      addEdge(Self, vertexOf(In, Result));
    if (Address A = Types.of(In, Result).Target) {
      addEdge(Self, writableFrom(A));
      GhostEdges.emplace_back(Self, ofNode(A.Node, BytesGhost));
    }
  }
}

void ActivityAnalysis::visit(Site S) {
  const Instance &In = *S.In;
  Instruction &I = S.instruction();
  if (sourceOf(I) || destinationOf(I))
    return visitMemory(S);
  if (S.effects())
    return visitEffects(S);
  if (S.role() == Role::Ruled)
    return visitRuledCall(S);
  if (S.role() == Role::Body) {
    const Instance &Callee = *S.callee();
    for (auto [From, To] : zip(suppliedLeaves(cast<CallBase>(I)), Callee.Code.Parameters))
      connect(In, From, Callee, To);
    for (auto [From, To] : zip(Callee.Code.Results, receivedLeaves(&I)))
      connect(Callee, From, In, To);
    return;
  }
  const ScalarRule *Rule = S.role() == Role::Scalar ? findScalarRule(I) : nullptr;
  auto *Arithmetic = I.getType()->isIntOrIntVectorTy() ? dyn_cast<BinaryOperator>(&I) : nullptr;
  auto Passes = [&](unsigned Operand) {
    if (Rule)
      return Operand < (isa<CallBase>(I) ? cast<CallBase>(I).arg_size() : 2) &&
             dependsOn(*Rule, Operand);
    if (!Arithmetic)
      return isa<FPExtInst, FPTruncInst>(I);
    const Value *V = I.getOperand(Operand);
    return (Types.of(In, V).Holds & AnyFloat) &&
           carriesThrough(*Arithmetic, effectOnFloats(*Arithmetic, Operand, floatTypeOf(In, V)),
                          In.Code.Bits);
  };
  SmallVector<unsigned, 2> Operands = movedOperands(I);
  if (Operands.empty())
    append_range(Operands, make_filter_range(seq(I.getNumOperands()), Passes));
  for (unsigned Operand : Operands)
    connect(In, I.getOperand(Operand), In, &I);
}

/// Joins each node's cells to the vertices through which calls reach them, and marks those
/// that the caller sees: they are both inputs and outputs.
void ActivityAnalysis::connectNodes() {
  const MemoryGraph &Graph = Types.graph();
  for (unsigned Id : Graph.nodes()) {
    auto Attach = [&](Vertex Place) {
      addEdge(Place, ofNode(Id, Readable));
      addEdge(ofNode(Id, Writable), Place);
      if (Graph.node({Id}).Flags & Visible)
        Outputs.set(Place);
    };
    Attach(ofNode(Id, Bytes));
    for (const Cell &C : Graph.cellsOf({Id}, AnyFloat)) {
      Attach(vertexOf(C));
      GhostEdges.emplace_back(ofNode(Id, BytesGhost), ghostOf(vertexOf(C)));
    }
    for (unsigned Pointee : Graph.pointeesOf(Id)) {
      addEdge(ofNode(Pointee, Readable), ofNode(Id, Readable));
      addEdge(ofNode(Id, Writable), ofNode(Pointee, Writable));
    }
  }
}

void ActivityAnalysis::findShadowed() {
  const MemoryGraph &Graph = Types.graph();
  BitVector Holding(Graph.nodeCount());
  for (unsigned Id : Graph.nodes())
    Holding[Id] = (Graph.node({Id}).Flags & (Visible | Ruled)) || isActive(ofNode(Id, Bytes)) ||
                  any_of(Graph.cellsOf({Id}, AnyFloat), [&](const Cell &C) { return isActive(C); });
  Shadowed = Graph.leadingTo(std::move(Holding));
}

ActivityAnalysis::ActivityAnalysis(const TypeAnalysis &Types)
    : Types(Types), FirstCell(Types.tree().valueCount()),
      FirstNode(FirstCell + 2 * Types.floatCellCount()),
      VertexCount(FirstNode + PerNode * Types.graph().nodeCount()), Outputs(VertexCount) {
  const CallTree &Tree = Types.tree();
  for (Site S : Tree.sites())
    if (!S.In->UnderRule)
      visit(S);
  connectNodes();

  // Collective calls and the caller's memory are both inputs and outputs.
  BitVector Inputs = Outputs;
  for (Site S : Tree.sites())
    if (S.effects() && S.effects()->Exports)
      Outputs.set(vertexOf(S));
  const Instance &Root = Tree.root();
  for (auto [V, P] : zip(Root.Code.Parameters, Tree.config().Parameters))
    if (V && P.Active && !V->getType()->isPointerTy())
      Inputs.set(vertexOf(Root, V));
  for (Value *V : Root.Code.Results)
    if (Tree.config().ActiveResult && !isa<Constant>(V) && (Types.of(Root, V).Holds & AnyFloat))
      Outputs.set(vertexOf(Root, V));

  Varied = reachable(std::move(Inputs), Edges);
  append_range(GhostEdges, Edges);
  Useful = reaching(Outputs, std::move(GhostEdges));
  findShadowed();
}

} // namespace kinase
