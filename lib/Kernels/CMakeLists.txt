kinase_add_layer(Kernels Kernels.cpp Subject.cpp Survey.cpp Variants.cpp USES Differentiate)
