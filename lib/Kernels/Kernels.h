// The device's side of host requests: see Note [Host requests].
#ifndef KINASE_KERNELS_KERNELS_H
#define KINASE_KERNELS_KERNELS_H

#include "Differentiate/Context.h"

namespace kinase::cuda {

/// Gives the kernels that the front end has declared their parameters and bodies.
void defineFamilies(ModuleContext &Context);

} // namespace kinase::cuda

#endif
