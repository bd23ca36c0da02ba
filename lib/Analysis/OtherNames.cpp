#include "Analysis/OtherNames.h"

#include "Analysis/Escapes.h"
#include "Analysis/GlobalLinks.h"
#include "NormalForm/TypeTags.h"
#include "Support/Functions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

bool OtherNames::matters(const Cell &C) const {
  unsigned Vertex = Activity.vertexOf(C);
  return Activity.isVaried(Vertex) || Activity.isUseful(Vertex) ||
         Activity.isUseful(Activity.ghostOf(Vertex));
}

bool OtherNames::holdsFloatsThatMatter(Address A) const {
  return any_of(Graph.cellsOf(A, AnyFloat), [&](const Cell &C) { return matters(C); });
}

/// Where the array starts that has a byte of a `Ty`, or else that byte's own scalar.
static uint64_t startOfMember(Type *Ty, uint64_t Offset, const DataLayout &DL) {
  auto *Struct = dyn_cast<StructType>(Ty);
  if (!Struct)
    return 0;
  const StructLayout &Members = *DL.getStructLayout(Struct);
  unsigned Index = Members.getElementContainingOffset(Offset);
  uint64_t Start = Members.getElementOffset(Index);
  return Start + startOfMember(Struct->getElementType(Index), Offset - Start, DL);
}

void OtherNames::addGlobal(GlobalVariable &G, Address A, Site Use) {
  const DataLayout &DL = Types.dataLayout();
  uint64_t Size = DL.getTypeAllocSize(G.getValueType());
  std::string Failure = runTimeMessage(Tree.problem(
      Use,
      "an active pointer leads to memory that the function also reaches through " + inQuotes(G),
      "write that global itself in the request, or use the memory through the parameter only"));
  size_t First = Globals.size();
  // The caller may have got its own memory from there.
  bool IsPool = !holdsFloats(G.getValueType());
  for (const PlacedCell &C : Graph.cellsAt(A, Size, AnyFloat)) {
    if (!matters(C) || C.Distance < 0 || IsPool)
      continue;
    uint64_t Begin = C.Period ? 0 : startOfMember(G.getValueType(), C.Distance, DL);
    uint64_t End = C.Period ? Size : C.Distance + C.Size;
    if (Globals.size() > First && Begin <= Globals.back().Place.End &&
        Begin >= Globals.back().Place.Begin)
      Globals.back().Place.End = std::max(Globals.back().Place.End, End);
    else
      Globals.push_back({{&G, Begin, End, false, Failure}, false});
  }
  for (const PlacedCell &C : Graph.cellsAt(A, Size, PointerFacet)) {
    Slot Held = Graph.slot(C.Id);
    if (!C.Period && C.Distance >= 0 && !(Held.Origins & FromCaller) &&
        holdsFloatsThatMatter(Held.Target))
      Globals.push_back({{&G, uint64_t(C.Distance), 0, true, Failure}, false});
  }
}

/// Threads can't borrow shadows, which otherwise see to this.
void OtherNames::addConstantParameters() {
  DenseMap<unsigned, Site> FirstWrites;
  DenseMap<unsigned, uint64_t> LastReads;
  for (Site S : Tree.sites())
    Activity.forEachMove(S, [&](unsigned From, unsigned To) {
      const Value *Source = sourceOf(S.instruction()),
                  *Destination = destinationOf(S.instruction());
      if (Destination && S.In->InTeam && Activity.isVaried(From))
        FirstWrites.try_emplace(Types.of(*S.In, Destination).Target.Node, S);
      if (Source && Activity.isUseful(To))
        LastReads[Types.of(*S.In, Source).Target.Node] = S.position();
    });
  SmallVector<std::pair<Argument *, unsigned>> Constants;
  for (Argument &A : Tree.root().Code.F.args())
    if (Slot Pointer = Types.of(Tree.root(), &A);
        Pointer.Target && A.getType()->isPointerTy() && !(Pointer.Origins & FromShadowed))
      Constants.emplace_back(&A, Pointer.Target.Node);
  for (auto [Written, Node] : Constants)
    for (auto [Read, Other] : Constants)
      if (auto Write = FirstWrites.find(Node); Write != FirstWrites.end() && Other != Node &&
                                               LastReads.lookup(Other) > Write->second.position())
        OfConstants[Read].push_back(
            {Written, 0, 1, false,
             runTimeMessage(Tree.problem(Write->second,
                                         "threads store active data in constant memory, and it is "
                                         "read back through another parameter",
                                         "pass that memory with one shadow for both"))});
}

OtherNames::OtherNames(const ActivityAnalysis &Activity) : ActivityClient(Activity) {
  const Config &Q = Tree.config();
  if (Q.Threads != Concurrency::Serial)
    return;
  SmallPtrSet<const Value *, 8> Seen;
  for (const Config::Parameter &P : Q.Parameters)
    Seen.insert(P.Global);
  for (Site S : Tree.sites())
    for (Value *Operand : S.instruction().operands())
      if (auto *G = isa<Constant>(Operand) ? dyn_cast<GlobalVariable>(getUnderlyingObject(Operand))
                                           : nullptr;
          G && Types.globals().contains(G) && Seen.insert(G).second && !S.In->UnderRule &&
          G->getValueType()->isSized() && G->getAddressSpace() == 0 && !namedShadowOf(*G) &&
          !Tree.registry().InactiveGlobals.contains(G))
        addGlobal(*G, Types.globals().lookup(G), S);
  StringSet<> Differentiated;
  for (const Instance &In : Tree.instances())
    Differentiated.insert(sourceSymbol(In.Code.F));
  for (Named &N : Globals)
    N.IsStored = !N.Place.IsIndirect &&
                 isStoredByCaller(*cast<GlobalVariable>(N.Place.Base), Differentiated);
  if (any_of(Tree.instances(), [](const Instance &In) { return In.InTeam; }))
    addConstantParameters();
}

SmallVector<OtherName, 0> OtherNames::of(const Instance &In, const Value &Pointer) const {
  bool IsParameter = isa<Argument>(Pointer) && In.Id == 0 && In.Callers.empty();
  if (!Pointer.getType()->isPointerTy() || !(IsParameter || isa<LoadInst>(Pointer)))
    return {};
  Slot S = Types.of(In, &Pointer);
  if (!(S.Origins & FromCaller) || !holdsFloatsThatMatter(S.Target))
    return IsParameter ? OfConstants.lookup(&Pointer) : SmallVector<OtherName, 0>();
  SmallVector<OtherName, 0> Names;
  for (const Named &N : Globals) {
    auto *G = cast<GlobalVariable>(N.Place.Base);
    // The function's own pointers into a global have the shadow that goes with its name.
    if (!(IsParameter || N.IsStored) || Types.globals().lookup(G).Node == S.Target.Node)
      continue;
    Names.push_back(N.Place);
    if (!N.Place.IsIndirect && Types.declared().elementAt(S.Target) == G->getValueType())
      Names.back().Begin = 0;
  }
  return Names;
}

} // namespace kinase
