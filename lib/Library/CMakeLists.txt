add_subdirectory(Threads)
kinase_add_layer(Library ForwardRule.cpp LinearMap.cpp Registrations.cpp ReverseRule.cpp RuleBody.cpp
                 RuleSignatures.cpp USES Threads Target NormalForm)
add_subdirectory(Blas)
add_subdirectory(Eigen)
add_subdirectory(Fftw)
add_subdirectory(Implicit)
add_subdirectory(Mpi)
