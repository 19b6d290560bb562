include(${PROJECT_SOURCE_DIR}/cmake/perch_libraries.cmake)
find_path(PERCH_SLEEF_INCLUDE sleef.h REQUIRED)
find_path(PERCH_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_package(Threads REQUIRED GLOBAL)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/simd/loop_set.cpp$")
perch_component(backends_cpu SOURCES ${sources}
  LIBRARIES Threads::Threads perch::sleef perch::hwy_contrib perch::hwy ${CMAKE_DL_LIBS})
target_include_directories(perch_backends_cpu SYSTEM PRIVATE
  ${PERCH_HIGHWAY_INCLUDE} ${PERCH_EIGEN_INCLUDE})
# Eigen's queues have fences, of which GCC warns under ThreadSanitizer. Jobs are ordered by a mutex.
target_compile_options(perch_backends_cpu PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
set_source_files_properties(run/algorithms.cpp run/selection.cpp run/top.cpp
  PROPERTIES COMPILE_OPTIONS -fopenmp-simd)

# The loops, once for each instruction set. They are always optimised, so that no inline function
# is left out of line for the linker to pick for a processor that lacks its instructions.
function(perch_loop_set name)
  perch_component(simd_${name} SOURCES simd/loop_set.cpp)
  target_include_directories(perch_simd_${name} SYSTEM PRIVATE
    ${PERCH_HIGHWAY_INCLUDE} ${PERCH_SLEEF_INCLUDE} ${PERCH_EIGEN_INCLUDE})
  target_compile_definitions(perch_simd_${name} PRIVATE
    PERCH_ISA=${name} HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES)
  target_compile_options(perch_simd_${name} PRIVATE
    -O2 -fopenmp-simd -fno-math-errno -fno-trapping-math -fno-strict-aliasing
    "$<$<CXX_COMPILER_ID:GNU>:-fpeel-loops;-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0>" ${ARGN})
endfunction()

perch_loop_set(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  perch_loop_set(avx2 -march=x86-64-v3)
  if(PERCH_FEW_LOOP_SETS)
    target_compile_definitions(perch_backends_cpu PRIVATE PERCH_FEW_LOOP_SETS)
  else()
    perch_loop_set(sse4 -march=x86-64-v2)
    perch_loop_set(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Highway marks its NEON functions as needing this, or GCC will not inline them. No loop uses it.
  target_compile_options(perch_simd_portable PRIVATE -march=armv8-a+crypto)
endif()
