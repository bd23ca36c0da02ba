// Sparse matrices from ADOL-C's tape and ColPack's colours. Debian builds ADOL-C without ColPack,
// so this joins the two, with the default method of each and all memory allocated once.
#ifndef KINASE_BENCH_SPARSE_PEER_H
#define KINASE_BENCH_SPARSE_PEER_H

#include <adolc/adolc.h>
#include <adolc/adolc_sparse.h>

#include <ColPack/ColPackHeaders.h>

#include <vector>

constexpr short tape = 1;

struct PeerMatrix {
  PeerMatrix(int height, double *x) : pattern(height), x(x) {}

  std::vector<unsigned *> pattern;
  double *x, **seeds = nullptr, **compressed = nullptr, *values = nullptr;
  unsigned *rows = nullptr, *columns = nullptr;
  int count = 0, colours = 0;
};

class PeerJacobian : public PeerMatrix {
public:
  PeerJacobian(int outputs, int inputs, double *x)
      : PeerMatrix(outputs, x), m(outputs), n(inputs), y(m), graph(SRC_MEM_ADOLC, find(), m, n) {
    graph.GenerateSeedJacobian(&seeds, &n, &colours);
    compressed = myalloc2(m, colours);
    sweep();
    count = recovery.RecoverD2Cln_CoordinateFormat(&graph, compressed, pattern.data(), &rows,
                                                   &columns, &values);
  }

  void evaluate() {
    sweep();
    recovery.RecoverD2Cln_CoordinateFormat_usermem(&graph, compressed, pattern.data(), &rows,
                                                   &columns, &values);
  }

private:
  unsigned **find() {
    int options[3] = {};
    jac_pat(tape, m, n, x, pattern.data(), options);
    return pattern.data();
  }

  void sweep() { fov_forward(tape, m, n, colours, x, seeds, y.data(), compressed); }

  int m, n;
  std::vector<double> y;
  ColPack::BipartiteGraphPartialColoringInterface graph;
  ColPack::JacobianRecovery1D recovery;
};

class PeerHessian : public PeerMatrix {
public:
  PeerHessian(int /*outputs*/, int inputs, double *x)
      : PeerMatrix(inputs, x), n(inputs), graph(SRC_MEM_ADOLC, find(), n) {
    graph.GenerateSeedHessian(&seeds, &n, &colours);
    compressed = myalloc2(n, colours);
    directions = myalloc3(n, colours, 1);
    slopes = myalloc3(1, colours, 1);
    adjoints = myalloc3(colours, n, 2);
    for (int i = 0; i < n; i++)
      for (int colour = 0; colour < colours; colour++)
        directions[i][colour][0] = seeds[i][colour];
    sweep();
    count = recovery.DirectRecover_CoordinateFormat(&graph, compressed, pattern.data(), &rows,
                                                    &columns, &values);
  }

  void evaluate() {
    sweep();
    recovery.DirectRecover_CoordinateFormat_usermem(&graph, compressed, pattern.data(), &rows,
                                                    &columns, &values);
  }

private:
  unsigned **find() {
    hess_pat(tape, n, x, pattern.data(), 0);
    return pattern.data();
  }

  void sweep() {
    double value = 0, weight[2] = {1, 0}, *weights = weight;
    hov_wk_forward(tape, 1, n, 1, 2, colours, x, directions, &value, slopes);
    hos_ov_reverse(tape, 1, n, 1, colours, &weights, adjoints);
    for (int i = 0; i < n; i++)
      for (int colour = 0; colour < colours; colour++)
        compressed[i][colour] = adjoints[colour][i][1];
  }

  int n;
  double ***directions = nullptr, ***slopes = nullptr, ***adjoints = nullptr;
  ColPack::GraphColoringInterface graph;
  ColPack::HessianRecovery recovery;
};

#endif
