kinase_add_layer(EigenLowering Body.cpp DenseSolvers.cpp Eigen.cpp Factors.cpp Checks.cpp
                 Householder.cpp Iterative.cpp Simplicial.cpp SparseLu.cpp Spectral.cpp
                 Variants.cpp USES Rules)

# kinase_embed_variants(<name> <source.c> <variants>...): see Primitives.h.
function(kinase_embed_variants name source)
  set(real_f float)
  set(real_d double)
  set(real_e "long double")
  set(index_i int32_t)
  set(index_l int64_t)
  foreach(variant ${ARGN})
    string(SUBSTRING ${variant} 0 1 real)
    string(SUBSTRING ${variant} 1 1 index)
    # This code is differentiated, so it keeps the types and the shape that the front end gave it.
    kinase_embed_bitcode(${name}_${variant} ${source} -O1 -Xclang -disable-llvm-passes
                         -fno-math-errno "-DREAL=${real_${real}}" -DINDEX=${index_${index}}
                         -DVARIANT=${variant})
  endforeach()
endfunction()

kinase_embed_variants(eigenModels Models.c fi di ei fl dl el)
