// Lets a file include a workload, to derive one from it that differs in `automatic()`. Include
// this, then the workload, and use BENCH_DERIVED.
#ifndef KINASE_BENCH_INTERFACE_BASE_H
#define KINASE_BENCH_INTERFACE_BASE_H

#include "harness/workload.h"

namespace bench {
namespace {
template <class Workload> bool enrolDerived() {
  BENCH_WORKLOAD(Workload);
  return enrolled;
}
} // namespace
} // namespace bench

#undef BENCH_WORKLOAD
#define BENCH_WORKLOAD(Workload) static_assert(true)
#define BENCH_DERIVED(Workload) const bool enrolled = bench::enrolDerived<Workload>()

#endif
