# The program's function may throw.
kinase_embed_bitcode(sparseRuntime Runtime.c -O2 -fexceptions -I${PROJECT_SOURCE_DIR}/include)
