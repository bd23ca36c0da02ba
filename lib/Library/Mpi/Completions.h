/* The routines that wait for requests, test them, or give them up. */
#ifndef KINASE_LIBRARY_MPI_COMPLETIONS_H
#define KINASE_LIBRARY_MPI_COMPLETIONS_H

#include "Adjoints.h"

#define AS(Name, C) ((__typeof(Name) *)(C)->Routine)

/* The outputs that a routine has tell which it is. */
static int complete(const Call *C, Handle *Handles, Status *Outcomes) {
  int Count = (int)C->RequestCount;
  if (C->Indices)
    return AS(MPI_Waitsome, C)(Count, Handles, C->Outcome, C->Indices, Outcomes);
  if (C->Outcome)
    return C->Flag ? AS(MPI_Testany, C)(Count, Handles, C->Outcome, C->Flag, Outcomes)
                   : AS(MPI_Waitany, C)(Count, Handles, C->Outcome, Outcomes);
  if (C->IsForOneRequest)
    return C->Flag ? AS(MPI_Test, C)(Handles, C->Flag, Outcomes)
                   : AS(MPI_Wait, C)(Handles, Outcomes);
  return C->Flag ? AS(MPI_Testall, C)(Count, Handles, C->Flag, Outcomes)
                 : AS(MPI_Waitall, C)(Count, Handles, Outcomes);
}

/* The status of a request that the call has completed, or else null. */
static const Status *outcomeOf(const Call *C, const Status *Outcomes, int Index) {
  const int *Which = C->Outcome;
  if (C->Flag && !*C->Flag)
    return NULL;
  for (int I = 0; C->Indices && I < *Which; I++)
    if (C->Indices[I] == Index)
      return &Outcomes[I];
  if (Which)
    return !C->Indices && *Which == Index ? Outcomes : NULL;
  return &Outcomes[Index];
}

/* What the conversation has of one request. */
typedef struct {
  Message *Receive;
  Collective *Collectives;
  Handle Request;
} Awaited;

/* Without a status the request is still pending. */
static void settle(Conversation *Own, Call *C, Awaited A, const Status *Outcome) {
  if (Outcome)
    deliverArrival(Own, C, A.Request, Outcome);
  for (const Collective *X = A.Collectives; Outcome && X; X = X->Next)
    countPending(C, -1);
  if (A.Receive)
    Outcome ? noteCompletion(Own, C, A.Receive, Outcome) : notePending(Own, A.Receive);
  MOVE_IF(true, A.Collectives, *(Outcome ? &eventOf(Own, C)->Finished : &Own->Unfinished));
}

int kinase_mpi_complete_forward(Call *C) {
  expectOutputs(C);
  deliverHandles(C);
  int Count = (int)C->RequestCount;
  Status *Spare = allocateZeros((Count + 1) * sizeof(Status)), *Outcomes = statusOr(C, Spare);
  Handle *Given = C->Handles;
  Awaited *All = allocateZeros(Count * sizeof *All);
  Conversation *Own = enter(C);
  for (int I = 0; I < Count; I++) {
    All[I].Request = Given[I];
    All[I].Receive = takePending(Own, Given[I]);
    // A library may give one handle to all requests that are complete at once.
    MOVE_IF(Entry->Key == Given[I], Own->Unfinished, All[I].Collectives);
  }
  unlock(&Own->Lock);
  int Error = ONCE(C, Outcomes, complete(C, Given, Outcomes));
  for (int I = 0; I < Count; I++)
    if (outcomeOf(C, Outcomes, I))
      awaitContests(All[I].Collectives);
  lock(&Own->Lock);
  for (int I = 0; I < Count; I++)
    settle(Own, C, All[I], outcomeOf(C, Outcomes, I));
  leave(Own);
  free(All);
  free(Spare);
  return Error;
}

/* MPI_Request_free. A send has its adjoint whenever it completes, but a receive does not. */
int kinase_mpi_abandon_forward(Call *C) {
  Conversation *Own = enter(C);
  kinase_fail_if(takePending(Own, *(Handle *)C->Handles) != NULL, Own->Unmatched);
  leave(Own);
  forget(*(Handle *)C->Handles);
  return ((RequestUser *)C->Routine)(C->Handles);
}

/* Forward mode gives MPI the stand-ins of persistent requests, and finishes the sequels. */

/* Null unless the request has a stand-in. */
static Request *runningRequest(Handle Key) {
  Request *R = recall(Key);
  return R && R->StartedIn ? R : NULL;
}

int kinase_mpi_complete_tangent(Call *C) {
  int Count = (int)C->RequestCount;
  Status *Spare = allocateZeros((Count + 1) * sizeof(Status)), *Outcomes = statusOr(C, Spare);
  Handle *Given = C->Handles, *Real = (Handle *)allocateZeros(Count * sizeof(Handle));
  struct {
    Request *Running;
    Sequel *Rest;
  } *All = allocateZeros(Count * sizeof *All);
  for (int I = 0; I < Count; I++) {
    All[I].Running = runningRequest(Given[I]);
    Real[I] = All[I].Running ? All[I].Running->StandIn : Given[I];
    All[I].Rest = takeSequels(Real[I]);
  }
  int Error = complete(C, Real, Outcomes);
  for (int I = 0; I < Count; I++) {
    const Status *Outcome = outcomeOf(C, Outcomes, I);
    Outcome ? finishSequels(All[I].Rest, Outcome) : addSequels(All[I].Rest);
    if (!All[I].Running)
      Given[I] = Real[I];
    else if (Outcome)
      All[I].Running->StartedIn = 0;
  }
  free(All);
  free((void *)Real);
  free(Spare);
  return Error;
}

int kinase_mpi_abandon_tangent(Call *C) {
  Request *R = runningRequest(*(Handle *)C->Handles);
  finishSequels(takeSequels(R ? R->StandIn : *(Handle *)C->Handles), NULL);
  if (R)
    MPI_Request_free(&R->StandIn);
  forget(*(Handle *)C->Handles);
  return ((RequestUser *)C->Routine)(C->Handles);
}

int kinase_mpi_cancel_tangent(Call *C) {
  Request *R = runningRequest(*(Handle *)C->Handles);
  return ((RequestUser *)C->Routine)(R ? &R->StandIn : C->Handles);
}

/* MPI_Request_get_status. */
int kinase_mpi_query_tangent(Call *C) {
  const Request *R = runningRequest((Handle)C->Request);
  Handle Real = R ? R->StandIn : (Handle)C->Request;
  Status Spare, *Outcome = statusOr(C, &Spare);
  int Error = AS(MPI_Request_get_status, C)(Real, C->Flag, Outcome);
  if (*C->Flag)
    finishSequels(takeSequels(Real), Outcome);
  return Error;
}

#endif
