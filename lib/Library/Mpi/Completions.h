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

int kinase_mpi_complete_forward(Call *C) {
  int Count = (int)C->RequestCount;
  Status *Spare = allocateZeros((Count + 1) * sizeof(Status)), *Outcomes = statusOr(C, Spare);
  Message **Awaited = (Message **)allocateZeros(Count * sizeof(void *));
  Conversation *Own = enter(C);
  for (int I = 0; I < Count; I++)
    Awaited[I] = takePending(Own, ((Handle *)C->Handles)[I]);
  unlock(&Own->Lock);
  int Error = complete(C, C->Handles, Outcomes);
  lock(&Own->Lock);
  for (int I = 0; I < Count; I++) {
    const Status *Outcome = Awaited[I] ? outcomeOf(C, Outcomes, I) : NULL;
    if (Awaited[I])
      Outcome ? noteCompletion(Own, C, Awaited[I], Outcome) : notePending(Own, Awaited[I]);
  }
  leave(Own);
  free((void *)Awaited);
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

/* Forward mode gives MPI the stand-ins of persistent requests, and checks what has arrived. */

/* Null unless the request has a stand-in. */
static Request *runningRequest(Handle Key) {
  Request *R = recall(Key);
  return R && R->StartedIn ? R : NULL;
}

/* The entry goes before the wait, after which another thread may get the same handle. */
static Expectation takeExpectation(Handle Key) {
  const Request *R = recall(Key);
  Expectation Of = R ? R->Expects : (Expectation){0};
  if (Of.Failure)
    forget(Key);
  return Of;
}

int kinase_mpi_complete_tangent(Call *C) {
  int Count = (int)C->RequestCount;
  Status *Spare = allocateZeros((Count + 1) * sizeof(Status)), *Outcomes = statusOr(C, Spare);
  Handle *Given = C->Handles, *Real = (Handle *)allocateZeros(Count * sizeof(Handle));
  struct {
    Request *Running;
    Expectation Expects;
  } *Awaited = allocateZeros(Count * sizeof *Awaited);
  for (int I = 0; I < Count; I++) {
    Awaited[I].Running = runningRequest(Given[I]);
    Real[I] = Awaited[I].Running ? Awaited[I].Running->StandIn : Given[I];
    Awaited[I].Expects = takeExpectation(Real[I]);
  }
  int Error = complete(C, Real, Outcomes);
  for (int I = 0; I < Count; I++) {
    const Status *Outcome = outcomeOf(C, Outcomes, I);
    if (Outcome)
      checkArrival(Awaited[I].Expects, Outcome);
    else if (Awaited[I].Expects.Failure)
      remember(Real[I])->Expects = Awaited[I].Expects;
    if (!Awaited[I].Running)
      Given[I] = Real[I];
    else if (Outcome)
      Awaited[I].Running->StartedIn = 0;
  }
  free(Awaited);
  free((void *)Real);
  free(Spare);
  return Error;
}

int kinase_mpi_abandon_tangent(Call *C) {
  Request *R = runningRequest(*(Handle *)C->Handles);
  if (R) {
    forget(R->StandIn);
    MPI_Request_free(&R->StandIn);
  }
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
  return AS(MPI_Request_get_status, C)(R ? R->StandIn : (Handle)C->Request, C->Flag, C->Status);
}

#endif
