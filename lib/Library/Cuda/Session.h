/* The state of one request, and the order of its work on the device.
 *
 * Each call keeps its stream, but waits for the call before it. The order in which the host makes
 * them is always one that the program allows. So no two kernels add to a shadow at once. */
#ifndef KINASE_LIBRARY_CUDA_SESSION_H
#define KINASE_LIBRARY_CUDA_SESSION_H

#include "Api.h"
#include "Interface.h"
#include "Ranges.h"

#include <stdio.h>

/* What is to be done when the request ends: a copy, or with no bytes a release. */
typedef struct Task {
  struct Task *Next;
  int (*Release)(void *);
  char *Object, *Copy;
  size_t Bytes;
} Task;

/* A bump allocator on the device. */
typedef struct {
  char *Chunk;
  size_t Used, Bytes;
} Pool;

typedef struct Session {
  struct Session *Outer;
  /* The call that is being made or reversed. */
  KinaseCall *Call;
  const KinaseSite *Site;
  int Device;
  Stream Current, ForSurveys;
  Event Turn;
  KinaseSurvey *Report;
  /* `Scratch` is used anew by each call. */
  Pool Lasting, Scratch;
  /* See Blocks.h and Steps.h. */
  void *Blocks, *Needed, *Final;
  struct Step *Steps;
  Task *Restores, *Releases;
} Session;

__attribute__((
    weak)) _Thread_local Session *kinase_cuda_session; // NOLINT(readability-identifier-naming)
#define Now (*kinase_cuda_session)

static void stopAt(const char *Cause, const char *Detail, const char *Cure) {
  char Message[1024];
  snprintf(Message, sizeof Message, "kinase: %s%s\n  in the derivative of '%s' at %s\n  cure: %s\n",
           Cause, Detail, Now.Site->Routine, Now.Site->Place, Cure);
  kinase_fail_if(true, Message);
}

static void expectSuccess(int Error) {
  if (Error)
    stopAt("a call to CUDA has failed: ", cudaGetErrorString(Error),
           Error == OutOfDeviceMemory
               ? "leave room for a shadow of each array, and for a copy of each that is overwritten"
               : "check the call's arguments; an earlier kernel may be to blame, which "
                 "CUDA_LAUNCH_BLOCKING=1 shows");
}

static KinaseArgument *argument(int Number) { return (KinaseArgument *)(Now.Call + 1) + Number; }

static char *pointerIn(int Number) { return pointerAt((const char *)&argument(Number)->Value); }

static int integerIn(int Number) { return (int)argument(Number)->Value; }

static bool isTangent(void) { return Now.Site->IsTangent; }

static void addTask(Task **List, Task New) {
  New.Next = *List;
  *List = memcpy(allocateZeros(sizeof New), &New, sizeof New);
}

static void releaseAtEnd(int (*Release)(void *), void *Object) {
  addTask(&Now.Releases, (Task){.Release = Release, .Object = Object});
}

static void enterCall(KinaseCall *Call) {
  bool IsFirst = !Now.Site;
  int Device = 0;
  Now.Call = Call;
  Now.Site = Call->Site;
  Now.Scratch.Used = 0;
  expectSuccess(cudaGetDevice(&Device));
  if (!IsFirst && Device != Now.Device)
    stopAt("the function uses more than one GPU", "", "make a request for each");
  Now.Device = Device;
  if (IsFirst)
    expectSuccess(cudaEventCreateWithFlags(&Now.Turn, NoTiming));
}

static void enterStream(Stream Next) {
  if (Next != Now.Current) {
    expectSuccess(cudaEventRecord(Now.Turn, Now.Current));
    expectSuccess(cudaStreamWaitEvent(Next, Now.Turn, 0));
  }
  Now.Current = Next;
}

static void waitForDevice(void) { expectSuccess(cudaStreamSynchronize(Now.Current)); }

static void copyInTurn(void *To, const void *From, size_t Bytes) {
  expectSuccess(cudaMemcpyAsync(To, From, Bytes, CopyAnywhere, Now.Current));
}

static void copyNow(void *To, const void *From, size_t Bytes) {
  copyInTurn(To, From, Bytes);
  waitForDevice();
}

static char *take(Pool *From, size_t Bytes) {
  enum { Alignment = 256, SmallestChunk = 1 << 16, LargestStep = 1 << 26 };
  Bytes = (Bytes + Alignment - 1) / Alignment * Alignment;
  if (Bytes > From->Bytes - From->Used) {
    From->Bytes = larger(Bytes, larger(SmallestChunk, smaller(2 * From->Bytes, LargestStep)));
    From->Used = 0;
    expectSuccess(cudaMalloc((void **)&From->Chunk, From->Bytes));
    releaseAtEnd(cudaFree, From->Chunk);
  }
  From->Used += Bytes;
  return From->Chunk + From->Used - Bytes;
}

static char *takeZeros(size_t Bytes) {
  char *Zeros = take(&Now.Scratch, Bytes);
  expectSuccess(cudaMemsetAsync(Zeros, 0, Bytes, Now.Current));
  return Zeros;
}

#endif
