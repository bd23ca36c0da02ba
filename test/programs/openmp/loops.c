// Parallel regions and the loops in them, with each schedule and data clause.
// FLAGS: -fopenmp
#include "teams.h"

CASE(by_thread_number) {
  double y[N];
#pragma omp parallel
  for (int i = omp_get_thread_num(); i < n; i += omp_get_num_threads())
    y[i] = x[i] * x[(i + 5) % n];
  return weighed(y, n);
}

CASE(schedules) {
  double a[N], b[N];
#pragma omp parallel
  {
#pragma omp for schedule(static)
    for (int i = 0; i < n; i++)
      a[i] = x[i] * x[0];
#pragma omp for schedule(static, 3)
    for (unsigned i = 0; i < (unsigned)n; i++)
      b[i] = a[i] * x[n - 1 - i];
#pragma omp for schedule(dynamic, 2)
    for (long i = n - 1; i >= 0; i--)
      a[i] = sin(b[(i + 7) % n]) + a[i];
#pragma omp for schedule(guided)
    for (unsigned long i = 0; i < (unsigned long)n; i++)
      b[i] *= a[i / 2];
#pragma omp for schedule(runtime) nowait
    for (int i = 0; i < n; i += 2)
      x[i] *= b[i + 1];
  }
  return weighed(x, n);
}

CASE(collapsed) {
  double y[N] = {0};
  int rows = n / 8;
#pragma omp parallel for collapse(2)
  for (int i = 1; i < rows - 1; i++)
    for (int j = 1; j < 7; j++)
      y[8 * i + j] = x[8 * i + j - 8] * x[8 * i + j + 8] + x[8 * i + j - 1] * x[8 * i + j + 1];
  return weighed(y, n);
}

// The team grows and shrinks, and is sometimes not started at all.
CASE(team_clauses) {
  for (int step = 0; step < 5; step++) {
    double y[N];
#pragma omp parallel for num_threads(1 + step * 3 % 5) if (step != 2) proc_bind(close)
    for (int i = 0; i < n; i++)
      y[i] = 0.5 * (x[i] + sin(x[(i + 1) % n]));
    memcpy(x, y, sizeof y);
  }
  return weighed(x, n);
}

__attribute__((noinline)) static void scale(double *value, double factor) { *value *= factor; }

struct Line {
  double slope, height;
  int offset;
};

CASE(private_clauses) {
  double y[N], scratch, first = x[0] * x[1], addressed = x[2], last = 0, both = x[3];
  double table[3] = {x[4], x[5] * x[5], x[6]};
  struct Line line = {x[7], x[8], 3};
#pragma omp parallel for private(scratch) firstprivate(first, addressed, table, line, both)        \
    lastprivate(last, both)
  for (int i = 0; i < n; i++) {
    scratch = x[i] * first;
    scale(&addressed, 1);
    last = scratch * addressed;
    y[i] = last + table[i % 3] * line.slope * x[(i + line.offset) % n] + line.height;
    if (i == n - 1)
      both *= x[i];
  }
  return weighed(y, n) + last * both;
}

CASE(vectorised) {
  double y[N], sum = 0;
  int k = 0;
#pragma omp parallel for simd linear(k : 1)
  for (int i = 0; i < n; i++)
    y[i] = x[i] * x[n - 1 - k++];
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < n - 1; i++)
    sum += y[i] * y[i + 1] * x[i / 4];
  return sum;
}

CASE(sections) {
  double a = 0, b = 0, c = 0;
#pragma omp parallel sections
  {
#pragma omp section
    a = weighed(x, n);
#pragma omp section
    b = weighed(x + 1, n / 2);
#pragma omp section
    c = x[0] * x[1];
  }
  return a * b + c;
}

__attribute__((noinline)) static void smooth(const double *from, double *to, int n) {
#pragma omp for
  for (int i = 0; i < n; i++)
    to[i] = 0.5 * from[i] + 0.4 * sin(from[(i + 1) % n] * from[(i + n - 1) % n]);
}

// The loop binds to the caller's region, or to none.
CASE(orphaned) {
  double y[N];
#pragma omp parallel
  for (int step = 0; step < 3; step++) {
    smooth(x, y, n);
    smooth(y, x, n);
  }
  smooth(x, y, n);
  return weighed(y, n);
}

CASE(nested) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < 4; i++) {
    double row = 0;
#pragma omp parallel for reduction(+ : row) num_threads(2)
    for (int j = 0; j < n; j++)
      row += x[i] * sin(x[j]);
    sum += row * row / n;
  }
  return sum;
}

// One region has nothing to differentiate, and another allocates.
CASE(with_allocations) {
  int *order = malloc(n * sizeof *order);
  double **rows = malloc(n * sizeof *rows), sum = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    order[i] = 7 * i % n;
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < n; i++) {
    rows[i] = malloc(300 * sizeof **rows);
    for (int k = 0; k < 300; k++)
      rows[i][k] = x[order[i]] * x[k % n];
  }
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) {
    sum += weighed(rows[i], 300) / n;
    free(rows[i]);
  }
  free((void *)rows);
  free(order);
  return sum;
}

static float single_precision(float a, float b, int n) {
  float sum = 0;
#pragma omp parallel for firstprivate(a) reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += a * a * b * (float)i;
  return sum;
}

struct Pair {
  double a, b;
};
struct Pair __enzyme_autodiff_pair(void *, double, double, int);

static double in_floats(double a, double b, int n) {
  return single_precision((float)a, (float)b, n);
}

int main(void) {
  omp_set_max_active_levels(2);
  omp_set_schedule(omp_sched_dynamic, 5);
  CHECK_TEAMS(by_thread_number);
  CHECK_TEAMS(schedules);
  CHECK_TEAMS(collapsed);
  CHECK_TEAMS(team_clauses);
  CHECK_TEAMS(private_clauses);
  CHECK_TEAMS(vectorised);
  CHECK_TEAMS(sections);
  CHECK_TEAMS(orphaned);
  CHECK_TEAMS(nested);
  CHECK_TEAMS(with_allocations);
  for (int team = 0; team < 3; team++) {
    omp_set_num_threads(team_sizes[team]);
    struct Pair gradient = __enzyme_autodiff_pair((void *)in_floats, 2, 3, 10);
    CHECK_EQ(gradient.a, 2 * 2 * 3 * 45);
    CHECK_EQ(gradient.b, 2 * 2 * 45);
    CHECK_EQ(__enzyme_fwddiff((void *)in_floats, 2.0, 1.0, 3.0, 10.0, 10), 540 + 1800);
  }
  omp_set_dynamic(1);
  CHECK_TEAMS(schedules);
  CHECK_EQ(omp_get_dynamic(), 1);
  return check_done();
}
