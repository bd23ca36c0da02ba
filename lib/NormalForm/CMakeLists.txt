kinase_add_layer(NormalForm Aggregates.cpp ConstantWrites.cpp ControlFlow.cpp Coverage.cpp Fusion.cpp
                 IndirectCalls.cpp Lengths.cpp NormalForm.cpp Pieces.cpp PrivateCopy.cpp
                 Receivers.cpp Routes.cpp Rows.cpp Simplify.cpp Temporaries.cpp Terms.cpp
                 TypeTags.cpp WideFlow.cpp Winners.cpp
                 USES Broadcast Lowering EigenLowering KokkosLowering OpenMPLowering)
