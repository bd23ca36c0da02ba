#include "Shortcuts/Speculation.h"

#include "Core/Intrinsics.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/ChainRule.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/SpecialFunctions.h"
#include "Shortcuts/TrialLog.h"
#include "Support/Functions.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

#include <cmath>

using namespace llvm;

namespace kinase::shortcuts {

static Value *absolute(IRBuilderBase &B, Value *V) {
  return B.CreateUnaryIntrinsic(Intrinsic::fabs, V);
}

static Value *anyLane(IRBuilderBase &B, Value *Lanes) {
  return Lanes->getType()->isVectorTy() ? B.CreateOrReduce(Lanes) : Lanes;
}

Value *emitMagnitude(IRBuilderBase &B, Value *V, unsigned Depth) {
  Value *Sum = absolute(B, V);
  auto *I = dyn_cast<Instruction>(V);
  const ScalarRule *Rule = I && Depth ? findScalarRule(*I) : nullptr;
  if (!Rule || isSingular(*Rule))
    return Sum;
  for (Use &Operand : I->operands())
    if (dependsOn(*Rule, Operand.getOperandNo())) {
      Value *Term =
          applyPartial(B, emitMagnitude(B, Operand, Depth - 1),
                       emitPartial(B, *Rule, *I, Operand.getOperandNo()), /*Masked=*/false)
              .V;
      Sum = B.CreateMaxNum(Sum, absolute(B, Term));
    }
  return Sum;
}

Function &createSpeculative(const Function &Like, Type *Result, ArrayRef<Type *> Parameters,
                            const Twine &Suffix) {
  SmallVector<Type *> All(Parameters);
  All.append(2, PointerType::getUnqual(Like.getContext()));
  Function &F = *createFunctionLike(Like, FunctionType::get(Result, All, false), Suffix);
  // The log tells locals by their addresses, so they have to be on the real stack.
  for (Attribute::AttrKind Kind :
       {Attribute::SanitizeAddress, Attribute::SanitizeThread, Attribute::SanitizeMemory})
    F.removeFnAttr(Kind);
  F.setDoesNotThrow();
  return F;
}

bool usesLog(const Function &F) {
  return reaches(F, [](const Instruction &I) {
    return isa<CallBase>(I) && calledSymbol(I).starts_with("kinase_trial_");
  });
}

bool keepsBooks(const Function &F) {
  return reaches(F, [](const Instruction &I) {
    return calledSymbol(I) == "kinase_trial_save" &&
           cast<ConstantInt>(I.getOperand(4))->equalsInt(KinaseTrialBookkeeping);
  });
}

Function &Speculator::copyOf(Function &F) {
  Function *&Copy = Copies[&F];
  if (!Copy)
    Copy = &createSpeculative(F, F.getReturnType(), F.getFunctionType()->params(), ".tried");
  return *Copy;
}

void Speculator::finish() {
  for (; Defined < Copies.size(); Defined++) {
    auto [Original, Copy] = Copies.begin()[std::ptrdiff_t(Defined)];
    Speculation Body(*this, *Copy);
    for (auto [Old, New] : zip(Original->args(), Copy->args()))
      Body.bind(&Old, &New);
    auto IsSafe = [&](BasicBlock &Block) {
      return all_of(Block,
                    [&](Instruction &I) { return Known.isReversible(I) && !Known.mayStray(I); });
    };
    Region Blocks = findRegion(Original->getEntryBlock(), nullptr, IsSafe).value_or(Region());
    Body.copy(
        {Blocks, nullptr, &Original->getEntryBlock(), nullptr, {}, /*ChecksPartials=*/true, {}});
  }
}

Speculation::Speculation(Speculator &Callees, Function &F)
    : Callees(Callees), F(F), B(BasicBlock::Create(F.getContext(), "", &F)),
      Fuel(F.getArg(F.arg_size() - 2)), Log(F.getArg(F.arg_size() - 1)),
      GiveUp(BasicBlock::Create(F.getContext(), "give.up", &F)) {
  IRBuilder<> Exit(GiveUp);
  Exit.CreateStore(Exit.getInt64(-FullFuel), Fuel);
  Type *Result = F.getReturnType();
  Exit.CreateRet(Result->isVoidTy() ? nullptr : Constant::getNullValue(Result));
}

Value *Speculation::copyOf(Value *Old) const {
  return isa<Instruction, Argument>(Old) ? Copied.at(Old) : Old;
}

void Speculation::giveUpIf(Value *Condition) {
  auto *Next = BasicBlock::Create(F.getContext(), "", &F);
  B.CreateCondBr(B.CreateFreeze(anyLane(B, Condition)), GiveUp, Next);
  B.SetInsertPoint(Next);
}

void Speculation::giveUpIfNaN(Value *Old) {
  if (Old->getType()->isFPOrFPVectorTy() && Callees.Depends.mayVary(Old))
    giveUpIf(B.CreateFCmpUNO(copyOf(Old), copyOf(Old)));
}

void Speculation::burn(Value *Amount) {
  Value *Left = B.CreateSub(B.CreateLoad(B.getInt64Ty(), Fuel), Amount);
  B.CreateStore(Left, Fuel);
  giveUpIf(B.CreateIsNeg(Left));
}

void Speculation::nudgeLoads(const SmallPtrSetImpl<const Value *> &Which, Value *IsProbing) {
  Nudged = &Which;
  Probing = IsProbing;
}

Value *Speculation::nudge(Value *V) {
  constexpr double Step = 1.0 / 16;
  Type *Ty = V->getType();
  Value *Moved =
      B.CreateSelect(B.CreateFCmpOEQ(V, ConstantFP::getZero(Ty)), ConstantFP::get(Ty, Step),
                     B.CreateFMul(V, ConstantFP::get(Ty, 1 - Step)));
  return B.CreateSelect(Probing, Moved, V);
}

/// The promises of the original may be false where it was not meant to run.
Instruction *Speculation::clone(Instruction &Old) {
  Instruction *New =
      isa<InvokeInst>(Old) ? createCallMatchingInvoke(cast<InvokeInst>(&Old)) : Old.clone();
  New->dropUBImplyingAttrsAndUnknownMetadata();
  New->dropPoisonGeneratingAnnotations();
  New->setDebugLoc({});
  for (Use &Operand : New->operands())
    Operand.set(copyOf(Operand));
  return B.Insert(New);
}

void Speculation::checkValidity(Instruction &Old) {
  constexpr uint64_t FirstMapped = 4096;
  for (Value *Needed : Callees.Known.mustBeValidFor(Old)) {
    Value *V = copyOf(Needed);
    giveUpIf(V->getType()->isPointerTy()
                 ? B.CreateICmpSLT(B.CreatePtrToInt(V, B.getInt64Ty()), B.getInt64(FirstMapped))
                 : B.CreateIsNeg(V));
  }
  if (Old.isIntDivRem())
    giveUpIf(B.CreateIsNull(copyOf(Old.getOperand(1))));
  // A NaN that stands for a singular partial must not steer.
  if (isa<FCmpInst>(Old))
    for_each(Old.operand_values(), [&](Value *V) { giveUpIfNaN(V); });
  if (isa<FPToSIInst, FPToUIInst>(Old)) {
    Value *Size = absolute(B, copyOf(Old.getOperand(0)));
    double Limit = std::ldexp(1, int(Old.getType()->getScalarSizeInBits()) - isa<FPToSIInst>(Old));
    giveUpIf(B.CreateFCmpUGE(Size, ConstantFP::get(Size->getType(), Limit)));
  }
}

/// With no element, the bytes are taken a word at a time.
void Speculation::save(Value *Start, Value *Bytes, Type *Element, int Kind, Value *Magnitude) {
  if (isa<AllocaInst>(getUnderlyingObject(Start)))
    return;
  if (!Callees.HasLog)
    return giveUpIf(B.getTrue());
  uint64_t Each = Element ? F.getDataLayout().getTypeStoreSize(Element) : sizeof(uint64_t);
  Value *Saved =
      callRoutine(B, "kinase_trial_save", B.getInt32Ty(),
                  {Log, Start, B.CreateZExt(Bytes, B.getInt64Ty()), B.getInt64(Each),
                   B.getInt32(Kind), Magnitude ? Magnitude : ConstantFP::getZero(B.getDoubleTy())});
  giveUpIf(B.CreateIsNull(Saved));
}

void Speculation::erase(Value *Start, uint64_t Bytes) {
  save(Start, B.getInt64(Bytes), nullptr, KinaseTrialBytes, nullptr);
  B.CreateMemSet(Start, B.getInt8(UINT8_MAX), Bytes, MaybeAlign());
}

static bool isLoggedFloat(const Type *Ty) {
  return Ty && (Ty->isFloatTy() || Ty->isDoubleTy() || Ty->isX86_FP80Ty());
}

/// Most stores of a general side write what is there already, and need no entry in the log.
void Speculation::copyStore(StoreInst &Old) {
  Value *V = copyOf(Old.getValueOperand()), *Place = copyOf(Old.getPointerOperand());
  if (isa<AllocaInst>(getUnderlyingObject(Place))) {
    clone(Old);
    return;
  }
  giveUpIfNaN(Old.getValueOperand());
  if (Nudged && Nudged->contains(&Old))
    V = B.CreateFSub(V, Offsets.at(Old.getPointerOperand()));
  Type *Ty = V->getType(), *Bits = B.getIntNTy(F.getDataLayout().getTypeSizeInBits(Ty));
  auto BitsOf = [&](Value *Of) {
    Type *Addresses = Ty->isPtrOrPtrVectorTy() ? F.getDataLayout().getIntPtrType(Ty) : nullptr;
    return B.CreateBitCast(Addresses ? B.CreatePtrToInt(Of, Addresses) : Of, Bits);
  };
  Value *Changes =
      B.CreateICmpNE(BitsOf(B.CreateAlignedLoad(Ty, Place, Old.getAlign())), BitsOf(V));
  auto *Write = BasicBlock::Create(F.getContext(), "", &F),
       *Next = BasicBlock::Create(F.getContext(), "", &F);
  B.CreateCondBr(B.CreateFreeze(Changes), Write, Next);
  B.SetInsertPoint(Write);
  Value *Bytes = B.getInt64(F.getDataLayout().getTypeStoreSize(Ty));
  if (isLoggedFloat(Ty->getScalarType())) {
    Value *Magnitude = emitMagnitude(B, V);
    Magnitude = Ty->isVectorTy() ? B.CreateFPMaxReduce(Magnitude) : Magnitude;
    save(Place, Bytes, Ty->getScalarType(), KinaseTrialFloats,
         B.CreateFPCast(Magnitude, B.getDoubleTy()));
  } else {
    save(Place, Bytes, nullptr, isBookkeeping(Old) ? KinaseTrialBookkeeping : KinaseTrialBytes,
         nullptr);
  }
  clone(Old)->setOperand(0, V);
  B.CreateBr(Next);
  B.SetInsertPoint(Next);
}

Value *Speculation::copyLibraryCall(CallBase &Old, const LibraryFunction &Known) {
  auto NumberAt = [&](int8_t Index, uint64_t Default) -> Value * {
    return Index == LibraryFunction::None
               ? B.getInt64(Default)
               : B.CreateZExt(copyOf(Old.getArgOperand(Index)), B.getInt64Ty());
  };
  Value *Result = Constant::getNullValue(B.getPtrTy());
  if (Callees.HasLog && Known.allocates())
    Result = callRoutine(B, "kinase_trial_allocate", B.getPtrTy(),
                         {Log, B.CreateMul(NumberAt(Known.First, 0), NumberAt(Known.Second, 1)),
                          NumberAt(Known.Alignment, 1), B.getInt32(calledSymbol(Old) == "calloc")});
  else if (Callees.HasLog)
    Result = callRoutine(B, "kinase_trial_release", B.getInt32Ty(),
                         {Log, copyOf(Old.getArgOperand(Known.First))});
  giveUpIf(B.CreateIsNull(Result));
  return Result;
}

Value *Speculation::copyCatching(CallBase &Old) {
  F.setPersonalityFn(cast<Constant>(
      F.getParent()
          ->getOrInsertFunction("__gxx_personality_v0", FunctionType::get(B.getInt32Ty(), true))
          .getCallee()));
  IRBuilder<> Catch(BasicBlock::Create(F.getContext(), "", &F));
  LandingPadInst *Pad = Catch.CreateLandingPad(StructType::get(B.getPtrTy(), B.getInt32Ty()), 1);
  Pad->addClause(Constant::getNullValue(B.getPtrTy()));
  callRoutine(Catch, "__cxa_begin_catch", B.getPtrTy(), Catch.CreateExtractValue(Pad, 0));
  callRoutine(Catch, "__cxa_end_catch", B.getVoidTy(), {});
  Catch.CreateBr(GiveUp);
  auto *Next = BasicBlock::Create(F.getContext(), "", &F);
  Values Arguments(map_range(Old.args(), [&](Value *V) { return copyOf(V); }));
  InvokeInst *New = B.CreateInvoke(Old.getCalledFunction(), Next, Pad->getParent(), Arguments);
  New->setCallingConv(Old.getCallingConv());
  B.SetInsertPoint(Next);
  return New;
}

Value *Speculation::copyCall(CallBase &Old) {
  // Calls hold fuel while they run, which bounds the depth of a recursion.
  constexpr int64_t HeldByCall = FullFuel / 256;
  if (isPin(Old) || (isAssumeLikeIntrinsic(&Old) && Old.getType()->isVoidTy()))
    return nullptr;
  const LibraryFunction *Known = findLibraryFunction(Old);
  if (Known && (Known->allocates() || Known->K == LibraryFunction::Release))
    return copyLibraryCall(Old, *Known);
  if (auto *Bulk = dyn_cast<MemIntrinsic>(&Old))
    save(copyOf(Bulk->getRawDest()), copyOf(Bulk->getLength()), nullptr, KinaseTrialBytes, nullptr);
  if (const CallRule *Rule = Callees.Known.measuringRuleOf(Old)) {
    auto *New = cast<CallBase>(clone(Old));
    B.SetInsertPoint(New);
    SmallVector<CallRule::Extent> Extents = Rule->emitExtents(B, *New);
    B.SetInsertPoint(New->getParent());
    New->removeFromParent();
    Effects Stated = Rule->effectsOf(Old).value_or(Effects());
    for (auto [Does, Extent] : zip(Stated.Operands, Extents))
      if (bool Typed = isLoggedFloat(Does.Element); Does.Writes)
        save(Extent.Start, Extent.Bytes, Typed ? Does.Element : nullptr,
             Typed ? KinaseTrialFloats : KinaseTrialBytes, nullptr);
    return B.Insert(New);
  }
  if (!Old.doesNotThrow() && findSpecialFunction(*Old.getCalledFunction()))
    return copyCatching(Old);
  if (!isPrivateCopy(*Old.getCalledFunction()))
    return clone(Old);
  Values Arguments(map_range(Old.args(), [&](Value *V) { return copyOf(V); }));
  Arguments.append({Fuel, Log});
  burn(B.getInt64(HeldByCall));
  Value *Result = B.CreateCall(&Callees.copyOf(*Old.getCalledFunction()), Arguments);
  burn(B.getInt64(-HeldByCall));
  return Result;
}

/// Sums and products pass on all that is not finite by themselves.
Value *Speculation::spoilIfSingular(Instruction &Old, Instruction &New) {
  const ScalarRule *Rule = findScalarRule(Old);
  if (!Rule || isProduct(Old) || is_contained({"fadd", "fsub", "fneg"}, Rule->Name))
    return &New;
  Value *Singular = nullptr;
  auto Add = [&](Value *Lanes) { Singular = Singular ? B.CreateOr(Singular, Lanes) : Lanes; };
  for (Use &Operand : Old.operands()) {
    if (!dependsOn(*Rule, Operand.getOperandNo()) || !Callees.Depends.mayVary(Operand))
      continue;
    Value *Given = copyOf(Operand), *Infinity = ConstantFP::getInfinity(Given->getType());
    Partial P = emitPartial(B, *Rule, New, Operand.getOperandNo());
    if (P.K == Partial::Where) {
      Add(B.CreateFCmpUNO(Given, Given));
      continue;
    }
    Add(B.CreateFCmpUEQ(absolute(B, Given), Infinity));
    Value *Slope =
        absolute(B, applyPartial(B, ConstantFP::get(Given->getType(), 1), P, /*Masked=*/false).V);
    // That by the exponent of a negative base is NaN, and hardly one that an outer request wants.
    Add(Callees.Depends.varies(Operand) ? B.CreateFCmpUEQ(Slope, Infinity)
                                        : B.CreateFCmpOEQ(Slope, Infinity));
  }
  return Singular ? B.CreateSelect(Singular, ConstantFP::getQNaN(New.getType()), &New) : &New;
}

void Speculation::copy(Instruction &Old, bool ChecksPartials) {
  checkValidity(Old);
  if (auto *Store = dyn_cast<StoreInst>(&Old))
    return copyStore(*Store);
  if (isAtomicSum(Old))
    return giveUpIf(B.CreateFCmpUNE(copyOf(Old.getOperand(1)), ConstantFP::getZero(Old.getType())));
  Value *New = isa<CallBase>(Old) ? copyCall(cast<CallBase>(Old)) : clone(Old);
  if (auto *Local = dyn_cast<AllocaInst>(&Old)) {
    // Its frame has to be its own, for the log to tell.
    F.addFnAttr(Attribute::NoInline);
    if (Local->isStaticAlloca())
      cast<Instruction>(New)->moveBefore(F.front(), F.front().begin());
  }
  if (Nudged && Nudged->contains(&Old)) {
    Value *Read = std::exchange(New, nudge(New));
    Offsets[getPointerOperand(&Old)] =
        B.CreateSelect(Probing, B.CreateFSub(New, Read), Constant::getNullValue(New->getType()));
  } else if (ChecksPartials && findScalarRule(Old)) {
    New = spoilIfSingular(Old, *cast<Instruction>(New));
  }
  bind(&Old, New);
}

/// Whether an iteration has left its floats as they were, as one that doubles zero does for ever.
Value *Speculation::stalls(BasicBlock &Latch, BasicBlock &Header) {
  Values Unchanged;
  if (endsByFloatsAlone(*Callees.Known.loopsOf(*Header.getParent())[&Header]))
    for (PHINode &Phi : Header.phis())
      if (Phi.getType()->isFloatingPointTy())
        Unchanged.push_back(
            B.CreateFCmpOEQ(copyOf(&Phi), copyOf(Phi.getIncomingValueForBlock(&Latch))));
  return Unchanged.empty() ? B.getFalse() : B.CreateAnd(Unchanged);
}

/// Each edge gets a block of its own.
BasicBlock *Speculation::edgeTo(BasicBlock &To, BasicBlock *From, const Part &P) {
  constexpr int64_t PerStall = FullFuel / 4096;
  if (&To != P.Join && !P.Blocks.contains(&To))
    return GiveUp;
  IRBuilderBase::InsertPointGuard Restore(B);
  auto *Edge = BasicBlock::Create(F.getContext(), "", &F);
  B.SetInsertPoint(Edge);
  if (&To == P.Join) {
    P.Leave(*From);
    return Edge;
  }
  if (uint64_t Cost = From ? Callees.Known.fuelFor(*From, To) : 0)
    burn(B.CreateSelect(stalls(*From, To), B.getInt64(PerStall), B.getInt64(Cost)));
  Edges[&To].emplace_back(From, B.GetInsertBlock());
  B.CreateBr(cast<BasicBlock>(Copied.at(&To)));
  return Edge;
}

void Speculation::copyTerminator(Instruction &Old, const Part &P) {
  if (auto *Invoke = dyn_cast<InvokeInst>(&Old)) {
    copy(Old, P.ChecksPartials);
    B.CreateBr(edgeTo(*Invoke->getNormalDest(), Old.getParent(), P));
    return;
  }
  Instruction *New = clone(Old);
  for (unsigned Index : seq(Old.getNumSuccessors()))
    New->setSuccessor(Index, edgeTo(*Old.getSuccessor(Index), Old.getParent(), P));
}

void Speculation::copy(const Part &P) {
  for (BasicBlock *Block : P.Blocks)
    bind(Block, BasicBlock::Create(F.getContext(), "", &F));
  B.CreateBr(edgeTo(*P.Entry, P.From, P));
  for (BasicBlock *Block : P.Blocks) {
    B.SetInsertPoint(cast<BasicBlock>(Copied.at(Block)));
    for (Instruction &I : *Block)
      if (isa<PHINode>(I))
        bind(&I, B.CreatePHI(I.getType(), 2));
      else if (I.isTerminator())
        copyTerminator(I, P);
      else if (!is_contained(P.Omitted, &I))
        copy(I, P.ChecksPartials);
  }
  for (BasicBlock *Block : P.Blocks)
    for (PHINode &Phi : Block->phis())
      for (auto [Old, New] : Edges[Block])
        cast<PHINode>(copyOf(&Phi))->addIncoming(copyOf(Phi.getIncomingValueForBlock(Old)), New);
}

} // namespace kinase::shortcuts
