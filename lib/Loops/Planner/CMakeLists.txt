kinase_add_layer(Planner Apply.cpp Arrays.cpp Footprint.cpp Planner.cpp Reversal.cpp Vectors.cpp USES Analysis)
