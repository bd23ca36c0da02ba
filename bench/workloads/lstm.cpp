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

  // Adds the last gradient's slopes by the inputs.
  void addInputSlopes(const double *parameters, double *dInputs) const {
    MatrixProduct{{gates.data(), 4 * h, 1}, parameters, steps, 4 * h, d, width}.addTo(dInputs);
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

// Classes with vectors, which each step returns by value.
using Vector = std::vector<double>;

struct Matrix {
  size_t rows, columns;
  Vector entries;

  double operator()(size_t i, size_t j) const { return entries[i * columns + j]; }

  Vector operator*(const Vector &x) const {
    Vector y(rows);
    for (size_t i = 0; i < rows; i++)
      for (size_t j = 0; j < columns; j++)
        y[i] += (*this)(i, j) * x[j];
    return y;
  }
};

struct State {
  Vector hidden, cell;
};

struct Cell {
  Matrix weights;
  Vector biases;

  State step(const State &last, const Vector &input) const {
    Vector operand = input;
    operand.insert(operand.end(), last.hidden.begin(), last.hidden.end());
    Vector z = weights * operand;
    for (size_t g = 0; g < z.size(); g++)
      z[g] += biases[g];
    size_t h = last.hidden.size();
    State next = {Vector(h), Vector(h)};
    for (size_t j = 0; j < h; j++) {
      next.cell[j] = sigmoid(z[h + j]) * last.cell[j] + sigmoid(z[j]) * std::tanh(z[3 * h + j]);
      next.hidden[j] = sigmoid(z[2 * h + j]) * std::tanh(next.cell[j]);
    }
    return next;
  }
};

double lossOfCell(const Cell &cell, const std::vector<Vector> &inputs,
                  const std::vector<Vector> &targets) {
  size_t h = targets[0].size();
  State state = {Vector(h), Vector(h)};
  double sum = 0;
  for (size_t t = 0; t < inputs.size(); t++) {
    state = cell.step(state, inputs[t]);
    for (size_t j = 0; j < h; j++)
      sum += (state.hidden[j] - targets[t][j]) * (state.hidden[j] - targets[t][j]);
  }
  return sum;
}

struct WithClasses : Lstm {
  Cell cell = cellOf(parameters), dCell = cellOf(gradient);
  std::vector<Vector> inputRows = bench::rowsOf(inputs.data(), steps, d);
  std::vector<Vector> targetRows = bench::rowsOf(targets.data(), steps, h);

  Cell cellOf(const Vector &flat) const {
    auto biases = flat.end() - 4 * h;
    return {{size_t(4 * h), size_t(d + h), {flat.begin(), biases}}, {biases, flat.end()}};
  }

  Vector gathered() const { return bench::joined(dCell.weights.entries, dCell.biases); }

  double primal() { return lossOfCell(cell, inputRows, targetRows); }

  void automatic() {
    __enzyme_autodiff((void *)lossOfCell, enzyme_dup, &cell, &dCell, enzyme_const, &inputRows,
                      enzyme_const, &targetRows);
  }
};

BENCH_STYLE("classes", WithClasses);

// The gates and states of all steps, at offsets into one block of the caller's.
struct Layout {
  int d, h, steps;

  int hidden(int t) const { return 6 * h * t; }
  int cell(int t) const { return hidden(t) + h; }
  int gates(int t) const { return hidden(t) + 2 * h; }
  int size() const { return gates(steps); }
};

double lossInBlock(const double *parameters, double *block, const double *inputs,
                   const double *targets, const Layout &at) {
  int d = at.d, h = at.h, biases = 4 * h * (d + h);
  for (int j = 0; j < h; j++)
    block[at.hidden(0) + j] = block[at.cell(0) + j] = 0;
  for (int t = 0; t < at.steps; t++) {
    double *gates = block + at.gates(t);
    for (int g = 0; g < 4 * h; g++) {
      double z = parameters[biases + g];
      for (int j = 0; j < d + h; j++)
        z +=
            parameters[g * (d + h) + j] * (j < d ? inputs[t * d + j] : block[at.hidden(t) + j - d]);
      gates[g] = g < 3 * h ? sigmoid(z) : std::tanh(z);
    }
    for (int j = 0; j < h; j++) {
      double cell = gates[h + j] * block[at.cell(t) + j] + gates[j] * gates[3 * h + j];
      block[at.cell(t + 1) + j] = cell;
      block[at.hidden(t + 1) + j] = gates[2 * h + j] * std::tanh(cell);
    }
  }
  double sum = 0;
  for (int t = 0; t < at.steps; t++)
    for (int j = 0; j < h; j++) {
      double error = block[at.hidden(t + 1) + j] - targets[t * h + j];
      sum += error * error;
    }
  return sum;
}

struct WithOffsets : Lstm {
  Layout layout = {d, h, steps};
  Vector block = Vector(layout.size()), dBlock = block;

  double primal() {
    return lossInBlock(parameters.data(), block.data(), inputs.data(), targets.data(), layout);
  }

  void automatic() {
    __enzyme_autodiff((void *)lossInBlock, enzyme_dup, parameters.data(), gradient.data(),
                      enzyme_dup, block.data(), dBlock.data(), enzyme_const, inputs.data(),
                      enzyme_const, targets.data(), enzyme_const, &layout);
  }
};

BENCH_STYLE("offsets", WithOffsets);

// A model struct that holds its state, and inputs that tokens pick from an embedding.
struct Model {
  int d, h;
  double *weights, *biases, *embedding;
  double *hidden, *cell, *gates;
};

void feed(Model *m, int token) {
  int d = m->d, h = m->h;
  for (int g = 0; g < 4 * h; g++) {
    double z = m->biases[g];
    for (int j = 0; j < d; j++)
      z += m->weights[g * (d + h) + j] * m->embedding[token * d + j];
    for (int j = 0; j < h; j++)
      z += m->weights[g * (d + h) + d + j] * m->hidden[j];
    m->gates[g] = z;
  }
  for (int j = 0; j < h; j++) {
    m->cell[j] *= sigmoid(m->gates[h + j]);
    m->cell[j] += sigmoid(m->gates[j]) * std::tanh(m->gates[3 * h + j]);
    m->hidden[j] = sigmoid(m->gates[2 * h + j]) * std::tanh(m->cell[j]);
  }
}

double lossOfTokens(Model *m, const int *tokens, const double *targets, int steps) {
  std::fill_n(m->hidden, m->h, 0.0);
  std::fill_n(m->cell, m->h, 0.0);
  double sum = 0;
  for (int t = 0; t < steps; t++) {
    feed(m, tokens[t]);
    for (int j = 0; j < m->h; j++) {
      double error = m->hidden[j] - targets[t * m->h + j];
      sum += error * error;
    }
  }
  return sum;
}

struct WithTokens : Lstm {
  int vocabulary = bench::opaque(30);
  std::vector<int> tokens = bench::uniform<int>(steps, 0, vocabulary, 4);
  Vector all = bench::joined(parameters, bench::uniform(vocabulary *d, -1, 1, 5));
  Vector gradient = Vector(all.size()), state = Vector(6 * h), dState = state, dInputs;
  Model model = modelIn(all, state), dModel = modelIn(gradient, dState);

  Model modelIn(Vector &flat, Vector &buffer) const {
    double *biases = &flat[4 * h * (d + h)];
    return {d, h, flat.data(), biases, biases + 4 * h, buffer.data(), &buffer[h], &buffer[2 * h]};
  }

  double primal() { return lossOfTokens(&model, tokens.data(), targets.data(), steps); }

  void reference() {
    for (int t = 0; t < steps; t++)
      std::copy_n(model.embedding + tokens[t] * d, d, &inputs[t * d]);
    referenceGradient.add(all.data(), inputs.data(), targets.data(), gradient.data());
    dInputs.assign(inputs.size(), 0);
    referenceGradient.addInputSlopes(all.data(), dInputs.data());
    for (int t = 0; t < steps; t++)
      addScaled(dModel.embedding + tokens[t] * d, 1, &dInputs[t * d], d);
  }

  void automatic() {
    __enzyme_autodiff((void *)lossOfTokens, enzyme_dup, &model, &dModel, enzyme_const,
                      tokens.data(), enzyme_const, targets.data(), enzyme_const, steps);
  }
};

BENCH_STYLE("tokens", WithTokens);

} // namespace BENCH_NAMESPACE
