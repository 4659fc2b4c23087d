find_package(benchmark QUIET)
find_path(RELACY_INCLUDE_DIR relacy/relacy.hpp)
if(NOT benchmark_FOUND OR NOT RELACY_INCLUDE_DIR)
  message(STATUS "No Google Benchmark or no Relacy, so no benchmarks")
  return()
endif()

# The recorder's two bindings cannot share a program, and Relacy redefines too much to share one.
waitlab_executable(ring_schedules EXCLUDE_FROM_ALL ring_schedules.cc)
target_link_libraries(ring_schedules PRIVATE waitlab_builtin)
waitlab_executable(relacy_schedules EXCLUDE_FROM_ALL relacy_schedules.cc)
target_include_directories(relacy_schedules SYSTEM PRIVATE ${RELACY_INCLUDE_DIR})
set_target_properties(relacy_schedules PROPERTIES CXX_STANDARD 20)

waitlab_executable(waitlab_bench EXCLUDE_FROM_ALL commands.cc hooks.cc live.cc main.cc)
target_link_libraries(waitlab_bench PRIVATE waitlab_live waitlab_thread_host benchmark::benchmark
                                            nlohmann_json::nlohmann_json)
target_compile_definitions(waitlab_bench PRIVATE
  WAITLAB_COMMAND="$<TARGET_FILE:waitlab>"
  WAITLAB_BENCH_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  WAITLAB_EXAMPLE_DIR="${PROJECT_SOURCE_DIR}/examples/extension"
  WAITLAB_CORPUS_DIR="${PROJECT_SOURCE_DIR}/corpus")
add_dependencies(waitlab_bench waitlab ring_schedules relacy_schedules)
