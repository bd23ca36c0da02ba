# Finds the LLVM to build against, and its Clang. A plugin loads only into the major version that it
# was built for, so where the compiler is a Clang that Kinase supports, that one is the default.

set(supported 22 19)
set(default 22)
string(REGEX MATCH "^[0-9]+" compiler_major "${CMAKE_CXX_COMPILER_VERSION}")
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND compiler_major IN_LIST supported)
  set(default ${compiler_major})
endif()
set(KINASE_LLVM_MAJOR ${default} CACHE STRING "The LLVM to build against: 22 or 19")
if(NOT KINASE_LLVM_MAJOR IN_LIST supported)
  message(FATAL_ERROR "KINASE_LLVM_MAJOR is ${KINASE_LLVM_MAJOR}, but must be 22 or 19.")
endif()

get_filename_component(compiler "${CMAKE_CXX_COMPILER}" REALPATH)
get_filename_component(compiler_root "${compiler}/../.." ABSOLUTE)
find_package(LLVM ${KINASE_LLVM_MAJOR}.1 CONFIG QUIET
             HINTS "${compiler_root}" /usr/lib/llvm-${KINASE_LLVM_MAJOR})
if(NOT LLVM_FOUND)
  message(FATAL_ERROR "LLVM ${KINASE_LLVM_MAJOR} was not found. Install it (Debian: "
                      "llvm-${KINASE_LLVM_MAJOR}-dev), or set CMAKE_PREFIX_PATH to the folder that "
                      "holds its lib/cmake/llvm.")
endif()

# Debian's include folder of LLVM also holds libc++abi's <cxxabi.h>, which would hide that of the
# library in use. LLVM's own headers are linked into it from folders that hold nothing else.
set(KINASE_LLVM_HEADERS)
foreach(folder ${LLVM_INCLUDE_DIRS})
  foreach(part llvm llvm-c)
    file(REAL_PATH "${folder}/${part}" headers)
    cmake_path(GET headers PARENT_PATH parent)
    list(APPEND KINASE_LLVM_HEADERS "${parent}")
  endforeach()
endforeach()

find_program(KINASE_CLANG clang HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH NO_CACHE)
if(NOT KINASE_CLANG)
  message(FATAL_ERROR "clang was not found in ${LLVM_TOOLS_BINARY_DIR}. Install the Clang that "
                      "belongs to this LLVM (Debian: clang-${KINASE_LLVM_MAJOR}).")
endif()

find_path(KINASE_CLANG_INCLUDE_DIR clang/Frontend/FrontendAction.h HINTS ${LLVM_INCLUDE_DIRS}
          NO_DEFAULT_PATH)
if(KINASE_CLANG_INCLUDE_DIR)
  set(KINASE_CLANG_PLUGIN KinaseClang)
else()
  set(KINASE_CLANG_PLUGIN Kinase)
  message(WARNING "KinaseClang.so, which adds the attributes, is left out: it needs Clang's "
                  "headers (Debian: libclang-${KINASE_LLVM_MAJOR}-dev).")
endif()
