// Sums that are laid out otherwise than their arguments, floats that `members` leaves out, and a
// function object with a workspace.
// FLAGS: -Wall -Wextra -Wno-unused-parameter -Werror
#include "check.h"
#include <deque>
#include <kinase/kinase.hpp>
#include <map>
#include <set>
#include <string>

using Parameters = std::map<int, double>;

static double weighted(const Parameters &all) {
  double total = 0;
  for (auto &[key, value] : all)
    total += key * value;
  return total;
}

static void sums() {
  Parameters first, second;
  for (int key = 1; key <= 6; key++)
    first[key] = second[7 - key] = 1;
  Parameters sum = kinase::zeros_like(first);
  const double &fifth = sum[5];
  kinase::gradient(weighted, kinase::accumulate(first, sum));
  kinase::gradient(weighted, kinase::accumulate(second, sum));
  CHECK_EQ(sum[1], 2), CHECK_EQ(sum[3], 6), CHECK_EQ(fifth, 10);

  std::deque<double> queue(599, 2.0), total(600, 1.0);
  queue.push_front(3);
  kinase::gradient([](const std::deque<double> &q) { return q[0] * q[570]; },
                   kinase::accumulate(queue, total));
  CHECK_EQ(total[0], 3), CHECK_EQ(total[570], 4), CHECK_EQ(total[569], 1);
}

static const double table[] = {7};

class Spline {
public:
  Spline(double knot) : knot(knot) { choice.count = 5; }
  double energy() const {
    return knot * knot * tension * weights[1] * *gain * limits.high * *shared / 2;
  }

  double knot;
  union {
    long count;
    char letters[8];
  } choice;

private:
  const double tension = 3;
  std::vector<float> weights = {1, 2};
  std::optional<double> gain = 0.5;
  struct {
    double low, high;
    unsigned closed : 1;
  } limits = {0, 2, 1};
  const double *shared = table;
  std::set<std::string> names = {"cubic"};
  std::function<void()> on_change;
  std::shared_ptr<int> owner = std::make_shared<int>(1);
};

template <> struct kinase::members<Spline> {
  static auto of(Spline &s) { return std::tie(s.knot); }
};

static void unnamed_members() {
  CHECK_EQ(kinase::hessian(&Spline::energy, Spline(2))[0].knot, 42);
  CHECK_EQ(kinase::jvp(&Spline::energy, kinase::dual{Spline(2), Spline(1)}).tangent, 84);
  CHECK_EQ(kinase::gradient(&Spline::energy, Spline(2)).choice.count, 5);
}

struct Cubic {
  mutable std::vector<double> work = {0, 0};

  double operator()(double x) const {
    work[0] = x * x;
    work[1] = 3 * x;
    return work[0] * work[1];
  }
};

int main() {
  sums();
  unnamed_members();
  CHECK_EQ(kinase::gradient(Cubic(), 2.0), 36);
  return check_done();
}
