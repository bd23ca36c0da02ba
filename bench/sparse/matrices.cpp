// Sparse matrices from Kinase, from tangents that are coloured explicitly, and from ADOL-C.
//
//     matrices stencil|elements|control UNKNOWNS REPETITIONS all|alone
//
// Each contestant gets a line with its colours, its time to prepare and that to evaluate, and a
// digest of its entries.
// FLAGS: -ladolc -lColPack
#include "peer.h"
#include "problems.h"

#include <kinase/kinase.h>
#include <kinase/sparse.hpp>

#include <cstdio>
#include <ctime>
#include <functional>
#include <memory>
#include <string>

using Vector = std::vector<double>;

template <class Problem> constexpr bool isHessian = std::is_same_v<Problem, Control>;

double secondsOf(const std::function<void()> &work) {
  timespec before{}, after{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &before);
  work();
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &after);
  return double(after.tv_sec - before.tv_sec) + 1e-9 * double(after.tv_nsec - before.tv_nsec);
}

template <class Index>
double digestOf(size_t count, const Index *rows, const Index *columns, const double *values,
                bool isSymmetric) {
  double sum = 0;
  for (size_t e = 0; e < count; e++)
    sum += values[e] * (2 + std::sin(rows[e] + (isSymmetric ? 1.0 : 0.3) * columns[e]));
  return sum;
}

struct Contestant {
  const char *name;
  size_t colours;
  double preparing;
  std::function<void()> evaluate;
  std::function<double()> digest;
  double evaluating = 1e9;
};

template <class Problem> class Contest {
public:
  explicit Contest(int unknowns)
      : problem(unknowns), x(problem.inputs), multipliers(problem.outputs) {
    for (size_t i = 0; i < x.size(); i++)
      x[i] = 0.5 * std::sin(0.37 * double(i));
    for (size_t i = 0; i < multipliers.size(); i++)
      multipliers[i] = 1.5 + std::cos(double(i));
  }

  void run(int repetitions, bool isAlone) {
    std::vector<Contestant> all = {ofKinase()};
    if (!isAlone)
      all.insert(all.end(), {explicitly(), ofAdolc()});
    for (int round = 0; round < repetitions; round++)
      for (Contestant &each : all) {
        each.evaluate();
        each.evaluating = std::min(each.evaluating, secondsOf(each.evaluate));
      }
    for (const Contestant &each : all)
      std::printf("%s %zu %g %g %.15g\n", each.name, each.colours, each.preparing, each.evaluating,
                  each.digest());
  }

private:
  kinase::sparse_matrix makeMatrix() {
    auto results = [this](const double *at, double *y) { problem(at, y); };
    if constexpr (isHessian<Problem>)
      return kinase::sparse_hessian([this](const double *at) { return problem.effort(at); },
                                    results, x, problem.outputs);
    else
      return kinase::sparse_jacobian(results, x, problem.outputs);
  }

  Contestant ofKinase() {
    auto evaluate = [this] {
      isHessian<Problem> ? matrix.evaluate(x, 1, multipliers) : matrix.evaluate(x);
    };
    double preparing = secondsOf([&] {
      evaluate();
      matrix.write_triplets(rows, columns, values);
    });
    return {"kinase", matrix.column_colours() + matrix.row_colours(), preparing,
            [this, evaluate] {
              evaluate();
              kinase_sparse_triplets(matrix.get(), nullptr, nullptr, values.data(), values.size());
            },
            [this] {
              return digestOf(values.size(), rows.data(), columns.data(), values.data(),
                              isHessian<Problem>);
            }};
  }

  static double lagrangian(const double *__restrict at, double *__restrict y, const Contest *self) {
    self->problem(at, y);
    double sum = self->problem.effort(at);
    for (int i = 0; i < self->problem.outputs; i++)
      sum += self->multipliers[i] * y[i];
    return sum;
  }

  static void function(const double *__restrict at, double *__restrict y, const Contest *self) {
    if constexpr (isHessian<Problem>) {
      double *work = y + self->problem.inputs;
      std::fill(y, work, 0);
      __enzyme_autodiff((void *)lagrangian, at, y, work, work + self->problem.outputs, enzyme_const,
                        self);
    } else {
      self->problem(at, y);
    }
  }

  /// A mesh has no formula, so it gets the first colour that fits.
  std::vector<int> coloursOfColumns() const {
    std::vector<int> colours(x.size());
    if constexpr (std::is_same_v<Problem, Elements>) {
      std::vector<unsigned long> taken(x.size());
      for (size_t e = 0, end = 0; e < rows.size(); e = end) {
        unsigned long near = 0;
        for (; end < rows.size() && rows[end] == rows[e]; end++)
          near |= taken[columns[end]];
        colours[rows[e]] = __builtin_ctzl(~near);
        for (size_t each = e; each < end; each++)
          taken[columns[each]] |= 1UL << colours[rows[e]];
      }
    } else {
      for (size_t i = 0; i < x.size(); i++)
        colours[i] = problem.colourOf(int(i));
    }
    return colours;
  }

  /// One tangent for each colour, and no check.
  Contestant explicitly() {
    std::vector<int> colours = coloursOfColumns();
    size_t count = *std::max_element(colours.begin(), colours.end()) + 1, n = x.size();
    size_t m = isHessian<Problem> ? n + 2 * multipliers.size() : problem.outputs;
    seeds.resize(count * n), tangents.resize(count * m), results.resize(m), ownValues = values;
    for (size_t i = 0; i < n; i++)
      seeds[colours[i] * n + i] = 1;
    for (size_t e = 0; e < rows.size(); e++)
      sources.push_back(int(colours[columns[e]] * m + rows[e]));
    return {"explicit", count, 0,
            [this, count, n, m] {
              for (size_t colour = 0; colour < count; colour++)
                __enzyme_fwddiff((void *)function, x.data(), &seeds[colour * n], results.data(),
                                 &tangents[colour * m], enzyme_const, this);
              for (size_t e = 0; e < sources.size(); e++)
                ownValues[e] = tangents[sources[e]];
            },
            [this] {
              return digestOf(values.size(), rows.data(), columns.data(), ownValues.data(),
                              isHessian<Problem>);
            }};
  }

  /// With buffers that keep the tape in memory.
  void record() {
    unsigned room = 400 * problem.inputs;
    trace_on(tape, 0, room, 3 * room, room, room);
    {
      std::vector<adouble> at(x.size()), y(problem.outputs);
      double unused = 0;
      for (size_t i = 0; i < x.size(); i++)
        at[i] <<= x[i];
      problem(at.data(), y.data());
      if constexpr (isHessian<Problem>) {
        adouble sum = problem.effort(at.data());
        for (size_t i = 0; i < y.size(); i++)
          sum += multipliers[i] * y[i];
        sum >>= unused;
      } else {
        for (adouble &each : y)
          each >>= unused;
      }
    }
    trace_off();
  }

  Contestant ofAdolc() {
    double preparing = secondsOf([&] {
      record();
      peer = std::make_unique<Peer>(problem.outputs, problem.inputs, x.data());
    });
    return {"adol-c", size_t(peer->colours), preparing, [this] { peer->evaluate(); },
            [this] {
              return digestOf(peer->count, peer->rows, peer->columns, peer->values,
                              isHessian<Problem>);
            }};
  }

  using Peer = std::conditional_t<isHessian<Problem>, PeerHessian, PeerJacobian>;

  Problem problem;
  Vector x, multipliers, values, ownValues, seeds, tangents, results;
  std::vector<int> rows, columns, sources;
  kinase::sparse_matrix matrix = makeMatrix();
  std::unique_ptr<Peer> peer;
};

int main(int count, char **arguments) {
  if (count != 5)
    return 2;
  std::string name = arguments[1];
  int unknowns = std::stoi(arguments[2]), repetitions = std::stoi(arguments[3]);
  bool isAlone = std::string(arguments[4]) == "alone";
  if (name == "stencil")
    Contest<Stencil>(unknowns).run(repetitions, isAlone);
  else if (name == "elements")
    Contest<Elements>(unknowns).run(repetitions, isAlone);
  else
    Contest<Control>(unknowns).run(repetitions, isAlone);
}
