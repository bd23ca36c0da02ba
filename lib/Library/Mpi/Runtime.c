/* The run-time support for MPI. It is compiled once for each binary interface. */
#include "Adjoints.h"
#include "Collectives.h"
