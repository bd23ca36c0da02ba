kinase_add_layer(Driver Bisections.cpp ChosenFunctions.cpp Derivatives.cpp Exposure.cpp Hints.cpp
                 Interface.cpp Nesting.cpp OptimisedInput.cpp Ownership.cpp
                 Passes.cpp Prototypes.cpp Replacement.cpp Request.cpp RequestOperands.cpp
                 RequestReader.cpp Server.cpp
                 Split.cpp SplitCalls.cpp SplitCaptures.cpp SplitReplay.cpp SplitSweeps.cpp
                 SplitTape.cpp SplitTeams.cpp
                 TypedInterface.cpp UnneededOutputs.cpp Watches.cpp WholeProgram.cpp
                 USES Rewrites Shortcuts Forward Reverse Library Blas Fftw Implicit Eigen Mpi Nvptx)
kinase_embed_bitcode(KinaseDriver splitLog SplitLog.c -O2)

add_library(Kinase MODULE Plugin.cpp)
target_link_libraries(Kinase PRIVATE KinaseDriver)
set_target_properties(Kinase PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_definitions(Kinase PRIVATE KINASE_VERSION="${PROJECT_VERSION}")
