// A duplicated model may update its strings, its map and its scratch vector.
// LIBCXX: O0
#include "check.h"
#include <map>
#include <string>
#include <vector>

struct Model {
  std::string name, status;
  std::map<std::string, double> p;
  std::vector<double> work;
  long calls = 0;
};

static double f(Model &m) {
  m.calls++;
  m.status = "running the model with a long status";
  m.work.assign(4, m.p["a"]);
  m.work[1] *= m.p.at("b");
  m.p["c"] = m.work[1];
  return m.p["c"] * m.work[0];
}

int main() {
  Model m;
  m.name = "m";
  m.p = {{"a", 2}, {"b", 3}};
  Model d = m;
  d.p["a"] = d.p["b"] = 0;
  __enzyme_autodiff((void *)f, &m, &d);
  CHECK_EQ(d.p["a"], 12);
  CHECK_EQ(d.p["b"], 4);
  d.p["a"] = 1;
  d.p["b"] = 0;
  CHECK_EQ(__enzyme_fwddiff<double>((void *)f, &m, &d), 12);
  return check_done();
}
