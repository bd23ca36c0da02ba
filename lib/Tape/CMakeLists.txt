kinase_add_layer(Tape Iterations.cpp MinimumCut.cpp Plan.cpp Remarks.cpp Storage.cpp USES Shadow)
