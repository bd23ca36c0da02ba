#include "NormalForm/Routes.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

#include <map>

using namespace llvm;

namespace kinase {

bool hasPlainEdges(const BasicBlock &Block) {
  return isa<BranchInst, SwitchInst, InvokeInst, UnreachableInst>(Block.getTerminator());
}

/// Groups the values that are states of one variable: a phi with what it takes, and a pointer or a
/// counter with what it is stepped to.
static EquivalenceClasses<const Value *> findWebs(Function &F) {
  EquivalenceClasses<const Value *> Webs;
  for (Instruction &I : instructions(F)) {
    if (auto *Phi = dyn_cast<PHINode>(&I)) {
      Webs.insert(Phi);
      for (const Value *Incoming : Phi->incoming_values())
        if (!isa<Constant>(Incoming))
          Webs.unionSets(Phi, Incoming);
    } else if (isa<GetElementPtrInst, BinaryOperator>(I) && !isa<Constant>(I.getOperand(0))) {
      Webs.unionSets(&I, I.getOperand(0));
    }
  }
  return Webs;
}

/// Floats share a slot freely. Other values do so only within a web, as the type analysis takes all
/// that passes through one phi for the same kind of thing.
Routes::Routes(ArrayRef<BasicBlock *> Targets)
    : F(*Targets.front()->getParent()), Targets(Targets),
      LabelSlot(createSlot(Type::getInt32Ty(F.getContext()))) {
  EquivalenceClasses<const Value *> Webs = findWebs(F);
  using Kind = std::pair<Type *, const Value *>;
  std::map<std::pair<Kind, unsigned>, AllocaInst *> Shared;
  for (BasicBlock *Target : Targets) {
    SmallDenseMap<Kind, unsigned> Taken;
    for (PHINode &Phi : Target->phis()) {
      Type *Ty = Phi.getType();
      Kind K = {Ty, Ty->isFPOrFPVectorTy() ? nullptr : Webs.getLeaderValue(&Phi)};
      AllocaInst *&Slot = Shared[{K, Taken[K]++}];
      SlotOf[&Phi] = Slot = Slot ? Slot : createSlot(Ty);
    }
  }
}

AllocaInst *Routes::createSlot(Type *Ty) {
  return Slots.emplace_back(IRBuilder<>(&F.front(), F.front().begin()).CreateAlloca(Ty));
}

Value *Routes::label(IRBuilderBase &B) const { return B.CreateLoad(B.getInt32Ty(), LabelSlot); }

SmallVector<Routes::Detour> Routes::divert(unsigned Label, Chooser Via) {
  BasicBlock &Target = *Targets[Label];
  SmallVector<Detour> Detours;
  SmallDenseMap<BasicBlock *, BasicBlock *> DetourFrom;
  for (Use &Edge : make_early_inc_range(Target.uses())) {
    BasicBlock *From = cast<Instruction>(Edge.getUser())->getParent(), *Next = Via(From);
    if (!Next)
      continue;
    BasicBlock *&Block = DetourFrom[From];
    if (!Block) {
      IRBuilder<> B(Block = BasicBlock::Create(F.getContext(), "", &F, From->getNextNode()));
      B.CreateStore(B.getInt32(Label), LabelSlot);
      B.CreateBr(Next);
      Detours.push_back({From, Block});
    }
    Edge.set(Block);
  }
  for (PHINode &Phi : Target.phis()) {
    for (auto [From, Incoming] : zip(Phi.blocks(), Phi.incoming_values()))
      if (BasicBlock *Block = DetourFrom.lookup(From))
        IRBuilder<>(Block->getTerminator()).CreateStore(Incoming, SlotOf.lookup(&Phi));
    Phi.removeIncomingValueIf(
        [&](unsigned Index) { return DetourFrom.contains(Phi.getIncomingBlock(Index)); },
        /*DeletePHIIfEmpty=*/false);
  }
  return Detours;
}

SmallVector<BasicBlock *> Routes::dispatch(BasicBlock &At, unsigned First, unsigned End) {
  SmallVector<BasicBlock *> Arrivals;
  for (BasicBlock *Target : ArrayRef(Targets).slice(First, End - First)) {
    IRBuilder<> B(Arrivals.emplace_back(BasicBlock::Create(F.getContext(), "", &F, Target)));
    for (PHINode &Phi : Target->phis())
      Phi.addIncoming(B.CreateLoad(Phi.getType(), SlotOf.lookup(&Phi)), Arrivals.back());
    B.CreateBr(Target);
  }
  IRBuilder<> B(&At);
  SwitchInst *Choice = B.CreateSwitch(label(B), Arrivals.front(), End - First);
  for (unsigned Label = First + 1; Label < End; Label++)
    Choice->addCase(B.getInt32(Label), Arrivals[Label - First]);
  return Arrivals;
}

void Routes::finish(BasicBlock &Start) {
  EliminateUnreachableBlocks(F);
  DominatorTree Dominators(F);
  SmallVector<Instruction *> Bypassed;
  for (Instruction &I : instructions(F))
    if (any_of(I.uses(), [&](const Use &U) { return !Dominators.dominates(&I, U); }))
      Bypassed.push_back(&I);
  for (Instruction *I : Bypassed)
    Slots.push_back(DemoteRegToStack(*I));
  // Otherwise the paths that no label takes would keep the slots alive around a loop.
  IRBuilder<> B(&Start, Start.getFirstNonPHIOrDbgOrAlloca());
  for (AllocaInst *Slot : Slots)
    B.CreateStore(PoisonValue::get(Slot->getAllocatedType()), Slot);
  Dominators.recalculate(F);
  PromoteMemToReg(Slots, Dominators);
}

} // namespace kinase
