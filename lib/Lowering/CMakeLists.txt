kinase_add_layer(Lowering Atomics.cpp Complex.cpp Contests.cpp DynamicCast.cpp
                 IndirectFunctions.cpp InlineAsm.cpp InlinePtx.cpp Launches.cpp Libm.cpp Lowering.cpp MagicRounding.cpp
                 MemoryCalls.cpp Nvptx.cpp PtxSyntax.cpp Rewrite.cpp Softplus.cpp Spawns.cpp
                 SpecialCalls.cpp StrictFP.cpp ThrownObjects.cpp VariableArguments.cpp Vectors.cpp
                 X86.cpp USES Rules)
add_subdirectory(Eigen)
add_subdirectory(OpenMP)
add_subdirectory(Kokkos)
