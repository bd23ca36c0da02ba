// The squared error of an LSTM's hidden states over a sequence, with d inputs and h hidden units.
//
// The parameters are a matrix of 4h rows and d + h columns, which acts on an input followed by the
// last hidden state, and then 4h biases. The gates are input, forget, output and candidate.
#include "kernels.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

double sigmoid(double z) { return 1 / (1 + std::exp(-z)); }

double loss(const double *parameters, const double *inputs, const double *targets, int d, int h,
            int steps) {
  const double *biases = parameters + 4 * h * (d + h);
  std::vector<double> hidden(h), cell(h), gates(4 * h);
  double sum = 0;
  for (int t = 0; t < steps; t++) {
    for (int g = 0; g < 4 * h; g++) {
      const double *row = parameters + g * (d + h);
      double z = biases[g];
      for (int j = 0; j < d; j++)
        z += row[j] * inputs[t * d + j];
      for (int j = 0; j < h; j++)
        z += row[d + j] * hidden[j];
      gates[g] = z;
    }
    for (int j = 0; j < h; j++) {
      cell[j] = sigmoid(gates[h + j]) * cell[j] + sigmoid(gates[j]) * std::tanh(gates[3 * h + j]);
      hidden[j] = sigmoid(gates[2 * h + j]) * std::tanh(cell[j]);
      double error = hidden[j] - targets[t * h + j];
      sum += error * error;
    }
  }
  return sum;
}

// Backpropagation through time. It keeps every activation, overwrites the gates with their
// adjoints, and finds the matrix's gradient in one product at the end.
class ReferenceGradient {
public:
  ReferenceGradient(long d, long h, long steps)
      : d(d), h(h), steps(steps), width(d + h), transposed(4 * h * width), recurrent(4 * h * h),
        operands((steps + 1) * width), gates(steps * 4 * h), cells((steps + 1) * h),
        squashed(steps * h), dHidden(h), dCell(h) {}

  void add(const double *parameters, const double *inputs, const double *targets,
           double *gradient) {
    transpose(parameters, transposed.data(), 4 * h, width);
    for (long g = 0; g < 4 * h; g++)
      std::copy_n(parameters + g * width + d, h, &recurrent[g * h]);
    for (long t = 0; t < steps; t++)
      advance(t, parameters + 4 * h * width, inputs + t * d);
    dHidden.assign(h, 0);
    dCell.assign(h, 0);
    for (long t = steps; t--;) {
      double *dGates = &gates[t * 4 * h];
      pullBack(t, targets + t * h, dGates);
      addScaled(gradient + 4 * h * width, 1, dGates, 4 * h);
      dHidden.assign(h, 0);
      MatrixProduct{{dGates, 0, 1}, recurrent.data(), 1, 4 * h, h}.addTo(dHidden.data());
    }
    MatrixProduct{{gates.data(), 1, 4 * h}, operands.data(), 4 * h, steps, width}.addTo(gradient);
  }

private:
  double *hiddenAfter(long t) { return &operands[(t + 1) * width + d]; }

  void advance(long t, const double *biases, const double *input) {
    double *operand = &operands[t * width], *gate = &gates[t * 4 * h], *cell = &cells[t * h];
    std::copy_n(input, d, operand);
    std::copy_n(biases, 4 * h, gate);
    MatrixProduct{{operand, 0, 1}, transposed.data(), 1, width, 4 * h}.addTo(gate);
    std::transform(gate, gate + 3 * h, gate, sigmoid);
    for (long j = 0; j < h; j++) {
      gate[3 * h + j] = std::tanh(gate[3 * h + j]);
      cell[h + j] = gate[h + j] * cell[j] + gate[j] * gate[3 * h + j];
    }
    for (long j = 0; j < h; j++) {
      squashed[t * h + j] = std::tanh(cell[h + j]);
      hiddenAfter(t)[j] = gate[2 * h + j] * squashed[t * h + j];
    }
  }

  void pullBack(long t, const double *target, double *gate) {
#pragma clang loop vectorize(assume_safety)
    for (long j = 0; j < h; j++) {
      double in = gate[j], forget = gate[h + j], out = gate[2 * h + j], candidate = gate[3 * h + j];
      double s = squashed[t * h + j], dh = dHidden[j] + 2 * (out * s - target[j]);
      double dc = dCell[j] + dh * out * (1 - s * s);
      gate[j] = dc * candidate * in * (1 - in);
      gate[h + j] = dc * cells[t * h + j] * forget * (1 - forget);
      gate[2 * h + j] = dh * s * out * (1 - out);
      gate[3 * h + j] = dc * in * (1 - candidate * candidate);
      dCell[j] = dc * forget;
    }
  }

  long d, h, steps, width;
  std::vector<double> transposed, recurrent, operands, gates, cells, squashed, dHidden, dCell;
};

struct Lstm {
  int d = bench::opaque(16), h = bench::opaque(32), steps = 50 * bench::scale();
  std::vector<double> parameters = bench::uniform(4 * h * (d + h + 1), -0.3, 0.3, 1);
  std::vector<double> inputs = bench::uniform(steps * d, -1, 1, 2);
  std::vector<double> targets = bench::uniform(steps * h, -1, 1, 3);
  std::vector<double> gradient = std::vector<double>(parameters.size());
  ReferenceGradient referenceGradient{d, h, steps};

  double primal() { return loss(parameters.data(), inputs.data(), targets.data(), d, h, steps); }

  void reference() {
    referenceGradient.add(parameters.data(), inputs.data(), targets.data(), gradient.data());
  }

  void automatic() {
    __enzyme_autodiff((void *)loss, enzyme_dup, parameters.data(), gradient.data(), enzyme_const,
                      inputs.data(), enzyme_const, targets.data(), enzyme_const, d, enzyme_const, h,
                      enzyme_const, steps);
  }
};

BENCH_WORKLOAD(Lstm);

} // namespace BENCH_NAMESPACE
