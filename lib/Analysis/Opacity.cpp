#include "Analysis/Opacity.h"

#include "Rules/BitOperations.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

/// The integer that `V` is cut from, in which floats lie where they belong.
static const Value *wholeOf(const Value *V) {
  while (isa<ZExtInst>(V) ||
         (isa<BinaryOperator>(V) && isa<Constant>(cast<User>(V)->getOperand(1))))
    V = cast<User>(V)->getOperand(0);
  return V;
}

static bool joinsPiecesOfOneValue(const Instruction &I) {
  return isa<BinaryOperator>(I) && wholeOf(I.getOperand(0)) == wholeOf(I.getOperand(1));
}

static BitVector findIntegers(const DataFlow &Flow, const ActivityAnalysis &Activity) {
  unsigned ValueCount = Activity.types().tree().valueCount();
  BitVector Sources = reachable(Flow.inputs(), Flow.edges(DataFlow::AnyWay)).flip();
  EdgeList Moves = Flow.edges(DataFlow::Moves | DataFlow::Arithmetic);
  erase_if(Moves, [&](auto Edge) { return !Flow.isRaw(Edge.first) && !Flow.isRaw(Edge.second); });
  for (unsigned V : seq(Sources.size()))
    Sources[V] = Sources[V] && Flow.isRaw(V) && V < ValueCount;
  for (unsigned V : Flow.integerSources())
    Sources.set(V);
  for (const DataFlow::Step &S : Flow.steps())
    if (!S.Operand)
      Sources.set(S.To);
  // A float's bits do not become an integer by being mixed with their own exponent, as in a
  // rotation.
  BitVector NeedsAll(Sources.size());
  for (Site S : Activity.types().tree().sites())
    if (unsigned V = Activity.vertexOf(*S.In, &S.instruction());
        V != NoId && joinsPiecesOfOneValue(S.instruction()))
      NeedsAll.set(V);
  return reachable(std::move(Sources), Moves, NeedsAll);
}

Opacity::Opacity(const ActivityAnalysis &Activity)
    : ActivityClient(Activity), Flow(Activity),
      Exposed(reachable(Flow.inputs(), Flow.edges(DataFlow::Moves))),
      Leading(reachable(Flow.inputs(), Flow.edges(DataFlow::Intact))),
      Matters(reaching(Flow.outputs(), Flow.edges(DataFlow::AnyWay))),
      MattersAsBits(reaching(Flow.outputs(), Flow.edges(DataFlow::AnyWay & ~DataFlow::Conversion))),
      MayBeInteger(findIntegers(Flow, Activity)), Disguises(Activity, Flow) {
  for (const DataFlow::Step &S : Flow.steps())
    judge(S);
  judgeUncarriedLoads();
}

bool Opacity::isExposed(Site S, const Value *V) const {
  unsigned Vertex = Activity.vertexOf(*S.In, V);
  Slot Pointer = Types.of(*S.In, V);
  if (!Pointer.Target)
    return Vertex != NoId && Exposed[Vertex];
  return Exposed[Flow.readableFrom(Pointer.Target)] ||
         ((Pointer.Origins & FromShadowed) && Exposed[Activity.readableFrom(Pointer.Target)]);
}

bool Opacity::matters(Site S, const Value *V) const {
  unsigned Vertex = Activity.vertexOf(*S.In, V);
  return Vertex != NoId && Matters[Vertex];
}

static APInt leadingExponentBits(unsigned Width, Facets Holds) {
  APInt Bits = APInt::getOneBitSet(Width, Width - 2);
  for (Facet F : FloatFacets)
    for (unsigned End = 8 * sizeOf(F); (Holds & only(F)) && End <= Width; End += 8 * sizeOf(F))
      Bits.setBit(End - 2);
  return Bits;
}

/// Whether it flips only what would be signs. That negates a zero too, which passes for an integer.
static bool negates(const Instruction &I, const APInt &Exponents) {
  const auto *Update = dyn_cast<AtomicRMWInst>(&I);
  if (Update ? Update->getOperation() != AtomicRMWInst::Xor : I.getOpcode() != Instruction::Xor)
    return false;
  const auto *Mask = dyn_cast<ConstantInt>(I.getOperand(1));
  return Mask && !Mask->isZero() &&
         Mask->getValue().isSubsetOf((Exponents << 1).zextOrTrunc(Mask->getBitWidth()));
}

void Opacity::judge(const DataFlow::Step &S) {
  if (!S.Operand) {
    const BitVector &Wanted = S.At.role() == Role::Library ? Matters : MattersAsBits;
    if (Exposed[S.From] && Wanted[S.To])
      Lossy.try_emplace(S.At.position());
    return;
  }
  if (!Leading[S.From] || !Matters[S.To])
    return;
  const Instance &In = *S.At.In;
  const Value *Whole = wholeOf(S.Operand);
  unsigned Width = Types.dataLayout().getTypeSizeInBits(Whole->getType());
  // Bits that come from memory may be in an arm for a tag that their union never has.
  bool IsFloat = !MayBeInteger[S.From];
  if ((IsFloat && In.Code.Bits.isEvident(Whole)) || !hasRawType(Whole) || Width < 8) {
    Lossy[S.At.position()] = S.Operand;
    return;
  }
  int Budget = 32;
  APInt Exponents = leadingExponentBits(Width, Types.of(In, Whole).Holds);
  if (IsFloat || (MattersAsBits[S.To] && negates(S.At.instruction(), Exponents)))
    Exponents.clearAllBits();
  placeTest({S.At, {Whole, Exponents, {}, {}}}, S.At.instruction(), Budget);
}

/// The normal form computes both sides of `tag ? (double)u.integer : u.real`. So the test waits
/// until the result of the step is sure to be used.
void Opacity::placeTest(const Doubt &D, const Instruction &At, int &Budget) {
  const Instance &In = *D.Step.In;
  auto Place = [&](const Doubt &Final, const Instruction &Before) {
    Doubts[In.Positions[In.Code.Numbers.lookup(&Before)]].push_back(Final);
  };
  bool IsSpeculable =
      !isa<PHINode, LoadInst>(At) && isSafeToSpeculativelyExecute(&At) && --Budget > 0;
  bool IsOwnResult = D.Test.Bits == &At || isa<AtomicCmpXchgInst>(At);
  if (At.isAtomic() && !isa<LoadInst, StoreInst>(At) && !is_contained(At.operands(), D.Test.Bits))
    return Place(D, *At.getParent()->getTerminator());
  if (!IsSpeculable && !isa<ExtractValueInst>(At) && !IsOwnResult)
    return Place(D, At);
  for (const Use &U : At.uses()) {
    const auto &Next = *cast<Instruction>(U.getUser());
    if (!isa<StoreInst, ReturnInst, InsertValueInst, CallBase>(Next) && !Next.isAtomic() &&
        !isa<ExtractValueInst>(Next) && !matters(D.Step, &Next))
      continue;
    Doubt Onward = D;
    if (const auto *Phi = dyn_cast<PHINode>(&Next)) {
      const Instruction &Edge = *Phi->getIncomingBlock(U)->getTerminator();
      if (const auto *Branch = dyn_cast<BranchInst>(&Edge); Branch && Branch->isConditional())
        Onward.Test.When.emplace_back(Branch->getCondition(),
                                      Branch->getSuccessor(0) == Phi->getParent());
      Place(Onward, Edge);
      continue;
    }
    if (isa<SelectInst>(Next) && Next.getOperand(0)->getType()->isIntegerTy())
      Onward.Test.When.emplace_back(Next.getOperand(0), U.getOperandNo() == 1);
    placeTest(Onward, Next, Budget);
  }
}

static bool isReadFromTwin(const Value &V) {
  return any_of(V.users(), [](const User *U) {
    return marks::TwinRead.isOn(*U) || (isa<BitCastInst>(U) && isReadFromTwin(*U));
  });
}

/// Bits that go from one float to another must have a derivative all the way.
void Opacity::judgeUncarriedLoads() {
  BitVector Floats = Flow.noVertices();
  for (unsigned V : seq(Activity.vertexCount()))
    Floats[V] = !Flow.isRaw(V) && Activity.isUseful(V);
  BitVector Wanted = reaching(std::move(Floats), Flow.edges(DataFlow::Intact));
  for (Site S : Tree.sites()) {
    Instruction &I = S.instruction();
    const Value *V = sourceOf(I) && !isa<CallBase>(I) ? receivedLeaves(&I).front() : nullptr;
    unsigned Vertex = Activity.vertexOf(*S.In, V);
    if (Vertex != NoId && Flow.isRaw(Vertex) && Wanted[Vertex] && !Activity.isActive(Vertex) &&
        !isReadFromTwin(*V) && (Types.sourceAt(S).Origins & FromShadowed))
      judge({S, Vertex, Vertex, V});
  }
}

bool Opacity::findPuns(SiteSet &Puns) const {
  size_t Before = Puns.size();
  for (Site S : Tree.sites()) {
    const Instruction &I = S.instruction();
    unsigned V = isa<LoadInst, StoreInst>(I)
                     ? Activity.vertexOf(*S.In, isa<LoadInst>(I) ? &I : I.getOperand(0))
                     : NoId;
    if (V == NoId || !Flow.isRaw(V) || !Exposed[V] || !Matters[V])
      continue;
    Address Place = Types.of(*S.In, getLoadStorePointerOperand(&I)).Target;
    if (!Types.movesFloats(S) || Types.declared().at(Place).Says == only(IntegerFacet))
      Puns.insert(S.position());
  }
  return Puns.size() != Before;
}

ArrayRef<Opacity::Doubt> Opacity::doubtsAt(Site S) const {
  auto Found = Doubts.find(S.position());
  return Found == Doubts.end() ? ArrayRef<Doubt>() : Found->second;
}

} // namespace kinase
