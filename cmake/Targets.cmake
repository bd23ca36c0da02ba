# The targets that a user's project links. Both the build and the installed package define them.

# kinase_check_compilers(<major> <result>) sets the result to a complaint, or to nothing. A plugin
# crashes a compiler of another major version.
function(kinase_check_compilers major result)
  set(${result} "" PARENT_SCOPE)
  foreach(language C CXX CUDA Fortran)
    set(id "${CMAKE_${language}_COMPILER_ID}")
    set(version "${CMAKE_${language}_COMPILER_VERSION}")
    if(id MATCHES "^(Clang|LLVMFlang)$" AND version MATCHES "^${major}\\.")
      set(one_fits ON)
    elseif(id)
      string(CONCAT complaint "Kinase was built for LLVM ${major}, but the ${language} compiler is "
             "${id} ${version}. Configure with clang-${major}, clang++-${major} or "
             "flang-${major}, as in -DCMAKE_C_COMPILER=clang-${major}.")
    endif()
  endforeach()
  if(NOT one_fits)
    set(${result} "${complaint}" PARENT_SCOPE)
  endif()
endfunction()

# kinase_define_targets(<folder with lib and include> <LLVM's major> <the plugin for Clang> [GLOBAL])
# A language whose compiler can't load the plugin gets no flags, so a project may mix them.
function(kinase_define_targets root major clang_plugin)
  set(pass "${root}/lib/Kinase.so")
  set(for_clang "${root}/lib/${clang_plugin}.so")
  foreach(name Kinase::Kinase Kinase::LTO ClangEnzymeFlags LLDEnzymeFlags)
    add_library(${name} INTERFACE IMPORTED ${ARGN})
  endforeach()

  target_include_directories(Kinase::Kinase INTERFACE "${root}/include")
  math(EXPR next "${major} + 1")
  foreach(language C CXX CUDA Fortran)
    set(version $<${language}_COMPILER_VERSION>)
    set(fits $<COMPILE_LANG_AND_ID:${language},Clang,LLVMFlang>
             $<VERSION_GREATER_EQUAL:${version},${major}> $<VERSION_LESS:${version},${next}>)
    list(JOIN fits "," fits)
    set(flags "-fplugin=${for_clang};-fpass-plugin=${for_clang}")
    if(language STREQUAL "Fortran")
      set(flags "-fpass-plugin=${pass}")
    endif()
    target_compile_options(Kinase::Kinase INTERFACE "$<$<AND:${fits}>:${flags}>")
    target_compile_options(Kinase::LTO INTERFACE
                           "$<$<AND:${fits}>:-flto=full;SHELL:-mllvm -kinase-whole-program>")
  endforeach()

  target_link_libraries(Kinase::LTO INTERFACE Kinase::Kinase)
  # The pattern keeps the registrations of files that were compiled without the plugin.
  target_link_options(Kinase::LTO INTERFACE -flto=full -fuse-ld=lld
                      "LINKER:--load-pass-plugin=${pass}" "LINKER:--undefined-glob=*__enzyme_*")

  target_link_libraries(ClangEnzymeFlags INTERFACE Kinase::Kinase)
  target_link_libraries(LLDEnzymeFlags INTERFACE Kinase::LTO)
endfunction()

# kinase_add_fortran_module(<target>) compiles the module `enzyme` as a part of the target.
function(kinase_add_fortran_module target)
  get_target_property(headers Kinase::Kinase INTERFACE_INCLUDE_DIRECTORIES)
  target_sources(${target} PRIVATE "${headers}/kinase/enzyme.f90")
  target_link_libraries(${target} PRIVATE Kinase::Kinase)
endfunction()
