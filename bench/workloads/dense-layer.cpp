// The squared error of a layer tanh(W x + b) over a batch. The parameters are W and then b.
#include "kernels.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

double loss(const double *parameters, const double *x, const double *targets, int inputs,
            int outputs, int batch) {
  const double *weights = parameters, *biases = weights + outputs * inputs;
  double sum = 0;
  for (int s = 0; s < batch; s++)
    for (int o = 0; o < outputs; o++) {
      double z = biases[o];
      for (int i = 0; i < inputs; i++)
        z += weights[o * inputs + i] * x[s * inputs + i];
      double error = std::tanh(z) - targets[s * outputs + o];
      sum += error * error;
    }
  return sum;
}

// Two matrix products for each block of samples.
class ReferenceGradient {
public:
  ReferenceGradient(long inputs, long outputs, long batch)
      : inputs(inputs), outputs(outputs), batch(batch), transposed(inputs * outputs),
        z(blockSize * outputs) {}

  void add(const double *parameters, const double *x, const double *targets, double *gradient) {
    transpose(parameters, transposed.data(), outputs, inputs);
    for (long s = 0; s < batch; s += blockSize)
      addBlock(std::min(blockSize, batch - s), parameters + outputs * inputs, x + s * inputs,
               targets + s * outputs, gradient);
  }

private:
  static constexpr long blockSize = 32;

  void addBlock(long count, const double *biases, const double *x, const double *targets,
                double *gradient) {
    for (long s = 0; s < count; s++)
      std::copy_n(biases, outputs, &z[s * outputs]);
    MatrixProduct{{x, inputs, 1}, transposed.data(), count, inputs, outputs}.addTo(z.data());
    for (long at = 0; at < count * outputs; at++) {
      double y = std::tanh(z[at]);
      z[at] = 2 * (y - targets[at]) * (1 - y * y);
    }
    MatrixProduct{{z.data(), 1, outputs}, x, outputs, count, inputs}.addTo(gradient);
    for (long s = 0; s < count; s++)
      addScaled(gradient + outputs * inputs, 1, &z[s * outputs], outputs);
  }

  long inputs, outputs, batch;
  std::vector<double> transposed, z;
};

struct DenseLayer {
  int inputs = bench::opaque(128), outputs = bench::opaque(64), batch = 64 * bench::scale();
  std::vector<double> parameters = bench::uniform(outputs * (inputs + 1), -0.2, 0.2, 1);
  std::vector<double> x = bench::uniform(batch * inputs, -1, 1, 2);
  std::vector<double> targets = bench::uniform(batch * outputs, -1, 1, 3);
  std::vector<double> gradient = std::vector<double>(parameters.size());
  ReferenceGradient referenceGradient{inputs, outputs, batch};

  double primal() {
    return loss(parameters.data(), x.data(), targets.data(), inputs, outputs, batch);
  }

  void reference() {
    referenceGradient.add(parameters.data(), x.data(), targets.data(), gradient.data());
  }

  void automatic() {
    __enzyme_autodiff((void *)loss, enzyme_dup, parameters.data(), gradient.data(), enzyme_const,
                      x.data(), enzyme_const, targets.data(), enzyme_const, inputs, enzyme_const,
                      outputs, enzyme_const, batch);
  }
};

BENCH_WORKLOAD(DenseLayer);

} // namespace BENCH_NAMESPACE
