// Blocks that a function allocates have one interleaved shadow in vector mode, or a plain one for
// each direction where that is not safe. Central differences check both modes and second order.
#include "check.h"

#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#define OUT_OF_LINE __attribute__((noinline))

constexpr int N = 6;
static volatile int opaqueN = N;

// Copies in and out, within one block and from constants, and fills.
struct Copies {
  template <class T> static void run(const T *in, T *out) {
    static const T table[2] = {0.5, 1.5};
    int n = opaqueN;
    T local[N + 2], *heap = (T *)malloc(2 * n * sizeof(T)), *zeros = (T *)calloc(n, sizeof(T));
    memcpy(local, in, n * sizeof(T));
    memmove(local + 2, local, n * sizeof(T));
    for (int i = 0; i < n; i++)
      heap[i] = heap[n + i] = local[i + 1] * local[i + 2] + zeros[i];
    memmove(heap, heap + 1, n * sizeof(T));
    memset(heap + n, 0, (n - 4) * sizeof(T));
    memcpy(heap + n + 3, table, sizeof table);
    memcpy(zeros + 1, local + 3, (n - 2) * sizeof(T));
    for (int i = 0; i < n; i++)
      zeros[i] += heap[i] * (1 + heap[n + i]);
    memcpy(out, zeros, n * sizeof(T));
    free(heap);
    free(zeros);
  }
};

// Vectors that grow and are swapped, also behind calls.
struct Vectors {
  template <class T> OUT_OF_LINE static void step(const std::vector<T> &x, std::vector<T> &y) {
    y.clear();
    for (size_t i = 0; i < x.size(); i++)
      y.push_back(x[i] * x[(i + 1) % x.size()] + T(0.25));
    y.push_back(x.front() - x.back());
  }
  template <class T> static void run(const T *in, T *out) {
    std::vector<T> x(in, in + opaqueN), y;
    for (int round = 0; round < opaqueN / 2; round++) {
      step(x, y);
      x.swap(y);
    }
    std::copy(x.end() - N, x.end(), out);
  }
};

// Records of floats, of which one member is constant, and a pointer that a callee returns.
struct Records {
  template <class T> struct Point {
    T x, weight, y;
  };
  template <class T> OUT_OF_LINE static Point<T> *after(Point<T> *p, int count) {
    return p + count;
  }
  template <class T> static void run(const T *in, T *out) {
    int n = opaqueN;
    Point<T> *points = new Point<T>[2 * n];
    for (int i = 0; i < n; i++)
      points[i] = {in[i], T(i + 1), in[i] * in[n - 1 - i]};
    memcpy(after(points, n), points, n * sizeof *points);
    std::swap(points[n], points[2 * n - 2]);
    for (Point<T> *p = after(points, n); p != points + 2 * n; p++)
      *out++ = p->x * p->y * p->weight;
    delete[] points;
  }
};

// These keep plain shadows: one block shares a pointer with the caller's, one holds an integer too,
// and one is read at offsets in bytes.
struct Plain {
  template <class T> static void run(const T *in, T *out) {
    int n = opaqueN;
    T shared[N], products[N];
    struct {
      T value;
      int next;
    } links[N];
    for (int i = 0; i < n; i++) {
      shared[i] = in[i] * in[i];
      links[i] = {in[i] * in[0], (i + 2) % n};
    }
    for (int i = 0; i < n; i++)
      products[i] = (i % 2 ? in : shared)[i] * links[links[i].next].value;
    for (int i = 0; i < n; i++)
      out[i] = *(T *)((char *)products + i * (n - N + sizeof(T)));
  }
};

static double seed(int direction, int i) { return 0.3 + 0.2 * ((3 * direction + 5 * i) % 7); }

template <class Case, class T, int Width> static void push(const T *in, T *columns) {
  T directions[Width][N], out[N];
  for (int d = 0; d < Width; d++)
    for (int i = 0; i < N; i++)
      directions[d][i] = seed(d, i);
  __enzyme_fwddiff((void *)Case::template run<T>, enzyme_width, Width, enzyme_dupv, N * sizeof(T),
                   in, &directions[0][0], enzyme_dupv, N * sizeof(T), out, columns);
}

template <class Case> static double output(const double *in, int j) {
  double out[N];
  Case::run(in, out);
  return out[j];
}

template <class Case, class T, int Width> static void checkFirstOrder() {
  double at[N] = {0.5, -0.75, 1.25, 0.625, -0.375, 0.875}, jacobian[N][N];
  T in[N], out[N], columns[Width][N], rows[Width][N] = {}, seeds[Width][N];
  for (int i = 0; i < N; i++) {
    in[i] = at[i];
    for (int j = 0; j < N; j++)
      jacobian[j][i] = CHECK_SLOPE(output<Case>(at, j), at[i], 1e-6);
    for (int d = 0; d < Width; d++)
      seeds[d][i] = seed(d, i);
  }
  push<Case, T, Width>(in, &columns[0][0]);
  __enzyme_autodiff((void *)Case::template run<T>, enzyme_width, Width, enzyme_dupv, N * sizeof(T),
                    in, &rows[0][0], enzyme_dupv, N * sizeof(T), out, &seeds[0][0]);
  double tolerance = sizeof(T) == sizeof(float) ? 1e-4 : 1e-7;
  for (int d = 0; d < Width; d++)
    for (int i = 0; i < N; i++) {
      double column = 0, row = 0;
      for (int k = 0; k < N; k++) {
        column += jacobian[i][k] * seed(d, k);
        row += jacobian[k][i] * seed(d, k);
      }
      CHECK_NEAR(columns[d][i], column, tolerance);
      CHECK_NEAR(rows[d][i], row, tolerance);
    }
}

template <class Case, int Width> static double weightedColumns(const double *in) {
  double columns[Width * N], sum = 0;
  push<Case, double, Width>(in, columns);
  for (int i = 0; i < Width * N; i++)
    sum += (1 + 0.125 * i) * columns[i];
  return sum;
}

struct Two {
  double lane[2];
};

// The first derivatives, which have been checked, are the reference here.
template <class Case, int Width> static void checkSecondOrder() {
  constexpr auto f = weightedColumns<Case, Width>;
  double at[N] = {0.5, -0.75, 1.25, 0.625, -0.375, 0.875}, gradient[N] = {},
         units[2][N] = {{1}, {0, 1}};
  __enzyme_autodiff((void *)f, at, gradient);
  for (int i = 0; i < N; i++)
    CHECK_FD(gradient[i], f(at), at[i]);
  Two slopes =
      __enzyme_fwddiff<Two>((void *)f, enzyme_width, 2, enzyme_dup, at, units[0], units[1]);
  for (int i = 0; i < 2; i++)
    CHECK_FD(slopes.lane[i], f(at), at[i]);
}

int main() {
  checkFirstOrder<Copies, double, 3>();
  checkFirstOrder<Copies, float, 8>();
  checkFirstOrder<Vectors, double, 8>();
  checkFirstOrder<Vectors, float, 3>();
  checkFirstOrder<Records, double, 3>();
  checkFirstOrder<Plain, double, 3>();
  checkSecondOrder<Copies, 3>();
  checkSecondOrder<Vectors, 3>();
  return check_done();
}
