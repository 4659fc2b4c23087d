# The test-bed's libraries. hooks/ needs none of them.

set(WAITLAB_ABSEIL_SOURCE "" CACHE PATH
    "Build Abseil from this source folder instead of using the system's, as libc++ requires")

if(WAITLAB_ABSEIL_SOURCE)
  set(ABSL_PROPAGATE_CXX_STD ON)
  set(CMAKE_CXX_STANDARD 20)
  add_subdirectory(${WAITLAB_ABSEIL_SOURCE} abseil EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(absl REQUIRED)
endif()

# Linked statically, because a fuzz target ships without its build machine's libraries.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context)

if(WAITLAB_CLI)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(PostgreSQL REQUIRED)
  find_package(ZLIB REQUIRED)
endif()

if(WAITLAB_TESTS)
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
endif()
