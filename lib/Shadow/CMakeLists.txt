kinase_add_layer(Shadow Allocations.cpp CountedBlocks.cpp
                 GlobalShadows.cpp ActivityTests.cpp Handover.cpp ShadowedBody.cpp Sums.cpp
                 Transfers.cpp USES Target Analysis)
