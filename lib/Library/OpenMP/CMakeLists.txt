kinase_add_layer(OpenMP Expansion.cpp Forks.cpp PlannedSums.cpp USES VectorMode)
kinase_embed_bitcode(KinaseOpenMP teamPlans Plans.c -O2)
kinase_embed_bitcode(KinaseOpenMP teamRuntime TeamRuntime.c -O2)
