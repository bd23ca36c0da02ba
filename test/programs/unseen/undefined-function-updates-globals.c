// A function from another file reads one global and writes another, which is an error at its call.
// FLAGS: -g
// ERROR: active data may pass through 'update'
#include "check.h"

double input, output;
void update(void);

double through_globals(double x) {
  input = x;
  update(); // HERE
  return output + x;
}

int main(void) { return __enzyme_autodiff((void *)through_globals, 1.5) == 0; }
