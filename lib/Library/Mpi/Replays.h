/* Calls in a checkpointed loop. Ranks do not agree on a schedule, so a replay must not communicate.
 * The first run records all that a call gives, and a replay takes it from there. Both then note the
 * call as any other, each in the conversation of its own steps.
 *
 * No step of such a loop may leave a receive pending, so the adjoints of its messages come in their
 * order. The conversation of the whole request keeps what would make ranks wait for each other if
 * it were done step by step: the links to open, and the adjoints that are on their way. */
#ifndef KINASE_LIBRARY_MPI_REPLAYS_H
#define KINASE_LIBRARY_MPI_REPLAYS_H

#include "Circles.h"
#include "Kinds.h"

/* A receive that has been started. */
typedef struct Arrival {
  struct Arrival *Next;
  Handle Request;
  Buffer Into;
  enum KinaseOutputKind Kind;
} Arrival;

static bool isReplay(const Call *C) { return modeOf(C) & KinaseReplaying; }

static void countPending(const Call *C, int Change) {
  if (budgetOf(C))
    budgetOf(C)->PendingReceives += Change;
}

static enum KinaseOutputKind kindOf(const Call *C, const void *Start) {
  const struct KinaseBudget *Budget = budgetOf(C);
  for (int I = 0; modeOf(C) && I < Budget->OutputCount; I++)
    if (Budget->Outputs[I].Start == Start)
      return Budget->Outputs[I].Kind;
  return KinaseLocalOutput;
}

typedef void Visit(const Call *, void *Start, size_t Bytes, enum KinaseOutputKind);

/* Comes before MPI may write the bytes. */
static void expect(const Call *C, void *Start, size_t Bytes, enum KinaseOutputKind Kind) {
  if (Kind == KinaseStateOutput)
    budgetOf(C)->Checkpoints->LogWrite(budgetOf(C), Start, Bytes);
}

/* Comes after it has. */
static void deliver(const Call *C, void *Start, size_t Bytes, enum KinaseOutputKind Kind) {
  if (!modeOf(C) || !Start || Kind == KinaseExposedOutput)
    return;
  const void *Recorded = budgetOf(C)->Checkpoints->Record(budgetOf(C), Start, Bytes);
  if (isReplay(C))
    memcpy(Start, Recorded, Bytes);
}

/* Visits the memory that a message of so many bytes fills. */
static void visitBuffer(const Call *C, const Buffer *B, size_t Bytes, enum KinaseOutputKind Kind,
                        Visit *Each) {
  Handle Type = (Handle)B->Type;
  int Size = 0;
  if (!modeOf(C) || B->Count <= 0 || B->Peer == ProcNull || MPI_Type_size(Type, &Size) || !Size)
    return;
  intptr_t Low = 0, Extent = 0;
  MPI_Type_get_extent(Type, &Low, &Extent);
  Bytes = smaller(Bytes, B->Count * Size);
  const Layout *L = isNamed(Type) ? NULL : layoutOfDerived(Type, NULL);
  kinase_fail_if(L && (L->Traits & IsBeyondReach), C->Unsupported);
  if (!L || isDense(L)) {
    Each(C, B->Data, Bytes / Size * Extent + Bytes % Size, Kind);
    return;
  }
  for (char *Element = B->Data; Bytes; Element += Extent)
    for (const Stretch *S = L->Stretches; Bytes && S < L->Stretches + L->Count; S++) {
      size_t Length = smaller(Bytes, S->Count * S->Width);
      Each(C, Element + S->Offset, Length, Kind);
      Bytes -= Length;
    }
}

static void expectBuffer(const Call *C, const Buffer *B) {
  visitBuffer(C, B, SIZE_MAX, kindOf(C, B->Data), expect);
}

static void deliverBuffer(const Call *C, const Buffer *B, size_t Bytes) {
  visitBuffer(C, B, Bytes, kindOf(C, B->Data), deliver);
}

static size_t bytesOfStatuses(const Call *C) {
  return (C->Outcome && !C->Indices ? 1 : C->RequestCount) * sizeof(Status);
}

static void *expectOutput(const Call *C, void *Start, size_t Bytes) {
  enum KinaseOutputKind Kind = Start ? kindOf(C, Start) : KinaseLocalOutput;
  expect(C, Start, Bytes, Kind);
  return Kind == KinaseExposedOutput && isReplay(C) ? record(C, Bytes) : Start;
}

/* Sees to the handles, statuses and numbers that the call is to give. Those that a replay must not
 * write get other places. */
static void expectOutputs(Call *C) {
  C->Handles = expectOutput(C, C->Handles, C->RequestCount * sizeof(Handle));
  C->Status = C->Status == IGNORED ? IGNORED : expectOutput(C, C->Status, bytesOfStatuses(C));
  C->Outcome = expectOutput(C, C->Outcome, sizeof(int));
  C->Flag = expectOutput(C, C->Flag, sizeof(int));
  C->Indices = expectOutput(C, C->Indices, C->RequestCount * sizeof(int));
}

static void deliverHandles(const Call *C) {
  deliver(C, C->Handles, C->RequestCount * sizeof(Handle), KinaseLocalOutput);
}

static int deliverOutputs(const Call *C, Status *Outcomes, int Error) {
  deliverHandles(C);
  deliver(C, Outcomes, bytesOfStatuses(C), KinaseLocalOutput);
  deliver(C, C->Outcome, sizeof(int), KinaseLocalOutput);
  deliver(C, C->Flag, sizeof(int), KinaseLocalOutput);
  deliver(C, C->Indices, C->RequestCount * sizeof(int), KinaseLocalOutput);
  deliver(C, &Error, sizeof Error, KinaseLocalOutput);
  return Error;
}

/* Makes the call of MPI unless this is a replay, and gives its error code. */
#define ONCE(C, Outcomes, Made) deliverOutputs(C, Outcomes, isReplay(C) ? 0 : (Made))

/* What a collective of even blocks writes on this rank. */
static Buffer outputOf(const Call *C) {
  Buffer Output = C->Received;
  if (!modeOf(C))
    return Output;
  Handle Comm = (Handle)C->Comm;
  int Shape = Kinds[C->Kind].Received, IsRoot = rankIn(Comm) == C->Root;
  kinase_fail_if(isIntercommunicator(Comm), C->Unsupported);
  bool Writes = C->Kind == Bcast ? !IsRoot : !(Shape & AtRootOnly) || IsRoot;
  Output.Count *= !Writes || Output.Data == IN_PLACE ? 0 : Shape & PerRank ? sizeOf(Comm) : 1;
  return Output;
}

/* These two are called under the lock. */

static void noteArrival(Conversation *Own, const Call *C, Handle Request) {
  if (!budgetOf(C))
    return;
  Arrival *New = record(C, sizeof *New);
  *New = (Arrival){Own->Arrivals, Request, C->Received, kindOf(C, C->Received.Data)};
  Own->Arrivals = New;
  countPending(C, 1);
}

static void deliverArrival(Conversation *Own, const Call *C, Handle Request,
                           const Status *Outcome) {
  Arrival **Place = LINK_TO(Own->Arrivals, Request, Request), *Found = *Place;
  if (!Found)
    return;
  *Place = Found->Next;
  countPending(C, -1);
  visitBuffer(C, &Found->Into, bytesIn(Outcome), Found->Kind, deliver);
}

static void awaitAdjoints(void *Whole, uint64_t Second, uint64_t Third) {
  tidy(&((Conversation *)Whole)->Adjoints, /*WaitsForAll=*/true);
}

/* Tells the conversation of the whole request of a message in a checkpointed step. */
static void notePeer(Conversation *Own, const Call *C, const Message *M) {
  Conversation *Whole = Own->Whole;
  if (!Whole)
    return;
  Call Outside = *C;
  Outside.Arena = budgetOf(C)->Root;
  Outside.Comm = (intptr_t)M->In->Comm;
  if (!Whole->Peers) {
    Whole->Peers = record(&Outside, sizeOf(WORLD));
    Whole->Calls++;
    kinase_arena_defer(Outside.Arena, awaitAdjoints, Whole, 0, 0);
  }
  namedCircleOf(Whole, &Outside);
  Whole->Peers[M->On.Peer] |= flatFormOf(M->Shadow).Count != 0;
}

#endif
