kinase_add_layer(Shadow ActivityTests.cpp Allocations.cpp GlobalShadows.cpp Handover.cpp
                 ReplayHooks.cpp ShadowedBody.cpp Sums.cpp Transfers.cpp USES Target Analysis)
