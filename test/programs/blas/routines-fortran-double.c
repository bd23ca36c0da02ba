// Fortran's symbols with hidden string lengths, their second derivatives and their widths.
// FLAGS: -lopenblas
// LEVELS: O0
#define FORTRAN
#define LENGTHS
#define NESTED
#define WIDE
#include "routines.h"
