#include "Shadow/ShadowedBody.h"

#include "Analysis/Activity.h"
#include "Core/Intrinsics.h"
#include "Rules/BitOperations.h"
#include "Rules/LibraryFunctions.h"
#include "Shadow/ActivityTests.h"
#include "Shadow/Allocations.h"
#include "Shadow/Handover.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace kinase {

ShadowedBody::ShadowedBody(const Emission &E)
    : E(E), Facts(*E.Key.Facts), Arguments(firstSignature(E.Key).arguments(*E.Functions.First)),
      Scopes(Facts), Hooks(Arguments.Arena) {
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(Facts.F))
    append_range(Order, make_pointer_range(*Block));
  ArrayRef<Value *> Leaves = Arguments.Primals;
  for (Argument &Old : Facts.F->args()) {
    Primals[&Old] =
        Old.getType()->isAggregateType() ? PoisonValue::get(Old.getType()) : Leaves.front();
    if (Old.hasNoAliasAttr())
      cast<Argument>(Leaves.front())->addAttr(Attribute::NoAlias);
    Leaves = Leaves.drop_front(leavesOf(Old.getType()).size());
  }
  copyBody(*Facts.F, *E.Functions.First, Primals);
  for (Instruction *Old : Order) {
    auto *New = cast<Instruction>(primal(Old));
    Locations[Old] = New->getDebugLoc();
    if (const Value *Substitute = Facts[Old].Substitute) {
      New->replaceAllUsesWith(primal(Substitute));
      New->eraseFromParent();
    }
  }
  bindLeaves(receivedLeaves(*Facts.F), Arguments);
}

void ShadowedBody::bindLeaves(ArrayRef<Value *> Old, const Bundle &New) {
  for (auto [Leaf, Primal, Shadow] : zip(Old, New.Primals, New.Shadows)) {
    if (Leaf && primal(Leaf) != Primal)
      primal(Leaf)->replaceAllUsesWith(Primal ? Primal : Constant::getNullValue(Leaf->getType()));
    if (Leaf && Shadow)
      Shadows[Leaf] = Shadow;
  }
}

Value *ShadowedBody::primal(const Value *Old) const {
  return isa<Instruction, Argument>(Old) ? &*Primals.lookup(Old) : const_cast<Value *>(Old);
}

BasicBlock *ShadowedBody::block(const BasicBlock *Old) const {
  return cast<BasicBlock>(Primals.lookup(Old));
}

DebugLoc ShadowedBody::locationOf(const Instruction &Old) const { return Locations.lookup(&Old); }

static Constant *shadowOfConstant(Constant &C, DerivativeProvider &Provider) {
  if (auto *Global = dyn_cast<GlobalVariable>(&C))
    return &Provider.shadowOf(*Global);
  if (auto *Alias = dyn_cast<GlobalAlias>(&C))
    return shadowOfConstant(*Alias->getAliasee(), Provider);
  SmallVector<Constant *> Operands;
  for (Value *Operand : C.operands())
    Operands.push_back(cast<Constant>(Operand));
  Operands.front() = shadowOfConstant(*Operands.front(), Provider);
  return cast<ConstantExpr>(C).getWithOperands(Operands);
}

Value *ShadowedBody::shadow(const Value *Old) const {
  if (isa<Constant>(Old) && Facts[Old].Carried.hasPointer())
    return shadowOfConstant(*cast<Constant>(primal(Old)), E.Provider);
  Value *Known = Shadows.lookup(Old);
  return Known ? Known : primal(Old);
}

Value *ShadowedBody::shadowToPass(const Value *Old) const {
  Value *Shadow = shadow(Old);
  if (Shadow != primal(Old) || !Old->getType()->isPointerTy() || isa<Constant>(Old))
    return Shadow;
  IRBuilder<> B(Old->getContext());
  setInsertPointAfter(B, *Shadow);
  return createStandIn(B, Shadow);
}

/// Looks through offsets, and through loops that only step a pointer along.
static const Value *baseOf(const Value *Pointer) {
  auto Strip = [](const Value *V) {
    while ((isa<GetElementPtrInst>(V) || isView(*V)) &&
           V->getType() == cast<User>(V)->getOperand(0)->getType())
      V = cast<User>(V)->getOperand(0);
    return V;
  };
  while (true) {
    Pointer = Strip(Pointer);
    const auto *Phi = dyn_cast<PHINode>(Pointer);
    if (!Phi || Phi->getNumIncomingValues() != 2)
      return Pointer;
    bool FirstSteps = Strip(Phi->getIncomingValue(0)) == Phi;
    if (FirstSteps == (Strip(Phi->getIncomingValue(1)) == Phi))
      return Pointer;
    Pointer = Phi->getIncomingValue(FirstSteps);
  }
}

Value *ShadowedBody::isActive(const Value *Old) {
  if (needsTest(Facts[Old].Carried.Pointer))
    Old = baseOf(Old);
  Activity A = Facts[Old].Carried.Pointer;
  Value *Shadow = shadow(Old), *Primal = primal(Old);
  if (!needsTest(A) || Shadow == Primal || (isa<Constant>(Shadow) && isa<Constant>(Primal)))
    return ConstantInt::getBool(Old->getContext(), Shadow != Primal);
  Value *&Test = Tests[Old];
  if (!Test) {
    IRBuilder<> B(Old->getContext());
    auto *Defined = dyn_cast<Instruction>(Primal);
    bool PrimalIsLater = Defined && isa<Instruction>(Shadow) &&
                         (Defined->getParent() != cast<Instruction>(Shadow)->getParent() ||
                          cast<Instruction>(Shadow)->comesBefore(Defined));
    setInsertPointAfter(B, PrimalIsLater ? *Primal : *Shadow);
    Test = B.CreateICmpNE(Shadow, Primal, "active");
    if (A == Activity::Mixed)
      marks::OftenConstant.set(*cast<Instruction>(Test));
  }
  return Test;
}

/// The address and the type of a load, a store or an atomic update.
static std::pair<const Value *, Type *> placeOf(const Instruction &Access) {
  if (isa<AtomicCmpXchgInst>(Access))
    return {Access.getOperand(0), Access.getOperand(1)->getType()};
  bool IsStore = isa<StoreInst>(Access);
  return {Access.getOperand(IsStore), IsStore ? getLoadStoreType(&Access) : Access.getType()};
}

Align shadowAlignment(const Instruction &Access) {
  Type *Element = placeOf(Access).second->getScalarType();
  const auto *Update = dyn_cast<AtomicRMWInst>(&Access);
  return std::min({Update ? Update->getAlign() : getLoadStoreAlignment(&Access),
                   Access.getDataLayout().getABITypeAlign(Element), Align(8)});
}

bool ShadowedBody::isInterleaved(const Instruction &Access) const {
  return Facts[placeOf(Access).first].Interleaved;
}

LanePlace ShadowedBody::interleavedShadow(IRBuilderBase &B, const Instruction &Access) const {
  return {createFirstDirection(B, shadow(placeOf(Access).first)), shadowAlignment(Access),
          E.Key.Width, Scopes.shadow(Facts[&Access].Region)};
}

Value *ShadowedBody::loadShadow(IRBuilderBase &B, const Instruction &Access) {
  auto [Pointer, Ty] = placeOf(Access);
  if (isInterleaved(Access))
    return interleavedShadow(B, Access).load(B, Ty);
  // A constant pointer is its own shadow, so it can be read. Only an unneeded output can't.
  Value *Address = Facts[&Access].Unneeded ? writableShadow(B, Access) : shadow(Pointer);
  LoadInst *Load = B.CreateAlignedLoad(Ty, Address, shadowAlignment(Access));
  Load->setAAMetadata(Scopes.shadow(Facts[&Access].Region));
  return selectIfActive(B, isActive(Pointer), Load, Constant::getNullValue(Ty));
}

Value *ShadowedBody::writableShadow(IRBuilderBase &B, const Instruction &Access) {
  auto [Pointer, Ty] = placeOf(Access);
  Value *Test = isActive(Pointer);
  if (Test == B.getTrue())
    return shadow(Pointer);
  Value *Spare = B.CreateAddrSpaceCast(createLocal(B, Ty, "spare"), Pointer->getType());
  return selectIfActive(B, Test, shadow(Pointer), Spare);
}

Value *ShadowedBody::takeShadow(IRBuilderBase &B, const Instruction &Access, Type *FloatTy) {
  auto [Pointer, Ty] = placeOf(Access);
  Value *Taken =
      E.Machine.take(B, writableShadow(B, Access), floatsIn(Ty, FloatTy, Access.getDataLayout()),
                     Scopes.shadow(Facts[&Access].Region));
  return selectIfActive(B, isActive(Pointer), reinterpret(B, Taken, Ty),
                        Constant::getNullValue(Ty));
}

void ShadowedBody::storeShadow(IRBuilderBase &B, const Instruction &Access, Value *V) {
  if (isInterleaved(Access))
    return interleavedShadow(B, Access).store(B, V);
  B.CreateAlignedStore(V, writableShadow(B, Access), shadowAlignment(Access))
      ->setAAMetadata(Scopes.shadow(Facts[&Access].Region));
}

void ShadowedBody::hoistAddress(IRBuilderBase &B, Value &Old) {
  auto *Offset = dyn_cast<Instruction>(&Old);
  if (!Offset || Shadows.contains(Offset))
    return;
  hoistAddress(B, *Offset->getOperand(0));
  Instruction *Shadow = B.Insert(Offset->clone());
  Shadow->setOperand(0, shadow(Offset->getOperand(0)));
  Shadow->setDebugLoc(DebugLoc());
  Shadows[Offset] = Shadow;
}

PHINode *ShadowedBody::createPhi(PHINode &Old, Type *Ty, std::function<Value *(Value *)> Incoming) {
  PHINode *Phi =
      PHINode::Create(Ty, Old.getNumIncomingValues(), "", block(Old.getParent())->begin());
  Phi->setDebugLoc(cast<Instruction>(primal(&Old))->getDebugLoc());
  Unfinished.emplace_back([this, &Old, Phi, Incoming = std::move(Incoming)] {
    for (auto [V, From] : zip(Old.incoming_values(), Old.blocks()))
      Phi->addIncoming(Incoming(V), block(From));
  });
  return Phi;
}

Value *ShadowedBody::emitShadowLoad(IRBuilderBase &B, LoadInst &Old) {
  const ValueFacts &About = Facts[&Old];
  Type *Ty = Old.getType();
  if (!Facts[Old.getPointerOperand()].Carried.hasPointer())
    return primal(&Old);
  LoadInst *Load = B.CreateAlignedLoad(Ty, shadow(Old.getPointerOperand()), shadowAlignment(Old));
  Load->setAAMetadata(Scopes.shadow(About.Region));
  if (!About.Overwritten)
    Repeatable.insert(Load);
  bool IsWord = Old.getDataLayout().getTypeSizeInBits(Ty->getScalarType()) == 64;
  if (!needsTest(About.Carried.Pointer) || !IsWord)
    return Load;
  // Null in a shadow means constant too.
  Value *Bits =
      Ty->isFPOrFPVectorTy() ? B.CreateBitCast(Load, Ty->getWithNewType(B.getInt64Ty())) : Load;
  return B.CreateSelect(B.CreateIsNull(Bits),
                        Ty->isPointerTy() ? createStandIn(B, primal(&Old)) : primal(&Old), Load);
}

Value *ShadowedBody::emitShadow(IRBuilderBase &B, Instruction &Old) {
  if (auto *Phi = dyn_cast<PHINode>(&Old))
    return createPhi(*Phi, Phi->getType(), [this](Value *V) { return shadowToPass(V); });
  if (auto *Load = dyn_cast<LoadInst>(&Old))
    return emitShadowLoad(B, *Load);
  if (isa<GetElementPtrInst>(Old) && Facts[&Old].Interleaved)
    return createScaledAddress(B, *cast<GetElementPtrInst>(primal(&Old)), shadow(Old.getOperand(0)),
                               E.Key.Width);
  // A mark in the lowest bit of an address stays one, whether or not the shadow had it already.
  if (PatternMatch::match(&Old, PatternMatch::m_Or(PatternMatch::m_Value(), PatternMatch::m_One())))
    return B.CreateOr(shadow(Old.getOperand(0)), Old.getOperand(1));
  // An address that is computed from another lies as far from its shadow as that one does.
  if (auto *Arithmetic = dyn_cast<BinaryOperator>(&Old)) {
    std::optional<unsigned> Base = addressOperand(*Arithmetic);
    Value *From = Base ? Old.getOperand(*Base) : &Old;
    return B.CreateAdd(shadow(From), B.CreateSub(primal(&Old), primal(From)));
  }
  auto *Intrinsic = dyn_cast<IntrinsicInst>(&Old);
  if (Intrinsic && Intrinsic->getIntrinsicID() == Intrinsic::ptrmask)
    return B.CreatePtrAdd(shadow(Old.getOperand(0)),
                          B.CreatePtrDiff(B.getInt8Ty(), primal(&Old), primal(Old.getOperand(0))));
  SmallVector<unsigned, 2> Operands = movedOperands(Old);
  if (isa<GetElementPtrInst>(Old) || (Intrinsic && Old.getType()->isPointerTy()))
    Operands = {0};
  if (Operands.empty())
    return primal(&Old);
  Instruction *Copy = B.Insert(cast<Instruction>(primal(&Old))->clone());
  for (unsigned Index : Operands)
    Copy->setOperand(Index, shadowToPass(Old.getOperand(Index)));
  return Copy;
}

Value *ShadowedBody::emitAllocation(IRBuilderBase &B, Instruction &Old) {
  if (isa<AllocaInst>(Old))
    return shadowLocal(E, Arguments.Arena, *cast<AllocaInst>(primal(&Old)), Facts[&Old]);
  const LibraryFunction &Known = *findLibraryFunction(Old);
  Value *Block = Old.getOperand(Known.First);
  Value *Shadow = Known.allocates()                       ? nullptr
                  : Known.K == LibraryFunction::BlockSize ? shadow(Block)
                                                          : shadowOrNull(B, Block);
  return shadowAllocatorCall(E, Arguments.Arena, *cast<CallBase>(primal(&Old)), Facts[&Old],
                             Shadow);
}

/// A view that may be overwritten leads to a copy on the tape.
void ShadowedBody::emitView(CallInst &Old) {
  constexpr uint64_t CacheLine = 64;
  auto &View = *cast<CallInst>(primal(&Old));
  IRBuilder<> B(&View);
  Value *Base = View.getArgOperand(0), *Result = Base;
  if (Facts[&Old].Overwritten && Facts.HasFloats && !E.Key.isUntaped()) {
    Type *Ty = View.getArgOperand(1)->getType();
    Value *Bytes = B.CreateSub(View.getArgOperand(3), View.getArgOperand(2));
    Value *First = B.CreateExactSDiv(View.getArgOperand(2),
                                     B.getInt64(Old.getDataLayout().getTypeAllocSize(Ty)));
    Value *Copy = E.Machine.allocate(B, Arguments.Arena, Bytes, B.getInt64(CacheLine));
    E.Machine.reportBytes(
        B, Arguments.Arena, [&] { return Bytes; }, View,
        "an array is saved, because it may be overwritten or freed",
        "write results to other arrays and mark the pointers restrict");
    B.CreateMemCpy(Copy, Align(CacheLine), B.CreateGEP(Ty, Base, First), Align(1), Bytes);
    Result = B.CreateGEP(Ty, Copy, B.CreateNeg(First));
  }
  if (const Value *Source = Old.getArgOperand(0); Facts[&Old].Carried.hasPointer())
    Shadows[&Old] = Result == Base ? shadow(Source)
                                   : selectIfActive(B, isActive(Source), shadow(Source),
                                                    createStandIn(B, Result));
  View.replaceAllUsesWith(Result);
  View.eraseFromParent();
}

Value *ShadowedBody::shadowOrNull(IRBuilderBase &B, const Value *Old) {
  return selectIfActive(B, isActive(Old), shadow(Old), Constant::getNullValue(Old->getType()));
}

void ShadowedBody::noteWrite(IRBuilderBase &B, const Instruction &Old) {
  const Value *To = destinationOf(Old);
  HandoverEmitter(B, E.Machine, Arguments.Arena, &Facts)
      .noteWrite(shadowOrNull(B, To), Facts[&Old].Unneeded ? nullptr : primal(To), bytesOf(B, Old),
                 Facts[&Old].Handover.Notes == HandoverFacts::Assignment);
}

void ShadowedBody::logAccesses(IRBuilderBase &B, Instruction &Old) {
  const ValueFacts &About = Facts[&Old];
  bool Transfers = needsTransfer(About.Written, Sweep::Forward);
  if (About.Replay.Measured)
    Hooks.logOperands(*cast<CallBase>(primal(&Old)), About.Replay);
  if (const Value *From = About.Replay.LogsRead ? sourceOf(Old) : nullptr) {
    Hooks.log(B, primal(From), bytesOf(B, Old), 0, B.getTrue());
    if (Transfers || About.Carried.hasPointer())
      Hooks.log(B, shadow(From), bytesOf(B, Old), KinaseOfShadow, isActive(From));
  }
  if (!About.Replay.LogsWrite)
    return;
  const Value *To = Old.getOperand(isa<StoreInst>(Old));
  Value *Bytes = bytesOf(B, Old), *Shadow = shadow(To);
  Hooks.log(B, primal(To), Bytes, KinaseWrites, B.getInt1(!About.Unneeded));
  // Stale pointers are cleared as whole words.
  if (!About.Written.Visible && any_of(About.Written.Runs, [](const Run &R) { return R.Shared; })) {
    Value *Slack = B.CreateAnd(B.CreatePtrToInt(Shadow, B.getInt64Ty()), Word - 1);
    Shadow = B.CreatePtrAdd(Shadow, B.CreateNeg(Slack));
    Bytes = B.CreateAnd(B.CreateAdd(B.CreateAdd(Bytes, Slack), B.getInt64(Word - 1)), ~(Word - 1));
  }
  if (Transfers)
    Hooks.log(B, Shadow, Bytes, KinaseWrites | KinaseOfShadow, isActive(To));
}

ShadowedBody::Outcome ShadowedBody::emitCall(CallBase &Old, ArrayRef<Value *> Tangents) {
  DerivativeKey Key = E.Key.forCall(Old);
  auto &Call = *cast<CallBase>(primal(&Old));
  IRBuilder<> B(&Call);
  Bundle Given = {Arguments.Arena, nullptr, {}, {}, Values(Tangents)};
  for (Value *Leaf : suppliedLeaves(Old)) {
    Given.Primals.push_back(primal(Leaf));
    Given.Shadows.push_back(
        Key.Facts->Parameters[Given.Shadows.size()].hasPointer() ? shadowToPass(Leaf) : nullptr);
  }
  if (Facts[&Old].OwnArena)
    Given.Arena = E.Machine.openArenaBeside(B, Arguments.Arena, Facts);
  if (Arguments.Arena && Key.Facts->Catchable && Key.Facts->HasFloats && !Key.isUntaped())
    Given.Frame = E.Machine.allocate(B, Arguments.Arena, B.getInt64(8), B.getInt64(8));
  Signature Callee = firstSignature(Key);
  CallBase *New =
      createCallInPlaceOf(Call, E.Provider.derivativeOf(Key).First, Callee.flattenArguments(Given));
  setInsertPointAfter(B, *New);
  Bundle Results = Callee.results(B, New);
  if (Facts[&Old].OwnArena)
    E.Machine.closeArena(B, Given.Arena);
  bindLeaves(receivedLeaves(&Old), Results);
  if (!Call.use_empty())
    Call.replaceAllUsesWith(PoisonValue::get(Call.getType()));
  Call.eraseFromParent();
  return {Results.Floats, Given.Frame ? Given.Frame : Results.Frame};
}

bool isUniformStore(const Instruction &Write, const Layout &Written) {
  return isa<StoreInst>(Write) && Written.Runs.size() == 1 && Written.Runs[0].Count == 1 &&
         Written.Runs[0].K != Run::Either &&
         Written.Runs[0].Size == Write.getDataLayout().getTypeStoreSize(getLoadStoreType(&Write));
}

Value *ShadowedBody::bytesOf(IRBuilderBase &B, const Instruction &Access) const {
  if (const auto *Bulk = dyn_cast<MemIntrinsic>(&Access))
    return B.CreateZExtOrTrunc(primal(Bulk->getLength()), B.getInt64Ty());
  return B.getInt64(Access.getDataLayout().getTypeStoreSize(placeOf(Access).second));
}

Transfer ShadowedBody::transferOf(IRBuilderBase &B, const Instruction &Write) {
  const Value *To = destinationOf(Write);
  Transfer T = {nullptr,      shadow(To),        isActive(To), nullptr,
                B.getFalse(), bytesOf(B, Write), nullptr};
  auto SpacingOf = [&](const Value *Pointer) {
    return Facts[Pointer].Interleaved ? E.Key.Width : 1;
  };
  T.ToSpacing = SpacingOf(To);
  const auto *Copy = dyn_cast<MemTransferInst>(&Write);
  if (Copy && any_of(Facts[Copy].Written.Runs, [](const Run &R) { return R.Carries; })) {
    T.From = shadow(Copy->getRawSource());
    T.FromIsActive = isActive(Copy->getRawSource());
    T.FromSpacing = SpacingOf(Copy->getRawSource());
    T.Contended = Facts[Copy].Contended;
  }
  return T;
}

/// The shadow bits of a value whose words may be floats or pointers: the tangent where there is
/// one, else the shadow of an active pointer, else zero.
Value *ShadowedBody::wordsToStore(IRBuilderBase &B, Value *Old, Value *Tangent) {
  Type *Ty = Old->getType();
  if (!Facts[Old].Carried.hasPointer())
    return Tangent ? Tangent : Constant::getNullValue(Ty);
  const DataLayout &DL = Facts.F->getDataLayout();
  Type *Words = floatsIn(Ty, B.getIntNTy(MinAlign(DL.getTypeSizeInBits(Ty), 64)), DL);
  Value *Shadow = reinterpret(B, shadow(Old), Words);
  Value *Result = B.CreateSelect(B.CreateICmpNE(Shadow, reinterpret(B, primal(Old), Words)), Shadow,
                                 Constant::getNullValue(Words));
  if (!Tangent)
    return Result;
  Tangent = reinterpret(B, Tangent, Words);
  return B.CreateSelect(B.CreateIsNull(Tangent), Result, Tangent);
}

/// Null where the pointer turns out to be constant. Unlike the pointer itself, that still says so
/// when the caller has changed the primal for another request.
Value *ShadowedBody::shadowToStore(IRBuilderBase &B, Value *Old, const Layout &Written) {
  if (!needsTest(Facts[Old].Carried.Pointer) || !Old->getType()->isPointerTy() || Written.Ruled)
    return shadowToPass(Old);
  return selectIfActive(B, isActive(Old), shadowToPass(Old),
                        Constant::getNullValue(Old->getType()));
}

Value *ShadowedBody::emitWrite(Instruction &Old, Value *Tangent) {
  const Layout &Written = Facts[&Old].Written;
  Sweep In = E.Key.M == Mode::Forward ? Sweep::Tangent : Sweep::Forward;
  if (!needsTransfer(Written, In))
    return nullptr;
  IRBuilder<> B(Old.getContext());
  setInsertPointAfter(B, *primal(&Old));
  const Run &First = Written.Runs.front();
  bool IsAddress = First.K == Run::Pointer || First.K == Run::Plain;
  Value *Stored = isa<StoreInst>(Old) ? Old.getOperand(0) : nullptr;
  if (Facts[&Old].HidesSeed)
    expectNoSeed(B, E.Machine, Old, reinterpret(B, loadShadow(B, Old), B.getInt64Ty()));
  if (isUniformStore(Old, Written) && (IsAddress || E.Key.M == Mode::Forward)) {
    storeShadow(B, Old,
                First.K == Run::Plain      ? primal(Stored)
                : IsAddress                ? shadowToStore(B, Stored, Written)
                : First.Carries && Tangent ? Tangent
                                           : Constant::getNullValue(Stored->getType()));
    return nullptr;
  }
  Transfer T = transferOf(B, Old);
  if (!Facts[&Old].Unneeded)
    T.Primal = primal(destinationOf(Old));
  if (Stored) {
    T.Primal = storeInLocal(B, primal(Stored));
    T.From = markPerDirection(storeInLocal(B, wordsToStore(B, Stored, Tangent)), E.Key.Width);
    T.FromIsActive = B.getTrue();
  }
  if (Arguments.Arena && Written.has(Run::Either))
    T.Record = markPerDirection(
        E.Machine.allocate(B, Arguments.Arena, B.CreateLShr(T.Bytes, 3), B.getInt64(1)),
        E.Key.Width);
  emitTransfer(B, E.Machine, Old, Written, In, T);
  return T.Record;
}

/// Libraries take null, 1 or -1 in the place of memory that they have no use for.
static Value *isRealAddress(IRBuilderBase &B, Value *Pointer) {
  return B.CreateICmpUGT(B.CreateAdd(B.CreatePtrToInt(Pointer, B.getInt64Ty()), B.getInt64(1)),
                         B.getInt64(2));
}

/// The two leading bits of an exponent differ for all floats of everyday size, from 2^-63 to 2^65
/// for a `float`. In an integer they are equal unless it fills nearly all of its type.
static Value *looksLikeFloat(IRBuilderBase &B, Value *V, const APInt &Exponents) {
  if (Exponents.isZero())
    return B.getTrue();
  Value *Bits = B.CreateFreeze(reinterpret(B, V, B.getIntNTy(Exponents.getBitWidth())));
  return B.CreateIsNotNull(B.CreateAnd(B.CreateXor(Bits, B.CreateShl(Bits, 1)), Exponents));
}

void ShadowedBody::emitFailures(IRBuilderBase &B, const Instruction &Old) {
  const ValueFacts &About = Facts[&Old];
  if (!About.Failure.empty() && About.FailsIfConstant.empty())
    E.Machine.failIf(B, B.getTrue(), About.Failure);
  for (unsigned Operand : About.FailsIfConstant) {
    Value *Pointer = Old.getOperand(Operand);
    Value *Fails = About.Callee ? isRealAddress(B, primal(Pointer)) : B.getTrue();
    E.Machine.failIf(B, selectIfActive(B, isActive(Pointer), B.getFalse(), Fails), About.Failure);
  }
  for (const BitsTest &Test : About.Tests) {
    Value *Fails = looksLikeFloat(B, primal(Test.Bits), Test.Exponents);
    for (auto [Condition, Holds] : Test.When)
      Fails =
          B.CreateAnd(Fails, B.CreateICmpEQ(B.CreateFreeze(primal(Condition)), B.getInt1(Holds)));
    E.Machine.failIf(B, Fails, Test.Failure);
  }
}

ShadowedBody::Outcome ShadowedBody::emit(Instruction &Old, ArrayRef<Value *> Tangents) {
  const ValueFacts &About = Facts[&Old];
  if (isa<ExtractValueInst>(Old))
    return {};
  auto *New = cast<Instruction>(primal(&Old));
  IRBuilder<> B(New);
  emitFailures(B, Old);
  if (isa<LoadInst, StoreInst>(Old))
    AliasScopes::add(*New, Scopes.primal(About.Region));
  if (isa<LoadInst>(Old) && !About.Overwritten && About.Replay.Does != ReplayFacts::Input)
    Repeatable.insert(New);
  if (About.Reorderable)
    New->setHasAllowReassoc(true);
  if (About.Handover.Notes && !About.Written.Runs.empty())
    noteWrite(B, Old);
  if (E.Key.isUntaped())
    logAccesses(B, Old);
  Hooks.apply(*New, About.Replay.Does);
  if (About.Replay.Does == ReplayFacts::Effect)
    return {};
  if (About.Unneeded || (E.Key.M == Mode::Reverse && isHandoverTurn(Old)))
    Unfinished.emplace_back([New] { New->eraseFromParent(); });

  if (isShadowTest(Old))
    New->replaceAllUsesWith(B.CreateFreeze(isActive(Old.getOperand(0))));
  if (isView(Old)) {
    emitView(cast<CallInst>(Old));
    return {};
  }
  if (About.Replay.Does == ReplayFacts::Recorded)
    Hooks.announceOutputs(*cast<CallBase>(New), About.Replay);
  else if (About.When == Timing::Rerun || (E.Key.isUntaped() && About.Callee && About.Callee->Rule))
    return {};
  if (About.Callee)
    return emitCall(cast<CallBase>(Old), Tangents);
  if (!About.Written.Runs.empty())
    return {{}, emitWrite(Old, Tangents.empty() ? nullptr : Tangents.front())};
  if (About.Place != Placement::None || About.Deferred || About.Replay.IsTracked) {
    Shadows[&Old] = emitAllocation(B, Old);
  } else if (About.Carried.hasPointer()) {
    setInsertPointAfter(B, *New);
    Shadows[&Old] = emitShadow(B, Old);
  }
  return {};
}

void ShadowedBody::expectNoOtherName(const Value &Old) {
  if (Facts[&Old].OtherNames.empty() || E.Machine.isGpu())
    return;
  IRBuilder<> B(Old.getContext());
  Value *Pointer = primal(&Old),
        *Counts = Facts[&Old].Carried.hasPointer() ? isActive(&Old) : B.getTrue();
  setInsertPointAfter(B, isa<Instruction>(Counts) ? *Counts : *Pointer);
  for (const OtherName &Name : Facts[&Old].OtherNames) {
    Value *Base = primal(Name.Base);
    if (auto *Global = dyn_cast<GlobalVariable>(Base); Global && Global->isThreadLocal())
      Base = B.CreateThreadLocalAddress(Global);
    Value *Begin = B.CreatePtrAdd(Base, B.getInt64(Name.Begin));
    Value *Meets =
        Name.IsIndirect
            ? B.CreateICmpEQ(Pointer, B.CreateLoad(B.getPtrTy(), Begin))
            : B.CreateAnd(B.CreateICmpUGE(Pointer, Begin),
                          B.CreateICmpULT(Pointer, B.CreatePtrAdd(Base, B.getInt64(Name.End))));
    E.Machine.failIf(B, B.CreateAnd({Counts, B.CreateIsNotNull(Pointer), Meets}), Name.Failure);
  }
}

void ShadowedBody::finish() {
  for (const Argument &Old : Facts.F->args())
    expectNoOtherName(Old);
  for (const Instruction *Old : Order)
    expectNoOtherName(*Old);
  for (const std::function<void()> &Step : std::exchange(Unfinished, {}))
    Step();
}

ReturnInst *ShadowedBody::returnAt(Instruction &End, ArrayRef<Value *> Floats, Value *Frame) const {
  Bundle Results = {nullptr, Frame, {}, {}, Values(Floats)};
  for (Value *Leaf : returnedLeaves(*Facts.F)) {
    Results.Primals.push_back(primal(Leaf));
    Results.Shadows.push_back(shadow(Leaf));
  }
  IRBuilder<> B(&End);
  ReturnInst *Return = firstSignature(E.Key).createReturn(B, Results);
  End.eraseFromParent();
  return Return;
}

} // namespace kinase
