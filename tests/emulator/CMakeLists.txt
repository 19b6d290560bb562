# A stand-in for the driver, NVRTC and the linker, which runs generated kernels on the CPU. A process
# uses it if CUDA_HOME is the folder `emulator` of the build, and LD_LIBRARY_PATH its `lib64`.
set(folder ${PROJECT_BINARY_DIR}/emulator/lib64)
add_library(perch_emulator SHARED compiler.cpp driver.cpp threads.cpp)
perch_configure(perch_emulator)
target_compile_options(perch_emulator PRIVATE -O2 -U_FORTIFY_SOURCE)
target_compile_definitions(perch_emulator PRIVATE
  PERCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PERCH_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
target_include_directories(perch_emulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(perch_emulator PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(perch_emulator PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder})

file(MAKE_DIRECTORY ${folder})
set(major ${CUDAToolkit_VERSION_MAJOR})
foreach(name libcuda.so.1 libnvrtc.so.${major} libnvJitLink.so.${major})
  file(CREATE_LINK libperch_emulator.so ${folder}/${name} SYMBOLIC)
endforeach()
