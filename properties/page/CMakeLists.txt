waitlab_executable(sample_page sample_page.cc)
target_link_libraries(sample_page PRIVATE waitlab_files waitlab_report)

# The system's Python first, since that is the one that has the system's Selenium.
find_program(WAITLAB_PYTHON python3 HINTS /usr/bin)
if(WAITLAB_PYTHON)
  add_test(NAME page.in_chromium
           COMMAND ${WAITLAB_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/page_test.py)
  set_tests_properties(page.in_chromium PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                       "WAITLAB=$<TARGET_FILE:waitlab>;SAMPLE_PAGE=$<TARGET_FILE:sample_page>")
endif()
