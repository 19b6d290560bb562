# Each folder is one example, which uses only what is installed.
file(GLOB examples CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(example ${examples})
  get_filename_component(folder ${example} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
