/* The part of MPI's binary interface that the support uses: Open MPI's, or else MPICH's. */
#ifndef KINASE_LIBRARY_MPI_ABI_H
#define KINASE_LIBRARY_MPI_ABI_H

#include "../../Target/RuntimeHelpers.h"
#include "Call.h"

// NOLINTBEGIN(readability-identifier-naming)
#ifdef OPEN_MPI
typedef struct Object *Handle;
typedef struct {
  int Source, Tag, Error, Cancelled;
  size_t Bytes;
} Status;
enum {
  ProcNull = -2,
  InPlace = 1,
  StatusIgnore = 0,
  TagBoundKey = 0,
  FirstCombiner = 0,
  RowMajor = 0
};
#define DECLARE(Name, ...) extern struct Object ompi_mpi_##Name;
KINASE_MPI_FLOATS(DECLARE)
KINASE_MPI_PAIRS(DECLARE)
KINASE_MPI_INTEGERS(DECLARE)
KINASE_MPI_BYTES(DECLARE)
extern struct Object ompi_mpi_packed, ompi_mpi_comm_world, ompi_mpi_comm_self, ompi_mpi_comm_null,
    ompi_mpi_op_max, ompi_mpi_op_min, ompi_mpi_op_sum, ompi_mpi_op_minloc, ompi_mpi_op_maxloc;
#define HANDLE(Name, InMpich) (&ompi_mpi_##Name)
#else
typedef int Handle;
typedef struct {
  int Bytes[2], Source, Tag, Error;
} Status;
enum {
  ProcNull = -1,
  InPlace = -1,
  StatusIgnore = 1,
  TagBoundKey = 0x64400001,
  FirstCombiner = 1,
  RowMajor = 56
};
#define HANDLE(Name, InMpich) ((Handle)(InMpich))
#endif

#define WORLD HANDLE(comm_world, 0x44000000)
#define SELF HANDLE(comm_self, 0x44000001)
#define NO_COMM HANDLE(comm_null, 0x04000000)
#define DOUBLE HANDLE(double, 0x4c00080b)
#define FLOAT HANDLE(float, 0x4c00040a)
#define BYTE HANDLE(byte, 0x4c00010d)
#define PACKED HANDLE(packed, MpichPacked)
#define SHORT HANDLE(short, 0x4c000203)
#define DOUBLE_INT HANDLE(double_int, 0x8c000001)
#define MAX HANDLE(op_max, MpichMax)
#define MIN HANDLE(op_min, MpichMin)
#define SUM HANDLE(op_sum, MpichSum)
#define MINLOC HANDLE(op_minloc, MpichMinloc)
#define MAXLOC HANDLE(op_maxloc, MpichMaxloc)
#define IGNORED ((Status *)StatusIgnore)
#define IN_PLACE ((void *)InPlace)
enum { Undefined = -32766, Congruent = 1 };

/* How a datatype was made. */
enum Combiner {
  Named = FirstCombiner,
  Dup,
  Contiguous,
  Vector,
  Hvector = Vector + 2,
  Indexed,
  Hindexed = Indexed + 2,
  IndexedBlock,
  Struct = IndexedBlock + 2,
  Subarray,
  Resized = Subarray + 5,
  HindexedBlock
};

typedef int Sender(const void *, int, Handle, int, int, Handle);
typedef int Receiver(void *, int, Handle, int, int, Handle, Status *);
typedef int Starter(void *, int, Handle, int, int, Handle, Handle *);
typedef int RequestUser(Handle *);
typedef void Combination(void *, void *, int *, Handle *);
typedef int AttributeCopier(Handle, int, void *, void *, void *, int *);
typedef int AttributeDeleter(Handle, int, void *, void *);

Receiver MPI_Recv;
Starter MPI_Isend, MPI_Issend, MPI_Irecv;
Starter PMPI_Send_init, PMPI_Ssend_init, PMPI_Bsend_init, PMPI_Rsend_init, PMPI_Recv_init;
RequestUser MPI_Start, MPI_Request_free, PMPI_Request_free;
int MPI_Sendrecv(const void *, int, Handle, int, int, void *, int, Handle, int, int, Handle,
                 Status *);

#define BOTH(Blocking, Nonblocking, ...)                                                           \
  int MPI_##Blocking(__VA_ARGS__, Handle), MPI_##Nonblocking(__VA_ARGS__, Handle, Handle *);
#define EVEN const void *, int, Handle
#define UNEVEN const void *, const int *, const int *, Handle
#define REDUCED const void *, void *, int, Handle, Handle
BOTH(Bcast, Ibcast, EVEN, int)
BOTH(Reduce, Ireduce, REDUCED, int)
BOTH(Allreduce, Iallreduce, REDUCED)
BOTH(Scan, Iscan, REDUCED)
BOTH(Exscan, Iexscan, REDUCED)
BOTH(Reduce_scatter_block, Ireduce_scatter_block, REDUCED)
BOTH(Reduce_scatter, Ireduce_scatter, const void *, void *, const int *, Handle, Handle)
BOTH(Gather, Igather, EVEN, EVEN, int)
BOTH(Scatter, Iscatter, EVEN, EVEN, int)
BOTH(Allgather, Iallgather, EVEN, EVEN)
BOTH(Alltoall, Ialltoall, EVEN, EVEN)
BOTH(Gatherv, Igatherv, EVEN, UNEVEN, int)
BOTH(Scatterv, Iscatterv, UNEVEN, EVEN, int)
BOTH(Allgatherv, Iallgatherv, EVEN, UNEVEN)
BOTH(Alltoallv, Ialltoallv, UNEVEN, UNEVEN)

int MPI_Op_create(Combination *, int, Handle *);
int MPI_Op_free(Handle *);
int MPI_Wait(Handle *, Status *);
int MPI_Waitall(int, Handle *, Status *);
int MPI_Waitany(int, Handle *, int *, Status *);
int MPI_Waitsome(int, Handle *, int *, int *, Status *);
int MPI_Test(Handle *, int *, Status *);
int MPI_Testall(int, Handle *, int *, Status *);
int MPI_Testany(int, Handle *, int *, int *, Status *);
int MPI_Request_get_status(Handle, int *, Status *);
int MPI_Get_count(const Status *, Handle, int *);
int MPI_Get_elements_x(const Status *, Handle, long long *);
int MPI_Pack(const void *, int, Handle, void *, int, int *, Handle);
int MPI_Unpack(const void *, int, int *, void *, int, Handle, Handle);
int MPI_Pack_size(int, Handle, Handle, int *);
int MPI_Type_create_struct(int, const int *, const intptr_t *, const Handle *, Handle *);
int MPI_Type_create_keyval(AttributeCopier *, AttributeDeleter *, int *, void *);
int MPI_Type_get_attr(Handle, int, void *, int *);
int MPI_Type_set_attr(Handle, int, void *);
int MPI_Type_get_contents(Handle, int, int, int, int *, intptr_t *, Handle *);
int MPI_Type_get_extent(Handle, intptr_t *, intptr_t *);
int MPI_Type_size(Handle, int *);
int MPI_Type_create_hindexed(int, const int *, const intptr_t *, Handle, Handle *);
int MPI_Type_create_resized(Handle, intptr_t, intptr_t, Handle *);
int MPI_Type_get_envelope(Handle, int *, int *, int *, int *);
int MPI_Type_contiguous(int, Handle, Handle *);
int MPI_Type_dup(Handle, Handle *);
int MPI_Type_commit(Handle *);
int MPI_Type_free(Handle *);
int MPI_Comm_rank(Handle, int *);
int MPI_Comm_size(Handle, int *);
int MPI_Comm_test_inter(Handle, int *);
int MPI_Comm_dup(Handle, Handle *);
int MPI_Comm_compare(Handle, Handle, int *);
int MPI_Comm_create_group(Handle, Handle, int, Handle *);
int MPI_Comm_group(Handle, Handle *);
int MPI_Comm_create_keyval(AttributeCopier *, AttributeDeleter *, int *, void *);
int MPI_Comm_get_attr(Handle, int, void *, int *);
int MPI_Comm_set_attr(Handle, int, void *);
int MPI_Group_translate_ranks(Handle, int, const int *, Handle, int *);
int MPI_Group_incl(Handle, int, const int *, Handle *);
int MPI_Group_free(Handle *);
int PMPI_Init(int *, char ***);
int PMPI_Init_thread(int *, char ***, int, int *);
// NOLINTEND(readability-identifier-naming)

#endif
