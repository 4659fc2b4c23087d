file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
waitlab_test(report_test SOURCES ${sources}
             LIBRARIES waitlab_report waitlab_files waitlab_model waitlab_builtin ZLIB::ZLIB)
# One unit, because GoogleTest and the JSON library are slow to compile.
set_target_properties(report_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
