/* The calls of the forward sweep, and the log that takes memory back to how each of them found it.
 *
 * `Needed` has the bytes that the reverse of some step will read. Only those are saved before they
 * are overwritten. `Final` has the bytes that the reverse sweep has not changed yet. The others are
 * put back when the request ends. */
#ifndef KINASE_LIBRARY_CUDA_STEPS_H
#define KINASE_LIBRARY_CUDA_STEPS_H

#include "Blocks.h"

typedef struct Step {
  struct Step *Next;
  Stream On;
  Task *Saved;
  /* Null if the step has no derivative. It takes the bytes that follow this struct. */
  void (*Reverse)(void *);
  /* Whether the host can reach any of its memory. */
  bool IsShared;
} Step;

static Step *currentStep(void) { return Now.Call->Step; }

/* Returns zeros that last until the step has been reversed, or for a tangent until the next starts.
 */
static void *beginStep(Stream On, size_t Bytes) {
  Step *New = allocateZeros(sizeof(Step) + Bytes);
  if (isTangent()) {
    freeList(Now.Steps);
    Now.Steps = NULL;
  }
  *New = (Step){.Next = Now.Steps, .On = On};
  Now.Call->Step = Now.Steps = New;
  enterStream(On);
  return New + 1;
}

static void save(Task **Log, Range R) {
  if (isEmpty(R))
    return;
  addTask(
      Log,
      (Task){.Object = startOf(R), .Copy = take(&Now.Lasting, bytesIn(R)), .Bytes = bytesIn(R)});
  copyInTurn((*Log)->Copy, startOf(R), bytesIn(R));
}

static void noteUse(Array A) { currentStep()->IsShared |= !isOnDevice(A); }

/* What may be changed out of sight is saved at once. */
static void noteNeed(Array A, Range R) {
  noteUse(A);
  if (isTangent())
    return;
  if ((A.Traits & KinaseWrittenUnseen) || (!isOnDevice(A) && (A.Traits & KinaseWrittenByHost)))
    save(&currentStep()->Saved, R);
  else
    addRange(&Now.Needed, R);
}

/* Comes after the step's needs, and before the write. */
static void noteWrite(Array A, Range R) {
  noteUse(A);
  for (Range Piece; !isEmpty(Piece = takeOverlap(&Now.Needed, R));)
    save(&currentStep()->Saved, Piece);
}

static void keepFinal(Range R) {
  for (Range Piece; !isEmpty(Piece = takeOverlap(&Now.Final, R));)
    save(&Now.Restores, Piece);
}

static void undoStep(void) {
  for (Task *Each = currentStep()->Saved; Each; Each = Each->Next) {
    keepFinal(rangeAt(Each->Object, Each->Bytes));
    copyInTurn(Each->Object, Each->Copy, Each->Bytes);
  }
}

#endif
