/* The run-time support for MPI. It is compiled once for each binary interface. */
#define _DEFAULT_SOURCE
#include "Completions.h"
#include "Packing.h"
#include "Persistent.h"
