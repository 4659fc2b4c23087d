# Builds a recorder against <waitlab/subject.h>. docs/subjects.md is the guide.
# find_package(waitlab) and add_subdirectory() of the checkout both provide these functions.
include_guard(GLOBAL)

# waitlab_add_subject(NAME SOURCE...) builds NAME.so, for `waitlab explore --subject`.
function(waitlab_add_subject name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
                                           CXX_VISIBILITY_PRESET hidden)
  # Only for its include folders: the program that loads a subject supplies everything else.
  target_include_directories(${name} PRIVATE
                             $<TARGET_PROPERTY:waitlab::record,INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

# waitlab_add_properties(NAME SOURCE...) builds NAME.so, for `waitlab explore --properties`.
function(waitlab_add_properties name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_include_directories(${name} PRIVATE
                             $<TARGET_PROPERTY:waitlab::testbed,INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

# waitlab_add_subject_fuzzer(NAME SOURCE...) builds the fuzz target NAME, over whole simulated runs.
# The sources are a subject, properties, or both.
function(waitlab_add_subject_fuzzer name)
  if(NOT TARGET waitlab_fuzz)
    set(entry ${CMAKE_CURRENT_BINARY_DIR}/${name}_entry.cc)
    file(CONFIGURE OUTPUT ${entry} CONTENT [[
#include <waitlab/testbed.h>
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  waitlab::testbed::fuzz(data, size);
  return 0;
}
]])
    add_executable(${name} ${entry} ${ARGN})
    target_compile_options(${name} PRIVATE -fsanitize=fuzzer-no-link)
    target_link_libraries(${name} PRIVATE waitlab::testbed -fsanitize=fuzzer)
    return()
  endif()
  get_target_property(fuzz_dir waitlab_fuzz SOURCE_DIR)
  add_executable(${name} ${fuzz_dir}/run_fuzzer.cc ${ARGN})
  target_compile_definitions(${name} PRIVATE WAITLAB_FUZZ_FOCUS=kEverything)
  target_link_libraries(${name} PRIVATE waitlab_fuzz waitlab_testbed)
endfunction()
