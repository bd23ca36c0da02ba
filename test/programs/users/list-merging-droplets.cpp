// Droplets in std::list and std::forward_list that are sorted, spliced, merged, reversed and erased.
#include "check.h"
#include <cmath>
#include <forward_list>
#include <list>

struct Droplet {
  int id;
  double position, mass;
  bool operator<(const Droplet &other) const { return position < other.position; }
};

static void coalesce(std::list<Droplet> &cloud, double reach) {
  for (auto left = cloud.begin(), right = std::next(left); right != cloud.end();)
    if (right->position - left->position < reach) {
      double mass = left->mass + right->mass;
      left->position = (left->position * left->mass + right->position * right->mass) / mass;
      left->mass = mass;
      right = cloud.erase(right);
    } else {
      left = right++;
    }
}

// p: the spread, and the mass of the smallest droplet.
double rain_moment(const double *p) {
  std::list<Droplet> cloud, mist, rain;
  for (int i = 0; i < 14; ++i)
    (i % 3 ? cloud : mist).push_back({i, p[0] * std::sin(2.4 * i), p[1] * (1 + 0.1 * i)});
  cloud.sort();
  mist.sort();
  cloud.merge(mist);
  coalesce(cloud, 0.3);
  for (auto it = cloud.begin(); it != cloud.end();)
    if (auto here = it++; here->mass > 1.02)
      rain.splice(rain.begin(), cloud, here);
  cloud.remove_if([](const Droplet &d) { return d.id % 4 == 0; });
  cloud.reverse();
  rain.splice(rain.end(), cloud);
  rain.swap(mist);

  std::forward_list<double> moments;
  for (const Droplet &d : mist)
    moments.push_front(d.mass * d.position);
  moments.reverse();
  double total = 0;
  for (double moment : moments)
    total = 0.8 * total + moment * moment;
  return total;
}

int main() {
  double p[] = {2.0, 0.5}, gradient[2] = {};
  __enzyme_autodiff((void *)rain_moment, enzyme_dup, p, gradient);
  for (int i = 0; i < 2; ++i) {
    double direction[2] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)rain_moment, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], rain_moment(p), p[i]);
    CHECK_FD(slope, rain_moment(p), p[i]);
  }
  return check_done();
}
