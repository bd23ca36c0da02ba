// Transforms of floats, at a width and in split requests.
// FLAGS: -lfftw3f
// LEVELS: O0
#define SINGLE
#define SPLIT
#include "transforms.h"
