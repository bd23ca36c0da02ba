/* The run-time support of host requests: see Note [Host requests]. Each function that takes a call
 * makes it, and takes its tangent or records it for `kinase_cuda_reverse`. */
#include "Launches.h"
#include "Products.h"
#include "Vectors.h"

Session *kinase_cuda_begin(void) {
  Session *New = allocateZeros(sizeof *New);
  New->Outer = kinase_cuda_session;
  insertRange(&New->Final, Everywhere);
  return kinase_cuda_session = New;
}

void kinase_cuda_end(Session *Own) {
  kinase_cuda_session = Own;
  for (Task *Each = Now.Restores; Each; Each = Each->Next)
    copyInTurn(Each->Object, Each->Copy, Each->Bytes);
  if (Now.Site)
    waitForDevice();
  for (Block *Each; (Each = findOverlap(&Now.Blocks, Everywhere));)
    dropBlock(Each);
  for (Task *Each = Now.Releases; Each; Each = Each->Next)
    Each->Release ? expectSuccess(Each->Release(Each->Object)) : free(Each->Object);
  if (Now.Site)
    expectSuccess(cudaEventDestroy(Now.Turn));
  for (Step *Each = Now.Steps; Each; Each = Each->Next)
    freeList(Each->Saved);
  freeList(Now.Steps);
  freeList(Now.Restores);
  freeList(Now.Releases);
  removeRange(&Now.Needed, Everywhere);
  removeRange(&Now.Final, Everywhere);
  kinase_cuda_session = Own->Outer;
  free(Own);
}

void kinase_cuda_reverse(KinaseCall *Call) {
  Step *Own = Call->Step;
  if (!Own || (!Own->Reverse && !Own->Saved))
    return;
  enterCall(Call);
  enterStream(Own->On);
  undoStep();
  if (Own->Reverse)
    Own->Reverse(Own + 1);
  if (Own->IsShared)
    waitForDevice();
}

void kinase_cuda_launch(KinaseCall *Call) {
  enterCall(Call);
  Call->Result.Value = differentiateLaunch();
}

/* Memory. */

static int allocateLike(void **Start, size_t Bytes) {
  switch (integerIn(1) & KinaseKindMask) {
  case KinaseManagedBlock:
    return cudaMallocManaged(Start, Bytes, integerIn(1) / (KinaseKindMask + 1));
  case KinasePinnedBlock:
    return cudaHostAlloc(Start, Bytes, integerIn(1) / (KinaseKindMask + 1));
  case KinaseBlockInStream:
    enterStream(pointerIn(2));
    return cudaMallocAsync(Start, Bytes, Now.Current);
  default:
    return cudaMalloc(Start, Bytes);
  }
}

void kinase_cuda_allocate(KinaseCall *Call) {
  enterCall(Call);
  size_t Bytes = argument(0)->Value;
  Block New = {.IsOwn = true, .KeepsShadow = Call->Result.Traits & KinaseHandedOver};
  void *Start = NULL;
  if (allocateLike(&Start, Bytes) || !Start)
    return;
  expectSuccess(allocateLike((void **)&New.Shadow, Bytes));
  clearMemory(New.Shadow, Bytes);
  New.Span = rangeAt(Start, Bytes);
  New.Type = typeOfMemory(Start);
  New.IsVaried = New.Type != DeviceMemory;
  addBlock(New);
  Call->Result.Value = (uintptr_t)Start;
  Call->Result.Shadow = New.Shadow;
}

/* The reverse sweep may read the block again, so a gradient only waits as the call would. */
void kinase_cuda_free(KinaseCall *Call) {
  enterCall(Call);
  Array A = arrayIn(0);
  if (!A.In) {
    Call->Result.Value = cudaFree(A.Pointer);
    return;
  }
  if (A.Given && !A.In->IsOwn && !isTangent())
    stopAt("the function frees a block of the caller's that has a shadow", "",
           "free it after the request");
  int Type = A.In->Type;
  A.In->KeepsShadow = false;
  if (Call->Site->Count == 1 || isTangent())
    Call->Result.Value = cudaDeviceSynchronize();
  if (isTangent()) {
    dropBlock(A.In);
    Call->Result.Value = releaseOf(Type, A.Pointer);
  } else {
    removeRange(&Now.Final, A.In->Span);
    releaseAtEnd(Type == PinnedMemory ? cudaFreeHost : cudaFree, A.Pointer);
  }
}

void kinase_cuda_copy(KinaseCall *Call) {
  enterCall(Call);
  bool InStream = Call->Site->Count > 4;
  Copy *C = beginStep(InStream ? pointerIn(4) : NULL, sizeof *C);
  *C = (Copy){.To = arrayIn(0), .From = arrayIn(1), .Bytes = argument(2)->Value};
  differentiateCopy(C);
  expectSuccess(
      InStream ? cudaMemcpyAsync(pointerIn(0), pointerIn(1), C->Bytes, integerIn(3), Now.Current)
               : cudaMemcpy(pointerIn(0), pointerIn(1), C->Bytes, integerIn(3)));
}

void kinase_cuda_fill(KinaseCall *Call) {
  enterCall(Call);
  bool InStream = Call->Site->Count > 3;
  Copy *C = beginStep(InStream ? pointerIn(3) : NULL, sizeof *C);
  *C = (Copy){.To = arrayIn(0), .Bytes = argument(2)->Value};
  differentiateCopy(C);
  expectSuccess(InStream ? cudaMemsetAsync(pointerIn(0), integerIn(1), C->Bytes, Now.Current)
                         : cudaMemset(pointerIn(0), integerIn(1), C->Bytes));
}

void kinase_cuda_destroy_stream(KinaseCall *Call) {
  enterCall(Call);
  releaseAtEnd(cudaStreamDestroy, pointerIn(0));
}

/* cuBLAS. */

void kinase_cuda_destroy_handle(KinaseCall *Call) {
  enterCall(Call);
  expectSuccess(cudaDeviceSynchronize());
  releaseAtEnd(cublasDestroy_v2, pointerIn(0));
}

void kinase_cuda_gemm(KinaseCall *Call) {
  differentiateProducts(beginBlas(Call, bytesOfProducts, sizeof(Products)));
  callProducts();
}

void kinase_cuda_gemv(KinaseCall *Call) {
  Update *U = beginBlas(Call, NULL, sizeof *U);
  int Turns = integerIn(1), Rows = integerIn(2), Columns = integerIn(3);
  *U = (Update){.Alpha = factorIn(4),
                .Beta = factorIn(9),
                .A = matrixOf(arrayIn(5), Rows, Columns, integerIn(6), 0),
                .X = vectorIn(7, Turns ? Rows : Columns),
                .Y = vectorIn(10, Turns ? Columns : Rows),
                .HasMatrix = true,
                .Turns = Turns};
  differentiateUpdate(U);
  BLAS(gemv_v2, Turns, Rows, Columns, pointerIn(4), U->A.Value, U->A.Step, U->X.Value, U->X.Step,
       pointerIn(9), U->Y.Value, U->Y.Step);
}

void kinase_cuda_axpy(KinaseCall *Call) {
  Update *U = beginBlas(Call, NULL, sizeof *U);
  *U = (Update){.Alpha = factorIn(2),
                .Beta = {1, NULL},
                .X = vectorIn(3, integerIn(1)),
                .Y = vectorIn(5, integerIn(1))};
  differentiateUpdate(U);
  BLAS(axpy_v2, integerIn(1), pointerIn(2), U->X.Value, U->X.Step, U->Y.Value, U->Y.Step);
}

/* With a step that is not positive, this and the norm take the vector as empty. */
void kinase_cuda_scal(KinaseCall *Call) {
  Update *U = beginBlas(Call, NULL, sizeof *U);
  *U = (Update){.Beta = factorIn(2), .Y = vectorIn(3, integerIn(4) > 0 ? integerIn(1) : 0)};
  differentiateUpdate(U);
  BLAS(scal_v2, integerIn(1), pointerIn(2), U->Y.Value, U->Y.Step);
}

void kinase_cuda_dot(KinaseCall *Call) {
  Contraction *C = beginBlas(Call, NULL, sizeof *C);
  *C = (Contraction){.X = vectorIn(2, integerIn(1)), .Y = vectorIn(4, integerIn(1))};
  differentiateContraction(C, 6);
  BLAS(dot_v2, integerIn(1), C->X.Value, C->X.Step, C->Y.Value, C->Y.Step, pointerIn(6));
}

void kinase_cuda_nrm2(KinaseCall *Call) {
  Contraction *C = beginBlas(Call, NULL, sizeof *C);
  C->X = C->Y = vectorIn(2, integerIn(3) > 0 ? integerIn(1) : 0);
  C->IsNorm = true;
  differentiateContraction(C, 4);
  BLAS(nrm2_v2, integerIn(1), C->X.Value, C->X.Step, pointerIn(4));
}
