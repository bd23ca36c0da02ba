// Active values are logged, timed and checked while constants are parsed. Nothing is lost.
// LIBCXX: O0
#include "check.h"
#include <cassert>
#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <vector>

static volatile int two = 2;
double time_step = 0.1;

struct Model {
  std::string gain = "2.5";
  std::vector<double> state;
};

static double logged(double x) {
  auto start = std::chrono::steady_clock::now();
  FILE *journal = tmpfile();
  double offset = 0;
  fputs("0.5", journal);
  rewind(journal);
  if (fscanf(journal, "%lf", &offset) != 1)
    return 0;

  std::ofstream log("/dev/null");
  Model model{"2.5", {x, x * x}};
  for (int i = 0; i < two; i++) {
    double rate = 0, &value = model.state[i];
    std::istringstream("0.25") >> rate;
    value *= x * rate * time_step + offset + std::stod(model.gain);
    std::ostringstream line;
    line << model.gain << std::setprecision(3) << value;
    log << line.str() << std::endl;
    fprintf(journal, "%g\n", value);
    assert(value == value);
    if (value > 1e9)
      throw std::runtime_error("too large: " + std::to_string(value));
  }
  fclose(journal);
  std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::cerr << seconds.count() / model.state[0] << '\n';
  return model.state[0] * model.state[1];
}

int main() {
  double x = 1.3;
  CHECK_FD(__enzyme_autodiff<double>((void *)logged, x), logged(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)logged, x, 1.0), logged(x), x);
  return check_done();
}
