// Explicit gradients of a layered quantum circuit's energy. See circuit.cpp.
#ifndef KINASE_BENCH_CIRCUIT_H
#define KINASE_BENCH_CIRCUIT_H

#include "harness/workload.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

// A complex number whose products make no tests for infinities.
struct Number {
  double re, im;

  Number operator+(Number b) const { return {re + b.re, im + b.im}; }
  Number operator*(double s) const { return {re * s, im * s}; }
  Number operator*(Number b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
  Number conjugate() const { return {re, -im}; }
  double dot(Number b) const { return re * b.re + im * b.im; }

  void addTimesConjugate(Number a, Number b) {
#pragma clang fp reassociate(on)
    re += a.re * b.re + a.im * b.im;
    im += a.im * b.re - a.re * b.im;
  }
};

// The chain rule through a complex 2 by 2 matrix, and through each term of the energy.
struct MatrixGate {
  double c, s;
  Number turn;

  Number entry(int row, int column) const {
    return (row ? turn : turn.conjugate()) * (row == column ? c : row ? s : -s);
  }

  static void apply(MatrixGate g, size_t n, const double *__restrict in, double *__restrict out) {
    for (size_t i = 0, half = n / 2; i < half; i++) {
      Number a = {in[2 * i], in[n + 2 * i]}, b = {in[2 * i + 1], in[n + 2 * i + 1]};
      Number p = g.entry(0, 0) * a + g.entry(0, 1) * b, q = g.entry(1, 0) * a + g.entry(1, 1) * b;
      out[i] = p.re, out[n + i] = p.im;
      out[half + i] = q.re, out[n + half + i] = q.im;
    }
  }

  static void pullBack(MatrixGate g, size_t n, const double *__restrict in,
                       const double *__restrict dOut, double *__restrict dIn, double *dAngles) {
    Number d00 = {}, d01 = {}, d10 = {}, d11 = {};
    for (size_t i = 0, half = n / 2; i < half; i++) {
      Number a = {in[2 * i], in[n + 2 * i]}, b = {in[2 * i + 1], in[n + 2 * i + 1]};
      Number dp = {dOut[i], dOut[n + i]}, dq = {dOut[half + i], dOut[n + half + i]};
      d00.addTimesConjugate(dp, a), d01.addTimesConjugate(dp, b);
      d10.addTimesConjugate(dq, a), d11.addTimesConjugate(dq, b);
      Number da = g.entry(0, 0).conjugate() * dp + g.entry(1, 0).conjugate() * dq;
      Number db = g.entry(0, 1).conjugate() * dp + g.entry(1, 1).conjugate() * dq;
      dIn[2 * i] = da.re, dIn[n + 2 * i] = da.im;
      dIn[2 * i + 1] = db.re, dIn[n + 2 * i + 1] = db.im;
    }
    double dc = d00.dot(g.turn.conjugate()) + d11.dot(g.turn);
    double ds = d10.dot(g.turn) - d01.dot(g.turn.conjugate());
    Number dTurn = (d00 * g.c + d01 * -g.s).conjugate() + d10 * g.s + d11 * g.c;
    dAngles[0] += (g.c * ds - g.s * dc) / 2;
    dAngles[1] += (g.turn.re * dTurn.im - g.turn.im * dTurn.re) / 2;
  }

  static void seedWalls(int qubits, size_t size, const double *__restrict state,
                        double *__restrict dState) {
    std::fill_n(dState, 2 * size, 0.0);
    for (int q = 0; q + 1 < qubits; q++)
      for (size_t i = 0; i < 2 * size; i++)
        dState[i] += ((i ^ i >> 1) >> q & 1 ? -2 : 2) * state[i];
  }
};

// A real rotation and then a phase, whose slopes follow from their generators. The signs in the
// energy are summed by counting bits.
struct FactoredGate {
  double c, s;
  Number turn;

  static void apply(FactoredGate g, size_t n, const double *__restrict in, double *__restrict out) {
    for (size_t i = 0, half = n / 2; i < half; i++) {
      double aRe = g.c * in[2 * i] - g.s * in[2 * i + 1];
      double bRe = g.s * in[2 * i] + g.c * in[2 * i + 1];
      double aIm = g.c * in[n + 2 * i] - g.s * in[n + 2 * i + 1];
      double bIm = g.s * in[n + 2 * i] + g.c * in[n + 2 * i + 1];
      out[i] = g.turn.re * aRe + g.turn.im * aIm;
      out[n + i] = g.turn.re * aIm - g.turn.im * aRe;
      out[half + i] = g.turn.re * bRe - g.turn.im * bIm;
      out[n + half + i] = g.turn.re * bIm + g.turn.im * bRe;
    }
  }

  static void pullBack(FactoredGate g, size_t n, const double *__restrict in,
                       const double *__restrict dOut, double *__restrict dIn, double *dAngles) {
#pragma clang fp reassociate(on)
    double dTilt = 0, dPhase = 0;
    for (size_t i = 0, half = n / 2; i < half; i++) {
      double aRe = g.c * in[2 * i] - g.s * in[2 * i + 1];
      double bRe = g.s * in[2 * i] + g.c * in[2 * i + 1];
      double aIm = g.c * in[n + 2 * i] - g.s * in[n + 2 * i + 1];
      double bIm = g.s * in[n + 2 * i] + g.c * in[n + 2 * i + 1];
      double daRe = g.turn.re * dOut[i] - g.turn.im * dOut[n + i];
      double daIm = g.turn.re * dOut[n + i] + g.turn.im * dOut[i];
      double dbRe = g.turn.re * dOut[half + i] + g.turn.im * dOut[n + half + i];
      double dbIm = g.turn.re * dOut[n + half + i] - g.turn.im * dOut[half + i];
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

  static void seedWalls(int qubits, size_t size, const double *__restrict state,
                        double *__restrict dState) {
    for (size_t i = 0; i < size; i++) {
      int walls = __builtin_popcountll((i ^ i >> 1) & (size / 2 - 1));
      dState[i] = 2 * (qubits - 1 - 2 * walls) * state[i];
      dState[size + i] = 2 * (qubits - 1 - 2 * walls) * state[size + i];
    }
  }
};

// The adjoint method, on states that hold all real parts and then all imaginary parts. Each gate
// acts on the lowest bit of the index and moves it to the top, so every gate has the same
// vectorisable loop, and a whole layer restores the order.
template <class Gate> class Sweeps {
public:
  Sweeps(int qubits, int layers)
      : qubits(qubits), layers(layers), size(size_t(1) << qubits), gates(qubits * layers),
        states(2 * size * (gates.size() + 1)), adjoint(2 * size), scratch(2 * size) {}

  void add(const double *theta, double *gradient) {
    for (size_t g = 0; g < gates.size(); g++) {
      double tilt = theta[2 * g] / 2, phase = theta[2 * g + 1] / 2;
      gates[g] = {std::cos(tilt), std::sin(tilt), {std::cos(phase), std::sin(phase)}};
    }
    runForward();
    seed(before(gates.size()), adjoint.data());
    runBackward(gradient);
  }

private:
  double *before(size_t gate) { return &states[2 * size * gate]; }

  // A layer's chain of controlled NOTs moves this amplitude to index `i`.
  size_t entangledFrom(size_t i) const { return (i ^ i << 1) & (size - 1); }

  void runForward() {
    states[0] = 1;
    for (int layer = 0, g = 0; layer < layers; layer++) {
      for (int q = 0; q < qubits; q++, g++)
        Gate::apply(gates[g], size, before(g), q + 1 < qubits ? before(g + 1) : scratch.data());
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
        Gate::pullBack(gates[g], size, before(g), adjoint.data(), scratch.data(), gradient + 2 * g);
        adjoint.swap(scratch);
      }
    }
  }

  // The energy's gradient by the final state.
  void seed(const double *__restrict state, double *__restrict dState) const {
    Gate::seedWalls(qubits, size, state, dState);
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

} // namespace BENCH_NAMESPACE

#endif
