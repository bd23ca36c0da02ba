// CBLAS in both orders, in single precision.
// FLAGS: -lopenblas
// LEVELS: O0
#define SINGLE
#define SPLIT
#include "routines.h"
