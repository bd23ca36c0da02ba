kinase_add_layer(Rewrites Batches.cpp BorrowedShadows.cpp Reassembly.cpp
                 Restructure.cpp TwinAccesses.cpp Variation.cpp Widening.cpp USES Analysis)
