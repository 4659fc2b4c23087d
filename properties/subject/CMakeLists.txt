add_test(NAME subject.example
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/example_test.sh ${PROJECT_BINARY_DIR})
