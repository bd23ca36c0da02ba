#include "Target/Nvptx/Nvptx.h"

#include "Core/Intrinsics.h"
#include "Support/Bitcode.h"
#include "Support/Diagnostics.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"
#include "Target/Nvptx/Runtime/Arena.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {
namespace nvptx {

bool isPendingSum(const Value &V) {
  return isAtomicSum(V) && cast<AtomicRMWInst>(V).getSyncScopeID() == pendingScope(V.getContext());
}

SmallVector<AtomicRMWInst *> pendingSumsIn(Function &F) {
  SmallVector<AtomicRMWInst *> Sums;
  for (Instruction &I : instructions(F))
    if (isPendingSum(I))
      Sums.push_back(cast<AtomicRMWInst>(&I));
  return Sums;
}

bool isKernel(const Function &F) { return F.getCallingConv() == CallingConv::PTX_Kernel; }

bool isMadeByKinase(const Function &F) { return sourceSymbol(F) != F.getName(); }

bool mayRepeat(const Instruction &I) {
  auto *Block = const_cast<BasicBlock *>(I.getParent());
  SmallVector<BasicBlock *> After(successors(Block));
  return !After.empty() && isPotentiallyReachableFromMany(After, Block, nullptr);
}

void reportLate(const Instruction &At, const Twine &Cause, const Twine &Cure) {
  At.getContext().diagnose(DiagnosticInfoUnsupported(
      *At.getFunction(), "kinase: " + Cause + "\n  cure: " + Cure, At.getDebugLoc()));
}

/// A shuffle moves a value word by word, and its transpose adds up float by float.
static void lowerExchange(CallInst &Exchange) {
  IRBuilder<> B(&Exchange);
  Type *Whole = Exchange.getType(), *Piece = B.getInt32Ty();
  StringRef Routine = "kinase_shuffle";
  Values Arguments(drop_begin(Exchange.args()));
  if (match(Exchange.getArgOperand(1), m_One())) {
    Piece = Whole->getScalarType();
    Routine = Piece->isDoubleTy() ? "kinase_transpose_double" : "kinase_transpose_float";
    Arguments.push_back(B.getInt32(all_of(ArrayRef(Arguments).take_back(2), IsaPred<Constant>)));
    Arguments.push_back(B.getInt32(architectureOf(*Exchange.getModule()) >= Volta));
  }
  unsigned Count = Whole->getPrimitiveSizeInBits() / Piece->getPrimitiveSizeInBits();
  Value *Pieces = B.CreateBitCast(Exchange.getArgOperand(0), FixedVectorType::get(Piece, Count));
  for (unsigned Index : seq(Count)) {
    Type *Moved = Piece->is16bitFPTy() ? B.getFloatTy() : Piece;
    Arguments.front() = B.CreateFPExt(B.CreateExtractElement(Pieces, Index), Moved);
    Pieces = B.CreateInsertElement(
        Pieces, B.CreateFPTrunc(callRoutine(B, Routine, Moved, Arguments), Piece), Index);
  }
  eraseCall(Exchange, B.CreateBitCast(Pieces, Whole));
}

static void makeConditional(Instruction &Access, Value *Condition) {
  BasicBlock *Before = Access.getParent();
  Instruction *Then = SplitBlockAndInsertIfThen(Condition, &Access, /*Unreachable=*/false);
  Access.moveBefore(*Then->getParent(), Then->getIterator());
  if (Access.use_empty())
    return;
  PHINode *Result = PHINode::Create(Access.getType(), 2, "", Then->getSuccessor(0)->begin());
  Access.replaceAllUsesWith(Result);
  Result->addIncoming(&Access, Then->getParent());
  Result->addIncoming(Constant::getNullValue(Access.getType()), Before);
}

void addIf(IRBuilderBase &B, Value *Condition, Value *Address, Value *Term) {
  Instruction *Next = &*B.GetInsertPoint();
  makeConditional(*B.CreateAtomicRMW(AtomicRMWInst::FAdd, Address, Term, MaybeAlign(),
                                     AtomicOrdering::Monotonic, pendingScope(B.getContext())),
                  Condition);
  B.SetInsertPoint(Next);
}

/// The emitters send the accesses to a missing shadow to a spare local. That would make every
/// address generic and put the spare in memory, whereas a GPU skips an instruction for free.
static void skipIfSpare(Instruction &Access) {
  Use &Address = Access.getOperandUse(isa<StoreInst>(Access));
  auto *Offset = dyn_cast<GetElementPtrInst>(Address);
  auto *Select = dyn_cast<SelectInst>(Offset ? Offset->getPointerOperand() : Address.get());
  if (!Select || !marks::ActivityTest.isOn(*Select) ||
      !isa<AllocaInst>(Select->getFalseValue()->stripPointerCasts()))
    return;
  if (Offset) {
    Instruction *Direct = IRBuilder<>(&Access).Insert(Offset->clone());
    Direct->setOperand(0, Select->getTrueValue());
    Address.set(Direct);
  } else {
    Address.set(Select->getTrueValue());
  }
  makeConditional(Access, Select->getCondition());
}

/// A sum into bytes that may be no float adds a negative zero to keep them, but a GPU would flush
/// them to zero or make them its one NaN.
static void skipIfNothingToAdd(AtomicRMWInst &Sum) {
  Value *IsZero = nullptr;
  if (match(Sum.getValOperand(), m_Select(m_Value(IsZero), m_NegZeroFP(), m_Value())))
    makeConditional(Sum, IRBuilder<>(&Sum).CreateNot(IsZero));
}

static void lowerForDevice(Function &F) {
  for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(F)))) {
    if (isPendingSum(*I))
      skipIfNothingToAdd(cast<AtomicRMWInst>(*I));
    if (isa<LoadInst, StoreInst, AtomicRMWInst>(I))
      skipIfSpare(*I);
    else if (isExchange(*I))
      lowerExchange(cast<CallInst>(*I));
  }
}

/// Only in its kernel can a derivative keep its tape in registers, and do without atomics.
static void inlineIntoKernels(Function &F) {
  constexpr unsigned LongestCopied = 2000;
  bool Recurs = reaches(F, [&](const Instruction &I) { return is_contained(I.operands(), &F); });
  if (Recurs || marks::OutOfLine.isOn(F) ||
      (!F.hasOneUse() && F.getInstructionCount() > LongestCopied))
    return;
  F.removeFnAttr(Attribute::NoInline);
  F.addFnAttr(Attribute::AlwaysInline);
}

/// Lets the optimiser see that the arena, which is still abstract, is an allocator.
static void describeArena(Module &M) {
  for (StringRef Name : {"kinase_arena_open", "kinase_arena_allocate"})
    if (Function *F = M.getFunction(Name)) {
      F->setOnlyAccessesInaccessibleMemOrArgMem();
      F->setWillReturn();
      if (F->getReturnType()->isPointerTy())
        F->setReturnDoesNotAlias();
    }
}

} // namespace nvptx

namespace {
class Nvptx final : public Target {
public:
  explicit Nvptx(Module &M) : Target(M) {}

  bool isGpu() const override { return true; }

  void prepareModule() const override { nvptx::mergeDynamicShared(M); }

  void configure(Config &Q, Function &Normal, const CallBase &Request,
                 const Function &Subject) const override {
    Q.Threads = Concurrency::Threads;
    if (!Q.isReversedAtOnce())
      return;
    Q.ArgumentsDiffer = nvptx::argumentsMayDiffer(Normal, Request);
    nvptx::findScratch(Q, Normal, Request, Subject);
  }

  void markIndices(Function &F) const override { nvptx::markStridingIndices(F); }

  Expected<Function *> adapt(Function &F, const Config &Q) const override {
    if (Error E = Q.Split ? nvptx::checkSplit(F) : Error::success())
      return E;
    if (!Q.isReversedAtOnce())
      return nullptr;
    nvptx::splitCopiesOfTiles(Q, F);
    return nvptx::keepThreadsInStep(F, Q.ArgumentsDiffer);
  }

  void inspect(const ActivityAnalysis &Activity, ProgramFacts &Program) const override {
    nvptx::findLimits(Activity, Program);
    nvptx::restoreTiles(Activity.types().tree().config(), Program);
  }

  void clearShadow(IRBuilderBase &B, GlobalVariable &Shadow) const override {
    nvptx::clearShared(B, Shadow);
  }

  void linkRuntime() const override {
    for (Function &F : M)
      if (nvptx::isMadeByKinase(F) && !F.isDeclaration()) {
        nvptx::lowerForDevice(F);
        nvptx::inlineIntoKernels(F);
      }
    nvptx::checkClearing(M);
    nvptx::describeArena(M);
    nvptx::evictLargeShadows(M);
    linkBitcode(M, "deviceBlocks");
    linkBitcode(M, "deviceThreads");
    nvptx::linkLibdevice(M);
  }

private:
  uint64_t arenaBytes() const override { return sizeof(device::Arena); }
  SyncScope::ID scopeOfSums() const override { return pendingScope(M.getContext()); }
};
} // namespace

std::unique_ptr<Target> createNvptxTarget(Module &M) { return std::make_unique<Nvptx>(M); }

} // namespace kinase
