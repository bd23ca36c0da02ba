// What the passes do to a module. Plugin.cpp names and describes them.
#ifndef KINASE_MLIR_PASSES_H
#define KINASE_MLIR_PASSES_H

#include "MLIR/Dialect/Dialect.h"

namespace mlir::kinase {

LogicalResult differentiate(ModuleOp Module);
LogicalResult differentiateBuffers(ModuleOp Module);
/// Removes what means something only to a request: rules, snapshots and `kinase.stop_gradient`.
void removeAnnotations(ModuleOp Module);

LogicalResult inlineFunctions(ModuleOp Module);
LogicalResult canonicalize(ModuleOp Module);
LogicalResult resolveSizes(ModuleOp Module);
LogicalResult foldTransposes(ModuleOp Module);
LogicalResult foldConjugates(ModuleOp Module);
LogicalResult removeZeros(ModuleOp Module);
LogicalResult shareContractions(ModuleOp Module);
LogicalResult fuseElementwise(ModuleOp Module);

LogicalResult gatherWindows(ModuleOp Module);
LogicalResult delayTensors(ModuleOp Module);
LogicalResult prepareBuffers(ModuleOp Module);
void protectPartialWrites(ModuleOp Module);
LogicalResult bufferize(ModuleOp Module);
LogicalResult packBuffers(ModuleOp Module);
LogicalResult freeBuffers(ModuleOp Module);
LogicalResult separateResults(ModuleOp Module);
void vectorize(ModuleOp Module, unsigned VectorBits);

} // namespace mlir::kinase

#endif
