# perch_add_pipeline(<target> <file.toml> [ARCH sm_90] [OPTIONS <flag>...] [DEPENDS <file>...])
#
# Builds a pipeline into <target> ahead of time. Its sources can then include "<file>.hpp".
# The program needs neither Perch nor NVRTC to run. See docs/thrust.md.
function(perch_add_pipeline target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "ARCH" "OPTIONS;DEPENDS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "perch_add_pipeline: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()

  find_package(CUDAToolkit 12.6 REQUIRED)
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
  _perch_choose_architectures(${target} "${arg_ARCH}" planned code_flags)
  _perch_project_flags(project_flags)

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
    COMMAND ${perch} plan ${file} --emit thrust --arch ${planned} ${arg_OPTIONS} > ${base}.new
    COMMAND ${perch} plan ${file} --files ${arg_OPTIONS} > ${base}.files
    COMMAND ${CMAKE_COMMAND} -DLIST=${base}.files -DTARGET=${base}.cu -DOUTPUT=${base}.d
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/perch_depfile.cmake
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${base}.new ${base}.cu
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${perch} ${file} ${arg_DEPENDS} DEPFILE ${base}.d VERBATIM)
  # The file's heading says whether the pipeline allows fused multiply-adds. That comes last, so
  # that the project's flags do not change results.
  set(object ${base}$<$<BOOL:$<CONFIG>>:.$<CONFIG>>.o)
  add_custom_command(OUTPUT ${object} BYPRODUCTS ${object}.flags
    COMMAND grep -m1 -o -e "--fmad=[a-z]*" ${base}.cu > ${object}.flags
    COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} ${project_flags}
            ${code_flags} --options-file ${object}.flags -Xcompiler=-fPIC,-ffp-contract=off
            -c ${base}.cu -o ${object}
    DEPENDS ${base}.cu VERBATIM COMMAND_EXPAND_LISTS)

  target_sources(${target} PRIVATE ${object})
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
endfunction()

# The target's CUDA architectures, with "all" and "all-major" written out.
function(_perch_listed_architectures target result)
  get_target_property(listed ${target} CUDA_ARCHITECTURES)
  if(listed MATCHES "NOTFOUND$")
    set(listed ${CMAKE_CUDA_ARCHITECTURES})
  endif()
  if(listed MATCHES "^all(-major)?$")
    set(wanted "sm_[0-9]+\n")
    if(CMAKE_MATCH_1)
      set(wanted "sm_(75|[0-9]+0)\n")
    endif()
    execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code
                    OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "${wanted}" listed "${known}")
    list(TRANSFORM listed REPLACE "sm_([0-9]+)\n" "\\1-real")
    list(SORT listed COMPARE NATURAL)
    list(TRANSFORM listed REPLACE "-real" "" AT -1)
  elseif(listed STREQUAL "native" AND CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    set(listed ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
  elseif(NOT listed)
    set(listed "")
  endif()
  set(${result} "${listed}" PARENT_SCOPE)
endfunction()

# Sets `planned` to the oldest architecture, which the plan is made for, and `flags` to nvcc's for
# all of them. Those that are older than `arch`, or than Perch runs on, are left out.
function(_perch_choose_architectures target arch planned flags)
  _perch_listed_architectures(${target} listed)
  if(listed STREQUAL "native")
    if(NOT arch)
      set(${planned} sm_75 PARENT_SCOPE)
      set(${flags} -arch=native PARENT_SCOPE)
      return()
    endif()
    set(listed "")
  endif()
  set(least 75)
  if(arch MATCHES "^sm_(([0-9]+)[af]?)$")
    set(least ${CMAKE_MATCH_2})
    list(APPEND listed ${CMAKE_MATCH_1})
  elseif(arch)
    message(FATAL_ERROR "perch_add_pipeline: ARCH must be like sm_90, not \"${arch}\"")
  endif()

  set(numbers "")
  set(codes "")
  foreach(entry IN LISTS listed)
    if(NOT entry MATCHES "^(([0-9]+)[af]?)(-real|-virtual)?$")
      message(FATAL_ERROR "perch_add_pipeline: \"${entry}\" is not a CUDA architecture")
    elseif(CMAKE_MATCH_2 LESS least)
      message(STATUS "Perch: the pipeline of ${target} needs sm_${least}, so it leaves out ${entry}")
      continue()
    endif()
    list(APPEND numbers ${CMAKE_MATCH_2})
    if(NOT CMAKE_MATCH_3 STREQUAL "-virtual")
      list(APPEND codes -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
    endif()
    if(NOT CMAKE_MATCH_3 STREQUAL "-real")
      list(APPEND codes -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
    endif()
  endforeach()
  if(NOT numbers)
    set(numbers ${least})
    set(codes -arch=sm_${least})
  endif()
  list(SORT numbers COMPARE NATURAL)
  list(GET numbers 0 oldest)
  list(REMOVE_DUPLICATES codes)
  set(${planned} sm_${oldest} PARENT_SCOPE)
  set(${flags} ${codes} PARENT_SCOPE)
endfunction()

# The project's host compiler and CUDA flags. nvcc warns of an option that is given twice, so the
# standard and the optimisation are added only where the project has none.
function(_perch_project_flags result)
  set(all "")
  if(CMAKE_CUDA_HOST_COMPILER)
    set(all -ccbin=${CMAKE_CUDA_HOST_COMPILER})
  endif()
  set(configs ${CMAKE_CONFIGURATION_TYPES} ${CMAKE_BUILD_TYPE})
  list(REMOVE_DUPLICATES configs)
  foreach(config IN LISTS configs ITEMS "")
    string(TOUPPER "${config}" upper)
    set(text " ${CMAKE_CUDA_FLAGS} ${CMAKE_CUDA_FLAGS_${upper}}")
    if(NOT text MATCHES " --?std[= ]")
      string(APPEND text " -std=c++17")
    endif()
    if(NOT text MATCHES " (-O|--optimize)")
      string(APPEND text " -O2")
    endif()
    separate_arguments(words UNIX_COMMAND "${text}")
    list(TRANSFORM words REPLACE ">" "$<ANGLE-R>")
    list(JOIN words "$<SEMICOLON>" words)
    list(APPEND all "$<$<CONFIG:${config}>:${words}>")
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()
