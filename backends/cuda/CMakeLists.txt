set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(built ${CMAKE_CURRENT_BINARY_DIR})

# toolkit/ holds all that needs CUDA's headers; absent/ stands in for it in a build without them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(PERCH_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "/absent/[^/]*$")
else()
  list(FILTER sources EXCLUDE REGEX "/toolkit/[^/]*$")
endif()

file(GLOB preludes CONFIGURE_DEPENDS codegen/prelude/*.cuh compile/*.cuh export/prelude/*.cuh)
foreach(prelude ${preludes} ${PROJECT_SOURCE_DIR}/backends/common/stamp.h
                ${PROJECT_SOURCE_DIR}/core/ir/scalar/algebra.cuh)
  get_filename_component(name ${prelude} NAME_WE)
  perch_embed(${built}/prelude_${name}.cpp prelude_${name} ${prelude})
  list(APPEND sources ${built}/prelude_${name}.cpp)
endforeach()

if(PERCH_HAS_CUDA)
  # A block of 1,024 threads has 64 registers for each.
  perch_nvcc(${built}/collectives.fatbin ${here}/compile/collectives.cu -fatbin -rdc=true -maxrregcount=64)
  perch_embed(${built}/collectives.cpp collectives ${built}/collectives.fatbin)
  list(APPEND sources ${built}/collectives.cpp)
endif()

perch_component(backends_cuda SOURCES ${sources} LIBRARIES pthread ${CMAKE_DL_LIBS})
# Only its header is used, so it adds nothing to link or to ship.
find_path(PERCH_XXHASH_INCLUDE xxhash.h REQUIRED)
target_include_directories(perch_backends_cuda SYSTEM PRIVATE ${PERCH_XXHASH_INCLUDE})
target_compile_definitions(perch_backends_cuda PRIVATE XXH_INLINE_ALL XXH_NO_XXH3)
if(NOT PERCH_HAS_CUDA)
  return()
endif()

target_include_directories(perch_backends_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# pip's build folder is temporary, and anyone could later put a library at its path.
if(NOT PERCH_CUDA_WHEELS)
  get_filename_component(toolkit ${CUDAToolkit_BIN_DIR} DIRECTORY)
  target_compile_definitions(perch_backends_cuda PRIVATE PERCH_TOOLKIT_DIR="${toolkit}")
endif()

# The algorithms get a private copy of the CUDA runtime. A program that uses Perch then needs none,
# and may link any version of its own.
perch_nvcc(${built}/algorithms.o ${here}/toolkit/algorithms.cu
           -c -DCCCL_DISABLE_NVTX -Xcompiler=-fPIC,-fvisibility=hidden,-fno-gnu-unique)
# Of the linkers, only GNU's can dissolve section groups, whichever one the compiler uses.
find_program(PERCH_GNU_LINKER NAMES ld.bfd ld REQUIRED)
find_program(PERCH_GNU_OBJCOPY objcopy REQUIRED)
set(sealed ${built}/algorithms_with_runtime.o)
add_custom_command(OUTPUT ${sealed}
  COMMAND ${PERCH_GNU_LINKER} -r --force-group-allocation ${built}/algorithms.o
          $<TARGET_FILE:CUDA::cudart_static> -o ${sealed}
  COMMAND ${PERCH_GNU_OBJCOPY} --wildcard
          --keep-global-symbol=_ZN5perch4cuda14call_algorithm* ${sealed}
  DEPENDS ${built}/algorithms.o VERBATIM)
add_custom_target(perch_cuda_algorithms DEPENDS ${sealed})
add_dependencies(perch_backends_cuda perch_cuda_algorithms)
set_property(GLOBAL APPEND PROPERTY perch_objects ${sealed})
