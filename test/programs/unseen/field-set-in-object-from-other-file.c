// Sets a field of an object that another source file made, and has that file evaluate it.
// The evaluation has no body, so it can't be differentiated.
// FLAGS: -g
// ERROR: active data passes through 'spring_energy'
#include "check.h"

typedef struct {
  double stiffness;
} Spring;

Spring *spring_new(void);
double spring_energy(const Spring *);

double energy(double stiffness) {
  Spring *spring = spring_new();
  spring->stiffness = stiffness;
  return spring_energy(spring); // HERE
}

int main(void) { return __enzyme_autodiff((void *)energy, 0.5) != 0; }
