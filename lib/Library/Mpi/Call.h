/* What the plugin and the run-time support for MPI both know. Neither includes <mpi.h>: one plugin
 * serves MPICH, whose handles are integers, and Open MPI, whose handles are addresses. */
#ifndef KINASE_LIBRARY_MPI_CALL_H
#define KINASE_LIBRARY_MPI_CALL_H

#include <stdint.h>

/* X(the name after `ompi_mpi_`, the handle in MPICH, the bytes of a float or 0 for an integer).
 * Characters are left out, as programs send raw memory with them. */
#define KINASE_MPI_DATATYPES(X)                                                                    \
  X(double, 0x4c00080b, 8)                                                                         \
  X(float, 0x4c00040a, 4)                                                                          \
  X(dblprec, 0x4c00081f, 8)                                                                        \
  X(real, 0x4c00041c, 4)                                                                           \
  X(int, 0x4c000405, 0)                                                                            \
  X(unsigned, 0x4c000406, 0)                                                                       \
  X(short, 0x4c000203, 0)                                                                          \
  X(unsigned_short, 0x4c000204, 0)                                                                 \
  X(long, 0x4c000807, 0)                                                                           \
  X(unsigned_long, 0x4c000808, 0)                                                                  \
  X(long_long_int, 0x4c000809, 0)                                                                  \
  X(unsigned_long_long, 0x4c000819, 0)                                                             \
  X(int32_t, 0x4c000439, 0)                                                                        \
  X(uint32_t, 0x4c00043d, 0)                                                                       \
  X(int64_t, 0x4c00083a, 0)                                                                        \
  X(uint64_t, 0x4c00083e, 0)                                                                       \
  X(c_bool, 0x4c00013f, 0)                                                                         \
  X(cxx_bool, 0x4c000133, 0)                                                                       \
  X(2int, 0x4c000816, 0)                                                                           \
  X(integer, 0x4c00041b, 0)                                                                        \
  X(datatype_null, 0x0c000000, 0)

enum { MpichMax = 0x58000001, MpichMin, MpichSum };

/* What a call sends, or what it receives. */
struct MpiBuffer {
  /* The shadow of a constant is null. */
  void *Data, *Shadow;
  intptr_t Count, Type, Peer, Tag;
};

/* The arguments of one call. The support makes the call itself, through `Routine`. */
struct MpiCall {
  struct MpiBuffer Sent, Received;
  intptr_t Op, Root, Comm, RequestCount;
  /* `Outcome` is the integer that some routines give back: a flag, an index or a count. */
  void *Handles, *Status, *Outcome;
  void (*Routine)(void);
  /* Messages that say where the call is. */
  const char *Unsupported, *Unmatched;
  /* In reverse mode. The forward half sets the frame, and leaves it null if it has no reverse. */
  void *Arena, *Frame;
};

#endif
