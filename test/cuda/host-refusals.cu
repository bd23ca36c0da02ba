// What a request on the host can't do is refused at its line, with a cure.
//
// REQUIRES: cuda-toolkit
// DEFINE: %{compile} = not %clangxx -x cuda --cuda-gpu-arch=sm_80 %toolkit -O2 \
// DEFINE:   -fno-caret-diagnostics -S %s -o %t.s
// RUN: %{compile} --cuda-host-only 2>&1 | FileCheck %s --check-prefix=HOST --implicit-check-not=error:
// RUN: %{compile} --cuda-device-only 2>&1 | FileCheck %s --check-prefix=DEVICE --implicit-check-not=error:
#include <cublas_v2.h>
#include <kinase/kinase.h>

#define GRADIENT_OF(f)                                                                             \
  void f##_gradient(float *x, float *dx) { __enzyme_autodiff((void *)f, x, dx); }

__global__ void elsewhere(float *x);
void other_file(float *x) {
  // HOST-DAG: host-refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}elsewhere
  elsewhere<<<1, 1>>>(x);
}
GRADIENT_OF(other_file)

cudaGraphExec_t graph;
void replayed(float *x) {
  cudaMemset(x, 0, 4);
  // HOST-DAG: host-refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}this way of launching kernels has no derivative
  cudaGraphLaunch(graph, nullptr);
}
GRADIENT_OF(replayed)

cublasHandle_t handle;
void no_rule(float *x) {
  // HOST-DAG: host-refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}'cublasStrsv_v2'
  cublasStrsv(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, 2, x, 2, x + 4, 1);
}
GRADIENT_OF(no_rule)

__global__ void square(float *x) { *x *= *x; }
void squared(float *x) {
  // HOST-DAG: host-refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}no vector mode
  square<<<1, 1>>>(x);
}
void two_directions(float *x, float *u, float *v) {
  __enzyme_fwddiff((void *)squared, enzyme_width, 2, x, u, v);
}

void of_kernel(float *x, float *dx) {
  // HOST-DAG: host-refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}names a kernel, but has no launch for it
  __enzyme_autodiff((void *)square, x, dx);
}

void reset(float *x) {
  cudaMemset(x, 0, 4);
  // HOST-DAG: host-refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}this would free the shadows
  cudaDeviceReset();
}
GRADIENT_OF(reset)

__global__ void append(float *x, int *count) {
  // DEVICE-DAG: error: {{.*}}this value may differ then
  // DEVICE-DAG: 'append' at {{.*}}host-refusals.cu:[[@LINE+1]]
  x[1 + atomicAdd(count, 1)] = x[0] * x[0];
}
int *count;
void appended(float *x) { append<<<1, 4>>>(x, count); }
GRADIENT_OF(appended)

__global__ void by_table(float **rows) {
  // DEVICE-DAG: host-refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}can't tell which memory this access is to
  rows[threadIdx.x][0] = 2;
}
void tabled(float *x) { by_table<<<1, 4>>>(reinterpret_cast<float **>(x)); }
GRADIENT_OF(tabled)
