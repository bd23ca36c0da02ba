// CBLAS in both orders.
// FLAGS: -lopenblas
// LEVELS: O2
#include "routines.h"
