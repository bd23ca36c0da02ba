# Gives the build folder the layout of an installation, and defines the targets for a project that
# has added this one to its own build.

# The expression keeps a generator with several configurations from adding a folder for each.
set_target_properties(Kinase ${KINASE_CLANG_PLUGIN} PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)

set(headers ${PROJECT_BINARY_DIR}/include)
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${headers} SYMBOLIC)
endif()

function(kinase_add_wrapper wrapper driver_mode)
  configure_file(cmake/kinase-cc.in bin/${wrapper} @ONLY)
endfunction()
kinase_add_wrapper(kinase-cc gcc)
kinase_add_wrapper(kinase-c++ g++)

if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/Targets.cmake)
  kinase_check_compilers(${LLVM_VERSION_MAJOR} complaint)
  if(complaint)
    message(FATAL_ERROR "${complaint}")
  endif()
  kinase_define_targets(${PROJECT_BINARY_DIR} ${LLVM_VERSION_MAJOR} ${KINASE_CLANG_PLUGIN} GLOBAL)
  # Ninja compiles a target before the libraries that it depends on are linked, but it does wait for
  # a custom target.
  add_custom_target(KinasePlugins)
  add_dependencies(KinasePlugins ${KINASE_CLANG_PLUGIN})
  add_dependencies(Kinase::Kinase KinasePlugins)
endif()
