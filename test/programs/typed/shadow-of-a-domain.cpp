// kinase::shadow of a simulation's state: private vectors, const parameters, raw owning pointers of
// which one is not initialised, and a copy constructor that would free them twice.
// FLAGS: -Wall -Wextra -Wno-unused-parameter -Werror
// LIBCXX: O2
#include "check.h"
#include <kinase/kinase.hpp>
#include <mutex>
#include <ostream>

struct Communicator;

struct Clock {
  double step = 0.1;
};
struct Mechanics : virtual Clock {};
struct Heat : virtual Clock {};

class Domain : public Mechanics, public Heat {
public:
  explicit Domain(double start) : energies{start, 2, 3}, regions(new int *[1]) {
    regions[0] = new int[3]{2, 0, 1};
    history.reserve(8), counts.reserve(8);
  }
  ~Domain() {
    delete[] regions[0];
    delete[] regions;
  }

  double &energy(int i) { return energies[i]; }
  double viscosity() const { return own_viscosity; }

  void advance() {
    strains = new double[3];
    for (int i = 0; i < 3; i++)
      strains[i] = own_viscosity * sin(energies[regions[0][i]]);
    for (int i = 0; i < 3; i++)
      energies[i] += step * strains[i] * energies[i];
    delete[] strains;
    history.push_back(energies[1]);
    counts.push_back(1);
  }
  double record() const { return history[0] * history[1] * counts[1]; }

private:
  std::vector<double> energies, history;
  std::vector<int> counts;
  const double own_viscosity = 1.5;
  int **regions;
  double *strains;
  [[maybe_unused]] Communicator *peers[2] = {};
  [[maybe_unused]] std::ostream *log = nullptr;
  std::mutex guard;
  std::atomic<int> cycle{0};
};

static double run(Domain &domain) {
  domain.advance();
  domain.advance();
  return domain.record();
}

static double from(double start) {
  Domain domain(start);
  return run(domain);
}

int main() {
  double start = 0.7;
  Domain forward(start), reverse(start);

  kinase::shadow tangent(forward);
  tangent->energy(0) = 1;
  CHECK_FD(__enzyme_fwddiff<double>((void *)run, &forward, tangent.get()), from(start), start);

  kinase::shadow gradient(reverse);
  __enzyme_autodiff((void *)run, &reverse, gradient.get());
  CHECK_FD(gradient->energy(0), from(start), start);

  kinase::shadow sum(reverse);
  kinase::gradient([](const Domain &d) { return d.viscosity() * d.step; },
                   kinase::accumulate(reverse, *sum));
  CHECK_EQ(sum->viscosity(), 0.1), CHECK_EQ(sum->step, 1.5);
  return check_done();
}
