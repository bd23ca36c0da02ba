kinase_add_layer(Driver Passes.cpp Printers.cpp Tails.cpp WholeProgram.cpp USES Requests)

add_library(Kinase MODULE Plugin.cpp)
target_link_libraries(Kinase PRIVATE KinaseDriver ${CMAKE_DL_LIBS})
set_target_properties(Kinase PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_definitions(Kinase PRIVATE KINASE_VERSION="${PROJECT_VERSION}")
