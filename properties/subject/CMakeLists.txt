add_test(NAME subject.example
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/example_test.sh ${PROJECT_BINARY_DIR})
foreach(name designs verdicts)
  add_test(NAME subject.${name}
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh $<TARGET_FILE:waitlab>)
endforeach()
