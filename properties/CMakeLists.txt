include(GoogleTest)

set(WAITLAB_TEST_SEED 1 CACHE STRING "rapidcheck's seed, fixed so that a failure repeats")

# waitlab_test(NAME SOURCES file... LIBRARIES target...): one executable, one ctest case per test.
function(waitlab_test target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  waitlab_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} GTest::gtest_main rapidcheck)
  target_compile_definitions(${target} PRIVATE WAITLAB_CORPUS_DIR="${PROJECT_SOURCE_DIR}/corpus")
  # Test bodies compile several times faster unoptimised; the code under test keeps its flags.
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES ENVIRONMENT "RC_PARAMS=seed=${WAITLAB_TEST_SEED}")
endfunction()

add_subdirectory(attribute)
add_subdirectory(cli)
add_subdirectory(compat)
add_subdirectory(live)
add_subdirectory(native)
add_subdirectory(sim)
add_subdirectory(mutants)
add_subdirectory(page)
add_subdirectory(postgres)
add_subdirectory(proof)
add_subdirectory(report)
add_subdirectory(subject)
add_subdirectory(testbed)
add_subdirectory(trace)
add_subdirectory(workload)

# Every scenario in the corpus is a test: its expectations and every property must hold.
file(GLOB_RECURSE scenarios CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/corpus
     ${PROJECT_SOURCE_DIR}/corpus/*.scn)
foreach(scenario IN LISTS scenarios)
  set(run waitlab run ${PROJECT_SOURCE_DIR}/corpus/${scenario})
  if(scenario MATCHES "^incidents/")
    add_test(NAME corpus/${scenario}.every_variant COMMAND ${run})
    list(APPEND run --variant baseline)
  endif()
  add_test(NAME corpus/${scenario} COMMAND ${run})
  if(scenario MATCHES "^(protocol|ambiguities)/")
    add_test(NAME corpus/${scenario}.on15 COMMAND ${run} --server 15)
  endif()
endforeach()
