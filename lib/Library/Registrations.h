// Reads what a program says about its own functions and variables.
#ifndef KINASE_LIBRARY_REGISTRATIONS_H
#define KINASE_LIBRARY_REGISTRATIONS_H

#include "Core/CallRule.h"

namespace kinase {

/// Removes the registering globals from the module. Marks on functions become their attributes.
Registry readRegistrations(llvm::Module &M);

} // namespace kinase

#endif
