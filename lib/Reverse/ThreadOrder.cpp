#include "Reverse/ThreadOrder.h"

#include "Core/Intrinsics.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Functions.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

static bool isMember(const DerivativeKey &Key) { return Key.Team == TeamRole::Member; }

static bool isNoted(const DerivativeKey &Key, const TeamFacts &Team) {
  return Team.Site && (isMember(Key) || Team.PlansForSpawns);
}

/// The routines that draw and pass the tickets of an instruction.
static std::pair<StringRef, StringRef> ticketRoutines(const DerivativeKey &Key,
                                                      const TeamFacts &Team) {
  if (isMember(Key))
    return {"kinase_team_ticket", "kinase_team_pass"};
  if (Team.PlansForSpawns && !Team.Site)
    return {"kinase_thread_record_phase", "kinase_thread_pass_phase"};
  return {"kinase_thread_ticket", "kinase_thread_pass"};
}

bool addsByPlan(const DerivativeKey &Key, const Instruction &Old) {
  const ValueFacts &About = (*Key.Facts)[&Old];
  Type *FloatTy = About.Carried.FloatTy;
  return isNoted(Key, About.Team) && isa<LoadInst>(Old) && !About.Carried.hasPointer() &&
         FloatTy == Old.getType()->getScalarType() &&
         (FloatTy->isFloatTy() || FloatTy->isDoubleTy()) &&
         shadowAlignment(Old) >= FloatTy->getScalarSizeInBits() / 8;
}

/// The index of a site in the team's tables, where each direction of vector mode has its own.
static Value *indexOfSite(IRBuilderBase &B, unsigned Site, unsigned Width) {
  Value *First = B.getInt32((Site - 1) * Width);
  return Width == 1
             ? First
             : B.CreateAdd(First, B.CreateTrunc(createDirectionNumber(B, Width), B.getInt32Ty()));
}

void addByPlan(IRBuilderBase &B, const DerivativeKey &Key, ShadowedBody &Body, LoadInst &Old,
               Value *Adjoint) {
  const ValueFacts &About = (*Key.Facts)[&Old];
  Type *FloatTy = About.Carried.FloatTy;
  Value *Shadow = Body.writableShadow(B, Old), *Site = indexOfSite(B, About.Team.Site, Key.Width);
  auto *Vector = dyn_cast<FixedVectorType>(Old.getType());
  for (unsigned Index : seq(Vector ? Vector->getNumElements() : 1)) {
    CallInst *Call =
        callRoutine(B, (AddPrefix + Twine(FloatTy->getScalarSizeInBits())).str(), B.getVoidTy(),
                    {Body.arguments().Arena, Site,
                     Index ? B.CreateConstGEP1_64(FloatTy, Shadow, Index) : Shadow,
                     Vector ? B.CreateExtractElement(Adjoint, Index) : Adjoint});
    Call->setAAMetadata(Body.scopes().shadow(About.Region));
    markPerDirection(Call, Key.Width);
  }
}

CallInst *ThreadOrder::callAsMember(IRBuilderBase &B, StringRef Routine, Type *Result,
                                    ArrayRef<Value *> Arguments) const {
  Values All = {Body.arguments().Arena};
  append_range(All, Arguments);
  return callRoutine(B, Routine, Result, All);
}

void ThreadOrder::noteAddresses(IRBuilderBase &B, Instruction &Old) {
  Value *Bytes = Body.bytesOf(B, Old);
  unsigned FloatBytes = addsByPlan(E.Key, Old) ? Old.getType()->getScalarSizeInBits() / 8 : 0;
  for (unsigned Side : seq(isa<MemTransferInst>(Old) ? 2 : 1)) {
    const Value *Pointer = Old.getOperand(isa<StoreInst>(Old) ? 1 : Side);
    if (!Facts[Pointer].Carried.hasPointer())
      continue;
    Value *Site = indexOfSite(B, Facts[&Old].Team.Site + Side, E.Key.Width);
    CallInst *Note = callAsMember(B, NoteName, B.getVoidTy(),
                                  {Site, Body.shadow(Pointer), Bytes, B.getInt32(FloatBytes)});
    Note->setOnlyAccessesInaccessibleMemory();
    markPerDirection(Note, E.Key.Width);
  }
}

void ThreadOrder::record(Instruction &Old) {
  const TeamFacts &Team = Facts[&Old].Team;
  if (Team == TeamFacts())
    return;
  auto &New = *cast<Instruction>(Body.primal(&Old));
  IRBuilder<> B(&New);
  if (!isMember(E.Key) && !Team.Orphaned.empty())
    E.Machine.failIf(
        B, B.CreateICmpNE(callRoutine(B, "omp_get_num_threads", B.getInt32Ty()), B.getInt32(1)),
        Team.Orphaned);
  if (Team.EndsThreads && !E.Key.Split)
    callRoutine(B, ExpectJoinedName, B.getVoidTy());
  if (isNoted(E.Key, Team))
    noteAddresses(B, Old);
  if (isMember(E.Key) && Team.Orders == Sync::Barrier)
    callAsMember(B, "kinase_team_record_phase", B.getVoidTy());
  StringRef Draw = ticketRoutines(E.Key, Team).first;
  if (Team.Orders == Sync::Release || Team.Orders == Sync::Both)
    Drawn[&Old].Before = callAsMember(B, Draw, B.getInt64Ty());
  if (Team.Orders == Sync::Acquire || Team.Orders == Sync::Both) {
    setInsertPointAfter(B, New);
    Drawn[&Old].After = callAsMember(B, Draw, B.getInt64Ty());
  }
}

void ThreadOrder::replay(IRBuilderBase &B, Instruction &Old, function_ref<void()> Reverse) const {
  auto Pass = [&](Value *Ticket) {
    if (Ticket)
      callAsMember(B, ticketRoutines(E.Key, Facts[&Old].Team).second, B.getVoidTy(), Ticket);
  };
  Pass(Drawn.lookup(&Old).After);
  Reverse();
  Pass(Drawn.lookup(&Old).Before);
  if (isMember(E.Key) && Facts[&Old].Team.Orders == Sync::Barrier) {
    callAsMember(B, "kinase_team_finish_phase", B.getVoidTy());
    callRoutine(B, "kinase_team_barrier", B.getVoidTy());
    callAsMember(B, "kinase_team_start_phase", B.getVoidTy());
  }
}

} // namespace kinase
