cmake_minimum_required(VERSION 3.25)
project(waitlab VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A simulation and fuzzing test-bed for PostgreSQL wait-event tracing")

option(WAITLAB_TESTBED "Build the simulator, not only hooks/" ${PROJECT_IS_TOP_LEVEL})
option(WAITLAB_CLI "Build the waitlab command" ${WAITLAB_TESTBED})
option(WAITLAB_TESTS "Build the tests" ${WAITLAB_CLI})
option(WAITLAB_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Targets.cmake)
add_subdirectory(hooks)

if(WAITLAB_TESTBED)
  include(cmake/Dependencies.cmake)
  add_subdirectory(sim)
endif()
if(WAITLAB_CLI)
  add_subdirectory(cli)
endif()
if(WAITLAB_TESTS)
  enable_testing()
  add_subdirectory(properties)
endif()
