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

  // `toSlopes(s, z)` replaces W x + b, for sample s, by the loss's slopes by it.
  template <class ToSlopes>
  void add(const double *parameters, const double *x, double *gradient, ToSlopes toSlopes) {
    transpose(parameters, transposed.data(), outputs, inputs);
    for (long first = 0; first < batch; first += blockSize, x += blockSize * inputs) {
      long count = std::min(blockSize, batch - first);
      for (long s = 0; s < count; s++)
        std::copy_n(parameters + outputs * inputs, outputs, &z[s * outputs]);
      MatrixProduct{{x, inputs, 1}, transposed.data(), count, inputs, outputs}.addTo(z.data());
      for (long s = 0; s < count; s++) {
        toSlopes(first + s, &z[s * outputs]);
        addScaled(gradient + outputs * inputs, 1, &z[s * outputs], outputs);
      }
      MatrixProduct{{z.data(), 1, outputs}, x, outputs, count, inputs}.addTo(gradient);
    }
  }

private:
  static constexpr long blockSize = 32;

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

  // `slope` is that of the loss by an error.
  template <class Slope> void addReferenceGradient(Slope slope) {
    referenceGradient.add(parameters.data(), x.data(), gradient.data(), [&](long s, double *z) {
      const double *target = &targets[s * outputs];
      for (long o = 0, end = outputs; o < end; o++) {
        double y = std::tanh(z[o]);
        z[o] = slope(y - target[o]) * (1 - y * y);
      }
    });
  }

  void reference() {
    addReferenceGradient([](double error) { return 2 * error; });
  }

  void automatic() {
    __enzyme_autodiff((void *)loss, enzyme_dup, parameters.data(), gradient.data(), enzyme_const,
                      x.data(), enzyme_const, targets.data(), enzyme_const, inputs, enzyme_const,
                      outputs, enzyme_const, batch);
  }
};

BENCH_WORKLOAD(DenseLayer);

// A model struct that points to the parameters and to a buffer for the whole batch.
struct Model {
  int inputs, outputs;
  double *weights, *biases, *activations;
};

void predict(Model *model, const double *x, int batch) {
  for (int s = 0; s < batch; s++)
    for (int o = 0; o < model->outputs; o++) {
      double *z = &model->activations[s * model->outputs + o];
      *z = model->biases[o];
      for (int i = 0; i < model->inputs; i++)
        *z += model->weights[o * model->inputs + i] * x[s * model->inputs + i];
    }
  for (int at = 0; at < batch * model->outputs; at++)
    model->activations[at] = std::tanh(model->activations[at]);
}

double modelLoss(Model *model, const double *x, const double *targets, int batch) {
  predict(model, x, batch);
  double sum = 0;
  for (int at = 0; at < batch * model->outputs; at++)
    sum += std::pow(model->activations[at] - targets[at], 2);
  return sum;
}

struct WithModel : DenseLayer {
  std::vector<double> activations = std::vector<double>(targets.size()), dActivations = activations;
  Model model = {inputs, outputs, parameters.data(), &parameters[outputs * inputs],
                 activations.data()};
  Model dModel = {inputs, outputs, gradient.data(), &gradient[outputs * inputs],
                  dActivations.data()};

  double primal() { return modelLoss(&model, x.data(), targets.data(), batch); }

  void automatic() {
    __enzyme_autodiff((void *)modelLoss, enzyme_dup, &model, &dModel, enzyme_const, x.data(),
                      enzyme_const, targets.data(), enzyme_const, batch);
  }
};

BENCH_STYLE("model", WithModel);

// A class with vectors, and a Huber loss.
struct Layer {
  std::vector<std::vector<double>> weights;
  std::vector<double> biases;

  std::vector<double> operator()(const double *x) const {
    std::vector<double> y = biases;
    for (size_t o = 0; o < y.size(); o++) {
      for (size_t i = 0; i < weights[o].size(); i++)
        y[o] += weights[o][i] * x[i];
      y[o] = std::tanh(y[o]);
    }
    return y;
  }
};

constexpr double huberWidth = 0.5;

double huberLoss(const Layer &layer, const double *x, const double *targets, int batch) {
  double sum = 0;
  for (int s = 0; s < batch; s++) {
    std::vector<double> y = layer(x + s * layer.weights[0].size());
    for (size_t o = 0; o < y.size(); o++) {
      double error = std::abs(y[o] - targets[s * y.size() + o]);
      if (error <= huberWidth)
        sum += error * error / 2;
      else
        sum += huberWidth * (error - huberWidth / 2);
    }
  }
  return sum;
}

struct WithHuberLoss : DenseLayer {
  Layer layer = layerOf(parameters.data()), dLayer = layerOf(gradient.data());

  Layer layerOf(const double *flat) const {
    const double *biases = flat + outputs * inputs;
    return {bench::rowsOf(flat, outputs, inputs), {biases, biases + outputs}};
  }

  std::vector<double> gathered() const {
    return bench::joined(bench::flattened(dLayer.weights), dLayer.biases);
  }

  double primal() { return huberLoss(layer, x.data(), targets.data(), batch); }

  void reference() {
    addReferenceGradient([](double error) { return std::clamp(error, -huberWidth, huberWidth); });
  }

  void automatic() {
    __enzyme_autodiff((void *)huberLoss, enzyme_dup, &layer, &dLayer, enzyme_const, x.data(),
                      enzyme_const, targets.data(), enzyme_const, batch);
  }
};

BENCH_STYLE("huber", WithHuberLoss);

// A classifier: a softmax over each row in place of tanh, and the cross entropy with a label.
double crossEntropy(const double *weights, const double *biases, const double *x, const int *labels,
                    int inputs, int classes, int batch) {
  std::vector<double> scores(batch * classes);
  for (int s = 0; s < batch; s++)
    for (int c = 0; c < classes; c++) {
      double z = 0;
      for (int i = 0; i < inputs; i++)
        z += weights[c * inputs + i] * x[s * inputs + i];
      scores[s * classes + c] = z + biases[c];
    }
  double sum = 0;
  for (int s = 0; s < batch; s++) {
    double *row = &scores[s * classes], largest = *std::max_element(row, row + classes), total = 0;
    for (int c = 0; c < classes; c++) {
      row[c] = std::exp(row[c] - largest);
      total += row[c];
    }
    for (int c = 0; c < classes; c++)
      row[c] /= total;
    sum -= std::log(row[labels[s]]);
  }
  return sum;
}

struct WithSoftmax : DenseLayer {
  std::vector<int> labels = bench::uniform<int>(batch, 0, outputs, 4);
  double *biases = &parameters[outputs * inputs], *dBiases = &gradient[outputs * inputs];

  double primal() {
    return crossEntropy(parameters.data(), biases, x.data(), labels.data(), inputs, outputs, batch);
  }

  void reference() {
    referenceGradient.add(parameters.data(), x.data(), gradient.data(), [&](long s, double *z) {
      softmaxInPlace(z, outputs);
      z[labels[s]] -= 1;
    });
  }

  void automatic() {
    __enzyme_autodiff((void *)crossEntropy, enzyme_dup, parameters.data(), gradient.data(),
                      enzyme_dup, biases, dBiases, enzyme_const, x.data(), enzyme_const,
                      labels.data(), enzyme_const, inputs, enzyme_const, outputs, enzyme_const,
                      batch);
  }
};

BENCH_STYLE("softmax", WithSoftmax);

} // namespace BENCH_NAMESPACE
