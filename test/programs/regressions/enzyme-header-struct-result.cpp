// A named function whose result is returned in memory, through <enzyme/enzyme>.
#define OWN_DECLARATIONS
#include "check.h"

#include <enzyme/enzyme>

struct Triple {
  double x, y, z;
};

static Triple powers(double t) { return {t, t * t, 1}; }

int main() {
  auto both = enzyme::autodiff<enzyme::Forward, enzyme::Duplicated<Triple>>(
      powers, enzyme::Duplicated{3., 1.});
  CHECK_EQ(enzyme::get<0>(both).y, 9);
  CHECK_EQ(enzyme::get<1>(both).y, 6);
  return check_done();
}
