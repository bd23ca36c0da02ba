// Loads and stores with cache hints, of floats and of their bits, are plain ones to a derivative.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s -I%S/Inputs --assemble --schedules 1
// RUN: %simt %s -I%S/Inputs -O0 --schedules 1
#include "harness.h"

// Clang's headers lack some hints. These are written as CUDA's own are.
#define HINTED_LOAD(name, hint)                                                                    \
  __device__ float2 name(const float2 *p) {                                                        \
    float2 v;                                                                                      \
    asm volatile("ld.global." hint ".v2.f32 {%0,%1}, [%2];" : "=f"(v.x), "=f"(v.y) : "l"(p));      \
    return v;                                                                                      \
  }
#define HINTED_STORE(name, hint)                                                                   \
  __device__ void name(float2 *p, float2 v) {                                                      \
    asm("st.global." hint ".v2.f32 [%0], {%1,%2};" ::"l"(p), "f"(v.x), "f"(v.y) : "memory");       \
  }
HINTED_LOAD(load_ca, "ca")
HINTED_LOAD(load_lu, "lu")
HINTED_LOAD(load_once, "nc.L1::no_allocate.L2::128B")
HINTED_STORE(store_cs, "cs")
HINTED_STORE(store_cg, "cg")
HINTED_STORE(store_wb, "wb")

/// Each thread multiplies the numbers that fit in one `Packet`, which is how it moves them.
template <class T, class Packet, class Hints> struct Product {
  static constexpr int count = sizeof(Packet) / sizeof(T);

  DEVICE_FUNCTION {
    int i = thread_index();
    Packet packet = Hints::load(reinterpret_cast<const Packet *>(a) + i);
    T numbers[count];
    memcpy(numbers, &packet, sizeof packet);
    for (int k = 0; k < count; k++)
      numbers[k] *= numbers[k] * b[k];
    memcpy(&packet, numbers, sizeof packet);
    Hints::store(reinterpret_cast<Packet *>(y) + i, packet);
  }
  REFERENCE {
    for (int i = 0; i < n * count; i++)
      y[i] = a[i] * a[i] * b[i % count];
  }
  static Shape shape(int n) { return {1, unsigned(n), n * count, count, n * count}; }
};

#define CHECK_HINTS(T, Packet, loading, storing)                                                   \
  {                                                                                                \
    struct Hints {                                                                                 \
      static __device__ Packet load(const Packet *p) { return loading(p); }                        \
      static __device__ void store(Packet *p, Packet v) { storing(p, v); }                         \
    };                                                                                             \
    using Case = Product<T, Packet, Hints>;                                                        \
    Checker<Case, T>(2, Case::shape(2)).run();                                                     \
  }

/// Narrow integers are extended as their type says, and stay constants.
template <class T> struct Indexed {
  DEVICE_FUNCTION {
    int i = thread_index();
    __stwt(reinterpret_cast<char2 *>(const_cast<int *>(index) + n + i), make_char2(-3, i));
    int negative = __ldcv(reinterpret_cast<const signed char *>(index + n + i));
    int positive = __ldcv(reinterpret_cast<const unsigned char *>(index + n + i));
    y[i] = a[__ldcs(index + i)] * b[i] * negative / positive;
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[i] = a[index[i]] * b[i] * -3 / 253;
  }
  static Shape shape(int n) { return {1, unsigned(n), n, n, 2 * n}; }
};

int main() {
  CHECK_HINTS(float, float, __ldcs, __stwt)
  CHECK_HINTS(float, float4, __ldcg, __stwt)
  CHECK_HINTS(float, float4, __ldg, __stwt)
  CHECK_HINTS(double, double2, __ldcv, __stwt)
  CHECK_HINTS(float, float2, load_ca, store_cs)
  CHECK_HINTS(float, float2, load_lu, store_cg)
  CHECK_HINTS(float, float2, load_once, store_wb)
  CHECK_HINTS(float, int, __ldcg, __stwt)
  CHECK_HINTS(float, int4, __ldg, __stwt)
  CHECK_HINTS(float, uint2, __ldcs, __stwt)
  CHECK_HINTS(float, longlong2, __ldcv, __stwt)
  CHECK_HINTS(double, int4, __ldcs, __stwt)
  CHECK_HINTS(double, int4, __ldg, __stwt)
  CHECK_HINTS(double, longlong2, __ldg, __stwt)
  check<Indexed, float>(4);
  return check_done();
}
