// Decompositions in split requests.
// FLAGS: -lopenblas
// LEVELS: O0
#define SPLIT
#include "decompositions.h"
