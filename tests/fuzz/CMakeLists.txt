# libFuzzer targets. tests/fuzz/run builds and runs them.
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "PERCH_FUZZ needs Clang: configure with -DCMAKE_CXX_COMPILER=clang++")
endif()

add_custom_target(fuzzers)

function(perch_instrument target)
  perch_configure(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${PERCH_EIGEN_INCLUDE})
  target_compile_options(${target} PRIVATE -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
    -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow -fno-sanitize-recover=all)
endfunction()

# perch_fuzzers(library NAMES ... SOURCES ... [BASE library]): the program NAME_fuzz, from
# NAME_fuzz.cpp, for each name. They share an instrumented library of the sources that match the
# patterns, but for those that the BASE library has.
function(perch_fuzzers library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BASE" "NAMES;SOURCES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  if(arg_BASE)
    get_target_property(in_base ${arg_BASE} SOURCES)
    list(REMOVE_ITEM sources ${in_base})
  endif()
  add_library(${library} STATIC ${sources})
  target_link_libraries(${library} PRIVATE ${arg_BASE})
  perch_instrument(${library})
  foreach(name ${arg_NAMES})
    add_executable(${name}_fuzz ${name}_fuzz.cpp)
    perch_instrument(${name}_fuzz)
    target_link_libraries(${name}_fuzz PRIVATE ${library})
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
    add_dependencies(fuzzers ${name}_fuzz)
  endforeach()
endfunction()

perch_fuzzers(fuzzed_readers NAMES npy csv cube
  SOURCES core/base/*.cpp core/base/*/*.cpp io/file/*.cpp io/arrays/*.cpp io/arrays/*/*.cpp)
target_compile_definitions(fuzzed_readers PRIVATE PERCH_LIBRARIES_FROM_PROGRAMS=".")
find_package(nlohmann_json REQUIRED)
target_link_libraries(fuzzed_readers PRIVATE PNG::PNG nlohmann_json::nlohmann_json)

perch_fuzzers(fuzzed_language NAMES expression pipeline BASE fuzzed_readers
  SOURCES core/*/*.cpp core/*/*/*.cpp ops/*.cpp ops/support/*.cpp io/pipeline/*.cpp io/toml/*.cpp)
target_sources(fuzzed_language PRIVATE ${PROJECT_BINARY_DIR}/ops/builtin.cpp)

perch_fuzzers(fuzzed_audit NAMES ptx
  SOURCES core/base/*.cpp core/base/types/*.cpp core/ir/scalar/program.cpp audit/*.cpp
          audit/*/*.cpp planner/cost/*.cpp planner/plan/names.cpp planner/explain/text_layout.cpp
          planner/explain/wording.cpp)
# The rest of those files of the planner would need all of it.
target_compile_options(fuzzed_audit PRIVATE -ffunction-sections)
target_link_options(ptx_fuzz PRIVATE LINKER:--gc-sections)
target_link_libraries(fuzzed_audit PRIVATE nlohmann_json::nlohmann_json)
