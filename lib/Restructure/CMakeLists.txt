kinase_add_layer(Restructure Batches.cpp Intervals.cpp Overlap.cpp Reassembly.cpp Restructure.cpp Variation.cpp Widening.cpp USES Analysis)
