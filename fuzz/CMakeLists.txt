set(WAITLAB_FUZZ_ENGINE "" CACHE STRING
    "Links a fuzzing engine, as -fsanitize=fuzzer does. Without one, fuzz targets only replay")

waitlab_library(waitlab_fuzz analyses.cc harness.cc)
target_link_libraries(waitlab_fuzz PUBLIC waitlab_model waitlab_search)
if(WAITLAB_FUZZ_ENGINE)
  separate_arguments(engine NATIVE_COMMAND "${WAITLAB_FUZZ_ENGINE}")
  target_link_libraries(waitlab_fuzz INTERFACE ${engine})
else()
  waitlab_library(waitlab_fuzz_replay replay_main.cc)
  target_link_libraries(waitlab_fuzz INTERFACE waitlab_fuzz_replay)
endif()

# The test-bed's own branches are no guide to the code under test, and tracing them is most of a
# run's cost. Its probes speak for it. Comparisons are traced in the subject, where they lead to
# the edges of its fields and tables, and where the input is text.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  foreach(target waitlab_engine waitlab_subject waitlab_history waitlab_model waitlab_check waitlab_search)
    target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
  target_compile_options(waitlab_builtin PRIVATE -fno-sanitize-coverage=indirect-calls)
  foreach(target waitlab_attribute waitlab_scenario waitlab_fuzz)
    target_compile_options(${target} PRIVATE -fno-sanitize-coverage=trace-cmp,indirect-calls)
  endforeach()
endif()

# Another project that includes this one wants only the above, for its own subject.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

add_custom_target(fuzzers)

# waitlab_fuzzer(NAME SOURCE) builds NAME_fuzzer, and tests it on corpus/fuzz/NAME.
function(waitlab_fuzzer name source)
  waitlab_executable(${name}_fuzzer ${source})
  target_link_libraries(${name}_fuzzer PRIVATE waitlab_fuzz waitlab_builtin)
  set_target_properties(${name}_fuzzer PROPERTIES UNITY_BUILD OFF)
  add_dependencies(fuzzers ${name}_fuzzer)
  if(WAITLAB_FUZZ_ENGINE)
    set_target_properties(${name}_fuzzer PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  else()
    add_test(NAME fuzz.${name} COMMAND ${name}_fuzzer ${PROJECT_SOURCE_DIR}/corpus/fuzz/${name})
  endif()
endfunction()

function(waitlab_run_fuzzer name focus)
  waitlab_fuzzer(${name} run_fuzzer.cc)
  target_compile_definitions(${name}_fuzzer PRIVATE WAITLAB_FUZZ_FOCUS=${focus})
endfunction()

waitlab_run_fuzzer(run kEverything)
waitlab_run_fuzzer(hooks kHooks)
waitlab_run_fuzzer(io kIo)
waitlab_run_fuzzer(lifecycle kLifecycle)
waitlab_run_fuzzer(ring kRing)
waitlab_fuzzer(attribution attribution_fuzzer.cc)
waitlab_fuzzer(scenario scenario_fuzzer.cc)
waitlab_fuzzer(trace trace_fuzzer.cc)

# The live host's target needs libFuzzer and no instrumentation, so any compiler's build can have it.
file(GLOB clang_libraries /usr/lib/llvm-*/lib/clang/*/lib/linux)
find_library(WAITLAB_LIBFUZZER clang_rt.fuzzer-x86_64 PATHS ${clang_libraries})
if(WAITLAB_CLI AND WAITLAB_LIBFUZZER AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  find_package(Threads REQUIRED)
  waitlab_executable(waitlab-fuzz extension_fuzzer.cc)
  target_link_libraries(waitlab-fuzz PRIVATE waitlab_live waitlab_search ${WAITLAB_LIBFUZZER}
                                             Threads::Threads)
  set_target_properties(waitlab-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  install(TARGETS waitlab-fuzz)
endif()
