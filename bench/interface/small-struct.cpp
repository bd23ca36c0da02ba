// The small structs' gradient by a raw request, and through <kinase/kinase.hpp>. Each adds
// to the sums in place, or makes a fresh gradient that is then added.
//
// VARIANT: accumulate -DACCUMULATE
// VARIANT: raw-fresh -DRAW_FRESH
// VARIANT: returned -DRETURNED
#include "base.h"

#include "workloads/small-struct.cpp"

#include <kinase/kinase.hpp>

namespace BENCH_NAMESPACE {

[[gnu::noinline]] inline void callChosen(const Layer &a, const Layer &b, Layer &sumA, Layer &sumB,
                                         double gain, double bias) {
#if defined(ACCUMULATE)
  kinase::gradient(blend, kinase::accumulate(a, sumA), kinase::accumulate(b, sumB),
                   kinase::constant(gain), kinase::constant(bias));
#elif defined(RETURNED)
  auto [first, second] =
      kinase::gradient(blend, a, b, kinase::constant(gain), kinase::constant(bias));
  add(sumA, first);
  add(sumB, second);
#elif defined(RAW_FRESH)
  Layer first = {}, second = {};
  __enzyme_autodiff((void *)blend, enzyme_dup, &a, &first, enzyme_dup, &b, &second, enzyme_const,
                    gain, enzyme_const, bias);
  add(sumA, first);
  add(sumB, second);
#else
  __enzyme_autodiff((void *)blend, enzyme_dup, &a, &sumA, enzyme_dup, &b, &sumB, enzyme_const, gain,
                    enzyme_const, bias);
#endif
}

struct Chosen : SmallStruct {
  void automatic() {
    for (size_t i = 0; i < layerCount; i += 2)
      callChosen(layers[i], layers[i + 1], dLayers[i], dLayers[i + 1], gain, bias);
  }
};

BENCH_DERIVED(Chosen);

} // namespace BENCH_NAMESPACE
