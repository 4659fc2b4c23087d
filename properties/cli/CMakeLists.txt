# Each *_test.sh here is a ctest case. common.sh says what a script can rely on.
file(GLOB scripts CONFIGURE_DEPENDS *_test.sh)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  string(REGEX REPLACE "_test$" "" name ${name})
  add_test(NAME cli.${name} COMMAND bash ${script} $<TARGET_FILE:waitlab>)
  set_tests_properties(cli.${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
