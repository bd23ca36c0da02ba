// A function that an MLIR test declares, but does not define.
#include <math.h>

double _mlir_ciface_outside(double x) { return erf(x); }
