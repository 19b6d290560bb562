# A package carries the licence of each library that it bundles or is compiled with, in the folder
# `perch_licence_dir`.

# Installs the first file that one of the patterns matches, as NAME.txt.
function(perch_install_licence name)
  foreach(pattern ${ARGN})
    file(GLOB found ${pattern})
    if(found)
      list(GET found 0 text)
      file(REAL_PATH ${text} text)
      install(FILES ${text} DESTINATION ${perch_licence_dir} RENAME ${name}.txt)
      return()
    endif()
  endforeach()
  message(WARNING "No licence text was found for ${name}. Add it before you share a package.")
endfunction()

foreach(name png sleef tomlplusplus cli11 nlohmann-json fmt hwy eigen3 xxhash)
  perch_install_licence(${name} /usr/share/doc/lib${name}*/copyright
                        /usr/share/doc/${name}*/copyright /usr/share/licenses/*${name}*/*)
endforeach()

# Debian's files only point to these.
perch_install_licence(Apache-2.0 ${PROJECT_SOURCE_DIR}/LICENSE)
perch_install_licence(MPL-2.0 /usr/share/common-licenses/MPL-2.0 /usr/share/licenses/eigen3*/*MPL2*)

if(PERCH_HAS_CUDA)
  set(toolkit ${CUDAToolkit_BIN_DIR}/..)
  foreach(part runtime cccl)
    perch_install_licence(cuda_${part} ${toolkit}/EULA.txt
                          ${toolkit}/dist-info/nvidia_cuda_${part}-*/licenses/*
                          ${toolkit}/../../nvidia_cuda_${part}-*/licenses/*
                          /usr/share/doc/cuda-cudart-*/copyright)
  endforeach()
endif()
