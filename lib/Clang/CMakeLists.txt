# KinaseClang.so holds only the front end, and loads Kinase.so from its own folder. Were there two
# copies of the pass, a command that names both libraries would register each option twice.
target_link_options(Kinase PRIVATE LINKER:-soname,Kinase.so)
add_library(KinasePass SHARED IMPORTED)
set_target_properties(KinasePass PROPERTIES IMPORTED_LOCATION ${PROJECT_BINARY_DIR}/lib/Kinase.so
                      IMPORTED_SONAME Kinase.so)
add_dependencies(KinasePass Kinase)

add_library(KinaseClang MODULE Attributes.cpp Plugin.cpp)
target_include_directories(KinaseClang SYSTEM PRIVATE ${KINASE_CLANG_INCLUDE_DIR})
target_link_libraries(KinaseClang PRIVATE KinaseOptions KinasePass ${CMAKE_DL_LIBS})
set_target_properties(KinaseClang PROPERTIES PREFIX "" BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH $ORIGIN)
target_compile_definitions(KinaseClang PRIVATE KINASE_VERSION="${PROJECT_VERSION}")

# What CUDA needs of the front end stands apart, so that Kinase.so can load it by itself.
add_library(KinaseCuda MODULE Kernels.cpp)
target_include_directories(KinaseCuda SYSTEM PRIVATE ${KINASE_CLANG_INCLUDE_DIR})
target_link_libraries(KinaseCuda PRIVATE KinaseOptions KinasePass)
set_target_properties(KinaseCuda PROPERTIES PREFIX "" BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH $ORIGIN LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)
add_dependencies(KinaseClang KinaseCuda)
