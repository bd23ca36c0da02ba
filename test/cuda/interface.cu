// What the run-time support of host requests assumes of CUDA is what NVIDIA's headers say. The
// manual's command builds an example, which links only if those functions exist.
//
// REQUIRES: cuda-toolkit
// RUN: %clangxx -x cuda --cuda-host-only %toolkit -I%root/lib -fsyntax-only %s
// RUN: %clangxx -x cuda --cuda-gpu-arch=sm_90 %toolkit -O2 %root/docs/examples/transformer.cu \
// RUN:   -L%cuda-root/lib64 -lcublas -lcudart_static -ldl -lrt -pthread -o %t
#include "../tools/simt/Properties.h"
#include "Library/Cuda/Api.h"

#include <cublas_v2.h>
#include <cuda.h>

#define SAME(ours, theirs) static_assert(int(ours) == int(theirs))
SAME(CopyAnywhere, cudaMemcpyDefault);
SAME(MostDynamicBytes, cudaFuncAttributeMaxDynamicSharedMemorySize);
SAME(NonBlocking, cudaStreamNonBlocking);
SAME(NoTiming, cudaEventDisableTiming);
SAME(AttachGlobally, cudaMemAttachGlobal);
SAME(PageableMemory, cudaMemoryTypeUnregistered);
SAME(PinnedMemory, cudaMemoryTypeHost);
SAME(DeviceMemory, cudaMemoryTypeDevice);
SAME(ManagedMemory, cudaMemoryTypeManaged);
SAME(OutOfDeviceMemory, cudaErrorMemoryAllocation);
SAME(AsItIs, CUBLAS_OP_N);
SAME(Transposed, CUBLAS_OP_T);
SAME(ScalarsOnHost, CUBLAS_POINTER_MODE_HOST);
SAME(sizeof(Dim3), sizeof(dim3));
SAME(offsetof(PointerAttributes, Type), offsetof(cudaPointerAttributes, type));
static_assert(sizeof(PointerAttributes) >= sizeof(cudaPointerAttributes));
#if CUDA_VERSION >= 13000
SAME(offsetof(simt::DeviceProperties, Major), offsetof(cudaDeviceProp, major));
SAME(offsetof(simt::DeviceProperties, Multiprocessors),
     offsetof(cudaDeviceProp, multiProcessorCount));
#endif
static_assert(DriverVersion <= CUDA_VERSION);

cudaError_t (*find_entry)(const char *, void **, unsigned, unsigned long long,
                          cudaDriverEntryPointQueryResult *) = cudaGetDriverEntryPointByVersion;
CUresult (*find_range)(CUdeviceptr *, size_t *, CUdeviceptr) = cuMemGetAddressRange;
