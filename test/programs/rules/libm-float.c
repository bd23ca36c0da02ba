// The functions of libm for float, in both modes and in second order.
#define REAL float
#define SUFFIX f
#include "libm.h"
