/* What emitted code knows of the run-time support of logs. */
#ifndef KINASE_REVERSE_SPLIT_LOG_H
#define KINASE_REVERSE_SPLIT_LOG_H

#include <stdint.h>

/* A log while it is written. Its bytes start with a word that is not the recorder's. */
struct KinaseLog {
  char *Bytes;
  /* At first the number of all bytes, and at last of those in use. */
  uint64_t Size;
  /* The head of the *annex*: a list of the blocks that the entries of all threads point to. */
  void **Annex;
  /* In a parallel region: the next ticket. */
  uint64_t *Clock;
};

/* The memory that one argument of a call points to. */
struct KinaseOperand {
  const void *Start;
  uint64_t Bytes, IsRead;
};

enum { KinaseWordsOfPlayback = 4 };

#endif
