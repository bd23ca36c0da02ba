// Active values sit in a list whose nodes keep the exclusive or of their neighbours' addresses.
// FLAGS: -g
// ERROR: a pointer to active memory is rebuilt from an integer that has no shadow
#include "check.h"
#include <stdint.h>

typedef struct {
  uintptr_t link;
  double value;
} Node;

static double total(double x) {
  Node a = {0, x}, b = {0, x * x}, c = {0, 3 * x};
  a.link = c.link = (uintptr_t)&b;
  b.link = (uintptr_t)&a ^ (uintptr_t)&c;
  double sum = 0;
  for (Node *node = &a, *previous = NULL; node;) {
    sum += node->value; // HERE
    Node *next = (Node *)(node->link ^ (uintptr_t)previous);
    previous = node;
    node = next;
  }
  return sum;
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)total, x), total(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)total, x, 1.0), total(x), x);
  return check_done();
}
