// The rules for values and calls, and the fixed point. Those for memory are in TypesOfAccesses.cpp.
#include "Analysis/Types.h"

#include "Analysis/GlobalLinks.h"
#include "Lowering/ThrownObjects.h"
#include "NormalForm/TypeTags.h"
#include "Rules/BitOperations.h"
#include "Rules/KokkosRoutines.h"
#include "Support/Compat.h"
#include "Support/Marks.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

#include <numeric>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static constexpr Slot AnInteger = {{}, 0, only(IntegerFacet)};

unsigned TypeAnalysis::idOf(const Instance &In, const Value *V) const {
  auto Found = In.Code.Numbers.find(V);
  return Found == In.Code.Numbers.end() ? NoId : In.FirstValue + Found->second;
}

Slot TypeAnalysis::of(const Instance &In, const Value *V) const {
  if (!V)
    return {};
  unsigned Id = idOf(In, V);
  Slot S = Id == NoId ? Constants.lookup({In.Id, V}) : Graph.slot(Id);
  S.Target = Graph.resolve(S.Target);
  if (In.Code.Bits.isTyped(V))
    S.Holds = only(facetOf(V->getType())) | (S.Holds & only(PointerFacet));
  else if (V->getType()->isPtrOrPtrVectorTy())
    S.Holds |= only(PointerFacet);
  else if (isa<ConstantInt>(V))
    S.Holds = only(IntegerFacet);
  return S;
}

SmallVector<unsigned> TypeAnalysis::globalNodes() const {
  return SmallVector<unsigned>(map_range(Globals, [](auto Global) { return Global.second.Node; }));
}

bool TypeAnalysis::movesFloats(Site Access) const {
  const Instruction &I = Access.instruction();
  const Value *V = isa<StoreInst>(I) ? I.getOperand(0) : &I;
  return V->getType()->isFPOrFPVectorTy() || Access.In->Code.Bits.isEvident(V) ||
         !isTaggedNonFloat(I) || Puns.contains(Access.position());
}

void TypeAnalysis::add(const Instance &In, const Value *V, Slot Contents) {
  if (unsigned Id = idOf(In, V); Id != NoId)
    Graph.flow(Contents, Id);
}

/// One value's bits become another's. Addresses go along; facets go both ways.
void TypeAnalysis::connect(const Instance &FromIn, const Value *From, const Instance &ToIn,
                           const Value *To) {
  if (!From || !To || isa<UndefValue>(From))
    return;
  Slot Source = of(FromIn, From);
  if (FromIn.Code.Bits.isTyped(From) && ToIn.Code.Bits.isTyped(To) &&
      !((Source.Holds | of(ToIn, To).Holds) & only(PointerFacet)))
    return;
  // The low bits of an address are a number, as in a test of its alignment.
  auto IsNarrow = [&](const Value *V) {
    return DL.getTypeSizeInBits(V->getType()) < DL.getPointerSizeInBits();
  };
  bool Cuts = isa<TruncInst, ZExtInst>(To) && (IsNarrow(From) || IsNarrow(To));
  Facets Passing = Cuts ? ~only(PointerFacet) : ~0;
  Source.Holds &= Passing;
  add(ToIn, To, Passing & only(PointerFacet) ? Source : Slot{{}, 0, Source.Holds});
  add(FromIn, From, {{}, 0, static_cast<Facets>(of(ToIn, To).Holds & Passing)});
}

void TypeAnalysis::createObject(const Instance &In, const Value *V, OriginSet Origins,
                                uint8_t Flags) {
  if (!V)
    return;
  if (!of(In, V).Target)
    add(In, V, {Graph.createNode()});
  add(In, V, {{}, Origins});
  Graph.addFlags(of(In, V).Target, Flags);
}

Slot TypeAnalysis::addressOfGlobal(GlobalVariable &G) {
  Slot S = {Globals.lookup(&G), FromLocal | FromAliased};
  if (!S.Target) {
    SmallVector<GlobalLink, 0> Links = linksFrom(G);
    bool IsFixed = G.isConstant() && Links.empty();
    S.Target = Graph.createNode(IsFixed ? 0 : Outlives | Clobbered);
    if (namedShadowOf(G))
      Graph.addFlags(S.Target, Visible);
    if (isTrustworthy(G.getValueType()))
      Graph.declare(S.Target, G.getValueType());
    if (!IsFixed)
      Globals[&G] = S.Target;
    for (const GlobalLink &Link : Links) {
      Slot Target = addressOfGlobal(*Link.Target);
      storePointer(S, S.Target.plus(Link.Offset),
                   {Target.Target.plus(Link.TargetOffset), Target.Origins});
    }
  }
  if (!Globals.contains(&G))
    S.Origins = FromDetached;
  else if (Tree.registry().InactiveGlobals.contains(&G))
    S.Origins = FromDetached | FromAliased;
  else if (!G.getValueType()->isSized() ||
           (DL.getTypeAllocSize(G.getValueType()) == 0 && G.getAddressSpace() == 0))
    S.Origins = FromForeign | FromAliased | ViaUnknown;
  else if (any_of(Tree.config().Parameters,
                  [&](const Config::Parameter &P) { return P.Global == &G; }))
    S.Origins |= FromSupplied;
  return S;
}

void TypeAnalysis::visitConstant(const Instance &In, Constant &C) {
  if (isa<ConstantData>(C) || Constants.contains({In.Id, &C}))
    return;
  const Value *Pointer = isa<PtrToIntOperator>(C) ? C.getOperand(0) : &C;
  Slot S = {{}, FromDetached};
  if (Pointer->getType()->isPointerTy()) {
    APInt Offset(DL.getIndexTypeSizeInBits(Pointer->getType()), 0);
    auto *Base = const_cast<Value *>(Pointer->stripAndAccumulateConstantOffsets(DL, Offset, true));
    if (auto *G = dyn_cast<GlobalVariable>(Base)) {
      S = addressOfGlobal(*G);
      S.Target = S.Target.plus(Offset.getSExtValue());
    }
    S.Holds = only(PointerFacet);
  }
  Constants[{In.Id, &C}] = S;
}

void TypeAnalysis::visitAddress(Site S, GEPOperator &GEP) {
  Slot Base = of(*S.In, GEP.getPointerOperand());
  for (Value *Index : GEP.indices())
    add(*S.In, Index, AnInteger);
  if (!Base.Target)
    return add(*S.In, &GEP, {{}, Base.Origins});
  unsigned Width = DL.getIndexSizeInBits(GEP.getPointerAddressSpace());
  OffsetTerms Terms;
  APInt Offset(Width, 0);
  uint64_t Stride = GEP.collectOffset(DL, Width, Terms, Offset) ? 0 : 1;
  for (const auto &[Index, Scale] : Terms) {
    const APInt *Factor = nullptr;
    uint64_t Step = Scale.abs().getZExtValue();
    if (match(Index, m_NSWMul(m_Value(), m_APInt(Factor))) && Step == 1)
      Step = Factor->abs().getZExtValue();
    else if (Step == 1)
      Step <<= std::min(computeKnownBits(Index, DL).countMinTrailingZeros(), 6U);
    Stride = std::gcd(Stride, Step);
  }
  Type *Element = GEP.getSourceElementType();
  if (GEP.getNumIndices() > 0 && isTrustworthy(Element)) {
    auto Size = static_cast<int64_t>(DL.getTypeAllocSize(Element));
    auto *First = dyn_cast<ConstantInt>(GEP.getOperand(1));
    // One past a struct there may be anything, such as the data that it is the header of.
    bool MayBePastEnd =
        First && First->getSExtValue() > 0 && GEP.getNumIndices() == 1 && Element->isStructTy();
    Graph.declare(First ? Base.Target.plus((First->getSExtValue() - MayBePastEnd) * Size)
                        : Base.Target.plus(0, Size),
                  Element);
  }
  add(*S.In, &GEP, {Base.Target.plus(Offset.getSExtValue(), Stride), Base.Origins});
}

/// The address that integer arithmetic makes of `A`.
static Address displace(const BinaryOperator &I, Address A, const Value *Other) {
  const APInt *C = nullptr;
  if (!A || !match(Other, m_APInt(C)))
    return A ? A.plus(0, 1) : A;
  switch (I.getOpcode()) {
  case Instruction::Add:
    return A.plus(C->getSExtValue());
  case Instruction::Sub:
    return A.plus(-C->getSExtValue());
  case Instruction::And:
    return A.plus(-(A.Offset & ~C->getSExtValue() & 0xFFF));
  case Instruction::Or:
    return A;
  default:
    return A.plus(0, 1);
  }
}

void TypeAnalysis::visitArithmetic(Site S, BinaryOperator &I) {
  const Instance &In = *S.In;
  bool KeepsFloats = I.isBitwiseLogicOp() || I.isLogicalShift() || In.Code.Bits.isEvident(&I);
  Facets Floats = of(In, &I).Holds;
  for (Value *Operand : I.operands())
    if (!I.isShift() || Operand == I.getOperand(0))
      Floats |= of(In, Operand).Holds;
  Slot Shared = {
      {}, 0, static_cast<Facets>((KeepsFloats ? Floats & AnyFloat : 0) | AnInteger.Holds)};
  add(In, &I, Shared);
  add(In, I.getOperand(0), Shared);
  add(In, I.getOperand(1), I.isShift() ? AnInteger : Shared);

  std::optional<unsigned> Operand = addressOperand(I);
  if (!Operand)
    return;
  Slot Base = of(In, I.getOperand(*Operand));
  bool Wanted = of(In, &I).Holds & only(PointerFacet);
  bool Displaces = I.isBitwiseLogicOp() || I.getOpcode() == Instruction::Add ||
                   (I.getOpcode() == Instruction::Sub && !of(In, I.getOperand(1)).Target &&
                    isa<Constant>(I.getOperand(1)));
  if (Wanted)
    add(In, I.getOperand(*Operand), {{}, 0, only(PointerFacet)});
  if (Wanted || (Displaces && Base.Target))
    add(In, &I,
        {displace(I, Base.Target, I.getOperand(1 - *Operand)), Base.Origins, only(PointerFacet)});
}

/// An instruction that does something out of sight with the pointers that it is given.
void TypeAnalysis::visitOpaque(Site S, uint8_t Flags, OriginSet ResultOrigins) {
  for (Value *Operand : S.instruction().operands())
    for (Value *Leaf : suppliedLeaves(Operand))
      if (Leaf->getType()->isFirstClassType() && !isa<BasicBlock, MetadataAsValue>(Leaf))
        Graph.addFlags(of(*S.In, Leaf).Target, Flags);
  for (Value *Leaf : receivedLeaves(&S.instruction())) {
    if (of(*S.In, Leaf).Holds & only(PointerFacet))
      createObject(*S.In, Leaf, ResultOrigins | FromAliased | ViaUnknown,
                   (Flags & Ruled) | Borrowed);
    if (Leaf && Leaf->getType()->isIntOrIntVectorTy())
      add(*S.In, Leaf, AnInteger);
  }
}

void TypeAnalysis::connectResults(Site Call) {
  const Instance &Callee = *Call.callee();
  for (auto [From, To] : zip(Callee.Code.Results, receivedLeaves(&Call.instruction())))
    connect(Callee, From, *Call.In, To);
}

/// Rounding an address moves it by a number of bytes that is not known.
static Slot aliasOf(const CallBase &Call, Slot Operand) {
  if (Call.getIntrinsicID() == Intrinsic::ptrmask && Operand.Target)
    Operand.Target = Operand.Target.plus(0, 1);
  return Operand;
}

void TypeAnalysis::visitCall(Site S, CallBase &Call) {
  const Instance &In = *S.In;
  if (const Instance *Callee = S.callee()) {
    for (auto [From, To] : zip(suppliedLeaves(Call), Callee->Code.Parameters))
      connect(In, From, *Callee, To);
    connectResults(S);
  }
  switch (S.role()) {
  case Role::Ruled:
    if (S.device() && S.device()->Copies)
      visitCopy(S, Call);
    return S.effects() ? visitEffects(S) : visitOpaque(S, Ruled, FromSupplied);
  case Role::Copy:
    return visitCopy(S, cast<MemTransferInst>(Call));
  case Role::Fill:
    if (Address A = of(In, Call.getArgOperand(0)).Target; A && CopiesJoined)
      createDeclaredCells(A);
    return;
  case Role::Alias:
    return add(In, &Call, aliasOf(Call, of(In, Call.getArgOperand(0))));
  case Role::StandIn:
    return add(In, &Call, {{}, FromDetached});
  case Role::Detach:
    return visitOpaque(S, Outlives | Clobbered, FromDetached);
  case Role::Inactive:
  case Role::Unknown:
    return visitOpaque(S, Call.onlyReadsMemory() ? Outlives : Outlives | Escaped, FromForeign);
  case Role::Library:
    switch (findLibraryFunction(Call)->K) {
    case LibraryFunction::Allocate:
    case LibraryFunction::AllocateScoped:
      return createObject(In, &Call, In.UnderRule ? FromSupplied : FromLocal,
                          In.UnderRule ? Ruled : 0);
    case LibraryFunction::AllocateOwn:
      return createObject(In, &Call, In.UnderRule ? FromSupplied : FromLocal,
                          (In.UnderRule ? Ruled : 0) | Outlives | Measured);
    case LibraryFunction::AllocateThrown:
      return createObject(In, &Call, FromLocal, Outlives);
    case LibraryFunction::AllocateCounted: {
      createObject(In, &Call, In.UnderRule ? FromSupplied : FromLocal, In.UnderRule ? Ruled : 0);
      Slot Record = of(In, &Call);
      Address Link = Record.Target.plus(kokkos::BlockOffset);
      return storePointer(Record, Link, {loadPointer(Record, Link).Target, Record.Origins});
    }
    case LibraryFunction::Retain:
    case LibraryFunction::Drop:
      // Both stand for the record. Its shadow is whatever that of the owner holds.
      if (Slot Owner = of(In, Call.getArgOperand(0)); Owner.Target)
        add(In, &Call, {loadPointer(Owner, Owner.Target).Target, FromSupplied});
      return;
    case LibraryFunction::ReleaseCounted:
    case LibraryFunction::Release:
    case LibraryFunction::Note:
      return;
    case LibraryFunction::Observe:
      return visitOpaque(S, 0, FromForeign);
    case LibraryFunction::BlockSize:
      return visitOpaque(S, Outlives | Measured, FromForeign);
    default:
      if (givesCaughtObject(Call))
        add(In, &Call, {Caught = Caught ? Caught : Graph.createNode()});
      return visitOpaque(S, Outlives | Clobbered, FromForeign);
    }
  default:
    return;
  }
}

void TypeAnalysis::visit(Site S) {
  const Instance &In = *S.In;
  Instruction &I = S.instruction();
  if (auto *Call = dyn_cast<CallBase>(&I))
    return visitCall(S, *Call);
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return visitAccess(S, Load->getPointerOperand(), Load);
  if (auto *Store = dyn_cast<StoreInst>(&I))
    return visitAccess(S, Store->getPointerOperand(), Store->getValueOperand());
  if (auto *GEP = dyn_cast<GEPOperator>(&I))
    return visitAddress(S, *GEP);
  if (auto *Local = dyn_cast<AllocaInst>(&I)) {
    createObject(In, Local, FromLocal);
    if (isTrustworthy(Local->getAllocatedType()))
      Graph.declare(of(In, Local).Target, Local->getAllocatedType());
  } else if (isa<BinaryOperator>(I) && I.getType()->isIntOrIntVectorTy()) {
    visitArithmetic(S, cast<BinaryOperator>(I));
  } else if (isa<ReturnInst>(I)) {
    for (Site Call : In.Callers)
      connectResults(Call);
  } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I) &&
             I.getOperand(1)->getType()->isFPOrFPVectorTy()) {
    visitAccess(S, I.getOperand(0), I.getOperand(1));
  } else if (isa<AtomicRMWInst, AtomicCmpXchgInst, LandingPadInst, VAArgInst>(I) &&
             !marks::Echoed.isOn(I)) {
    if (Address A = I.isAtomic() ? of(In, I.getOperand(0)).Target : Address())
      Graph.touch(A, IntegerFacet, DL.getTypeStoreSize(I.getOperand(1)->getType()));
    bool StoresPointer = I.isAtomic() && I.getOperand(1)->getType()->isPointerTy();
    visitOpaque(S, StoresPointer ? Outlives | Clobbered : 0, FromForeign);
  } else if (isa<ICmpInst, SIToFPInst, UIToFPInst, SExtInst, SwitchInst>(I)) {
    for (Value *Operand : I.operands())
      if (Operand->getType()->isIntOrIntVectorTy())
        add(In, Operand, AnInteger);
  }
  if (isa<FPToSIInst, FPToUIInst, SExtInst>(I) || (isa<ZExtInst>(I) && movedOperands(I).empty()))
    add(In, &I, AnInteger);
  for (unsigned Operand : movedOperands(I))
    connect(In, I.getOperand(Operand), In, &I);
}

void TypeAnalysis::seed() {
  const Config &Q = Tree.config();
  const Instance &Root = Tree.root();
  for (auto [V, P] : zip(Root.Code.Parameters, Q.Parameters)) {
    if (!V || V->getType()->isFPOrFPVectorTy())
      continue;
    OriginSet Origins = !P.Active ? FromForeign : P.Unneeded ? FromUnneeded : FromSupplied;
    Origins |= viaParameter(&P - Q.Parameters.begin(), P.Active);
    if (!isa<Argument>(V) || !cast<Argument>(V)->hasNoAliasAttr())
      Origins |= FromAliased;
    if (!V->getType()->isPointerTy()) {
      add(Root, V, {{}, Origins, only(IntegerFacet)});
      continue;
    }
    createObject(Root, V, Origins, P.Active ? Visible | Outlives : Outlives);
    for (const Declaration &D : P.Types)
      Graph.declare(of(Root, V).Target.plus(D.Offset, D.Stride), D.Ty);
  }
  for (Site S : Tree.sites())
    for (Value *Operand : S.instruction().operands())
      if (auto *C = dyn_cast<Constant>(Operand))
        visitConstant(*S.In, *C);
  for (auto [V, P] : zip(Root.Code.Parameters, Q.Parameters))
    if (Address Start = Globals.lookup(P.Global))
      add(Root, V, {Start.plus(P.Offset)});
}

void TypeAnalysis::solve() {
  const Config &Q = Tree.config();
  const Instance &Root = Tree.root();
  uint64_t Before = 0;
  do {
    Before = Graph.version();
    for (Site S : Tree.sites())
      visit(S);
    for (Value *V : Root.Code.Results)
      Graph.addFlags(of(Root, V).Target, Q.ActiveResult && (Q.M == Mode::Forward || Q.Split)
                                             ? Visible | Outlives
                                             : Outlives);
    for (auto [V, P] : zip(Root.Code.Parameters, Q.Parameters))
      if (of(Root, V).Holds & only(PointerFacet))
        createObject(Root, V, 0, P.Active ? Visible | Outlives : Outlives);
    Graph.spreadDeepFlags();
    if (Graph.version() != Before && CopiesJoined)
      for (Site S : reverse(Tree.sites()))
        visit(S);
  } while (Graph.version() != Before);
}

TypeAnalysis::TypeAnalysis(const CallTree &Tree, const SiteSet &Puns)
    : Tree(Tree), Puns(Puns), DL(Tree.root().Code.F.getDataLayout()), Graph(Tree.valueCount()),
      Declared(Graph, DL) {
  seed();
  // Untyped moves join once the declarations are in, which keep them from spreading false cells.
  solve();
  CopiesJoined = true;
  do
    solve();
  while (extendCopies());
  FloatCells = Graph.numberFloatCells();
  for (Address &A : make_second_range(Globals))
    A = Graph.resolve(A);
}

} // namespace kinase
