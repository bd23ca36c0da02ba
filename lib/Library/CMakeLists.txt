add_subdirectory(OpenMP)
add_subdirectory(Threads)
kinase_add_layer(Library ForwardRule.cpp Registrations.cpp ReverseRule.cpp RuleSignatures.cpp
                 USES OpenMP Threads Target Canonicalize)
target_sources(KinaseLibrary PRIVATE LinearMap.cpp RuleBody.cpp)
add_subdirectory(Blas)
add_subdirectory(Fftw)
add_subdirectory(Mpi)
target_link_libraries(KinaseLibrary INTERFACE KinaseFftw)
