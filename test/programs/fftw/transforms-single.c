// Transforms of floats, at a width and in halves.
// FLAGS: -lfftw3f
// LEVELS: O0
#define SINGLE
#define SPLIT
#include "transforms.h"
