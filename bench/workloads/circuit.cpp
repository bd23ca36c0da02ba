// The energy of a layered quantum circuit: small complex contractions on a state vector.
#include "circuit.h"

#include <array>
#include <complex>
#include <utility>

namespace BENCH_NAMESPACE {

using Complex = std::complex<double>;
using State = std::vector<Complex>;

void rotate(State &state, int qubit, double tilt, double phase) {
  Complex turn = std::polar(1.0, phase / 2);
  double c = std::cos(tilt / 2), s = std::sin(tilt / 2);
  Complex gate[2][2] = {{c * conj(turn), -s * conj(turn)}, {s * turn, c * turn}};
  for (size_t low = 0, bit = size_t(1) << qubit; low < state.size(); low++)
    if (!(low & bit)) {
      Complex a = state[low], b = state[low | bit];
      state[low] = gate[0][0] * a + gate[0][1] * b;
      state[low | bit] = gate[1][0] * a + gate[1][1] * b;
    }
}

void entangle(State &state, int control) {
  for (size_t i = 0; i < state.size(); i++)
    if ((i >> control & 3) == 1)
      std::swap(state[i], state[i | size_t(2) << control]);
}

double expectation(const double *theta, int qubits, int layers) {
  State state(size_t(1) << qubits);
  state[0] = 1;
  for (int layer = 0; layer < layers; layer++) {
    for (int q = 0; q < qubits; q++, theta += 2)
      rotate(state, q, theta[0], theta[1]);
    for (int q = 0; q + 1 < qubits; q++)
      entangle(state, q);
  }
  double energy = 0;
  for (size_t i = 0; i < state.size(); i++)
    for (int q = 0; q + 1 < qubits; q++) {
      energy += ((i >> q ^ i >> (q + 1)) & 1 ? -1 : 1) * norm(state[i]);
      energy += 0.5 * real(conj(state[i]) * state[i ^ size_t(1) << q]);
    }
  return energy;
}

struct Angles {
  int qubits = bench::opaque(8), layers = 4 * bench::scale();
  std::vector<double> theta = bench::uniform(2 * qubits * layers, -2, 2, 1);
  std::vector<double> gradient = std::vector<double>(theta.size());
  Sweeps<MatrixGate> referenceGradient{qubits, layers};

  void reference() { referenceGradient.add(theta.data(), gradient.data()); }
};

struct Circuit : Angles {
  Sweeps<FactoredGate> simplifiedGradient{qubits, layers};

  double primal() { return expectation(theta.data(), qubits, layers); }

  void simplified() { simplifiedGradient.add(theta.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)expectation, enzyme_dup, theta.data(), gradient.data(), enzyme_const,
                      qubits, enzyme_const, layers);
  }
};

BENCH_WORKLOAD(Circuit);

// The caller's struct of arrays, with the complex arithmetic written out.
struct Register {
  int qubits, size;
  double *re, *im;
};

void rotateParts(Register *r, int qubit, double tilt, double phase) {
  double c = std::cos(tilt / 2), s = std::sin(tilt / 2);
  double x = std::cos(phase / 2), y = std::sin(phase / 2);
  double cx = c * x, cy = c * y, sx = s * x, sy = s * y;
  int bit = 1 << qubit;
  for (int block = 0; block < r->size; block += 2 * bit)
    for (int i = block; i < block + bit; i++) {
      double aRe = r->re[i], aIm = r->im[i], bRe = r->re[i + bit], bIm = r->im[i + bit];
      r->re[i] = cx * aRe + cy * aIm - sx * bRe - sy * bIm;
      r->im[i] = cx * aIm - cy * aRe - sx * bIm + sy * bRe;
      r->re[i + bit] = sx * aRe - sy * aIm + cx * bRe - cy * bIm;
      r->im[i + bit] = sx * aIm + sy * aRe + cx * bIm + cy * bRe;
    }
}

void entangleParts(Register *r, int control) {
  int bit = 1 << control;
  for (int block = 0; block < r->size; block += 4 * bit)
    for (int i = block + bit; i < block + 2 * bit; i++) {
      std::swap(r->re[i], r->re[i + 2 * bit]);
      std::swap(r->im[i], r->im[i + 2 * bit]);
    }
}

double expectationOfParts(const double *theta, Register *r, int layers) {
  for (int i = 0; i < r->size; i++)
    r->re[i] = r->im[i] = 0;
  r->re[0] = 1;
  for (int layer = 0; layer < layers; layer++) {
    const double *angles = theta + 2 * r->qubits * layer;
    for (int q = 0; q < r->qubits; q++)
      rotateParts(r, q, angles[2 * q], angles[2 * q + 1]);
    for (int q = 0; q + 1 < r->qubits; q++)
      entangleParts(r, q);
  }
  double energy = 0;
  for (int q = 0; q + 1 < r->qubits; q++)
    for (int i = 0; i < r->size; i++) {
      double probability = r->re[i] * r->re[i] + r->im[i] * r->im[i];
      if ((i >> q & 1) == (i >> (q + 1) & 1))
        energy += probability;
      else
        energy -= probability;
      int flipped = i ^ 1 << q;
      energy += 0.5 * (r->re[i] * r->re[flipped] + r->im[i] * r->im[flipped]);
    }
  return energy;
}

struct WithArrays : Angles {
  int size = 1 << qubits;
  std::vector<double> parts = std::vector<double>(2 * size), dParts = parts;
  Register state = {qubits, size, parts.data(), &parts[size]};
  Register dState = {qubits, size, dParts.data(), &dParts[size]};

  double primal() { return expectationOfParts(theta.data(), &state, layers); }

  void automatic() {
    __enzyme_autodiff((void *)expectationOfParts, enzyme_dup, theta.data(), gradient.data(),
                      enzyme_dup, &state, &dState, enzyme_const, layers);
  }
};

BENCH_STYLE("arrays", WithArrays);

// A class that interprets a list of operations, which pick their angles by index.
struct Operation {
  enum { Rotation, ControlledNot } kind;
  int qubit, firstAngle;
};

class Simulator {
public:
  explicit Simulator(int qubits) : qubits(qubits), state(size_t(1) << qubits) { state[0] = 1; }

  void run(const Operation &operation, const std::vector<double> &angles) {
    size_t bit = size_t(1) << operation.qubit;
    switch (operation.kind) {
    case Operation::Rotation:
      apply(rotation(angles[operation.firstAngle], angles[operation.firstAngle + 1]), bit);
      break;
    case Operation::ControlledNot:
      for (size_t i = 0; i < state.size(); i++)
        if ((i & bit) && !(i & 2 * bit))
          std::swap(state[i], state[i + 2 * bit]);
      break;
    }
  }

  double energy() const {
    double sum = 0;
    for (int q = 0; q + 1 < qubits; q++)
      for (size_t i = 0, bit = size_t(1) << q; i < state.size(); i++) {
        double sign = bool(i & bit) == bool(i & 2 * bit) ? 1 : -1;
        sum += sign * norm(state[i]) + 0.5 * real(conj(state[i]) * state[i ^ bit]);
      }
    return sum;
  }

private:
  using Matrix = std::array<Complex, 4>;

  static Matrix rotation(double tilt, double phase) {
    Complex turn(std::cos(phase / 2), std::sin(phase / 2));
    double c = std::cos(tilt / 2), s = std::sin(tilt / 2);
    return {c * conj(turn), -s * conj(turn), s * turn, c * turn};
  }

  void apply(const Matrix &m, size_t bit) {
    for (size_t pair = 0; pair < state.size() / 2; pair++) {
      size_t low = 2 * pair - (pair & (bit - 1));
      Complex a = state[low], b = state[low + bit];
      state[low] = m[0] * a + m[1] * b;
      state[low + bit] = m[2] * a + m[3] * b;
    }
  }

  int qubits;
  State state;
};

double simulate(const std::vector<double> &angles, const std::vector<Operation> &program,
                int qubits) {
  Simulator simulator(qubits);
  for (const Operation &operation : program)
    simulator.run(operation, angles);
  return simulator.energy();
}

struct Interpreted : Angles {
  std::vector<Operation> program;

  Interpreted() {
    for (int layer = 0; layer < layers; layer++) {
      for (int q = 0; q < qubits; q++)
        program.push_back({Operation::Rotation, q, 2 * (layer * qubits + q)});
      for (int q = 0; q + 1 < qubits; q++)
        program.push_back({Operation::ControlledNot, q, 0});
    }
  }

  double primal() { return simulate(theta, program, qubits); }

  void automatic() {
    __enzyme_autodiff((void *)simulate, enzyme_dup, &theta, &gradient, enzyme_const, &program,
                      enzyme_const, qubits);
  }
};

BENCH_STYLE("interpreter", Interpreted);

} // namespace BENCH_NAMESPACE
