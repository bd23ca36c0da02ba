// Fortran's symbols without hidden string lengths, in single precision.
// FLAGS: -lopenblas
// LEVELS: O0
#define FORTRAN
#define SINGLE
#include "routines.h"
