// Where the memory that a request is given comes from.
#ifndef KINASE_REQUESTS_OWNERSHIP_H
#define KINASE_REQUESTS_OWNERSHIP_H

#include "Requests/Request.h"

namespace kinase {

/// Whether each pointer with a shadow leads to a variable or a new block of this file's, which has
/// not been given to code without a body on the way. False is the safe answer.
bool ownsActiveMemory(const Request &R);

} // namespace kinase

#endif
