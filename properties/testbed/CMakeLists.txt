waitlab_test(testbed_test SOURCES testbed_test.cc LIBRARIES waitlab::testbed GTest::gmock)

# Only so that it is compiled, and linted, like everything else.
add_library(waitlab_library_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/library/complete.cc
            ${PROJECT_SOURCE_DIR}/examples/library/complete_test.cc)
waitlab_configure(waitlab_library_example)
target_link_libraries(waitlab_library_example PRIVATE waitlab::testbed)
