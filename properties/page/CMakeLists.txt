waitlab_executable(sample_page sample_page.cc)
target_link_libraries(sample_page PRIVATE waitlab_files waitlab_report)

add_test(NAME page.in_chromium COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/chromium_test.sh
                                       $<TARGET_FILE:waitlab> $<TARGET_FILE:sample_page>)
set_tests_properties(page.in_chromium PROPERTIES SKIP_RETURN_CODE 77)
