kinase_add_layer(NormalForm Aggregates.cpp ConstantWrites.cpp ControlFlow.cpp IndirectCalls.cpp
                 Lengths.cpp NormalForm.cpp PackedMembers.cpp Pieces.cpp PrivateCopy.cpp
                 Receivers.cpp Routes.cpp Simplify.cpp TypeTags.cpp WideFlow.cpp
                 USES Broadcast Restore Lowering EigenLowering KokkosLowering OpenMPLowering)
