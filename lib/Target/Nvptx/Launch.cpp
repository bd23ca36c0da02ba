#include "Target/Nvptx/Launch.h"

#include "Support/Worklist.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::nvptx {

static constexpr Intrinsic::ID Indices[CoordinateCount] = {
    Intrinsic::nvvm_read_ptx_sreg_tid_x,   Intrinsic::nvvm_read_ptx_sreg_tid_y,
    Intrinsic::nvvm_read_ptx_sreg_tid_z,   Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
    Intrinsic::nvvm_read_ptx_sreg_ctaid_y, Intrinsic::nvvm_read_ptx_sreg_ctaid_z};

static constexpr Intrinsic::ID Extents[CoordinateCount] = {
    Intrinsic::nvvm_read_ptx_sreg_ntid_x,   Intrinsic::nvvm_read_ptx_sreg_ntid_y,
    Intrinsic::nvvm_read_ptx_sreg_ntid_z,   Intrinsic::nvvm_read_ptx_sreg_nctaid_x,
    Intrinsic::nvvm_read_ptx_sreg_nctaid_y, Intrinsic::nvvm_read_ptx_sreg_nctaid_z};

static std::optional<Coordinate> findAmong(ArrayRef<Intrinsic::ID> Registers, const Value &V) {
  const auto *Call = dyn_cast<IntrinsicInst>(&V);
  const Intrinsic::ID *Found = Call ? find(Registers, Call->getIntrinsicID()) : Registers.end();
  if (Found == Registers.end())
    return std::nullopt;
  return static_cast<Coordinate>(Found - Registers.begin());
}

std::optional<Coordinate> coordinateOf(const Value &V) { return findAmong(Indices, V); }

std::optional<Coordinate> coordinateMeasuredBy(const Value &V) { return findAmong(Extents, V); }

bool isComputedFrom(const Value *V, function_ref<bool(const Value *)> Wanted,
                    ArrayRef<unsigned> Opcodes) {
  Worklist<const Value *> Inputs(V);
  for (const Value *Each : Inputs) {
    if (Wanted(Each))
      return true;
    if (const auto *I = dyn_cast<Instruction>(Each); I && !is_contained(Opcodes, I->getOpcode()))
      insertAll(Inputs, I->operand_values());
  }
  return false;
}

Value *stripExtensions(Value *V) {
  Value *Narrow = nullptr;
  while (match(V, m_ZExtOrSExt(m_Value(Narrow))) && Narrow->getType()->getScalarSizeInBits() >= 32)
    V = Narrow;
  return V;
}

static void forEachTestOn(BasicBlock *From, BasicBlock *To, TestVisitor Visit) {
  auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
  if (!Branch || !Branch->isConditional() || Branch->getSuccessor(0) == Branch->getSuccessor(1))
    return;
  bool Holds = Branch->getSuccessor(0) == To;
  for (SmallVector<Value *> Conditions = {Branch->getCondition()}; !Conditions.empty();) {
    Value *Condition = Conditions.pop_back_val(), *X = nullptr, *Y = nullptr;
    if (Holds ? match(Condition, m_LogicalAnd(m_Value(X), m_Value(Y)))
              : match(Condition, m_LogicalOr(m_Value(X), m_Value(Y))))
      Conditions.append({X, Y});
    if (auto *Compare = dyn_cast<ICmpInst>(Condition)) {
      CmpInst::Predicate P = Holds ? Compare->getPredicate() : Compare->getInversePredicate();
      Visit(Compare->getOperand(0), {P, Compare->getOperand(1)});
      Visit(Compare->getOperand(1), {CmpInst::getSwappedPredicate(P), Compare->getOperand(0)});
    }
  }
}

void forEachTestAt(BasicBlock *At, const DominatorTree &Dominators, TestVisitor Visit) {
  for (const DomTreeNode *Node = Dominators[At]; Node; Node = Node->getIDom())
    if (BasicBlock *Before = Node->getBlock()->getSinglePredecessor())
      forEachTestOn(Before, Node->getBlock(), Visit);
}

static auto collectTests(Value *V, SmallVectorImpl<Test> &Found) {
  return [V, &Found](Value *Tested, Test Holds) {
    if (Tested == V)
      Found.push_back(Holds);
  };
}

SmallVector<Test, 2> testsOn(Value *V, BasicBlock *From, BasicBlock *To) {
  SmallVector<Test, 2> Found;
  forEachTestOn(From, To, collectTests(V, Found));
  return Found;
}

SmallVector<Test, 2> testsAt(Value *V, BasicBlock *At, const DominatorTree &Dominators) {
  SmallVector<Test, 2> Found;
  forEachTestAt(At, Dominators, collectTests(V, Found));
  return Found;
}

static auto collectLimits(Value *V, Limits &Found) {
  return [V, &Found](Value *Tested, Test Holds) {
    auto [P, Other] = Holds;
    if (stripExtensions(Tested) == V && (ICmpInst::isLT(P) || ICmpInst::isLE(P)))
      Found.emplace_back(stripExtensions(Other), ICmpInst::isLT(P));
  };
}

Limits limitsOn(Value *V, BasicBlock *From, BasicBlock *To) {
  Limits Found;
  forEachTestOn(From, To, collectLimits(V, Found));
  return Found;
}

Limits limitsAt(Value *V, BasicBlock *At, const DominatorTree &Dominators) {
  Limits Found;
  forEachTestAt(At, Dominators, collectLimits(V, Found));
  return Found;
}

/// The start is a block of its own, so that no later edit disturbs the builder.
Launch::Launch(Function &F) : B(F.getContext(), InstSimplifyFolder(F.getDataLayout())), F(F) {
  BasicBlock &Entry = F.getEntryBlock();
  BasicBlock *Rest = Entry.splitBasicBlock(Entry.begin());
  for (Instruction &I : make_early_inc_range(*Rest))
    if (isa<AllocaInst>(I) && isa<Constant>(I.getOperand(0)))
      I.moveBefore(Entry, Entry.getTerminator()->getIterator());
  B.SetInsertPoint(Entry.getTerminator());
}

bool Launch::isCopyable(const Instruction &I) const {
  if (const auto *Load = dyn_cast<LoadInst>(&I)) {
    const auto *Struct =
        dyn_cast<Argument>(Load->getPointerOperand()->stripInBoundsConstantOffsets());
    return Load->isSimple() && Struct && Struct->hasByValAttr() && Struct->onlyReadsMemory();
  }
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    return isa<MinMaxIntrinsic>(Call) || is_contained(Extents, Call->getIntrinsicID());
  return isa<BinaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst, FreezeInst>(I) &&
         isSafeToSpeculativelyExecute(&I);
}

Value *Launch::intern(Instruction *Copy) {
  Copy->dropPoisonGeneratingAnnotations();
  Copy->dropUBImplyingAttrsAndMetadata();
  auto *Same = find_if(Copies, [&](Instruction *Other) { return Other->isIdenticalTo(Copy); });
  if (Same == Copies.end())
    return Copies.emplace_back(B.Insert(Copy));
  Copy->deleteValue();
  return *Same;
}

Value *Launch::uniform(Value *V) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I)
    return isa<Constant>(V) || isKernel(F) ? V : nullptr;
  if (auto Found = Known.find(V); Found != Known.end())
    return Found->second;
  if (!isCopyable(*I) || !all_of(I->operands(), [&](Value *Operand) { return uniform(Operand); }))
    return Known[V] = nullptr;
  Instruction *Copy = I->clone();
  for (Use &Operand : Copy->operands())
    Operand.set(uniform(Operand));
  Value *Result = intern(Copy);
  Known[Result] = Result;
  return Known[V] = Result;
}

Value *Launch::extentOf(Coordinate C) {
  CallInst *Read = B.CreateIntrinsic(B.getInt32Ty(), Extents[static_cast<unsigned>(C)], {});
  Read->removeFromParent();
  return intern(Read);
}

} // namespace kinase::nvptx
