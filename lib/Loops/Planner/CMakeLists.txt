kinase_add_layer(Planner Apply.cpp Arrays.cpp Checkpoints.cpp Footprint.cpp Planner.cpp Reversal.cpp Vectors.cpp USES Analysis)
