// A dozen operations on two small structs. One run makes 64 separate calls, so that the harness's
// own cost does not hide theirs.
#include "harness/workload.h"

namespace BENCH_NAMESPACE {

struct Layer {
  double opacity, depth, front, back;
};

double blend(const Layer &a, const Layer &b, double gain, double bias) {
  double cover = a.opacity * b.opacity;
  double near = a.front + cover * (a.back - a.front);
  double far = b.front + cover * (b.back - b.front);
  double mean = 0.25 * (a.depth * far + b.depth * near);
  double shift = 0.75 * (a.depth * (near - a.front) - b.depth * (far - b.front));
  return gain * shift + bias * mean;
}

[[gnu::noinline]] double callPrimal(const Layer *pair, double gain, double bias) {
  return blend(pair[0], pair[1], gain, bias);
}

[[gnu::noinline]] void callReference(const Layer *pair, Layer *gradient, double gain, double bias) {
  const Layer a = pair[0], b = pair[1];
  double dShift = 0.75 * gain, dMean = 0.25 * bias;
  double cover = a.opacity * b.opacity;
  double spanA = a.back - a.front, spanB = b.back - b.front;
  double riseA = cover * spanA, riseB = cover * spanB;
  double dRiseA = dMean * b.depth + dShift * a.depth, dRiseB = dMean * a.depth - dShift * b.depth;
  double dCover = dRiseA * spanA + dRiseB * spanB;
  double dSpanA = dRiseA * cover, dSpanB = dRiseB * cover;
  Layer &da = gradient[0], &db = gradient[1];
  da.opacity += dCover * b.opacity;
  da.depth += dMean * (b.front + riseB) + dShift * riseA;
  da.front += dMean * b.depth - dSpanA;
  da.back += dSpanA;
  db.opacity += dCover * a.opacity;
  db.depth += dMean * (a.front + riseA) - dShift * riseB;
  db.front += dMean * a.depth - dSpanB;
  db.back += dSpanB;
}

[[gnu::noinline]] inline void callAutomatic(const Layer *pair, Layer *gradient, double gain,
                                            double bias) {
  __enzyme_autodiff((void *)blend, enzyme_dup, &pair[0], &gradient[0], enzyme_dup, &pair[1],
                    &gradient[1], enzyme_const, gain, enzyme_const, bias);
}

struct SmallStruct {
  size_t layerCount = 2 * 64 * bench::scale();
  double gain = bench::opaque(1.7), bias = bench::opaque(2.9);
  std::vector<double> fields = bench::uniform(4 * layerCount, 0.1, 2, 1);
  std::vector<double> gradient = std::vector<double>(fields.size());
  const Layer *layers = reinterpret_cast<const Layer *>(fields.data());
  Layer *dLayers = reinterpret_cast<Layer *>(gradient.data());

  double primal() {
    double sum = 0;
    for (size_t i = 0; i < layerCount; i += 2)
      sum += callPrimal(layers + i, gain, bias);
    return sum;
  }

  void reference() {
    for (size_t i = 0; i < layerCount; i += 2)
      callReference(layers + i, dLayers + i, gain, bias);
  }

  void automatic() {
    for (size_t i = 0; i < layerCount; i += 2)
      callAutomatic(layers + i, dLayers + i, gain, bias);
  }
};

BENCH_WORKLOAD(SmallStruct);

} // namespace BENCH_NAMESPACE
