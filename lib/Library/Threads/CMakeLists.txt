kinase_add_layer(Threads Expansion.cpp Spawns.cpp USES Lanes)
kinase_embed_bitcode(KinaseThreads onceRuntime Once.c -O2)
kinase_embed_bitcode(KinaseThreads threadRuntime ThreadRuntime.c -O2)
