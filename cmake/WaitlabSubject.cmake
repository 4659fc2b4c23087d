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

# waitlab_add_subject_fuzzer(NAME SOURCE...) builds the fuzz target NAME, over whole simulated runs.
function(waitlab_add_subject_fuzzer name)
  if(NOT TARGET waitlab_fuzz)
    message(FATAL_ERROR "A fuzz target compiles the simulator with your sanitizers, so it needs "
                        "waitlab's sources: add them with WAITLAB_TESTBED on. See docs/subjects.md.")
  endif()
  get_target_property(fuzz_dir waitlab_fuzz SOURCE_DIR)
  add_executable(${name} ${fuzz_dir}/run_fuzzer.cc ${ARGN})
  target_compile_definitions(${name} PRIVATE WAITLAB_FUZZ_FOCUS=kEverything)
  target_link_libraries(${name} PRIVATE waitlab_fuzz)
endfunction()
