// Keeps waiting threads from spinning, as the tests have more than the machine may have cores.
#ifndef KINASE_TEST_PASSIVE_H
#define KINASE_TEST_PASSIVE_H

#include <stdlib.h>

__attribute__((constructor)) static void wait_passively(void) {
  setenv("OMP_WAIT_POLICY", "passive", 1);
  setenv("KMP_BLOCKTIME", "0", 1);
}

#endif
