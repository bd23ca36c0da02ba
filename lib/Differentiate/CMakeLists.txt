kinase_add_layer(Differentiate Bisections.cpp Context.cpp Derivatives.cpp Differentiate.cpp
                 ExtraIterations.cpp Libraries.cpp OptimisedInput.cpp Primal.cpp Split.cpp Stages.cpp
                 USES Planner Rewrites Shortcuts Forward Split Checkpoint Library Blas CudaRules Fftw Implicit Eigen Mpi
                      Nvptx)
