// Decompositions of floats, at a width.
// FLAGS: -lopenblas
// LEVELS: O0
#define SINGLE
#define WIDE
#include "decompositions.h"
