# One lit suite runs everything: lit/ has tests with RUN lines, programs/ has self-checking
# programs, and unit/ has GoogleTest sources.

find_program(KINASE_LIT NAMES lit llvm-lit lit.py NAMES_PER_DIR
             HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_BINARY_DIR}/build/utils/lit)
find_package(GTest QUIET)
if(NOT KINASE_LIT OR NOT GTest_FOUND)
  message(WARNING "The tests are left out: they need lit and GoogleTest "
                  "(Debian: llvm-22-tools, libgtest-dev).")
  return()
endif()

if(KINASE_SANITIZE)
  foreach(name libclang_rt.asan.so libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
                    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(IS_ABSOLUTE ${path})
      set(KINASE_ASAN_RUNTIME ${path})
    endif()
  endforeach()
  if(NOT KINASE_ASAN_RUNTIME)
    message(FATAL_ERROR "Clang's shared ASan runtime was not found (Debian: libclang-rt-22-dev).")
  endif()
endif()

# Debian can install the omp.h of only one LLVM, and puts it among the headers of that Clang.
if(LLVM_VERSION_MAJOR LESS 22)
  file(GLOB openmp_header /usr/lib/llvm-22/lib/clang/22/include/omp.h)
  file(COPY ${openmp_header} DESTINATION include)
endif()

get_target_property(layer_headers KinaseSupport PRECOMPILE_HEADERS)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
set(unit_tests)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}-unit ${source})
  target_link_libraries(${name}-unit PRIVATE KinaseDriver LLVM GTest::gtest_main)
  set_target_properties(${name}-unit PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit UNITY_BUILD OFF)
  # They spend their time in the layers that they test.
  target_compile_options(${name}-unit PRIVATE $<$<CONFIG:Release>:-O0>)
  if(unit_tests)
    list(GET unit_tests 0 first)
    target_precompile_headers(${name}-unit REUSE_FROM ${first})
  else()
    target_precompile_headers(${name}-unit PRIVATE ${layer_headers} <gtest/gtest.h>
                              <llvm/ExecutionEngine/Orc/LLJIT.h>)
  endif()
  list(APPEND unit_tests ${name}-unit)
endforeach()

configure_file(support/lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(support/unit.site.cfg.py.in unit/lit.site.cfg.py @ONLY)

add_test(NAME lit COMMAND ${KINASE_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(check-kinase COMMAND ${KINASE_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}
                  DEPENDS Kinase ${KINASE_CLANG_PLUGIN} ${unit_tests} USES_TERMINAL)
if(TARGET KinaseMLIR)
  add_dependencies(check-kinase KinaseMLIR)
endif()
if(TARGET KinaseSimt)
  add_dependencies(check-kinase KinaseSimt)
endif()
