// The passes. Plugin.cpp puts them together in pipelines.

include "mlir/Pass/PassBase.td"

class KinasePass<string name, string what> : Pass<"kinase-" # name, "ModuleOp"> {
  let summary = what;
  let dependentDialects = ["KinaseDialect"];
}

def DifferentiatePass : KinasePass<"differentiate",
    "Replace kinase.vjp and kinase.jvp with calls of derivatives">;

def FoldTransposesPass : KinasePass<"fold-transposes",
    "Fold transposes and broadcasts into indexing maps, and cancel pairs of transposes">;
def FoldConjugatesPass : KinasePass<"fold-conjugates",
    "Conjugate elements where they are used, and cancel pairs of conjugates">;
def RemoveZerosPass : KinasePass<"remove-zeros", "Remove work on tensors of zeros">;
def ShareContractionsPass : KinasePass<"share-contractions",
    "Compute once the contractions that differ only in the order of operands and indices">;
def FuseElementwisePass : KinasePass<"fuse-elementwise",
    "Fuse elementwise operations into their users, where that repeats no work">;

def PrepareBuffersPass : KinasePass<"prepare-buffers",
    "Give each operation a destination of its own, so that bufferization copies little"> {
  let dependentDialects = ["KinaseDialect", "bufferization::BufferizationDialect"];
}
def PackBuffersPass : KinasePass<"pack-buffers", "Put a block's temporaries in one allocation"> {
  let dependentDialects = ["KinaseDialect", "memref::MemRefDialect"];
}
def SeparateResultsPass : KinasePass<"separate-results",
    "Give each result of a public function a buffer of its own"> {
  let dependentDialects = [
    "KinaseDialect", "bufferization::BufferizationDialect", "memref::MemRefDialect"
  ];
}
def VectorizePass : KinasePass<"vectorize", "Turn linalg on buffers into loops over vectors"> {
  let dependentDialects = [
    "KinaseDialect", "LLVM::LLVMDialect", "memref::MemRefDialect", "vector::VectorDialect"
  ];
  let options = [Option<"VectorBits", "vector-bits", "unsigned", "256", "The width of a vector">];
}
