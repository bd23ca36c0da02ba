// The energy of a layered quantum circuit: small complex contractions on a state vector.
#include "harness/workload.h"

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

// The adjoint method, on states that hold all real parts and then all imaginary parts. Each gate
// acts on the lowest bit of the index and moves it to the top, so every gate has the same
// vectorisable loop, and a whole layer restores the order.
class ReferenceGradient {
public:
  ReferenceGradient(int qubits, int layers)
      : qubits(qubits), layers(layers), size(size_t(1) << qubits), gates(qubits * layers),
        states(2 * size * (gates.size() + 1)), adjoint(2 * size), scratch(2 * size) {}

  void add(const double *theta, double *gradient) {
    for (size_t g = 0; g < gates.size(); g++) {
      double tilt = theta[2 * g] / 2, phase = theta[2 * g + 1] / 2;
      gates[g] = {std::cos(tilt), std::sin(tilt), std::cos(phase), std::sin(phase)};
    }
    runForward();
    seed(before(gates.size()), adjoint.data());
    runBackward(gradient);
  }

private:
  struct Gate {
    double c, s, turnRe, turnIm;
  };

  double *before(size_t gate) { return &states[2 * size * gate]; }

  // A layer's chain of controlled NOTs moves this amplitude to index `i`.
  size_t entangledFrom(size_t i) const { return (i ^ i << 1) & (size - 1); }

  void runForward() {
    states[0] = 1;
    for (int layer = 0, g = 0; layer < layers; layer++) {
      for (int q = 0; q < qubits; q++, g++)
        apply(gates[g], before(g), q + 1 < qubits ? before(g + 1) : scratch.data());
      double *out = before(g);
      for (size_t i = 0; i < size; i++) {
        out[i] = scratch[entangledFrom(i)];
        out[size + i] = scratch[size + entangledFrom(i)];
      }
    }
  }

  void runBackward(double *gradient) {
    for (int layer = layers, g = gates.size() - 1; layer--;) {
      for (size_t i = 0; i < size; i++) {
        scratch[entangledFrom(i)] = adjoint[i];
        scratch[size + entangledFrom(i)] = adjoint[size + i];
      }
      adjoint.swap(scratch);
      for (int q = 0; q < qubits; q++, g--) {
        pullBack(gates[g], before(g), adjoint.data(), scratch.data(), gradient + 2 * g);
        adjoint.swap(scratch);
      }
    }
  }

  void apply(Gate g, const double *__restrict in, double *__restrict out) const {
    for (size_t i = 0, n = size, half = n / 2; i < half; i++) {
      double aRe = g.c * in[2 * i] - g.s * in[2 * i + 1];
      double bRe = g.s * in[2 * i] + g.c * in[2 * i + 1];
      double aIm = g.c * in[n + 2 * i] - g.s * in[n + 2 * i + 1];
      double bIm = g.s * in[n + 2 * i] + g.c * in[n + 2 * i + 1];
      out[i] = g.turnRe * aRe + g.turnIm * aIm;
      out[n + i] = g.turnRe * aIm - g.turnIm * aRe;
      out[half + i] = g.turnRe * bRe - g.turnIm * bIm;
      out[n + half + i] = g.turnRe * bIm + g.turnIm * bRe;
    }
  }

  void pullBack(Gate g, const double *__restrict in, const double *__restrict dOut,
                double *__restrict dIn, double *dAngles) const {
#pragma clang fp reassociate(on)
    double dTilt = 0, dPhase = 0;
    for (size_t i = 0, n = size, half = n / 2; i < half; i++) {
      double aRe = g.c * in[2 * i] - g.s * in[2 * i + 1];
      double bRe = g.s * in[2 * i] + g.c * in[2 * i + 1];
      double aIm = g.c * in[n + 2 * i] - g.s * in[n + 2 * i + 1];
      double bIm = g.s * in[n + 2 * i] + g.c * in[n + 2 * i + 1];
      double daRe = g.turnRe * dOut[i] - g.turnIm * dOut[n + i];
      double daIm = g.turnRe * dOut[n + i] + g.turnIm * dOut[i];
      double dbRe = g.turnRe * dOut[half + i] + g.turnIm * dOut[n + half + i];
      double dbIm = g.turnRe * dOut[n + half + i] - g.turnIm * dOut[half + i];
      dTilt += dbRe * aRe + dbIm * aIm - daRe * bRe - daIm * bIm;
      dPhase += daRe * aIm - daIm * aRe - dbRe * bIm + dbIm * bRe;
      dIn[2 * i] = g.c * daRe + g.s * dbRe;
      dIn[2 * i + 1] = g.c * dbRe - g.s * daRe;
      dIn[n + 2 * i] = g.c * daIm + g.s * dbIm;
      dIn[n + 2 * i + 1] = g.c * dbIm - g.s * daIm;
    }
    dAngles[0] += dTilt / 2;
    dAngles[1] += dPhase / 2;
  }

  // The energy's gradient by the final state.
  void seed(const double *__restrict state, double *__restrict dState) const {
    for (size_t i = 0; i < size; i++) {
      int walls = __builtin_popcountll((i ^ i >> 1) & (size / 2 - 1));
      dState[i] = 2 * (qubits - 1 - 2 * walls) * state[i];
      dState[size + i] = 2 * (qubits - 1 - 2 * walls) * state[size + i];
    }
    for (size_t bit = 1; bit < size / 2; bit *= 2)
      for (size_t block = 0; block < 2 * size; block += 2 * bit)
        for (size_t i = block; i < block + bit; i++) {
          dState[i] += state[i + bit];
          dState[i + bit] += state[i];
        }
  }

  int qubits, layers;
  size_t size;
  std::vector<Gate> gates;
  std::vector<double> states, adjoint, scratch;
};

struct Circuit {
  int qubits = bench::opaque(8), layers = 4 * bench::scale();
  std::vector<double> theta = bench::uniform(2 * qubits * layers, -2, 2, 1);
  std::vector<double> gradient = std::vector<double>(theta.size());
  ReferenceGradient referenceGradient{qubits, layers};

  double primal() { return expectation(theta.data(), qubits, layers); }

  void reference() { referenceGradient.add(theta.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)expectation, enzyme_dup, theta.data(), gradient.data(), enzyme_const,
                      qubits, enzyme_const, layers);
  }
};

BENCH_WORKLOAD(Circuit);

} // namespace BENCH_NAMESPACE
