/* Starting a persistent request is starting the send or the receive that it was made for.
 *
 * In reverse mode the request itself serves. In forward mode it has no room for tangents, so an
 * ordinary request *stands in* for it until it is complete: see Completions.h. */
#ifndef KINASE_LIBRARY_MPI_PERSISTENT_H
#define KINASE_LIBRARY_MPI_PERSISTENT_H

#include "Adjoints.h"

/* MPI_Send_init and its kin, inside a request. The shadow is then at hand. */
int kinase_mpi_prepare_tangent(Call *C) {
  const Buffer *B = C->Kind == PlainReceive ? &C->Received : &C->Sent;
  int Error = ((Starter *)C->Routine)(ENVELOPE(B), (Handle)C->Comm, C->Handles);
  if (Error)
    return Error;
  const Session *In = currentSession();
  Request *New = remember(*(Handle *)C->Handles, *B, (Handle)C->Comm, C->Kind);
  New->ShadowedIn = In ? In->Serial : 0;
  return Error;
}

int kinase_mpi_prepare_forward(Call *C) { return kinase_mpi_prepare_tangent(C); }

static bool isOnlyIntegers(const Call *C, Handle Type) {
  if (isNamed(Type))
    return isIntegerType(Type);
  return !(layoutOfDerived(Type, C->Arena)->Traits & (HasText | HasOpaqueData));
}

/* For a request from before the session. The analyses have not seen its buffer, so it must be sure
 * that the buffer has a shadow, or that it holds no active floats. */
static void findShadow(const Call *C, const Session *In, Request *R) {
  Buffer *B = &R->Buffer;
  B->Shadow = NULL;
  if (B->Peer == ProcNull || B->Count <= 0)
    return;
  Pointer Owner = findOwner(In, R);
  if (layoutOf(C, B)) {
    kinase_fail_if(!Owner.Shadow, C->Unshadowed);
    B->Shadow = Owner.Shadow + ((char *)B->Data - Owner.Data);
    return;
  }
  bool MayHideFloats = Owner.Shadow ? Owner.Is->Traits & HoldsOnlyFloats : In->WritesConstants;
  kinase_fail_if(MayHideFloats || !isOnlyIntegers(C, (Handle)B->Type), C->Unsupported);
}

/* Gives the call the arguments of a request. Null if that is known to move no floats. */
static Request *resume(Call *C, const Session *In, Handle Key) {
  Request *R = recall(Key);
  kinase_fail_if(!In || (!R && !C->StartsOwnRequests), C->Unshadowed);
  if (!R || (R->ShadowedIn != In->Serial && C->StartsOwnRequests))
    return NULL;
  if (R->ShadowedIn != In->Serial)
    findShadow(C, In, R);
  R->ShadowedIn = In->Serial;
  *(R->Kind == PlainReceive ? &C->Received : &C->Sent) = R->Buffer;
  C->Comm = (intptr_t)R->Comm;
  C->Kind = R->Kind;
  return R;
}

static int startStandIn(Call C, const Session *In, Request *R) {
  R->StartedIn = In->Serial;
  R->Unmatched = C.Unmatched;
  C.Handles = &R->StandIn;
  C.Routine = (void (*)(void))(R->Kind == SynchronousSend ? MPI_Issend : MPI_Isend);
  return R->Kind == PlainReceive ? kinase_mpi_receive_tangent(&C) : kinase_mpi_send_tangent(&C);
}

int kinase_mpi_startall_tangent(Call *C) {
  const Session *In = currentSession();
  int Error = 0;
  for (Handle *Key = C->Handles; !Error && Key < (Handle *)C->Handles + C->RequestCount; Key++) {
    Request *R = resume(C, In, *Key);
    bool HasTangents = R && layoutOfMessage(C, &R->Buffer);
    Error = HasTangents ? startStandIn(*C, In, R) : MPI_Start(Key);
  }
  return Error;
}

int kinase_mpi_startall_forward(Call *C) {
  const Session *In = currentSession();
  int Error = 0;
  Conversation *Own = enter(C);
  for (Handle *Key = C->Handles; !Error && Key < (Handle *)C->Handles + C->RequestCount; Key++) {
    const Request *R = resume(C, In, *Key);
    if (R)
      R->Kind == PlainReceive ? noteStartedReceive(Own, C, *Key) : noteSend(Own, C);
    Error = MPI_Start(Key);
  }
  leave(Own);
  return Error;
}

#endif
