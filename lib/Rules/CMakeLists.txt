kinase_add_layer(Rules BitOperations.cpp ChainRule.cpp IROperations.cpp IRRules.cpp KokkosRoutines.cpp
                 LibraryFunctions.cpp LibraryTable.cpp Masks.cpp Models.cpp OpenMPRoutines.cpp
                 Poles.cpp ScalarRules.cpp SpecialFunctions.cpp SpecialKernels.cpp SpecialTable.cpp
                 ThreadRoutines.cpp USES Core)

# Models are differentiated, so they keep the types and the shape that the front end gave them.
set(unoptimised -O1 -Xclang -disable-llvm-passes)
kinase_embed_bitcode(cudaModels Models/Cuda.c ${unoptimised})
kinase_embed_bitcode(libcxxModels Models/Libcxx.c ${unoptimised})
kinase_embed_bitcode(libcxxFutures Models/LibcxxFutures.cpp ${unoptimised} -std=c++17)
kinase_embed_bitcode(kokkosModels Models/Kokkos.c ${unoptimised})
kinase_embed_bitcode(listModels Models/List.c ${unoptimised})
kinase_embed_bitcode(sortModels Models/Sort.c ${unoptimised})
kinase_embed_bitcode(threadModels Models/Threads.c ${unoptimised})
kinase_embed_bitcode(cxxThreadModels Models/CxxThreads.cpp ${unoptimised} -std=c++17)
kinase_embed_bitcode(treeModels Models/Tree.c ${unoptimised})
kinase_embed_bitcode(twinsOfFloat Models/Twins.c ${unoptimised} -DREAL=float)
kinase_embed_bitcode(twinsOfDouble Models/Twins.c ${unoptimised} -DREAL=double)
kinase_embed_bitcode(twinsOfLongDouble Models/Twins.c ${unoptimised} "-DREAL=long double")

kinase_embed_bitcode(countedBlocks Models/CountedBlocks.c -O1 -fexceptions)
kinase_embed_bitcode(polygamma Models/Polygamma.c -O1 -fno-math-errno)
kinase_embed_bitcode(polygammaLong Models/Polygamma.c -O1 -fno-math-errno -DLONG_DOUBLE)

# The kernels of special functions are optimised here, as -O0 does nothing more to them. Those for
# higher orders are kept small.
foreach(order 1 2 4)
  set(kernels Models/Special/Kernels.cpp -std=c++17 -fno-exceptions -fno-math-errno -fno-vectorize
              -fno-slp-vectorize $<IF:$<EQUAL:${order},1>,-O2,-Os> -DORDER=${order})
  kinase_embed_bitcode(kernels${order} ${kernels} -DREAL=double)
  kinase_embed_bitcode(kernelsLong${order} ${kernels} "-DREAL=long double")
endforeach()

kinase_embed_bitcode(fortranArrays Models/FortranArrays.c ${unoptimised})
kinase_embed_bitcode(fortranReal4 Models/FortranReals.c ${unoptimised} -fno-math-errno -DSINGLE)
kinase_embed_bitcode(fortranReal8 Models/FortranReals.c ${unoptimised} -fno-math-errno)
