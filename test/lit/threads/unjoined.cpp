// A thread with active data that turns out not to be joined stops the program, in either mode.
//
// RUN: %clang -x c++ -O0 -g %s -pthread -lstdc++ -o %t
// RUN: not --crash %t 2>&1 | FileCheck %s
// RUN: not --crash %t forward 2>&1 | FileCheck %s
#include <kinase/kinase.h>
#include <thread>

static void square(double *x, bool waits) {
  // CHECK: a thread that works on active data may outlive the request
  // CHECK: unjoined.cpp:[[@LINE+1]]
  std::thread worker([x] { *x *= *x; });
  waits ? worker.join() : worker.detach();
}

int main(int count, char **) {
  static double x = 2, dx = 1;
  if (count > 1)
    __enzyme_fwddiff<void>((void *)square, &x, &dx, false);
  else
    __enzyme_autodiff<void>((void *)square, &x, &dx, false);
}
