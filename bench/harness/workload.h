// What a workload's file includes.
//
// The file is compiled once without a plugin, for the primal and the reference gradient, and once
// with each plugin. It keeps its code in `namespace BENCH_NAMESPACE`, and names to BENCH_WORKLOAD a
// class whose constructor makes the data and which has these members:
//
//   primal()      returns the function's value
//   reference()   adds the reference gradient to `gradient`
//   automatic()   adds the plugin's gradient to `gradient`
//   gradient      a container of float or double, at first all zero
//
// In forward mode `gradient` holds the tangents. One size must grow with `bench::scale()`.
//
// Comment lines in the file steer its compilation:
//
//   // FLAGS: ...          more flags for all contestants
//   // VARIANT: name ...   another row of the report, with these flags too; those that start with
//                          `-kinase-` are options of Kinase
#ifndef KINASE_BENCH_WORKLOAD_H
#define KINASE_BENCH_WORKLOAD_H

#include "harness/registry.h"

#include <cstdint>
#include <kinase/kinase.h>
#include <type_traits>

// `tools/dev bench` defines these; the defaults serve editors and linters.
#ifndef BENCH_NAMESPACE
#define BENCH_NAMESPACE workload
#define BENCH_NAME "workload"
#define BENCH_CONTESTANT "kinase"
#endif

namespace bench {

// Numbers in [low, high) that are the same for every contestant.
template <class Real = double>
std::vector<Real> uniform(size_t count, double low, double high, uint64_t seed) {
  std::vector<Real> values(count);
  for (Real &value : values) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    value = Real(low + (high - low) * double(seed >> 11) * 0x1p-53);
  }
  return values;
}

template <class Workload, auto Method> class MethodRun final : public Run {
public:
  void once() override {
    if constexpr (std::is_void_v<decltype((workload.*Method)())>)
      (workload.*Method)();
    else
      opaque((workload.*Method)());
  }

  std::vector<double> gradient() const override {
    return {workload.gradient.begin(), workload.gradient.end()};
  }

  static bool enrolAs(const char *contestant) {
    using Real = typename decltype(Workload::gradient)::value_type;
    enrol({BENCH_NAME, contestant, std::is_same_v<Real, float> ? 1e-4 : 1e-10,
           []() -> std::unique_ptr<Run> { return std::make_unique<MethodRun>(); }});
    return true;
  }

private:
  Workload workload;
};

} // namespace bench

#ifdef BENCH_CONTESTANT
#define BENCH_WORKLOAD(Workload)                                                                   \
  const bool enrolled = bench::MethodRun<Workload, &Workload::automatic>::enrolAs(BENCH_CONTESTANT)
#else
#define BENCH_WORKLOAD(Workload)                                                                   \
  const bool enrolled = bench::MethodRun<Workload, &Workload::primal>::enrolAs("primal") &&        \
                        bench::MethodRun<Workload, &Workload::reference>::enrolAs("reference")
#endif

#endif
