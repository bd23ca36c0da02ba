# KinaseMLIR.so, the dialect and pass plugin for mlir-opt.

if(KINASE_SANITIZE)
  message(STATUS "KinaseMLIR.so is left out of sanitized builds.")
  return()
endif()
if(LLVM_VERSION_MAJOR EQUAL 22)
  find_program(KINASE_MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
  find_path(KINASE_MLIR_INCLUDE mlir/IR/OpBase.td HINTS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH)
endif()
if(NOT LLVM_VERSION_MAJOR EQUAL 22 OR NOT KINASE_MLIR_TBLGEN OR NOT KINASE_MLIR_INCLUDE)
  message(STATUS "KinaseMLIR.so is left out: it needs LLVM and MLIR 22 "
                 "(Debian: libmlir-22-dev, mlir-22-tools).")
  return()
endif()

add_library(KinaseMLIR MODULE
  Plugin.cpp
  Dialect/Dialect.cpp
  Support/Checks.cpp Support/DeadCode.cpp Support/Effects.cpp Support/Generics.cpp
  Support/Origins.cpp Support/Strands.cpp Support/Ties.cpp Support/Values.cpp
  Normalize/Contents.cpp Normalize/ControlFlow.cpp Normalize/Generalize.cpp Normalize/NormalForm.cpp
  Normalize/Transfers.cpp Normalize/Vectors.cpp
  Differentiate/Activity.cpp Differentiate/Derivatives.cpp Differentiate/HandOver.cpp
  Differentiate/Partials.cpp Differentiate/Requests.cpp Differentiate/Sweep.cpp
  Reverse/Loops.cpp Reverse/Residuals.cpp Reverse/Snapshots.cpp Reverse/Tapes.cpp
  Rules/Arith.cpp Rules/Complex.cpp Rules/Func.cpp Rules/Linalg.cpp Rules/SCF.cpp Rules/Table.cpp
  Rules/Tensor.cpp
  CleanUp/Contractions.cpp CleanUp/Fusion.cpp CleanUp/Rewriting.cpp CleanUp/Views.cpp
  CleanUp/Zeros.cpp
  Lower/Bufferize.cpp Lower/Buffers.cpp Lower/Kernels.cpp Lower/Lanes.cpp Lower/Order.cpp
  Lower/Schedule.cpp Lower/Vectorize.cpp Lower/Windows.cpp)

# kinase_tablegen(<source> <output> <generator>) makes generated/<output>.inc.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
function(kinase_tablegen source output)
  add_custom_command(OUTPUT ${generated}/${output}.inc DEPENDS ${source}
                     COMMAND ${KINASE_MLIR_TBLGEN} ${ARGN} -I${KINASE_MLIR_INCLUDE}
                             ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${generated}/${output}.inc)
  target_sources(KinaseMLIR PRIVATE ${generated}/${output}.inc)
endfunction()
kinase_tablegen(Dialect/Dialect.td KinaseDialect.h -gen-dialect-decls)
kinase_tablegen(Dialect/Dialect.td KinaseDialect.cpp -gen-dialect-defs)
kinase_tablegen(Dialect/Dialect.td KinaseOps.h -gen-op-decls)
kinase_tablegen(Dialect/Dialect.td KinaseOps.cpp -gen-op-defs)
kinase_tablegen(Dialect/Differentiable.td KinaseInterface.h -gen-op-interface-decls)
kinase_tablegen(Dialect/Differentiable.td KinaseInterface.cpp -gen-op-interface-defs)

target_include_directories(KinaseMLIR SYSTEM PRIVATE ${generated} ${KINASE_MLIR_INCLUDE})
target_link_libraries(KinaseMLIR PRIVATE KinaseRules)
target_precompile_headers(KinaseMLIR PRIVATE Upstream.h)
target_compile_definitions(KinaseMLIR PRIVATE KINASE_VERSION="${PROJECT_VERSION}")
# The passes spend their time inside MLIR, and its headers are slow to optimise.
target_compile_options(KinaseMLIR PRIVATE $<$<CONFIG:Release>:-O0>)
set_target_properties(KinaseMLIR PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
