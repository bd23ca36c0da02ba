kinase_add_layer(CudaRules Cuda.cpp Families.cpp Launchers.cpp USES Library)

kinase_embed_bitcode(cudaRuntime Runtime.c -O2)
