kinase_add_layer(Planner Apply.cpp Footprint.cpp Planner.cpp Reversal.cpp Vectors.cpp USES Analysis)
