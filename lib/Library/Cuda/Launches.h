/* The derivative of a launch. */
#ifndef KINASE_LIBRARY_CUDA_LAUNCHES_H
#define KINASE_LIBRARY_CUDA_LAUNCHES_H

#include "Copies.h"

typedef struct {
  Array Memory;
  int64_t Uses, Elements, Scalar;
  Range Read, Written;
  /* Null for a constant. */
  char *Shadow;
} Operand;

typedef struct {
  int64_t Count, ShadowsDynamicMemory, TapeBytes[2];
  Operand Operands[];
} Launch;

#define FOR_EACH_OPERAND(Each, L)                                                                  \
  for (Operand *Each = (L)->Operands; Each < (L)->Operands + (L)->Count; Each++)

static int scalarCount(void) { return (int)Now.Site->Count - KinaseFirstScalar; }

static Dim3 extentsFrom(int First) {
  return (Dim3){integerIn(First), integerIn(First + 1), integerIn(First + 2)};
}

static size_t countOf(Dim3 Extents) { return (size_t)Extents.X * Extents.Y * Extents.Z; }

static int launchAsGiven(const void *Kernel, void **Arguments, size_t DynamicBytes) {
  return cudaLaunchKernel(Kernel, extentsFrom(KinaseGrid), extentsFrom(KinaseBlock), Arguments,
                          DynamicBytes, Now.Current);
}

static int launchPrimal(void) {
  int Count = scalarCount();
  uint64_t Words[Count + 1];
  void *Arguments[Count + 1];
  for (int Number = 0; Number < Count; Number++) {
    const KinasePart *Part = &Now.Site->Parts[Number];
    if (Part->Offset == 0)
      Arguments[Part->Kind] = &Words[Number];
    memcpy((char *)Arguments[Part->Kind] + Part->Offset,
           &argument(KinaseFirstScalar + Number)->Value, Part->Bytes);
  }
  return launchAsGiven(Now.Site->Primal, Arguments, argument(KinaseDynamicBytes)->Value);
}

/* Returns where the kernel's further arguments go. */
static void **listScalars(void **Arguments) {
  for (int Number = 0; Number < scalarCount(); Number++)
    *Arguments++ = &argument(KinaseFirstScalar + Number)->Value;
  return Arguments;
}

/* It reads no memory, and so need not wait for the other kernels. */
static const KinaseSurvey *survey(void) {
  if (!Now.ForSurveys) {
    expectSuccess(cudaStreamCreateWithFlags(&Now.ForSurveys, NonBlocking));
    releaseAtEnd(cudaStreamDestroy, Now.ForSurveys);
    expectSuccess(cudaHostAlloc((void **)&Now.Report, sizeof *Now.Report, 0));
    releaseAtEnd(cudaFreeHost, Now.Report);
  }
  void *Arguments[scalarCount() + KinaseFirstScalar], **Next = listScalars(Arguments);
  for (int Axis = 0; Axis < 3; Axis++) {
    Next[Axis] = &argument(KinaseBlock + Axis)->Value;
    Next[3 + Axis] = &argument(KinaseGrid + Axis)->Value;
  }
  Next[6] = (void *)&Now.Report;
  Dim3 One = {1, 1, 1};
  expectSuccess(cudaLaunchKernel(Now.Site->Kernels[KinaseSurveyKernel], One, One, Arguments, 0,
                                 Now.ForSurveys));
  expectSuccess(cudaStreamSynchronize(Now.ForSurveys));
  return Now.Report;
}

/* One in constant memory that the host never names can't change, and is left out. */
static Array variableOf(const KinaseOperand *Known) {
  Array A = {Known->Variable, NULL,
             argument(KinaseStream)->Traits & (KinaseWrittenUnseen | KinaseWrittenByHost), NULL};
  for (const KinaseVariable *Each = Now.Site->Variables; Each->Symbol; Each++)
    if (Each->Name == Known->Name)
      expectSuccess(cudaGetSymbolAddress((void **)&A.Pointer, Each->Symbol));
  A.In = blockAt(A.Pointer);
  return A;
}

static Range rangeOf(const char *Pointer, KinaseExtent Bytes) {
  int64_t Address = (int64_t)Pointer;
  return !Pointer || Bytes.End <= Bytes.Start || Address + Bytes.End <= 0
             ? (Range){0, 0}
             : (Range){Address + Bytes.Start < 0 ? 0 : Address + Bytes.Start, Address + Bytes.End};
}

/* The pointer itself may lie just outside its block: at its end, or before an array that counts
 * from 1. */
static Block *blockOf(const char *Pointer, Range Reach) {
  uintptr_t Nearest = smaller(larger((uintptr_t)Pointer, Reach.Start), Reach.End - 1);
  Block *In = blockAt(startOf((Range){Nearest, Nearest}));
  if (!In)
    return blockAt(Pointer - 1) ? blockAt(Pointer - 1) : blockAt(Pointer + sizeof(double));
  if (In->Span.End - Nearest <= sizeof(double) && Reach.End > In->Span.End + sizeof(double) &&
      blockAt(startOf((Range){In->Span.End, In->Span.End})))
    stopAt("a pointer is at the border of two blocks, and the kernel's indices don't show which it "
           "is for",
           "", "pass the start of the block, and an offset");
  return In;
}

static Operand operandOf(const KinaseOperand *Known, const Operand *Earlier) {
  Operand New = {.Uses = Known->Uses,
                 .Elements = Known->Elements,
                 .Scalar = KinaseFirstScalar + Known->Scalar};
  if (Known->Uses & KinaseScalar)
    return New;
  Array *A = &New.Memory;
  *A = Known->Scalar >= 0   ? arrayIn((int)New.Scalar)
       : Known->Parent >= 0 ? arrayBehind(Earlier[Known->Parent].Memory, Known->Offset)
                            : variableOf(Known);
  New.Read = rangeOf(A->Pointer, Known->Read);
  New.Written = rangeOf(A->Pointer, Known->Written);
  Range Reach = hullOf(New.Read, New.Written);
  if (!isEmpty(Reach))
    A->In = blockOf(A->Pointer, Reach);
  if (!A->In && !isEmpty(Reach))
    stopAt("the kernel is given memory that CUDA has not allocated", "",
           "take it from cudaMalloc or cudaMallocManaged, or pass null if it is not used");
  if (A->In) {
    New.Read = intersection(New.Read, A->In->Span);
    New.Written = intersection(New.Written, A->In->Span);
    A->In->Elements |= (int)Known->Elements;
  }
  return New;
}

static bool holdsFloats(const Operand *O, int Use) {
  return (O->Uses & Use) && !(O->Uses & (KinaseOnlyIntegers | KinaseScalar));
}

static bool isActiveScalar(const Operand *O) {
  return (O->Uses & KinaseScalar) && (argument((int)O->Scalar)->Traits & KinaseActive);
}

/* Integers may be floats in disguise. */
static void expectNothingLost(const Operand *O) {
  bool Copies = (O->Uses & KinaseCopies) && !isEmpty(O->Read);
  bool Overwrites =
      (O->Uses & KinaseOnlyIntegers) && !(O->Uses & KinaseClears) && !isEmpty(O->Written);
  if ((Copies || Overwrites) && (O->Memory.In->Elements || O->Memory.Given) && shadowOf(O->Memory))
    stopAt(Copies ? "the kernel copies integers from a block that may hold active floats"
                  : "the kernel writes integers to a block that may hold active floats",
           "",
           "give its parameters the type of the floats, or keep the integers in a block of their "
           "own that has no shadow");
}

/* Returns whether the launch has a derivative. */
static bool findShadows(Launch *L) {
  bool IsVaried = false, HasSeeds = false;
  FOR_EACH_OPERAND (Each, L) {
    IsVaried |= isActiveScalar(Each) || (holdsFloats(Each, KinaseReads) && isVaried(Each->Memory));
    expectNothingLost(Each);
  }
  FOR_EACH_OPERAND (Each, L)
    if (IsVaried && holdsFloats(Each, KinaseWrites) && !isEmpty(Each->Written)) {
      makeVaried(Each->Memory);
      Each->Memory.In->HidesPointers |= !isTangent();
    }
  FOR_EACH_OPERAND (Each, L) {
    bool HasShadow = holdsFloats(Each, KinaseReads | KinaseWrites) || (Each->Uses & KinaseClears);
    Each->Shadow = HasShadow ? shadowOf(Each->Memory) : NULL;
    HasSeeds |= Each->Shadow && !isEmpty(Each->Written);
  }
  return HasSeeds;
}

static Range reachOf(const Operand *O) { return hullOf(O->Read, O->Written); }

static Range reachInShadow(const Operand *O) {
  uintptr_t Shift = (uintptr_t)O->Shadow - (uintptr_t)O->Memory.Pointer;
  return O->Shadow && !isEmpty(reachOf(O))
             ? (Range){reachOf(O).Start + Shift, reachOf(O).End + Shift}
             : (Range){0, 0};
}

static bool areApart(Launch *L) {
  FOR_EACH_OPERAND (X, L)
    FOR_EACH_OPERAND (Y, L)
      if (X != Y && (!isEmpty(intersection(X->Written, reachOf(Y))) ||
                     !isEmpty(intersection(reachInShadow(X), reachInShadow(Y)))))
        return false;
  return true;
}

/* The bound may be far above the need, as for an iteration with a limit. So a tape gets at most
 * half of the free memory, and a thread that needs more turns to the heap. */
static int64_t affordable(int64_t BytesOfEach, size_t Threads) {
  enum { AlwaysFits = 1 << 26, Alignment = 16 };
  size_t Free = 0, Total = 0;
  if ((size_t)BytesOfEach <= AlwaysFits / Threads)
    return BytesOfEach;
  expectSuccess(cudaMemGetInfo(&Free, &Total));
  size_t Room = larger(Free / 2, Now.Scratch.Bytes - Now.Scratch.Used);
  return (int64_t)smaller(BytesOfEach, Room / Threads / Alignment * Alignment);
}

static int launchMember(const Launch *L, enum KinaseKernel Member, KinaseBinding *Bindings,
                        size_t DynamicBytes) {
  enum { Words = sizeof(KinaseBinding) / sizeof(int64_t) };
  const void *Kernel = Now.Site->Kernels[Member];
  if (!Kernel)
    stopAt("the kernel's derivative in this mode was not compiled", "",
           "give the kernel __attribute__((annotate(\"enzyme_launched\")))");
  void *Arguments[scalarCount() + Words * L->Count + 2], **Next = listScalars(Arguments);
  for (int64_t Word = 0; Word < Words * L->Count; Word++)
    *Next++ = (int64_t *)Bindings + Word;
  size_t Threads = countOf(extentsFrom(KinaseGrid)) * countOf(extentsFrom(KinaseBlock));
  int64_t TapeBytes =
      isTangent() ? 0 : affordable(L->TapeBytes[Member == KinaseGeneralGradient], Threads);
  char *Tape = take(&Now.Scratch, TapeBytes * Threads);
  Next[0] = (void *)&Tape;
  Next[1] = &TapeBytes;
  DynamicBytes = L->ShadowsDynamicMemory ? (DynamicBytes + 15) / 16 * 32 : DynamicBytes;
  int Error = DynamicBytes ? cudaFuncSetAttribute(Kernel, MostDynamicBytes, (int)DynamicBytes) : 0;
  if (Error && Member != KinaseFastGradient) {
    char Cause[128];
    snprintf(
        Cause, sizeof Cause,
        "the launch needs %zu bytes of dynamic shared memory with their shadow, but CUDA says: ",
        DynamicBytes);
    stopAt(Cause, cudaGetErrorString(Error), "use smaller tiles");
  }
  return Error ? Error : launchAsGiven(Kernel, Arguments, DynamicBytes);
}

static void bind(Launch *L, KinaseBinding *Bindings) {
  FOR_EACH_OPERAND (Each, L) {
    KinaseBinding *B = &Bindings[Each - L->Operands];
    *B = (KinaseBinding){.Pointer = Each->Memory.Pointer, .Shadow = Each->Shadow};
    if (isActiveScalar(Each))
      B->Shadow = isTangent() ? pointerAt((char *)&argument((int)Each->Scalar)->Change)
                              : takeZeros(sizeof(double));
  }
}

/* Gives the fast gradient its shadows of floats, and its copies in each block. Returns the bytes of
 * dynamic memory. */
static size_t bindForSpeed(Launch *L, KinaseBinding *Bindings) {
  enum { MostCopiedBytes = 24 << 10, Alignment = 16 };
  size_t Used = argument(KinaseDynamicBytes)->Value, Limit = Used + MostCopiedBytes;
  FOR_EACH_OPERAND (Each, L) {
    KinaseBinding *B = &Bindings[Each - L->Operands];
    int64_t Scale = Each->Uses & KinaseWidened ? 2 : 1,
            Size = (int64_t)bytesOfElement(Each->Elements);
    int64_t Start = (int64_t)(Each->Read.Start - (uintptr_t)B->Pointer) / Size * Size * Scale;
    size_t Bytes = (bytesIn(Each->Read) + Size - 1) / Size * Size * Scale;
    if (Each->Uses & KinaseScalar)
      Start = 0, Bytes = larger(Size, sizeof(float));
    if (!B->Shadow || !Bytes)
      continue;
    if (Each->Uses & KinaseWidened)
      B->Shadow = takeZeros(Bytes) - Start;
    size_t Place = (Used + Alignment - 1) / Alignment * Alignment;
    if ((Each->Uses & KinaseCommon) && Place + Bytes <= Limit) {
      *B = (KinaseBinding){B->Pointer, B->Shadow, Start, (int64_t)Bytes, (int64_t)Place};
      Used = Place + Bytes;
    }
  }
  return Used;
}

/* Returns whether the launch had the registers and the shared memory that it needs. */
static bool tryFastGradient(Launch *L, KinaseBinding *Bindings) {
  bind(L, Bindings);
  if (launchMember(L, KinaseFastGradient, Bindings, bindForSpeed(L, Bindings)))
    return cudaGetLastError(), false;
  FOR_EACH_OPERAND (Each, L)
    if ((Each->Uses & KinaseWidened) && Each->Shadow) {
      int64_t Start = (int64_t)(Each->Read.Start - (uintptr_t)Each->Memory.Pointer) / 2;
      sumOnDevice(Each->Shadow + 2 * Start, Bindings[Each - L->Operands].Shadow + 4 * Start,
                  (bytesIn(Each->Read) + 1) / 2, Each->Elements, true);
    }
  return true;
}

static bool keepRewritten(Launch *L, int Use) {
  bool Rewrites = false;
  FOR_EACH_OPERAND (Each, L)
    if (Each->Uses & Use) {
      keepFinal(Each->Written);
      Rewrites = true;
    }
  return Rewrites;
}

static void reverseLaunch(void *Data) {
  Launch *L = Data;
  KinaseBinding Bindings[KinaseMostOperands];
  bool Rewrites = keepRewritten(L, KinaseRewrites);
  if (!areApart(L) || !tryFastGradient(L, Bindings)) {
    Rewrites = keepRewritten(L, KinaseWrites);
    bind(L, Bindings);
    expectSuccess(
        launchMember(L, KinaseGeneralGradient, Bindings, argument(KinaseDynamicBytes)->Value));
  }
  FOR_EACH_OPERAND (Each, L)
    if (isActiveScalar(Each))
      copyNow(&argument((int)Each->Scalar)->Change, Bindings[Each - L->Operands].Shadow,
              sizeof(double));
  if (Rewrites)
    undoStep();
}

static int differentiateLaunch(void) {
  const KinaseSurvey *Report = survey();
  Launch *L = beginStep(pointerIn(KinaseStream), sizeof(Launch) + Report->Count * sizeof(Operand));
  /* A program may launch an empty grid, and ignore the error. */
  if (!countOf(extentsFrom(KinaseGrid)))
    return launchPrimal();
  *L = (Launch){
      Report->Count, Report->ShadowsDynamicMemory, {Report->TapeBytes[0], Report->TapeBytes[1]}};
  FOR_EACH_OPERAND (Each, L)
    *Each = operandOf(&Report->Operands[Each - L->Operands], L->Operands);
  bool HasDerivative = findShadows(L);
  FOR_EACH_OPERAND (Each, L)
    if (HasDerivative && !isEmpty(Each->Read))
      noteNeed(Each->Memory, Each->Read);
  FOR_EACH_OPERAND (Each, L)
    if (!isEmpty(Each->Written))
      noteWrite(Each->Memory, Each->Written);
  if (HasDerivative && isTangent()) {
    KinaseBinding Bindings[KinaseMostOperands];
    bind(L, Bindings);
    expectSuccess(
        launchMember(L, KinaseTangentKernel, Bindings, argument(KinaseDynamicBytes)->Value));
  } else {
    currentStep()->Reverse = HasDerivative ? reverseLaunch : NULL;
    expectSuccess(launchPrimal());
  }
  return 0;
}

#endif
