// Fortran's symbols with hidden string lengths, their second derivatives, widths and split requests.
// FLAGS: -lopenblas
// LEVELS: O0
#define FORTRAN
#define LENGTHS
#define NESTED
#define SPLIT
#define WIDE
#include "routines.h"
