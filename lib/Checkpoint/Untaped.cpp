#include "Checkpoint/Checkpoint.h"
#include "Shadow/ShadowedBody.h"
#include "Support/Blocks.h"

using namespace llvm;

namespace kinase {

void emitUntaped(const Emission &E) {
  ShadowedBody Body(E);
  for (Instruction *Old : Body.order())
    Body.emit(*Old);
  Body.finish();
  if (ReturnInst *Return = findReturn(*E.Functions.First))
    Body.returnAt(*Return, {});
}

} // namespace kinase
