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

// Calls `use` with the slopes by both layers.
template <class Use>
void findSlopes(const Layer a, const Layer b, double gain, double bias, Use use) {
  double dShift = 0.75 * gain, dMean = 0.25 * bias;
  double cover = a.opacity * b.opacity;
  double spanA = a.back - a.front, spanB = b.back - b.front;
  double riseA = cover * spanA, riseB = cover * spanB;
  double dRiseA = dMean * b.depth + dShift * a.depth, dRiseB = dMean * a.depth - dShift * b.depth;
  double dCover = dRiseA * spanA + dRiseB * spanB;
  double dSpanA = dRiseA * cover, dSpanB = dRiseB * cover;
  use(Layer{dCover * b.opacity, dMean * (b.front + riseB) + dShift * riseA,
            dMean * b.depth - dSpanA, dSpanA},
      Layer{dCover * a.opacity, dMean * (a.front + riseA) - dShift * riseB,
            dMean * a.depth - dSpanB, dSpanB});
}

inline void add(Layer &sum, const Layer &term) {
  sum.opacity += term.opacity;
  sum.depth += term.depth;
  sum.front += term.front;
  sum.back += term.back;
}

[[gnu::noinline]] void callReference(const Layer *pair, Layer *gradient, double gain, double bias) {
  findSlopes(pair[0], pair[1], gain, bias,
             [&](Layer da, Layer db) { add(gradient[0], da), add(gradient[1], db); });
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

// A struct of arrays for each of the two layers, and one request for all pairs.
struct Layers {
  double *opacity, *depth, *front, *back;

  Layer at(size_t i) const { return {opacity[i], depth[i], front[i], back[i]}; }
};

double blendAll(const Layers &a, const Layers &b, size_t count, double gain, double bias) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += blend(a.at(i), b.at(i), gain, bias);
  return sum;
}

struct WithArrays : SmallStruct {
  size_t count = layerCount / 2;
  Layers a = layersAt(fields.data()), b = layersAt(&fields[4 * count]);
  Layers da = layersAt(gradient.data()), db = layersAt(&gradient[4 * count]);

  Layers layersAt(double *x) const { return {x, x + count, x + 2 * count, x + 3 * count}; }

  static void addAt(const Layers &sum, size_t i, Layer term) {
    sum.opacity[i] += term.opacity;
    sum.depth[i] += term.depth;
    sum.front[i] += term.front;
    sum.back[i] += term.back;
  }

  double primal() { return blendAll(a, b, count, gain, bias); }

  void reference() {
#pragma clang loop vectorize(assume_safety)
    for (size_t i = 0; i < count; i++)
      findSlopes(a.at(i), b.at(i), gain, bias,
                 [&](Layer x, Layer y) { addAt(da, i, x), addAt(db, i, y); });
  }

  void automatic() {
    __enzyme_autodiff((void *)blendAll, enzyme_dup, &a, &da, enzyme_dup, &b, &db, enzyme_const,
                      count, enzyme_const, gain, enzyme_const, bias);
  }
};

BENCH_STYLE("arrays", WithArrays);

// One request for a list of pairs, which pick their layers by index.
struct Overlap {
  int upper, lower;
};

double blendOverlaps(const Layer *layers, const std::vector<Overlap> &overlaps, double gain,
                     double bias) {
  double sum = 0;
  for (const Overlap &overlap : overlaps)
    sum += blend(layers[overlap.upper], layers[overlap.lower], gain, bias);
  return sum;
}

struct WithIndices : SmallStruct {
  std::vector<Overlap> overlaps;

  WithIndices() {
    std::vector<int> picks = bench::uniform<int>(layerCount, 0, layerCount, 2);
    for (size_t i = 0; i < layerCount; i += 2)
      overlaps.push_back({picks[i], picks[i + 1]});
  }

  double primal() { return blendOverlaps(layers, overlaps, gain, bias); }

  void reference() {
    for (Overlap o : overlaps)
      findSlopes(layers[o.upper], layers[o.lower], gain, bias,
                 [&](Layer da, Layer db) { add(dLayers[o.upper], da), add(dLayers[o.lower], db); });
  }

  void automatic() {
    __enzyme_autodiff((void *)blendOverlaps, enzyme_dup, layers, dLayers, enzyme_const, &overlaps,
                      enzyme_const, gain, enzyme_const, bias);
  }
};

BENCH_STYLE("indices", WithIndices);

} // namespace BENCH_NAMESPACE
