#include "Analysis/DisguisedAddresses.h"

#include "Rules/BitOperations.h"
#include "Support/Marks.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

/// The nodes that lead to a float which has a derivative, or would use one.
static BitVector findNodesAtStake(const ActivityAnalysis &Activity) {
  const MemoryGraph &Graph = Activity.types().graph();
  BitVector Nodes(Graph.nodeCount());
  for (unsigned Id : Graph.nodes()) {
    Nodes[Id] = Activity.isVaried(Activity.bytesOf({Id}));
    for (const Cell &C : Graph.cellsOf({Id}, AnyFloat))
      if (Activity.isVaried(Activity.vertexOf(C)) || Activity.isUseful(Activity.vertexOf(C)))
        Nodes.set(Id);
  }
  return Graph.leadingTo(std::move(Nodes));
}

/// Whether the result tells only how an address is aligned, or where it belongs in a table.
static bool isRemainder(const Instruction &I) {
  const APInt *Mask = nullptr;
  return I.getOpcode() == Instruction::URem || I.getOpcode() == Instruction::SRem ||
         (match(&I, m_And(m_Value(), m_APInt(Mask))) && Mask->getActiveBits() <= 24) ||
         (isa<TruncInst>(I) && I.getType()->getScalarSizeInBits() < 32);
}

static bool areDistinctObjects(Slot One, Slot Other) {
  return One.Target && Other.Target && One.Target.Node != Other.Target.Node &&
         !((One.Origins | Other.Origins) & FromConstant) &&
         (One.Origins == FromLocal || Other.Origins == FromLocal);
}

/// Once an address has become a float or text, any integer or pointer that comes from there may be
/// it.
void DisguisedAddresses::addRoundTrips(const DataFlow &Flow, const BitVector &Addresses,
                                       function_ref<bool(Slot)> IsAtStake) {
  bool IsConverted = false, IsPrinted = false;
  SmallVector<unsigned> Rounded;
  SmallVector<Address> Parsed;
  for (Site S : Tree.sites()) {
    const Instruction &I = S.instruction();
    if (isa<FPToUIInst, FPToSIInst>(I) && I.getType()->isIntegerTy(64))
      Rounded.push_back(Activity.vertexOf(*S.In, &I));
    if (isa<UIToFPInst, SIToFPInst>(I) && !isa<Constant>(I.getOperand(0)))
      IsConverted |= Addresses[Activity.vertexOf(*S.In, I.getOperand(0))];
    const LibraryFunction *Known = S.library();
    for (unsigned Index : seq(Known ? cast<CallBase>(I).arg_size() : 0)) {
      LibraryFunction::Use How = Known->useOf(cast<CallBase>(I), Index);
      Slot Pointer = Types.of(*S.In, I.getOperand(Index));
      IsPrinted |= (How == LibraryFunction::ReadsText || How == LibraryFunction::ReadsBytes) &&
                   IsAtStake(Pointer);
      if (How == LibraryFunction::Parses || How == LibraryFunction::WritesBytes)
        Parsed.push_back(Pointer.Target);
    }
  }
  for (unsigned V : Rounded)
    Disguised[V] = IsConverted;
  for (Address A : IsPrinted ? Parsed : ArrayRef<Address>())
    for (const Cell &C : Graph.cellsAt(A, 1, PointerFacet))
      Disguised.set(Flow.vertexOf(C));
}

DisguisedAddresses::DisguisedAddresses(const ActivityAnalysis &Activity, const DataFlow &Flow)
    : ActivityClient(Activity), Disguised(Flow.noVertices()), Distances(Disguised) {
  BitVector AtStake = findNodesAtStake(Activity), Addresses = Disguised, Remainders = Disguised;
  BitVector Numbers = Disguised;
  auto IsAtStake = [&](Slot Pointer) {
    return Pointer.Target && (Pointer.Origins & FromShadowed) && AtStake[Pointer.Target.Node];
  };
  SmallVector<Site> Operations;
  for (Site S : Tree.sites()) {
    const Instruction &I = S.instruction();
    unsigned Self = Activity.vertexOf(*S.In, &I);
    Addresses[Self] = isa<PtrToIntInst>(I) && IsAtStake(Types.of(*S.In, &I));
    Remainders[Self] = isRemainder(I);
    if (S.In->UnderRule || !I.getType()->isIntegerTy() || isRemainder(I) ||
        !(isa<BinaryOperator, TruncInst>(I) || (isa<CallBase>(I) && isIntegerOperation(I))))
      continue;
    // An inner derivative merges two words of which one is zero.
    if (isa<BinaryOperator>(I) && marks::Merge.isOn(cast<BinaryOperator>(I)))
      continue;
    Operations.push_back(S);
    Numbers[Self] = !Types.of(*S.In, &I).Target;
  }
  EdgeList Edges = Flow.edges(DataFlow::Moves | DataFlow::Arithmetic);
  erase_if(Edges, [&](auto Edge) { return !Flow.isRaw(Edge.second) || Remainders[Edge.second]; });
  EdgeList OfAddresses = Edges;
  erase_if(OfAddresses, [&](auto Edge) { return Numbers[Edge.second]; });
  Addresses = reachable(std::move(Addresses), OfAddresses);

  for (Site S : Operations) {
    const Instruction &I = S.instruction();
    unsigned Self = Activity.vertexOf(*S.In, &I);
    SmallVector<Slot, 2> Given;
    for (const Value *V : I.operands())
      if (V->getType()->isIntegerTy() &&
          (isa<Constant>(V) ? IsAtStake(Types.of(*S.In, V))
                            : Addresses[Activity.vertexOf(*S.In, V)]))
        Given.push_back(Types.of(*S.In, V));
    if (I.getOpcode() == Instruction::Sub && Types.of(*S.In, I.getOperand(1)).Target)
      Distances[Self] = Given.size() == 2 && areDistinctObjects(Given[0], Given[1]);
    else if (!Given.empty())
      Disguised[Self] = Given.size() > 1 || Numbers[Self];
  }
  addRoundTrips(Flow, Addresses, IsAtStake);
  Disguised = reachable(std::move(Disguised), Edges);
  Distances = reachable(std::move(Distances), Edges);
}

bool DisguisedAddresses::isFollowedAt(Site S) const {
  const Instruction &I = S.instruction();
  auto IsIn = [&](const BitVector &Set, const Value *V) {
    unsigned Vertex = Activity.vertexOf(*S.In, V);
    return Vertex != NoId && Set[Vertex];
  };
  auto IsLost = [&](const Value *V) { return IsIn(Disguised, V) || IsIn(Distances, V); };
  if (const auto *Offset = dyn_cast<GetElementPtrInst>(&I))
    return IsLost(Offset->getPointerOperand()) ||
           any_of(Offset->indices(), [&](const Value *V) { return IsIn(Distances, V); });
  if (const auto *Call = dyn_cast<CallBase>(&I); Call && S.role() == Role::Unknown)
    return any_of(Call->args(), [&](const Value *V) {
      return IsLost(V) && (Call->isInlineAsm() || V->getType()->isPointerTy() ||
                           (isa<IntrinsicInst>(Call) && Call->mayReadOrWriteMemory()));
    });
  return IsLost(sourceOf(I)) || IsLost(destinationOf(I));
}

} // namespace kinase
