// The derivatives of subject.h, as products with sparse matrices whose patterns were found
// elsewhere.
#pragma once
#include "subject.h"

#include <kinase/sparse.h>

/// A function of all cells. Each of its requests starts from the same constants and events.
class Matrices {
public:
  static constexpr int mostCells = 32;

  Matrices(Active v, Inactive p)
      : p(p), y(int(v.y - v.x)), z(int(v.z - v.x)), count(int(v.scalar - v.x) + 1), point(v.x) {
    memcpy(trace, p.trace, sizeof trace);
    memcpy(k, p.k, sizeof k);
    saveEvents();
  }

  void rewind() const {
    memcpy(p.trace, trace, sizeof trace);
    memcpy(p.k, k, sizeof k);
    restoreEvents();
  }

  /// Fills `entries`. Weights make it a Hessian.
  void evaluate(const kinase_sparse_function &function, const double *weights = nullptr) {
    kinase_sparse *matrix = kinase_sparse_new(&function, count, count, this);
    double other[mostCells], values[mostCells * mostCells];
    int rows[mostCells * mostCells], columns[mostCells * mostCells];
    for (int i = 0; i < count; i++)
      other[i] = point[(i + 1) % count];
    kinase_sparse_evaluate(matrix, other);
    if (weights)
      kinase_sparse_set_weights(matrix, 1, weights);
    kinase_sparse_evaluate(matrix, point);
    kinase_sparse_triplets(matrix, rows, columns, values, mostCells * mostCells);
    memset(entries, 0, sizeof entries);
    for (size_t e = 0; e < kinase_sparse_count(matrix); e++) {
      entries[rows[e]][columns[e]] = values[e];
      if (weights)
        entries[columns[e]][rows[e]] = values[e];
    }
    kinase_sparse_free(matrix);
    rewind();
  }

  void multiply(double *cells, bool transposes) const {
    double product[mostCells] = {};
    for (int i = 0; i < count; i++)
      for (int j = 0; j < count; j++)
        product[i] += (transposes ? entries[j][i] : entries[i][j]) * cells[j];
    memcpy(cells, product, count * sizeof *cells);
  }

  const Constants<double> p;
  const int y, z, count;

private:
  const double *point;
  double trace[8], entries[mostCells][mostCells];
  int k[9];
};

template <const kinase_sparse_function &function, auto request>
void rewound(const kinase_sparse_pass *pass) {
  static_cast<Matrices *>(pass->context->data)->rewind();
  (function.*request)(pass);
}

template <const kinase_sparse_function &f, bool isHessian>
constexpr kinase_sparse_function withRewinding = {
    rewound<f, &kinase_sparse_function::wide>, rewound<f, &kinase_sparse_function::narrow>,
    rewound<f, &kinase_sparse_function::trace>,
    isHessian ? nullptr : rewound<f, &kinase_sparse_function::reverse>, isHessian};

#undef FUZZ_ENTRY_POINTS
#define FUZZ_ENTRY_POINTS(seed, usesFloat)                                                         \
  static void inPlace(double *cells, const Matrices *all) {                                        \
    double *last = cells + all->count - 1;                                                         \
    *last = f(cells, cells + all->y, cells + all->z, *last, FUZZ_CONSTANTS(all->p));               \
  }                                                                                                \
  static void ofCells(const double *in, double *out, const Matrices *all) {                        \
    memcpy(out, in, all->count * sizeof *in);                                                      \
    inPlace(out, all);                                                                             \
  }                                                                                                \
  static double zero(const double *, const Matrices *) { return 0; }                               \
  KINASE_JACOBIAN(first, ofCells);                                                                 \
  KINASE_LAGRANGIAN(second, zero, ofCells);                                                        \
  void forward(Active v, Active d, Inactive p) {                                                   \
    Matrices all(v, p);                                                                            \
    all.evaluate(withRewinding<first, false>);                                                     \
    all.multiply(d.x, false);                                                                      \
    inPlace(v.x, &all);                                                                            \
  }                                                                                                \
  void reverse(Active v, Active d, Inactive p) {                                                   \
    Matrices all(v, p);                                                                            \
    all.evaluate(withRewinding<first, false>);                                                     \
    all.multiply(d.x, true);                                                                       \
    inPlace(v.x, &all);                                                                            \
  }                                                                                                \
  void forwardOverReverse(Active v, Active tv, Active d, Active td, Inactive p) {                  \
    Matrices all(v, p);                                                                            \
    double bend[Matrices::mostCells];                                                              \
    memcpy(bend, tv.x, all.count * sizeof *bend);                                                  \
    all.evaluate(withRewinding<second, true>, d.x);                                                \
    all.multiply(bend, false);                                                                     \
    all.evaluate(withRewinding<first, false>);                                                     \
    all.multiply(tv.x, false);                                                                     \
    all.multiply(d.x, true);                                                                       \
    all.multiply(td.x, true);                                                                      \
    for (int i = 0; i < all.count; i++)                                                            \
      td.x[i] += bend[i];                                                                          \
    inPlace(v.x, &all);                                                                            \
  }
