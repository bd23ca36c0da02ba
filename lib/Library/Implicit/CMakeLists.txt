kinase_add_layer(Implicit Implicit.cpp Places.cpp SolverWrites.cpp USES Library)
target_include_directories(KinaseImplicit PRIVATE ${PROJECT_SOURCE_DIR}/include)

# What is differentiated keeps the shape that the front end gave it. Callbacks may throw.
set(common -fexceptions -I${PROJECT_SOURCE_DIR}/include)
kinase_embed_bitcode(implicitSolve Solve.c -O1 -Xclang -disable-llvm-passes ${common})
kinase_embed_bitcode(implicitRuntime Runtime.c -O2 ${common})
