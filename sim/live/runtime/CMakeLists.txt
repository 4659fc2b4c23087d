# The library that is preloaded into a real server. It has its own copy of the scheduler.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(waitlab_runtime MODULE ${sources} ../../engine/scheduler.cc ../../engine/strategies.cc)
waitlab_configure(waitlab_runtime)

# It replaces much of what a sanitizer or a fuzzer would, and a stock server has neither.
string(REGEX REPLACE "-f(no-)?sanitize[^ ]*|--coverage|-fprofile[^ ]*|-fcoverage[^ ]*" ""
       CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
# A reset jumps from one stack to another, which a fortified longjmp refuses.
target_compile_options(waitlab_runtime PRIVATE -fvisibility=hidden -U_FORTIFY_SOURCE)
# The C++ library is linked in, so that its strings and vectors use the runtime's operator new.
target_link_options(waitlab_runtime PRIVATE -static-libstdc++ -static-libgcc
  "LINKER:-z,now,--exclude-libs,ALL,--as-needed"
  "LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/runtime.ld"
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_libraries(waitlab_runtime PRIVATE absl::flat_hash_map absl::raw_logging_internal
                                              ${CMAKE_DL_LIBS})
# As one unit, since the extension calls it at every load and store.
set_target_properties(waitlab_runtime PROPERTIES PREFIX "" UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/postgresql)
install(TARGETS waitlab_runtime DESTINATION lib/waitlab)
