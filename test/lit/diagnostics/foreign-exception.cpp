// Another file may throw each object at the same address, so a handler's change is not kept there.
//
// RUN: not %clangxx -O2 -g -c %s -o %t.o 2>&1 | FileCheck %s
#include <kinase/kinase.h>

struct Fault {
  double value;
};
void raise(double value);

static double caught(double x, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    try {
      raise(0.5);
    } catch (Fault &fault) {
      try {
        // CHECK: foreign-exception.cpp:[[@LINE+1]]:{{.*}} error: kinase:
        fault.value *= x;
        throw;
      } catch (const Fault &again) {
        sum += again.value;
      }
    }
  return sum;
}

double slope(double x, int count) { return __enzyme_autodiff<double>((void *)caught, x, count); }
