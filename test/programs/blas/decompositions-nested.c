// Decompositions of doubles, and their second derivatives.
// FLAGS: -lopenblas
// LEVELS: O0
#define NESTED
#include "decompositions.h"
