cmake_minimum_required(VERSION 3.21)
project(Spring LANGUAGES C CXX)

if(KINASE_URL)
  include(FetchContent)
  FetchContent_Declare(Kinase GIT_REPOSITORY ${KINASE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Kinase)
else()
  find_package(Kinase 0.1 REQUIRED)
endif()

# The request is in one file and the function in the other.
add_executable(across main.cpp energy.c)
target_link_libraries(across PRIVATE Kinase::LTO m)

add_executable(within main.cpp energy.c)
target_compile_definitions(within PRIVATE WITHIN)
target_link_libraries(within PRIVATE Kinase::Kinase m)
