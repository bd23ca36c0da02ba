// Transforms of doubles, and their second derivatives.
// FLAGS: -lfftw3
#include "transforms.h"
