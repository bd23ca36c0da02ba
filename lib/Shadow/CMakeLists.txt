kinase_add_layer(Shadow ActivityTests.cpp Allocations.cpp GlobalShadows.cpp Handover.cpp
                 ShadowedBody.cpp Sums.cpp Transfers.cpp USES Target Analysis)
