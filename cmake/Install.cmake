# The installation and its package. Its parts find each other by relative paths, so it can be moved,
# and so the names bin, include and lib are fixed.
include(CMakePackageConfigHelpers)

set(plugins Kinase ${KINASE_CLANG_PLUGIN})
list(REMOVE_DUPLICATES plugins)
install(TARGETS ${plugins} LIBRARY DESTINATION lib)
if(TARGET KinaseMLIR)
  install(TARGETS KinaseMLIR LIBRARY DESTINATION lib OPTIONAL)
endif()
if(TARGET KinaseCuda)
  install(TARGETS KinaseCuda LIBRARY DESTINATION lib)
endif()
if(TARGET KinaseSimt)
  install(TARGETS KinaseSimt RUNTIME DESTINATION lib OPTIONAL)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/kinase-simt DESTINATION bin)
endif()
install(DIRECTORY include/ DESTINATION include)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/kinase-cc ${PROJECT_BINARY_DIR}/bin/kinase-c++
        DESTINATION bin)
install(FILES README.md DESTINATION share/doc/kinase)
install(DIRECTORY docs DESTINATION share/doc/kinase)

# The names by which existing build scripts load Enzyme.
set(staged ${PROJECT_BINARY_DIR}/CMakeFiles/package)
file(MAKE_DIRECTORY ${staged})
foreach(alias Clang LLD LLVM)
  set(link ${staged}/${alias}Enzyme-${LLVM_VERSION_MAJOR}.so)
  if(alias STREQUAL "Clang")
    file(CREATE_LINK ${KINASE_CLANG_PLUGIN}.so ${link} SYMBOLIC)
  else()
    file(CREATE_LINK Kinase.so ${link} SYMBOLIC)
  endif()
  install(FILES ${link} DESTINATION lib)
endforeach()

configure_file(cmake/KinaseConfig.cmake.in ${staged}/KinaseConfig.cmake @ONLY)
write_basic_package_version_file(${staged}/KinaseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${staged}/KinaseConfig.cmake ${staged}/KinaseConfigVersion.cmake cmake/Targets.cmake
        DESTINATION lib/cmake/Kinase)
# For find_package(Enzyme), where Enzyme_DIR names this folder.
install(FILES ${staged}/KinaseConfig.cmake DESTINATION lib/cmake/Kinase RENAME EnzymeConfig.cmake)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME kinase)
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" system)
set(CPACK_PACKAGE_FILE_NAME kinase-${PROJECT_VERSION}-llvm${LLVM_VERSION_MAJOR}-${system})
set(CPACK_STRIP_FILES ON)
include(CPack)
