// Random graphs with long rows, hubs and blocks, found by a trace and by probing.
// FLAGS: -fopenmp
#include "check.h"

#include <kinase/sparse.h>
#include <stdlib.h>
#include <string.h>

enum { N = 700, MOST_EDGES = 6000 };

struct Graph {
  int count, is_parallel, from[MOST_EDGES], to[MOST_EDGES];
};

static void flows(const double *x, double *y, const struct Graph *g) {
  if (g->is_parallel) {
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < N; i++)
      y[i] = x[i] * x[i];
  }
  for (int e = 0; e < g->count; e++)
    y[g->from[e]] += (e + 1) * x[g->to[e]] * x[g->to[e]];
}
KINASE_JACOBIAN(of_flows, flows);

static double energy(const double *x, const struct Graph *g) {
  double sum = 0;
  if (g->is_parallel) {
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int i = 0; i < N; i++)
      sum += x[i] * x[i];
  }
  for (int e = 0; e < g->count; e++)
    sum += (e + 1) * x[g->from[e]] * x[g->to[e]];
  return sum;
}
KINASE_HESSIAN(of_energy, energy);

static void draw(struct Graph *g, int round) {
  g->count = round ? rand() % MOST_EDGES : 0;
  g->is_parallel = round % 2;
  for (int e = 0; e < g->count; e++) {
    int from = rand() % N, to = rand() % N, kind = round / 2 % 5;
    g->from[e] = kind == 1 && e % 2 ? from % 3 : kind == 4 ? from % 40 : from;
    g->to[e] = kind == 2 && e % 2 ? to % 3 : kind == 3 ? from / 70 * 70 + to % 70 : to;
  }
}

static double expected[N][N];

static void compare(kinase_sparse *matrix, int is_hessian) {
  static int rows[2 * MOST_EDGES], columns[2 * MOST_EDGES];
  static double values[2 * MOST_EDGES];
  kinase_sparse_triplets(matrix, rows, columns, values, 2 * MOST_EDGES);
  for (size_t e = 0; e < kinase_sparse_count(matrix); e++) {
    CHECK_NEAR(values[e], expected[rows[e]][columns[e]], 1e-10);
    expected[rows[e]][columns[e]] = 0;
  }
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= (is_hessian ? i : N - 1); j++)
      if (expected[i][j] != 0)
        CHECK_EQ(0, expected[i][j]);
  memset(expected, 0, sizeof expected);
  kinase_sparse_free(matrix);
}

int main(void) {
  static struct Graph g;
  double x[N];
  for (int round = 0; round < 22; round++) {
    draw(&g, round);
    for (int i = 0; i < N; i++)
      x[i] = 1.5 + sin(i + round);
    kinase_sparse *matrix = kinase_sparse_new(&of_flows, N, N, &g);
    kinase_sparse_evaluate(matrix, x);
    for (int i = 0; i < N; i++)
      expected[i][i] = g.is_parallel * 2 * x[i];
    for (int e = 0; e < g.count; e++)
      expected[g.from[e]][g.to[e]] += 2 * (e + 1) * x[g.to[e]];
    compare(matrix, 0);

    matrix = kinase_sparse_new(&of_energy, 0, N, &g);
    kinase_sparse_evaluate(matrix, x);
    for (int i = 0; i < N; i++)
      expected[i][i] = g.is_parallel * 2;
    for (int e = 0; e < g.count; e++)
      expected[g.from[e]][g.to[e]] += e + 1, expected[g.to[e]][g.from[e]] += e + 1;
    compare(matrix, 1);
  }
  return check_done();
}
