kinase_add_layer(Rewrites BorrowedShadows.cpp Reassembly.cpp TwinAccesses.cpp USES Analysis)
