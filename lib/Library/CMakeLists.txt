add_subdirectory(Threads)
kinase_add_layer(Library LinearMap.cpp Registrations.cpp RuleBody.cpp UserRules.cpp
                 USES Threads Target NormalForm)
add_subdirectory(Blas)
add_subdirectory(Eigen)
add_subdirectory(Fftw)
add_subdirectory(Implicit)
add_subdirectory(Mpi)
add_subdirectory(Sparse)
