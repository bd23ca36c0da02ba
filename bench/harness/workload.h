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
// In forward mode `gradient` holds the tangents. One size must grow with `bench::scale()`. The
// reference gradient may block, fuse and vectorise, but only applies the chain rule to the function
// as it is written. These members are optional:
//
//   simplified()  adds a gradient that gains by other mathematics; the report shows it too
//   gathered()    returns the plugin's gradient in the order of `gradient`, if it is kept elsewhere
//
// `BENCH_STYLE("name", Class);`, at the start of a line, adds the row <workload>.<name>: a like
// function in another style. All styles share one compilation, and are compiled apart only if a
// plugin refuses that. So requests belong in inline functions, which vanish if unused.
//
// Comment lines in the file steer its compilation:
//
//   // FLAGS: ...          more flags for all contestants
//   // VARIANT: name ...   the row <workload>:<name>, compiled with these flags too; those that
//                          start with `-kinase-` are options of Kinase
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

inline std::vector<std::vector<double>> rowsOf(const double *flat, int rows, int length) {
  std::vector<std::vector<double>> all;
  for (int row = 0; row < rows; row++, flat += length)
    all.emplace_back(flat, flat + length);
  return all;
}

inline std::vector<double> flattened(const std::vector<std::vector<double>> &rows) {
  std::vector<double> all;
  for (const std::vector<double> &row : rows)
    all.insert(all.end(), row.begin(), row.end());
  return all;
}

template <class... Parts> std::vector<double> joined(const Parts &...parts) {
  std::vector<double> all;
  (all.insert(all.end(), parts.begin(), parts.end()), ...);
  return all;
}

template <class, class = void> constexpr bool hasSimplified = false;
template <class T> constexpr bool hasSimplified<T, std::void_t<decltype(&T::simplified)>> = true;

template <class, class = void> constexpr bool hasGathered = false;
template <class T> constexpr bool hasGathered<T, std::void_t<decltype(&T::gathered)>> = true;

template <class Workload, auto Method, bool Gathers = false> class MethodRun final : public Run {
public:
  void once() override {
    if constexpr (std::is_void_v<decltype((workload.*Method)())>)
      (workload.*Method)();
    else
      opaque((workload.*Method)());
  }

  std::vector<double> gradient() const override {
    if constexpr (Gathers)
      return workload.gathered();
    else
      return {workload.gradient.begin(), workload.gradient.end()};
  }

  static void enrolAs(const char *row, const char *contestant) {
    using Real = typename decltype(Workload::gradient)::value_type;
    enrol({row, contestant, std::is_same_v<Real, float> ? 1e-4 : 1e-10,
           []() -> std::unique_ptr<Run> { return std::make_unique<MethodRun>(); }});
  }

private:
  Workload workload;
};

template <class Workload, bool Compiled> static bool enrolRow(const char *row) {
  if constexpr (Compiled) {
#ifdef BENCH_CONTESTANT
    MethodRun<Workload, &Workload::automatic, hasGathered<Workload>>::enrolAs(row,
                                                                              BENCH_CONTESTANT);
#else
    MethodRun<Workload, &Workload::primal>::enrolAs(row, "primal");
    MethodRun<Workload, &Workload::reference>::enrolAs(row, "reference");
    if constexpr (hasSimplified<Workload>)
      MethodRun<Workload, &Workload::simplified>::enrolAs(row, "simplified");
#endif
  }
  return Compiled;
}

} // namespace bench

#ifdef BENCH_ONLY
#define BENCH_COMPILES(row) (__builtin_strcmp(row, BENCH_ONLY) == 0)
#else
#define BENCH_COMPILES(row) true
#endif

#define BENCH_ROW(row, Workload)                                                                   \
  const bool enrolled##Workload = bench::enrolRow<Workload, BENCH_COMPILES(row)>(row)
#define BENCH_WORKLOAD(Workload) BENCH_ROW(BENCH_NAME, Workload)
#define BENCH_STYLE(name, Workload) BENCH_ROW(BENCH_NAME "." name, Workload)

#endif
