// Workloads for the speed-up of gradients on several threads.
#ifndef KINASE_BENCH_OPENMP_WORKLOADS_H
#define KINASE_BENCH_OPENMP_WORKLOADS_H

// The constants of all workloads.
struct Data {
  const double *samples;
  const int *neighbours;
};

enum { Samples = 1 << 20, Atoms = 1 << 14, Neighbours = 32 };

struct Workload {
  const char *name;
  int inputs;
  double (*primal)(const double *x, const struct Data *data);
  void (*gradient)(const double *x, double *dx, const struct Data *data);
};

// workloads.c is compiled with and without OpenMP. Each list ends in a null name.
extern const struct Workload parallel_workloads[], serial_workloads[];

#endif
