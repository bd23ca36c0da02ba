# The simulator behind kinase-simt. The programs that it runs find its functions by name.
if(LLVM_VERSION_MAJOR LESS 22)
  return()
endif()
add_executable(KinaseSimt Arithmetic.cpp Block.cpp Cublas.cpp CudaRuntime.cpp DeviceLibrary.cpp
               Main.cpp Memory.cpp Retarget.cpp Streams.cpp
               ${PROJECT_SOURCE_DIR}/lib/Lowering/InlinePtx.cpp
               ${PROJECT_SOURCE_DIR}/lib/Lowering/PtxSyntax.cpp)
# These run at each access of each thread.
set_source_files_properties(Block.cpp Memory.cpp Streams.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(KinaseSimt PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(KinaseSimt SYSTEM PRIVATE ${KINASE_LLVM_HEADERS})
target_compile_options(KinaseSimt PRIVATE -Wall -Wextra $<$<BOOL:${KINASE_WERROR}>:-Werror>)
target_link_libraries(KinaseSimt PRIVATE LLVM)
set_target_properties(KinaseSimt PROPERTIES ENABLE_EXPORTS ON OUTPUT_NAME kinase-simulator
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                      INSTALL_RPATH_USE_LINK_PATH ON)
configure_file(kinase-simt.in ${PROJECT_BINARY_DIR}/bin/kinase-simt @ONLY)
