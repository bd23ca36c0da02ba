// Shared and weak pointers carry derivatives, to second order.
// LIBCXX: O2
#include "../language/second-order.h"
#include <memory>

struct N {
  double v;
  std::shared_ptr<N> next;
  std::weak_ptr<N> up;
};

static double f(double x) {
  auto a = std::make_shared<N>();
  a->v = x * x;
  a->next = std::make_shared<N>();
  a->next->up = a;
  a->next->v = sin(x);
  return a->next->up.lock()->v * a->next->v;
}

DEFINE_SLOPES(f)

int main() {
  double x = 0.7;
  CHECK_TWO_ORDERS(f, x);
  return check_done();
}
