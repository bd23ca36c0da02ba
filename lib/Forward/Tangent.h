// Forward mode: the primal, with the tangent of each active value computed right after it.
#ifndef KINASE_FORWARD_TANGENT_H
#define KINASE_FORWARD_TANGENT_H

#include "Shadow/ShadowedBody.h"

namespace kinase {

void emitTangent(const Emission &E);

} // namespace kinase

#endif
