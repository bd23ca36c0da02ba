// Lets a file include a workload, to derive one from it that differs in `automatic()`. Include
// this, then the workload, and use BENCH_DERIVED.
#ifndef KINASE_BENCH_INTERFACE_BASE_H
#define KINASE_BENCH_INTERFACE_BASE_H

#include "harness/workload.h"

#undef BENCH_WORKLOAD
#undef BENCH_STYLE
#define BENCH_WORKLOAD(Workload) static_assert(true)
#define BENCH_STYLE(name, Workload) static_assert(true)
#define BENCH_DERIVED(Workload) BENCH_ROW(BENCH_NAME, Workload)

#endif
