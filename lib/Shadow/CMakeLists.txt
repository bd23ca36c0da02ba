kinase_add_layer(Shadow AliasScopes.cpp Allocations.cpp CountedBlocks.cpp
                 GlobalShadows.cpp ActivityTests.cpp Handover.cpp ShadowedBody.cpp Sums.cpp
                 Transfers.cpp USES Target Analysis)
