# Each source folder is one object library; together they make the library.

# Used as headers only, so that a program that links Perch needs no libfmt.
find_package(fmt 9 REQUIRED)

# Gives a target of this project its language level, include paths and warnings.
function(perch_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE fmt::fmt-header-only)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF UNITY_BUILD ${PERCH_UNITY} UNITY_BUILD_BATCH_SIZE 0
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # Contraction would make results differ between processors. GCC 12 reports false overlaps in
  # std::string under -Wrestrict, and takes the sources in a unity file for headers. GCC 14
  # takes a returned reference to dangle if any argument was a temporary. A project that includes
  # Perch and names no build type still gets it optimised.
  set(flags -ffp-contract=off -Wall -Wextra -Wshadow -Wno-missing-field-initializers
      $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-subobject-linkage -Wno-dangling-reference>
      $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2> $<$<BOOL:${PERCH_WERROR}>:-Werror>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  target_compile_definitions(${target} PRIVATE
    PERCH_VERSION="${PROJECT_VERSION}" PERCH_HAS_CUDA=$<BOOL:${PERCH_HAS_CUDA}>)
endfunction()

# perch_component(name [SOURCES ...] [LIBRARIES ...]): the object library perch_<name>, from SOURCES
# or else every .cpp file below the current folder. LIBRARIES are those it needs at link time.
function(perch_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(perch_${name} OBJECT ${arg_SOURCES})
  perch_configure(perch_${name})
  target_link_libraries(perch_${name} PRIVATE ${arg_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY perch_objects $<TARGET_OBJECTS:perch_${name}>)
  set_property(GLOBAL APPEND PROPERTY perch_libraries ${arg_LIBRARIES})
endfunction()

# perch_embed(output function file): writes a source file that defines
# `std::string_view perch::embedded::<function>()`, which returns the bytes of `file`.
function(perch_embed output function file)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${output} -DFUNCTION=${function}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${file} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM)
endfunction()
