/* The part of CUDA's runtime and of cuBLAS that derivatives call. The numbers are those of NVIDIA's
 * headers, against which test/cuda/interface.cu checks them. */
#ifndef KINASE_LIBRARY_CUDA_API_H
#define KINASE_LIBRARY_CUDA_API_H

#include <stddef.h>

/* NOLINTBEGIN(readability-identifier-naming) */

enum { CopyAnywhere = 4, MostDynamicBytes = 8, NonBlocking = 1, NoTiming = 2, AttachGlobally = 1 };
enum { PageableMemory, PinnedMemory, DeviceMemory, ManagedMemory };
enum { OutOfDeviceMemory = 2, DriverVersion = 12000 };
enum { AsItIs, Transposed };
enum { ScalarsOnHost };

typedef struct {
  unsigned X, Y, Z;
} Dim3;

/* Later versions have more members. */
typedef struct {
  int Type, Rest[63];
} PointerAttributes;

#ifndef __cplusplus
typedef void *Stream, *Event, *Handle;

int cudaLaunchKernel(const void *, Dim3, Dim3, void **, size_t, Stream);
int cudaFuncSetAttribute(const void *, int, int);
int cudaMalloc(void **, size_t);
int cudaMallocManaged(void **, size_t, unsigned);
int cudaMallocAsync(void **, size_t, Stream);
int cudaHostAlloc(void **, size_t, unsigned);
int cudaFree(void *);
int cudaFreeHost(void *);
int cudaMemGetInfo(size_t *, size_t *);
int cudaMemcpy(void *, const void *, size_t, int);
int cudaMemcpyAsync(void *, const void *, size_t, int, Stream);
int cudaMemset(void *, int, size_t);
int cudaMemsetAsync(void *, int, size_t, Stream);
int cudaPointerGetAttributes(PointerAttributes *, const void *);
int cudaGetSymbolAddress(void **, const void *);
int cudaGetDriverEntryPointByVersion(const char *, void **, unsigned, unsigned long long, int *);
int cudaStreamCreateWithFlags(Stream *, unsigned);
int cudaStreamDestroy(Stream);
int cudaStreamSynchronize(Stream);
int cudaStreamWaitEvent(Stream, Event, unsigned);
int cudaEventCreateWithFlags(Event *, unsigned);
int cudaEventRecord(Event, Stream);
int cudaEventDestroy(Event);
int cudaDeviceSynchronize(void);
int cudaGetDevice(int *);
int cudaGetLastError(void);
const char *cudaGetErrorString(int);

int cublasDestroy_v2(Handle);
int cublasGetStream_v2(Handle, Stream *);
int cublasSetStream_v2(Handle, Stream);
int cublasGetPointerMode_v2(Handle, int *);
int cublasSetPointerMode_v2(Handle, int);

typedef const void *In;
#define IN_BOTH_PRECISIONS(Name, ...)                                                              \
  int cublasS##Name(Handle, __VA_ARGS__), cublasD##Name(Handle, __VA_ARGS__)
IN_BOTH_PRECISIONS(gemm_v2, int, int, int, int, int, In, In, int, In, int, In, void *, int);
IN_BOTH_PRECISIONS(gemmBatched, int, int, int, int, int, In, In, int, In, int, In, void *, int,
                   int);
IN_BOTH_PRECISIONS(gemmStridedBatched, int, int, int, int, int, In, In, int, long long, In, int,
                   long long, In, void *, int, long long, int);
IN_BOTH_PRECISIONS(geam, int, int, int, int, In, In, int, In, In, int, void *, int);
IN_BOTH_PRECISIONS(gemv_v2, int, int, int, In, In, int, In, int, In, void *, int);
IN_BOTH_PRECISIONS(ger_v2, int, int, In, In, int, In, int, void *, int);
IN_BOTH_PRECISIONS(axpy_v2, int, In, In, int, void *, int);
IN_BOTH_PRECISIONS(scal_v2, int, In, void *, int);
IN_BOTH_PRECISIONS(dot_v2, int, In, int, In, int, void *);
IN_BOTH_PRECISIONS(nrm2_v2, int, In, int, void *);
#endif

/* NOLINTEND(readability-identifier-naming) */

#endif
