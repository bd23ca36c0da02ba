/* What the plugin and the run-time support for MPI both know. Neither includes <mpi.h>: one plugin
 * serves MPICH, whose handles are integers, and Open MPI, whose handles are addresses. */
#ifndef KINASE_LIBRARY_MPI_CALL_H
#define KINASE_LIBRARY_MPI_CALL_H

#include <stdint.h>

/* Predefined datatypes, as X(the name after `ompi_mpi_`, the handle in MPICH). */
#define KINASE_MPI_FLOATS(X)                                                                       \
  X(double, 0x4c00080b)                                                                            \
  X(float, 0x4c00040a)                                                                             \
  X(dblprec, 0x4c00081f)                                                                           \
  X(real, 0x4c00041c)

/* A float and an integer, for MPI_MINLOC and MPI_MAXLOC. */
#define KINASE_MPI_PAIRS(X)                                                                        \
  X(double_int, 0x8c000001)                                                                        \
  X(float_int, 0x8c000000)

#define KINASE_MPI_INTEGERS(X)                                                                     \
  X(int, 0x4c000405)                                                                               \
  X(unsigned, 0x4c000406)                                                                          \
  X(short, 0x4c000203)                                                                             \
  X(unsigned_short, 0x4c000204)                                                                    \
  X(long, 0x4c000807)                                                                              \
  X(unsigned_long, 0x4c000808)                                                                     \
  X(long_long_int, 0x4c000809)                                                                     \
  X(unsigned_long_long, 0x4c000819)                                                                \
  X(int16_t, 0x4c000238)                                                                           \
  X(uint16_t, 0x4c00023c)                                                                          \
  X(int32_t, 0x4c000439)                                                                           \
  X(uint32_t, 0x4c00043d)                                                                          \
  X(int64_t, 0x4c00083a)                                                                           \
  X(uint64_t, 0x4c00083e)                                                                          \
  X(aint, 0x4c000843)                                                                              \
  X(offset, 0x4c000844)                                                                            \
  X(count, 0x4c000845)                                                                             \
  X(wchar, 0x4c00040e)                                                                             \
  X(c_bool, 0x4c00013f)                                                                            \
  X(cxx_bool, 0x4c000133)                                                                          \
  X(2int, 0x4c000816)                                                                              \
  X(integer, 0x4c00041b)                                                                           \
  X(logical, 0x4c00041d)                                                                           \
  X(2integer, 0x4c000820)                                                                          \
  X(datatype_null, 0x0c000000)

/* Programs send raw memory with these. */
#define KINASE_MPI_BYTES(X)                                                                        \
  X(byte, 0x4c00010d)                                                                              \
  X(char, 0x4c000101)                                                                              \
  X(signed_char, 0x4c000118)                                                                       \
  X(unsigned_char, 0x4c000102)                                                                     \
  X(int8_t, 0x4c000137)                                                                            \
  X(uint8_t, 0x4c00013b)

/* The bytes of an element, which its handle in MPICH tells. */
#define KINASE_MPI_WIDTH(InMpich) ((InMpich) >> 8 & 0xFF)

/* The collectives that have derivatives. */
enum MpiCollective {
  Bcast,
  Reduce,
  Allreduce,
  Scan,
  Exscan,
  ReduceScatter,
  ReduceScatterv,
  Gather,
  Scatter,
  Allgather,
  Alltoall,
  Gatherv,
  Scatterv,
  Allgatherv,
  Alltoallv,
};

/* When a send is complete, or else how a buffer is received. */
enum MpiTransfer { StandardSend, SynchronousSend, BufferedSend, PlainReceive, ReceiveInPlace };

enum { MpichMax = 0x58000001, MpichMin, MpichSum, MpichMinloc = 0x5800000b, MpichMaxloc };
enum { MpichPacked = 0x4c00010f };

/* What a call sends, or what it receives. */
struct MpiBuffer {
  /* The shadow of a constant is null. */
  void *Data, *Shadow;
  intptr_t Count, Type, Peer, Tag;
  /* For a collective whose blocks differ: the length and the start of each rank's. */
  const int *Counts, *Displacements;
  /* How many bytes come before the first float, if there is a shadow. */
  intptr_t BeforeFloats;
};

/* The arguments of one call. The support makes the call itself, through `Routine`. */
struct MpiCall {
  /* `Packed` is the bytes that MPI_Pack writes, or MPI_Unpack reads. */
  struct MpiBuffer Sent, Received, Packed;
  intptr_t Op, Root, Comm, Request;
  /* The `MpiTransfer`, or the `MpiCollective`. */
  intptr_t Kind;
  /* How many handles there are. A routine that is for one has no such parameter. */
  intptr_t RequestCount, IsForOneRequest;
  /* Whether a displacement in bytes may lead from one object to another. */
  intptr_t SpansObjects;
  /* Whether messages of MPI_PACKED have derivatives. */
  intptr_t PacksFloats;
  /* Whether all requests that the call starts were made in sight of it. */
  intptr_t StartsOwnRequests;
  /* `Outcome` is the integer that some routines give back: an index, a count or a position. */
  void *Handles, *Status, *Outcome;
  int *Flag, *Indices;
  void (*Routine)(void);
  /* Messages that say where the call is. */
  const char *Unsupported, *Unmatched, *Unshadowed, *Mistyped;
  /* In reverse mode. The augmented primal sets the frame, and leaves it null if it has no reverse.
   */
  void *Arena, *Frame;
};

/* The steps by which a program came to the buffer of a persistent request. Each lists the pointers
 * that it went through: within the buffer's own array, within the object around that, and then
 * within each object from which the pointer of the step before was loaded. */
enum MpiTrailStep { WithinArray, WithinObject, FirstLoad, TrailLength = FirstLoad + 4 };

enum MpiShapeTrait {
  /* The function takes it for a struct, or an array of those. */
  IsRecord = 1,
  HoldsFloats = 2,
  HoldsOnlyFloats = 4,
};

/* What the function's code shows of the memory at a pointer. Shapes lie in a table of words. */
struct MpiShape {
  /* The bytes that its type has. */
  int64_t Extent;
  int64_t Traits, PointerCount;
  /* For each pointer in it, two more words follow: its offset, and the index of its shape. */
};

#endif
