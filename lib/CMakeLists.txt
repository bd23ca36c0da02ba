# What every part of the plugin is compiled with.
add_library(KinaseOptions INTERFACE)
target_include_directories(KinaseOptions INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(KinaseOptions SYSTEM INTERFACE ${KINASE_LLVM_HEADERS})
target_compile_options(KinaseOptions INTERFACE -Wall -Wextra -fno-exceptions
                       -fvisibility-inlines-hidden $<$<BOOL:${KINASE_WERROR}>:-Werror>)
if(KINASE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all
                 -shared-libasan)
  target_compile_options(KinaseOptions INTERFACE ${sanitizers})
  target_link_options(KinaseOptions INTERFACE ${sanitizers})
endif()

if(LLVM_VERSION_MAJOR LESS 22)
  set(for_older_llvm Compat.h)
endif()

# kinase_add_layer(<name> <sources>... [USES <layers>...]) makes the library Kinase<name>.
function(kinase_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  list(TRANSFORM layer_USES PREPEND Kinase)
  add_library(Kinase${name} STATIC ${layer_UNPARSED_ARGUMENTS})
  target_link_libraries(Kinase${name} PUBLIC KinaseOptions ${layer_USES})
  if(name STREQUAL "Support")
    target_precompile_headers(KinaseSupport PRIVATE Precompiled.h ${for_older_llvm})
  else()
    target_precompile_headers(Kinase${name} REUSE_FROM KinaseSupport)
  endif()
endfunction()

# Each layer uses only those before it.
foreach(layer Support Core Rules Lowering Loops Broadcast Restore NormalForm Analysis Loops/Planner
              Rewrites Shortcuts Target Shadow Tape VectorMode Forward Reverse Checkpoint Library Differentiate
              Kernels Requests Driver)
  add_subdirectory(${layer})
endforeach()
