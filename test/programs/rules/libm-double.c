// The functions of libm for double, in both modes and in second order.
#define REAL double
#define SUFFIX
#include "libm.h"
