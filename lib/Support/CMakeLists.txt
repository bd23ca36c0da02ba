include(EmbedBitcode.cmake)
kinase_add_layer(Support Bitcode.cpp Blocks.cpp Calls.cpp Diagnostics.cpp EnzymeFlags.cpp
                 Functions.cpp Leaves.cpp Linking.cpp Options.cpp Records.cpp Spelling.cpp
                 USES Bitcode)
