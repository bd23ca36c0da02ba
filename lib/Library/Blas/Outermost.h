/* Shortcuts that only the outermost derivative may take. To a derivative of this code, each of
 * these functions does nothing and gives another answer: see `ShortcutRule`. They stay calls, for
 * derivatives that are taken in the linker, and are the same for both precisions. */
#ifndef KINASE_LIBRARY_BLAS_OUTERMOST_H
#define KINASE_LIBRARY_BLAS_OUTERMOST_H

#include "../../Target/RuntimeHelpers.h"

/* A shortcut for a value that is exactly 0 or 1 would lose its slope there. */
OUT_OF_LINE int kinase_blas_is_outermost(void) {
  volatile int Yes = true;
  return Yes;
}

/* False, but true to a derivative of this code in reverse mode in which the value is active. */
OUT_OF_LINE int kinase_blas_is_reversed(double Value) {
  (void)Value;
  volatile int No = false;
  return No;
}

struct KinaseCopy {
  struct KinaseCopy *Older;
  const char *Source;
  char *Data;
  int64_t ColumnBytes, Columns;
};

static bool isCurrent(const struct KinaseCopy *Copy, int64_t Stride) {
  for (int64_t J = 0; J < Copy->Columns; J++)
    if (memcmp(Copy->Data + J * Copy->ColumnBytes, Copy->Source + J * Stride, Copy->ColumnBytes) !=
        0)
      return false;
  return true;
}

/* The link to a recent copy of the same memory, or null. */
static struct KinaseCopy **findCopy(struct KinaseCopy **Link, const struct KinaseCopy *Like) {
  enum { MostSearched = 32 };
  for (int Age = 0; *Link && Age < MostSearched; Age++, Link = &(*Link)->Older)
    if ((*Link)->Source == Like->Source && (*Link)->ColumnBytes == Like->ColumnBytes &&
        (*Link)->Columns == Like->Columns)
      return Link;
  return NULL;
}

/* Sets `Kept` to a packed copy of some columns. A matrix that only may be overwritten often never
 * is, so the calls that find it unchanged share one copy. */
OUT_OF_LINE int kinase_blas_share_copy(struct KinaseArena *Memory, const void *Source,
                                       int64_t ColumnBytes, int64_t Columns, int64_t Stride,
                                       void **Kept) {
  struct KinaseCopy Wanted = {NULL, Source, NULL, ColumnBytes, Columns};
  struct KinaseCopy **Link = findCopy(&Memory->Copies, &Wanted), *Copy = Link ? *Link : NULL;
  if (Copy)
    *Link = Copy->Older;
  if (!Copy || !isCurrent(Copy, Stride)) {
    Copy = kinase_arena_allocate(Memory, sizeof *Copy, sizeof(void *));
    *Copy = Wanted;
    Copy->Data = kinase_arena_allocate(Memory, ColumnBytes * Columns, CacheLine);
    for (int64_t J = 0; J < Columns; J++)
      memcpy(Copy->Data + J * ColumnBytes, Copy->Source + J * Stride, ColumnBytes);
  }
  Copy->Older = Memory->Copies;
  Memory->Copies = Copy;
  *Kept = Copy->Data;
  return kinase_blas_is_outermost();
}

#endif
