kinase_add_layer(Blas Arguments.cpp Binding.cpp Blas.cpp Reads.cpp Routines.cpp USES Library)

# The rules may be differentiated, so they keep the types and the shape that the front end gave them.
set(unoptimised -O1 -Xclang -disable-llvm-passes)
kinase_embed_bitcode(blasDouble Rules.c ${unoptimised})
kinase_embed_bitcode(blasSingle Rules.c ${unoptimised} -DSINGLE)
