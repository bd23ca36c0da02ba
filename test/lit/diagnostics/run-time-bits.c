// Where a place may hold a float or an integer, the run tells whose bits are operated on.
//
// DEFINE: %{check} = %t | FileCheck %s --check-prefix=FINE && \
// DEFINE:   not --crash %t sign 2>&1 | FileCheck %s --check-prefix=SIGN && \
// DEFINE:   not --crash %t swap bytes 2>&1 | FileCheck %s --check-prefix=SWAP && \
// DEFINE:   not --crash %t hide a seed 2>&1 | FileCheck %s --check-prefix=SEED && \
// DEFINE:   not --crash %t rotate a zero twice 2>&1 | FileCheck %s --check-prefix=ROTATE && \
// DEFINE:   not --crash %t negate half of a zero 2>&1 | FileCheck %s --check-prefix=HALF
// RUN: %clang -O0 -g %s -o %t && %{check}
// RUN: %clang -O2 -g %s -o %t && %{check}
#include <kinase/kinase.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static volatile int count = 2;

// FINE: slope 6
// SIGN: kinase: integer arithmetic on the bits of an active float has no derivative
// SIGN-NEXT: in 'bumped' at {{.*}}bits.c:[[@LINE+10]]
static double bumped(double x, int holds_float) {
  union {
    double values[2];
    uint64_t counts[2];
  } all = {{x, x}};
  if (!holds_float)
    all.counts[1] = count;
  for (int i = 1; i < count; i++)
    // A count goes up by one, but a float would get other bits.
    all.counts[i] += 1;
  return all.values[0] * (holds_float ? all.values[1] : 2.0 * all.counts[1]);
}

__attribute__((noinline)) static void swap_bytes(uint64_t *message) {
  // SWAP: kinase: integer arithmetic on the bits of an active float has no derivative
  // SWAP-NEXT: in 'swap_bytes' at {{.*}}bits.c:[[@LINE+2]]
  for (int i = 0; i < count; i++)
    message[i] = __builtin_bswap64(message[i]);
}

static double round_trip(double x) {
  uint64_t message[2];
  memcpy(&message[0], &x, sizeof x);
  memcpy(&message[1], &x, sizeof x);
  swap_bytes(message);
  swap_bytes(message);
  memcpy(&x, &message[1], sizeof x);
  return x;
}

static void through_pointers(double x, void *block) {
  double values[2] = {x, x * x}, sum = 0;
  for (int i = 0; i < count; i++)
    // SEED: kinase: a pointer is stored where the shadow holds a seed for a float
    // SEED-NEXT: in 'through_pointers' at {{.*}}bits.c:[[@LINE+1]]
    ((double **)block)[i] = &values[i];
  for (int i = 0; i < count; i++)
    sum += *((double **)block)[i];
  for (int i = 0; i < count; i++)
    ((double *)block)[i] = sum;
}

// The exponent that a rotation takes out is an integer, but the rotated float is none.
static double rotated(double x) {
  uint64_t held[2];
  double sent[2] = {x, 2 * x};
  memcpy(held, sent, sizeof held);
  // ROTATE: kinase: integer arithmetic on the bits of an active float has no derivative
  // ROTATE-NEXT: in 'rotated' at {{.*}}bits.c:[[@LINE+2]]
  for (int i = 0; i < count; i++)
    held[i] = held[i] << 7 | held[i] >> 57;
  for (int i = 0; i < count; i++)
    held[i] = held[i] >> 7 | held[i] << 57;
  memcpy(sent, held, sizeof held);
  return sent[0] + sent[1];
}

static double negated(double x) {
  static union {
    double values[2];
    uint32_t halves[4];
  } all;
  all.values[0] = all.values[1] = x;
  // HALF: kinase: integer arithmetic on the bits of an active float has no derivative
  // HALF-NEXT: in 'negated' at {{.*}}bits.c:[[@LINE+2]]
  for (int i = 0; i < count; i++)
    all.halves[2 * i + 1] ^= 0x80000000U;
  return all.values[1];
}

int main(int argc, char **argv) {
  double output[2], seeds[2] = {1, 1};
  if (argc == 6)
    return __enzyme_autodiff(negated, 0.0) != -1;
  if (argc == 5)
    return __enzyme_autodiff(rotated, 0.0) != 3;
  if (argc == 4)
    __enzyme_autodiff(through_pointers, 0.0, output, seeds);
  printf("slope %g\n", argc == 3 ? __enzyme_autodiff(round_trip, 0.0)
                                 : __enzyme_autodiff(bumped, 1.5, argc == 2));
}
