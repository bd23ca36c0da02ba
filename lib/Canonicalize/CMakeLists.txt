add_subdirectory(Eigen)
add_subdirectory(Loops)
add_subdirectory(Lowering)
add_subdirectory(OpenMP)
add_subdirectory(Kokkos)
kinase_add_layer(Canonicalize Aggregates.cpp AtomicLocks.cpp ConstantWrites.cpp ControlFlow.cpp
                 Coverage.cpp Exchanges.cpp Fusion.cpp IndirectCalls.cpp IndirectFunctions.cpp
                 Lengths.cpp MemoryCalls.cpp NormalForm.cpp Pieces.cpp PrivateCopy.cpp Receivers.cpp
                 Routes.cpp Rows.cpp Simplify.cpp Spawns.cpp Temporaries.cpp Terms.cpp
                 ThrownObjects.cpp TypeTags.cpp VariableArguments.cpp WideFlow.cpp Winners.cpp USES
                 KokkosForm Loops Lowering OpenMPForm Rules)
target_link_libraries(KinaseCanonicalize PUBLIC KinaseEigenForm)
