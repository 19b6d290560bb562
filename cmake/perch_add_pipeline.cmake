# perch_add_pipeline(<target> <file.toml> [ARCH sm_90] [OPTIONS <flag>...] [DEPENDS <file>...])
#
# Builds a pipeline into <target> ahead of time. Its sources can then include "<file>.hpp".
# The program needs neither Perch nor NVRTC to run. See docs/thrust.md.
function(perch_add_pipeline target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "ARCH" "OPTIONS;DEPENDS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "perch_add_pipeline: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_ARCH AND CMAKE_CUDA_ARCHITECTURES MATCHES "^[0-9]+")
    set(arg_ARCH sm_${CMAKE_MATCH_0})
  elseif(NOT arg_ARCH)
    set(arg_ARCH sm_75)
  endif()

  find_package(CUDAToolkit 13.0 REQUIRED)
  if(TARGET perch_command)
    set(perch $<TARGET_FILE:perch_command>)
  else()
    find_program(PERCH_EXECUTABLE perch HINTS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}
                 PATH_SUFFIXES ../../../bin ../../../../bin)
    if(NOT PERCH_EXECUTABLE)
      message(FATAL_ERROR "perch_add_pipeline needs the perch command: "
                          "set PERCH_COMMAND to ON to build it, or PERCH_EXECUTABLE to its path")
    endif()
    set(perch ${PERCH_EXECUTABLE})
  endif()

  get_filename_component(file ${file} ABSOLUTE)
  get_filename_component(stem ${file} NAME_WLE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_pipelines)
  set(base ${folder}/${stem})
  file(CONFIGURE OUTPUT ${base}.hpp CONTENT "#pragma once
#define PERCH_DECLARATIONS_ONLY
#include \"${stem}.cu\"
#undef PERCH_DECLARATIONS_ONLY
")
  add_custom_command(OUTPUT ${base}.cu
    COMMAND ${perch} plan ${file} --emit thrust --arch ${arg_ARCH} ${arg_OPTIONS} > ${base}.new
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${base}.new ${base}.cu
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${perch} ${file} ${arg_DEPENDS} VERBATIM)
  # The file's heading says whether the pipeline allows fused multiply-adds.
  add_custom_command(OUTPUT ${base}.o BYPRODUCTS ${base}.flags
    COMMAND grep -m1 -o -e "--fmad=[a-z]*" ${base}.cu > ${base}.flags
    COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2
            -arch=${arg_ARCH} --options-file ${base}.flags -Xcompiler=-fPIC,-ffp-contract=off
            -c ${base}.cu -o ${base}.o
    DEPENDS ${base}.cu VERBATIM)

  target_sources(${target} PRIVATE ${base}.o)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
endfunction()
