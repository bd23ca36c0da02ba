// Fortran's symbols with hidden string lengths, and their second derivatives.
// FLAGS: -lopenblas
// LEVELS: O0
#define FORTRAN
#define LENGTHS
#define NESTED
#include "routines.h"
