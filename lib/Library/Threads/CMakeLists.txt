kinase_add_layer(Threads Expansion.cpp Spawns.cpp USES VectorMode)
kinase_embed_bitcode(KinaseThreads onceRuntime Once.c -O2)
kinase_embed_bitcode(KinaseThreads threadReversal Reversal.c -O2)
kinase_embed_bitcode(KinaseThreads threadStarts Starts.c -O2)
