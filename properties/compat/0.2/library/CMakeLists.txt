cmake_minimum_required(VERSION 3.25)
project(complete LANGUAGES C CXX)

find_package(waitlab REQUIRED)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Under ctest.
enable_testing()
add_executable(complete_test complete_test.cc complete.cc)
target_link_libraries(complete_test PRIVATE waitlab::testbed GTest::gmock_main rapidcheck)
add_test(NAME complete COMMAND complete_test)

# For `waitlab explore --properties complete.so`.
waitlab_add_properties(complete complete.cc)

# As a fuzzer.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  waitlab_add_subject_fuzzer(complete_fuzzer complete.cc)
endif()
