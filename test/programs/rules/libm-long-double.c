// The functions of libm for long double, in both modes and in second order.
#define REAL long double
#define SUFFIX l
#include "libm.h"
